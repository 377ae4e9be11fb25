/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One breakpoint, and all that a hit of it means. Sites can coincide: a function may begin
 * with a USDT site, or with its own return. The module gets one probe for them, with the
 * values that any of them needs, and the tool takes their roles in order.
 */
#ifndef PROBE_SITE_H
#define PROBE_SITE_H

#include "base/table.h"
#include "elf/signatures.h"
#include "elf/sites.h"
#include "event/stream.h"
#include "kernel/module.h"
#include "probe/spec.h"

/* See probe/lookouts.h. */
struct lookout {
	u64 since_ns;
	u32 awaited; /* by so many open calls */
	bool is_withdrawn;
};

/* A function, a USDT site, a span, or a lookout, which is never shown. */
struct point {
	struct name_ref name;
	struct name_ref *scope;
	struct elf_sites sites;	      /* of a function */
	const struct formats *retval; /* likewise, or NULL */
	const struct signatures *tables;
	const struct typed_value *result; /* in those, if its debug data has given it one */
	u64 calls;			  /* since the last look for hot ones */
	bool warned;
	bool is_lookout;
	struct lookout lookout;

	/* Of a span. */
	char *own_name;
	const char *typed;  /* the --span of BEGIN,END that it is; or NULL */
	u8 hit_flags;	    /* HIT_SPAN, and perhaps HIT_KEYED */
	u8 bit;		    /* its place in a thread's ended_spans, which it may share */
	bool recurs;	    /* its probes are named as a function's, and so nest as calls do */
	bool was_abandoned; /* one began while the last had not ended */
	s64 echoes; /* since then: ENDs that repeated a BEGIN's first value, less the others */
};

/* In the order in which they happen. */
enum role_kind {
	ROLE_LANDING,	      /* a call has just returned to here */
	ROLE_IMPORT,	      /* see probe/importers.h */
	ROLE_ABANDON,	      /* the coroutine will return from none of its calls */
	ROLE_ENTRY_ENDS_SPAN, /* these two are outside the function's call */
	ROLE_ENTRY_BEGINS_SPAN,
	ROLE_ENTRY,
	ROLE_LONE_ENTRY, /* of a function whose exits are not probed */
	ROLE_SWITCH,	 /* the thread is about to change stacks */
	ROLE_CATCH,	 /* an exception has come to the caller */
	ROLE_LONGJMP,
	ROLE_RESUME, /* the thread is about to run another goroutine, or none */
	ROLE_ENDS_SPAN,
	ROLE_USDT,
	ROLE_BEGINS_SPAN,
	ROLE_PASSAGE, /* an exit of a function that is a lookout */
	ROLE_EXIT,
};

#define NO_VALUE UINT8_MAX

struct shown {
	u8 value; /* its place among the site's, or NO_VALUE */
	u8 high;  /* likewise, for the second half of a USDT argument that has one */
	u8 as;	  /* enum shown_as */
	/* For a function's, none. */
	const struct usdt_arg *declared;

	/* For SHOWN_AS_TYPED. Unless it is a string, it has a place for each of its pieces. */
	const struct signatures *tables;
	const struct typed_value *typed;
	u8 pieces[VALUE_PIECES];
};

/* For probe/goroutines.h. */
struct goroutine_values {
	bool is_fetched;
	bool is_address;
	u8 id, missed, stack_end;
};

/* For probe/tails.h, at a jump that may leave its function, or on the way to an import. */
struct tail_values {
	struct plan_file *file;
	u64 offset;	      /* of that way */
	struct point *callee; /* if the jump names it, and it is timed */
	u8 target;	      /* where it leads, unless that is certain */
	u8 back;	      /* the return address */
};

struct role {
	struct role *next;
	enum role_kind kind;
	struct point *point;
	const struct elf_site *exit;
	struct tail_values tail;
	struct goroutine_values goroutine;
	/* Places among the site's values, or NO_VALUE. */
	u8 stack;	  /* the stack pointer, as at the function's entry */
	u8 address;	  /* of the site */
	u8 test;	  /* for an exit, what its elf_site fetches; for a jump, the next stack */
	u8 result;	  /* at a return, the register that has it, for a call that jumped here */
	u8 guard;	  /* for a longjmp, what that is scrambled with */
	u8 missed;	  /* with a key: IOTRACE_REG_MISSED */
	struct shown key; /* what matches the ends of a span, if its point has HIT_KEYED */
	bool saves;	  /* a switch that can be come back to */
	u8 nr_shown;
	struct shown shown[];
};

/* Whether it begins an event, which then has the hit's stacks. */
static inline bool role_begins(const struct role *role)
{
	return role->kind == ROLE_ENTRY || role->kind == ROLE_LONE_ENTRY ||
	       role->kind == ROLE_USDT || role->kind == ROLE_ENTRY_BEGINS_SPAN ||
	       role->kind == ROLE_BEGINS_SPAN;
}

static inline bool role_ends_span(const struct role *role)
{
	return role->kind == ROLE_ENTRY_ENDS_SPAN || role->kind == ROLE_ENDS_SPAN;
}

struct site_key {
	const struct elf_file *file;
	u64 offset;
};

struct site {
	struct site_key key;
	UT_hash_handle hh;
	struct role *roles;
	u16 strings; /* a bit for each value that brings one */
	bool is_dismissed;
	struct site_request request;
};

/* Returns the place of the value, or NO_VALUE if the site has no room for more. */
u8 site_fetch(struct site *site, struct iotrace_fetch fetch);
bool site_has_fetch(const struct site *site, struct iotrace_fetch fetch);
/* As site_fetch(), for one that is only shown, which must leave room for those that pair hits. */
u8 site_fetch_shown(struct site *site, struct iotrace_fetch fetch);
/* With room for @nr_shown. Returns NULL, with the error set, if there is no memory. */
struct role *site_add_role(struct site *site, enum role_kind kind, struct point *point,
			   size_t nr_shown);
/* @fetch is NULL if the value cannot be had. */
void site_show(struct site *site, struct role *role, const struct iotrace_fetch *fetch,
	       enum shown_as as, const struct usdt_arg *declared);
/* Makes @string one of at most as many bytes as @length gives. False if there is no room. */
bool site_count_by(struct site *site, struct iotrace_fetch *string, struct iotrace_fetch length);
/* As site_show(), for a value that matches the ends of a span. */
void site_match_by(struct site *site, struct role *role, const struct iotrace_fetch *fetch,
		   enum shown_as as, const struct usdt_arg *declared);
void site_destroy(struct site *site);

#endif
