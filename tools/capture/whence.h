/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the resolver that gives an I/O or a wait its function and its stacks. */
#ifndef CAPTURE_WHENCE_H
#define CAPTURE_WHENCE_H

#include "capture/resolver.h"

/* All that led to an event. Any of it may be NULL. */
struct whence {
	struct name_ref *function;
	const char *kernel;
	struct hit_stacks stacks;
	bool is_deferred; /* the stacks are not from the thread and the moment of the kernel's */
};

/* Gives the IDs of its names, or 0. */
int whence_name(struct stream *stream, const struct whence *whence, __u64 *function, __u64 *stack,
		__u64 *lua_stack);
/* Replaces the module's IDs in @io, which has room after it. @origin may be NULL. */
int whence_locate_io(struct resolver *resolver, struct iotrace_rec_io_origin *io,
		     const struct submitted *origin);

/* These take a DEFERRED, whose LUA has come if it has one, and then its STACK. */
int whence_defer(struct resolver *resolver, const struct iotrace_rec_ticket *rec);
int whence_defer_stack(struct resolver *resolver, const struct iotrace_rec *stack);

#endif
