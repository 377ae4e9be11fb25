// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>

#include "base/array.h"
#include "base/error.h"
#include "base/units.h"
#include "capture/stop.h"
#include "kernel/audit.h"
#include "recording/reader.h"
#include "sys/tasks.h"

#define WAIT_SECONDS 15
#define RETRY_MS     10

struct candidates {
	struct strings all;
	size_t detached;
	u64 id; /* of the last that is detached */
};

static int note_trace(void *data, const struct trace_info *info)
{
	bool detached = info->flags & IOTRACE_F_DETACHED;
	struct candidates *candidates = data;
	const char *slash = strrchr(info->label, '/');

	if (detached) {
		candidates->detached++;
		candidates->id = info->id;
	}
	return strings_add(&candidates->all, "%llu (PID %llu%s%s%s)", info->id, info->owner,
			   detached ? ", detached" : "", slash ? ", " : "", slash ? slash + 1 : "");
}

int stop_find_detached(struct module *module, u64 *id)
{
	struct candidates candidates = { 0 };
	int err = module_each_trace(module, note_trace, &candidates);

	*id = candidates.id;
	if (!err && !candidates.all.count)
		err = fail("no trace is running; 'iotracectl status' says how the last ones ended");
	else if (!err && candidates.detached != 1)
		err = fail("%s; give --all, or name one with 'iotracectl stop ID': %s",
			   candidates.detached ? "several traces are detached" :
						 "no trace is detached",
			   strings_summary(&candidates.all));
	strings_deinit(&candidates.all);
	return err;
}

/* Its owner keeps a trace until its files are complete, and a blocker can keep it for longer. */
static int wait_for_owner(struct module *module, const struct trace_info *info)
{
	u64 deadline_ns = clock_ns(CLOCK_MONOTONIC) + WAIT_SECONDS * NSEC_PER_SEC;
	struct trace_info now;
	int err;

	while (!(err = module_command(module, IOTRACE_CMD_GET, info->id, &now)) &&
	       !(now.doomed && now.blocker)) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return fail(
				"trace %llu is unhooked, but after %d s PID %llu has not finished writing; see whether it is stopped or its disk is stuck",
				info->id, WAIT_SECONDS, info->owner);
		poll(NULL, 0, RETRY_MS);
	}
	if (err && module->link.error != ENOENT)
		return err;
	if (!err)
		tasks_say_blocker(now.blocker);
	if (recording_state(info->label) == RECORDING_CUT)
		return fail(
			"trace %llu has stopped, but %s was cut short; it replays up to the cut, and the system log may say why",
			info->id, info->label);
	return 0;
}

static int stop_unhook(struct module *module, u32 id, struct trace_info *info)
{
	return module_command(module, IOTRACE_CMD_GET, id, info) ?:
								   audit_and_stop(module, info, info);
}

static int stop_finish(struct module *module, struct trace_info *info)
{
	struct trace_outcome outcome = { 0 };
	int err = wait_for_owner(module, info);

	if (err)
		return err;
	module_get_outcome(module, info->id, &outcome);
	info->lost += outcome.lost;
	info->lacks.context += outcome.context_lost;
	return 0;
}

int stop_trace(struct module *module, u32 id, struct trace_info *info)
{
	int err = stop_unhook(module, id, info);

	if (module->link.error == ENOENT)
		return fail("no trace %u; 'iotracectl status' lists those that are running", id);
	return err ?: stop_finish(module, info);
}

struct trace_list {
	struct trace_info *items;
	size_t count;
};

static int list_trace(void *data, const struct trace_info *info)
{
	struct trace_list *list = data;

	return array_add(&list->items, &list->count, info, sizeof(*info));
}

/* All are unhooked first, so that none goes on while another's owner is waited for. */
int stop_all(struct module *module, void (*stopped)(void *data, const struct trace_info *info),
	     void *data)
{
	struct trace_list list = { 0 };
	int err = module_each_trace(module, list_trace, &list);
	size_t unhooked = 0, failed = 0;

	for (size_t i = 0; i < list.count; i++) {
		if (!stop_unhook(module, list.items[i].id, &list.items[unhooked])) {
			unhooked++;
		} else if (module->link.error != ENOENT) {
			say("trace %llu: %s", list.items[i].id, error_text());
			failed++;
		}
	}
	for (size_t i = 0; i < unhooked; i++) {
		if (!stop_finish(module, &list.items[i])) {
			stopped(data, &list.items[i]);
		} else {
			say("%s", error_text());
			failed++;
		}
	}
	free(list.items);
	if (!err && failed)
		return fail("%zu of %zu traces did not end cleanly; see 'iotracectl status'",
			    failed, list.count);
	if (!err && !unhooked)
		say("no trace is running");
	return err;
}
