// SPDX-License-Identifier: GPL-2.0
/*
 * A wait is a slice of its thread, with a slice inside it for each part. Arrows run from a part
 * along its chain. They land on slices that take no time, which nest in whatever that thread
 * was doing, however many waited for it at once.
 */
#include "event/fields.h"
#include "event/wait_json.h"
#include "output/export/chrome.h"

/* The waker, the culprit and the disk. */
#define STOPS_MAX 3

struct stops {
	size_t count;
	struct stop {
		const char *name;
		struct place place;
	} items[STOPS_MAX];
};

static void stops_add(struct stops *stops, const char *name, struct place place)
{
	/* A waker that is the culprit is shown once, as that. */
	if (stops->count && stops->items[stops->count - 1].place.tid == place.tid)
		stops->count--;
	stops->items[stops->count++] = (struct stop){ name, place };
}

/* Reads the second line of a chain, "COMM[PID] FUNCTION". */
static bool chain_next_task(const char *chain, char comm[IOTRACE_COMM_SIZE], u32 *pid)
{
	const char *line = chain ? strchr(chain, '\n') : NULL, *bracket;

	if (!line)
		return false;
	line++;
	bracket = memrchr(line, '[', strcspn(line, "\n"));
	if (!bracket)
		return false;
	*(char *)mempcpy(comm, line, min_u64(bracket - line, IOTRACE_COMM_SIZE - 1)) = '\0';
	*pid = (u32)strtoul(bracket + 1, NULL, 10);
	return *pid && *pid < PID_LIMIT;
}

/* A thread's own records say better than a chain what it is called. */
static void stops_add_thread(struct stops *stops, struct chrome *chrome, const char *name, u32 tid,
			     u32 pid, const char *comm)
{
	struct calltree *tree = &chrome->exporter.tree;
	struct thread_node *thread = calltree_thread(tree, tid, 0, NULL);

	if (thread && !thread->known && comm)
		thread = calltree_thread(tree, tid, pid, comm);
	if (thread)
		stops_add(stops, name, chrome_place(chrome, thread, 0));
}

static void stops_find(struct stops *stops, struct chrome *chrome, const struct wait_part *part)
{
	const char *chain = context_name(chrome->exporter.context, part->chain);
	char comm[IOTRACE_COMM_SIZE];
	struct chrome_disk *disk;
	u32 pid = 0;
	bool is_named = chain_next_task(chain, comm, &pid);

	stops->count = 0;
	if (part->waker_tid)
		stops_add_thread(stops, chrome, "waker", part->waker_tid, pid,
				 is_named ? comm : NULL);
	if (part->pid)
		stops_add_thread(stops, chrome, "culprit", part->pid, part->pid, part->comm);
	disk = part->dev ? chrome_disk(chrome, part->dev) : NULL;
	if (!disk)
		return;
	if (!disk->has_waits)
		chrome_name(chrome, "thread_name", disk->pid, disk->pid, "waits");
	disk->has_waits = true;
	stops_add(stops, "disk", (struct place){ disk->pid, disk->pid, 0 });
}

static void put_stop(struct chrome *chrome, const struct record_wait *wait,
		     const struct wait_part *part, const struct stop *stop, unsigned int ends)
{
	struct json json =
		chrome_slice(chrome, "chain", stop->name, stop->place, stop->place.time_ns);

	chrome_bind(&json, chrome->last_id, ends);
	json_open(&json, "args", '{');
	json_string(&json, "waiter", wait->comm);
	json_u64(&json, "waiter_tid", wait->tid);
	json_string(&json, "cause", cause_name(part->cause));
	json_u64(&json, "ns", part->ns);
	chrome_end_args(&json);
}

/* The stops are spread over the part, so that each is later than the one before. */
static void put_part(struct chrome *chrome, const struct record_wait *wait,
		     const struct wait_part *part, struct place place, u64 end_ns)
{
	struct short_text scratch;
	struct reason reason = part_reason(chrome->exporter.context, part, &scratch);
	struct stops stops;
	struct json json;
	u64 step_ns;

	stops_find(&stops, chrome, part);
	step_ns = (end_ns - place.time_ns) / (stops.count + 1);
	if (!step_ns)
		stops.count = 0;

	json = chrome_slice(chrome, "cause", cause_name(part->cause), place, end_ns);
	if (stops.count)
		chrome_bind(&json, ++chrome->last_id, ARROW_OUT);
	json_open(&json, "args", '{');
	json_u64(&json, "ns", part->ns);
	reason_json(&json, &reason);
	chrome_end_args(&json);

	for (size_t i = 0; i < stops.count; i++) {
		stops.items[i].place.time_ns = place.time_ns + (i + 1) * step_ns;
		put_stop(chrome, wait, part, &stops.items[i],
			 i + 1 < stops.count ? ARROW_IN | ARROW_OUT : ARROW_IN);
	}
}

void chrome_wait(struct exporter *exporter, const struct record_wait *wait)
{
	struct chrome *chrome = (struct chrome *)exporter;
	const char *call = context_name(exporter->context, wait->syscall);
	u64 start_ns, end_ns = wait->rec.time_ns;
	struct thread_node *thread;
	struct place place;
	struct json json;

	if (*wait->process && wait->tid != wait->pid)
		calltree_thread(&exporter->tree, wait->pid, wait->pid, wait->process);
	thread = calltree_thread(&exporter->tree, wait->tid, wait->pid, wait->comm);
	if (!thread)
		return;
	/* It must nest, so it begins no sooner than the last call began or ended. */
	start_ns = max_u64(wait->start_ns, max_u64(thread->last_ns, chrome->origin_ns));
	place = chrome_place(chrome, thread, min_u64(start_ns, end_ns));

	json = chrome_slice(chrome, "wait",
			    wait->flags & WAIT_FAULT ? "page fault" :
			    call		     ?:
						       "wait",
			    place, end_ns);
	json_open(&json, "args", '{');
	wait_json(&json, NULL, exporter->context, &wait->rec);
	chrome_end_args(&json);

	/* A part is a sum of sleeps, so only the parts' order and lengths are known. */
	for (size_t i = 0; i < wait->nr_parts && place.time_ns < end_ns; i++) {
		u64 to_ns = place.time_ns + min_u64(wait->parts[i].ns, end_ns - place.time_ns);

		if (to_ns > place.time_ns)
			put_part(chrome, wait, &wait->parts[i], place, to_ns);
		place.time_ns = to_ns;
	}
}
