/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kinds of probe. Each begins a line with the HAVE_ macro that it decides, which is 1 or 0.
 *
 * Kbuild compiles a file of probes twice. The first time every macro is 1, and a probe with an
 * error gets 0. The second time each probe states its answer, and no error at all is allowed. So
 * a missing compiler, a broken header or a slip in a probe stops the build. Only a name that is
 * misspelt passes for an absent one, which tests/cli/test_kbuild.py looks for.
 */
#ifndef IOTRACE_COMPAT_FEATURES_PROBE_H
#define IOTRACE_COMPAT_FEATURES_PROBE_H

/* Inside a function, GCC reports a name as undeclared even if an earlier probe has used it. */
#define PROBE_STATE(claim)                             \
	static void __PASTE(probe_, __COUNTER__)(void) \
	{                                              \
		_Static_assert(claim, "wrong answer"); \
	}

/* Whether a function, a type or a constant is declared. If so, to declare it anew is an error. */
#define PROBE_NAME(have, name) __PASTE(PROBE_NAME_, have)(name)
#define PROBE_NAME_1(name)     PROBE_STATE(sizeof(typeof(name) *))
#define PROBE_NAME_0(name)     extern struct probe_absent name

/* Whether a structure is defined. Likewise. */
#define PROBE_STRUCT(have, tag) __PASTE(PROBE_STRUCT_, have)(tag)
#define PROBE_STRUCT_1(tag)	PROBE_STATE(sizeof(struct tag))
#define PROBE_STRUCT_0(tag) \
	struct tag {        \
	}

/* Whether a structure that every kernel defines has a member. */
#define PROBE_MEMBER(have, tag, member) __PASTE(PROBE_MEMBER_, have)(tag, member)
#define PROBE_MEMBER_1(tag, member)	PROBE_STATE(offsetof(struct tag, member) + 1)
#define PROBE_MEMBER_0(tag, member)	PROBE_STATE(sizeof(struct tag) + sizeof(struct { int member; }))

/* Whether something that every kernel has is of a type. */
#define PROBE_TYPE(have, thing, type) PROBE_STATE(__same_type(thing, type) == (have))

/* Whether a function that every kernel has is exported. Kbuild looks in Module.symvers. */
#define PROBE_EXPORT(have, name) PROBE_STATE(sizeof(typeof(name) *) + (have))

#endif
