/* SPDX-License-Identifier: GPL-2.0 */
/* The module's commands, as functions. <linux/iotrace.h> says what each does. */
#ifndef KERNEL_MODULE_H
#define KERNEL_MODULE_H

#include <errno.h>
#include <linux/iotrace_probe.h>

#include "event/filter.h"
#include "event/totals.h"
#include "kernel/link.h"

#define OUTCOMES_MAX	16
#define HOOKS_MAX	64
#define PLACE_TEXT_SIZE 4200

struct module {
	struct link link;
	char version[32];
	u64 features;
	u64 max_traces;
	u64 max_memory;
	u64 memory;
	u32 outcomes[OUTCOMES_MAX]; /* the traces that have one, oldest first */
	size_t nr_outcomes;
};

struct trace_request {
	const struct filter_spec *filter; /* its disks and cgroups count only as resolved below */
	u32 flags;			  /* the filter's own are added */
	u32 engine;
	u32 buffer_size;
	u32 table_size;
	u32 stack_size;
	u32 command_pid;
	u64 min_sleep;
	u64 tally_interval;
	const char *label, *sources;
	size_t nr_disks, nr_cgroups, nr_lines;
	u32 lines[IOTRACE_MAX_LINES];
	u64 disks[IOTRACE_MAX_DISKS]; /* as IOTRACE_PARTITION() makes them; 0 is the whole */
	u64 cgroups[IOTRACE_MAX_CGROUPS];
};

struct hook_info {
	char name[80]; /* KIND:NAME */
	u64 skipped;
};

struct trace_info {
	u64 id, state, flags, owner, engine;
	u64 buffer_size, table_size, memory;
	u64 start_ns, stop_ns;
	u64 delivered, filtered, hidden, lost, in_flight;
	u64 lost_by_cause[__IOTRACE_LOSS_COUNT];
	struct lacks lacks;
	u64 sites;
	u64 blocker; /* the PID that keeps its breakpoints from being removed, or 0 */
	u64 doomed;  /* its owner has let go of it */
	u64 skipped; /* by all its hooks */
	size_t nr_disks, nr_hooks;
	u64 disks[IOTRACE_MAX_DISKS]; /* as IOTRACE_PARTITION() makes them; 0 is the whole */
	struct hook_info hooks[HOOKS_MAX];
	char label[IOTRACE_LABEL_SIZE];
	char sources[IOTRACE_LABEL_SIZE]; /* a line for each flag that asked for probes */
};

static inline bool trace_has_disks(const struct trace_info *info)
{
	return info->nr_disks || (info->flags & IOTRACE_F_ALL_DISKS);
}

/* Whether the trace takes in that partition, or with ANY_PARTITION any part of the disk. */
bool trace_has_disk(const struct trace_info *info, u32 dev, int partition);

/* What the owner of a trace has said of it. Only append to it. */
struct trace_outcome {
	u64 lost; /* these two are besides what the module counts */
	u64 context_lost;
	u64 start_ns, end_ns; /* with no reason, the end is when its owner last spoke */
	u32 pid;
	u32 reason; /* an enum end_reason */
	char label[160];
};

/* Audits add to it. */
struct audit_findings {
	u64 gaps;
	u32 dev; /* the first with one */
	u64 unchecked;
};

struct trace_sync {
	u64 state, watermark, buffers;
	/* Called with each CPU's total for each cause, if it is not 0. Or RECORD_NO_CPU's. */
	int (*on_loss)(void *data, u32 cpu, u32 cause, u64 count);
	void *data;
};

struct site_request {
	u32 cookie;
	enum iotrace_lua_event lua;
	u64 offset;
	u64 semaphore;
	u64 distance; /* with either of the next two */
	bool loaded_only;
	bool loads;
	bool with_stacks;
	bool holds;
	size_t nr_fetches;
	struct iotrace_fetch fetches[IOTRACE_MAX_VALUES];
};

/* Set the first, for module_release(). */
struct held {
	u64 released;
	u64 unheld;
	u32 tid; /* of the next thread, or 0 */
};

/* The most that one call of module_probe() takes. */
#define SITES_AT_ONCE 128

/* Fails, with the remedy, unless the module is there, ours, and open to us. Always close it. */
int module_open(struct module *module);
/* The same, but loads the module if need be, and fails if it is too old for our traces. */
int module_open_to_trace(struct module *module);
void module_close(struct module *module);
/* What an IOTRACE_FEATURE_ bit allows, in a user's words. NULL if every kernel has it. */
const char *module_feature_name(u64 feature);
/* Says that the kernel lacks it, and which option it needs. The text is that of the last error. */
const char *module_feature_lack(u64 feature);
/* Fails if the kernel was built without one of @features. */
int module_require(const struct module *module, u64 features);

int module_new(struct module *module, const struct trace_request *request, struct trace_info *info);
/* START, STOP, GET or DEL. @info may be NULL. link.error is ENOENT if there is no such trace. */
int module_command(struct module *module, enum iotrace_cmd cmd, u32 id, struct trace_info *info);
int module_sync(struct module *module, u32 id, struct trace_sync *sync);
int module_probe(struct module *module, u32 id, int fd, const struct site_request *const *sites,
		 size_t count);
int module_dismiss(struct module *module, u32 id, u32 cookie);
int module_release(struct module *module, u32 id, struct held *held);
int module_audit(struct module *module, u32 id, const struct iotrace_disk_stats *stats,
		 size_t count, struct audit_findings *findings);
int module_put_outcome(struct module *module, u32 id, const struct trace_outcome *outcome);
/* Leaves @outcome as it is if the owner has left none. */
void module_get_outcome(struct module *module, u32 id, struct trace_outcome *outcome);
int module_mark(struct module *module, const char *text, u64 *marked);
/* Calls @each with a valid WAITING record for each I/O that is at least @age_ns old. */
int module_each_waiting(struct module *module, u32 id, u64 age_ns,
			int (*each)(void *data, const struct iotrace_rec_io_origin *io),
			void *data);
/* Likewise with each sleep that has not ended, in a call that is at least @age_ns old. */
int module_each_sleeper(struct module *module, u32 id, u64 age_ns,
			int (*each)(void *data, const struct iotrace_rec_sleep *sleep), void *data);
/* Takes one round of tallies from the module. Their @bytes are not aligned, and not checked. */
int module_each_tally(struct module *module, u32 id,
		      int (*each)(void *data, const void *bytes, size_t size), void *data);
/* Gives the lines of a sleep's kernel stack. They are empty if the module has forgotten them. */
int module_name_place(struct module *module, u32 id, u64 place, char text[PLACE_TEXT_SIZE]);
/* Whether a list has failed only for now. */
static inline bool module_is_short_of_room(const struct module *module)
{
	return module->link.error == ENOMEM || module->link.error == EBUSY;
}

int module_each_trace(struct module *module, int (*each)(void *data, const struct trace_info *info),
		      void *data);

#endif
