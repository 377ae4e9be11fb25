/* SPDX-License-Identifier: GPL-2.0 */
/* A live trace from its plan to its end, for every subcommand that runs one. */
#ifndef CAPTURE_SESSION_H
#define CAPTURE_SESSION_H

#include "capture/live.h"
#include "luajit/trace/calls.h"
#include "probe/plan.h"
#include "sys/command.h"

/* What to trace, and how. A number that is 0 means the default. */
struct session_spec {
	struct filter_spec *filter; /* planning adds to its typed list */
	struct probe_spec probes;
	struct strings lua_funcs;
	char **command; /* or NULL */
	u64 stack_size;
	u64 stuck_ns;
	u64 slow_ns;
	u64 duration_ns;
	u64 buffer_size;
	u64 table_size;
	enum iotrace_engine engine;
	bool files;
	bool file_ops;
	bool waits;
	bool stack;
	bool kernel_stack; /* only with stack */
	bool lua_locals;
	bool lua_stack;
	bool python_stack;
	bool recorded; /* so it needs the tree of processes, for a later --pid */
	bool detached;
	bool strict;
	bool is_trial; /* so it is not among the traces that have ended */
};

/* It is large. Zero it, and give its stream a view or a writer before session_begin(). */
struct session {
	struct stream stream;

	const struct session_spec *spec;
	u32 begin_flags;
	struct disks disks;
	struct chosen_disk chosen[IOTRACE_MAX_DISKS]; /* for each of the request's */
	struct trace_request request;
	struct plan plan;
	struct armed probed;
	struct hits hits;
	struct lua_plan lua_plan;
	struct lua_calls lua_calls;
	char sources[IOTRACE_LABEL_SIZE];
	/* Both borrow the lists of the spec's filter, but for the disks of the second. */
	struct filter_spec module_spec;
	struct filter_spec local_spec; /* the filters that the module does not run */
	struct filter local_filter;
	struct module module;
	struct command command;
	struct live live;
	bool armed;
	bool writes_to_disk;
	u64 flushed; /* the resolver's from_users, at the last flush */
	u64 flushed_ns;
};

static inline bool session_has_probes(const struct session_spec *spec)
{
	return spec->probes.usdt.count || spec->probes.funcs.count || spec->probes.spans.count ||
	       spec->lua_funcs.count;
}

/* The steps, in order. The first only looks at the machine. */
int session_plan(struct session *session, const struct session_spec *spec);
int session_open(struct session *session);
/*
 * Lets the module count I/Os, for a view that takes tallies, unless something else needs each one.
 * @flags are those of IOTRACE_F_TALLY_OWNERS and _FILES that the view needs.
 */
void session_allow_tallies(struct session *session, u32 flags, u64 interval_ns);
/*
 * Starts the trace, its guard and then COMMAND. @label names its output to 'status'. With
 * @stdout_is_data, COMMAND's goes to standard error. Call guard_end() in either case.
 */
int session_start(struct session *session, const char *label, bool stdout_is_data);
/* Puts the header. */
int session_begin(struct session *session);
void session_announce(const struct session *session);
/* Until the trace ends, or the reader of @out, which may be NULL, goes away. */
int session_follow(struct session *session, struct out *out);
/* After the plan: fails unless a probe that @glob, if given, matches shows what @flag names. */
int session_require_value(const struct session *session, const char *flag, const char *typed,
			  const char *glob, struct arg_place place);
/* After a trace that did not fail. */
int session_exit_status(const struct session *session);
/* Call it after any step. 'stop' takes it to mean that the trace's files are complete. */
void session_deinit(struct session *session);

#endif
