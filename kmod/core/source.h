/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event source: the hooks and the state with which a trace sees one part of the kernel.
 * main.c lists the sources, and the core calls each in that order. Events do not come through
 * here: a source's handlers write them into the trace's buffers.
 */
#ifndef IOTRACE_CORE_SOURCE_H
#define IOTRACE_CORE_SOURCE_H

#include "core/trace.h"

struct genl_ops;

/* Every operation runs in process context and may sleep. Any but init may be NULL. */
struct iotrace_source {
	u64 features; /* the IOTRACE_FEATURE_* that it adds */
	const struct genl_ops *commands;
	unsigned int nr_commands;

	/* What init will allocate, which is counted against the ceiling first. */
	u64 (*memory)(const struct iotrace_config *config);
	/*
	 * Sets up its state, which is zeroed, and attaches its hooks to trace->hooks. Handlers
	 * write no event, and use no other source, until the trace runs. Also if this fails,
	 * stop, settle and deinit follow.
	 */
	int (*init)(struct iotrace_trace *trace, struct netlink_ext_ack *extack);
	/* With the trace locked, just after it has begun to run. */
	void (*start)(struct iotrace_trace *trace);
	/* With the trace locked. Adds its attributes to a description; 0 or -EMSGSIZE. */
	int (*describe)(struct sk_buff *skb, struct iotrace_trace *trace);
	/* With the trace locked, as soon as it no longer runs. Must not wait. */
	void (*stop)(struct iotrace_trace *trace);
	/* Unlocked, once the hooks are detached. On return, its records and counts are final. */
	void (*settle)(struct iotrace_trace *trace);
	/* Frees its state, once the trace is deleted and has no workers. */
	void (*deinit)(struct iotrace_trace *trace);

	/* When the module is unloaded, and no trace is left. */
	void (*exit)(void);
};

/*
 * The state of the source at @index of the list. It lies in the trace itself, at a constant
 * offset, so that a handler reaches it with no load.
 */
#define iotrace_source_state(trace, index, type)                        \
	({                                                              \
		BUILD_BUG_ON((index) >= IOTRACE_MAX_SOURCES);           \
		BUILD_BUG_ON(sizeof(type) > IOTRACE_SOURCE_STATE_SIZE); \
		(type *)(trace)->sources[index];                        \
	})

/* Constant once the module is loaded. NULL follows the last. */
extern const struct iotrace_source *const *iotrace_sources;

/* Each of these calls the operation of that name, of every source that it applies to. */
u64 iotrace_sources_memory(const struct iotrace_config *config);
int iotrace_sources_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack);
void iotrace_sources_start(struct iotrace_trace *trace);
int iotrace_sources_describe(struct sk_buff *skb, struct iotrace_trace *trace);
void iotrace_sources_stop(struct iotrace_trace *trace);
void iotrace_sources_settle(struct iotrace_trace *trace);
void iotrace_sources_deinit(struct iotrace_trace *trace);
void iotrace_sources_exit(void);

u64 iotrace_sources_features(void);

#endif
