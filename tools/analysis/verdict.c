// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/coverage.h"
#include "analysis/heavy.h"
#include "analysis/verdict.h"
#include "base/error.h"
#include "base/hot.h"

/* How many places each table of the heaviest has. */
#define NAME_PLACES	       4
#define CAUSE_SUSPECT_PLACES   64
#define PROCESS_PLACES	       256
#define PROCESS_SUSPECT_PLACES 8

#define STALLS_MAX 1024

/* A longer name is cut. */
#define KEPT_TEXT_MAX 4096

/* Storage is not the problem below this share of the time, unless a wait was this long. */
#define LITTLE_PERCENT 5
#define LONG_WAIT_NS   (100 * NSEC_PER_MSEC)

struct named {
	struct heavy heavy;
	char *text;
};

/* What the parts that make up some time were like. */
struct traits {
	u64 root_ns[CAUSE_COUNT];
	struct named disks[NAME_PLACES], chains[NAME_PLACES], settings[NAME_PLACES];
};

struct suspect {
	struct heavy heavy;
	enum cause cause;
	enum culprit_kind kind;
	u32 pid;
	char comm[IOTRACE_COMM_SIZE];
	char *cgroup, *container, *disk;
	struct named files[NAME_PLACES];
	struct traits *traits; /* NULL in a process's table */
};

struct cause_sums {
	u64 ns, waits;
	struct traits traits;
	struct suspect suspects[CAUSE_SUSPECT_PLACES];
};

struct process_sums {
	struct heavy heavy;
	u32 pid;
	char comm[IOTRACE_COMM_SIZE];
	u64 waits;
	u64 cause_ns[CAUSE_COUNT];
	struct suspect *suspects; /* PROCESS_SUSPECT_PLACES of them, each for one cause; or NULL */
};

struct verdict_sums {
	struct cause_sums causes[CAUSE_COUNT];
	struct process_sums processes[PROCESS_PLACES];
	struct coverage coverage;
};

static void named_clear(void *item)
{
	free(((struct named *)item)->text);
}

static void traits_clear(struct traits *traits)
{
	for (size_t i = 0; i < NAME_PLACES; i++) {
		named_clear(&traits->disks[i]);
		named_clear(&traits->chains[i]);
		named_clear(&traits->settings[i]);
	}
}

static void suspect_clear(void *item)
{
	struct suspect *suspect = item;

	free(suspect->cgroup);
	free(suspect->container);
	free(suspect->disk);
	for (size_t i = 0; i < NAME_PLACES; i++)
		named_clear(&suspect->files[i]);
	if (suspect->traits)
		traits_clear(suspect->traits);
	free(suspect->traits);
}

static void process_clear(void *item)
{
	struct process_sums *process = item;

	for (size_t i = 0; process->suspects && i < PROCESS_SUSPECT_PLACES; i++)
		suspect_clear(&process->suspects[i]);
	free(process->suspects);
}

/* Keeps the latest name that is known. */
static int keep_text(char **kept, const char *text)
{
	if (!text || (*kept && !strncmp(*kept, text, KEPT_TEXT_MAX)))
		return 0;
	free(*kept);
	*kept = strndup(text, KEPT_TEXT_MAX);
	return *kept ? 0 : fail_memory();
}

static int named_add(struct named *names, u64 id, u64 ns, const char *text)
{
	struct named *named;

	if (!text)
		return 0;
	named = heavy_add_sized(names, NAME_PLACES, sizeof(*names), id, ns, named_clear);
	return keep_text(&named->text, text);
}

/* For the ID of a NAME, whose text never changes. */
static int named_add_lines(struct named *names, u64 id, u64 ns, const char *text)
{
	struct named *named;

	if (!text)
		return 0;
	named = heavy_add_sized(names, NAME_PLACES, sizeof(*names), id, ns, named_clear);
	return named->text ? 0 : keep_text(&named->text, text);
}

static const char *named_top(const struct named *names)
{
	const struct named *top = heavy_top_sized(names, NAME_PLACES, sizeof(*names));

	return top ? top->text : NULL;
}

static int traits_add(struct traits *traits, const struct wait_part *part,
		      const struct reason *reason)
{
	int err = named_add(traits->disks, part->dev, part->ns, reason->disk);

	traits->root_ns[reason->root] += part->ns;
	err = err ?: named_add_lines(traits->chains, part->chain, part->ns, reason->chain);
	return err ?: named_add_lines(traits->settings, part->settings, part->ns, reason->settings);
}

static int suspect_add(struct suspect *suspect, const struct wait_part *part,
		       const struct reason *reason)
{
	const struct culprit *culprit = &reason->culprit;
	int err = keep_text(&suspect->cgroup, culprit->cgroup);

	suspect->cause = reason->cause;
	suspect->kind = culprit->kind;
	suspect->pid = culprit->pid;
	if (culprit->comm)
		memcpy(suspect->comm, part->comm, sizeof(suspect->comm));
	err = err ?: keep_text(&suspect->container, culprit->container);
	err = err ?: keep_text(&suspect->disk, culprit->disk);
	return err ?: named_add(suspect->files, part->file, part->ns, culprit->file);
}

static int cause_add(struct cause_sums *sums, const struct wait_part *part,
		     const struct reason *reason)
{
	int err = traits_add(&sums->traits, part, reason);
	struct suspect *suspect;

	sums->ns += part->ns;
	if (err || !reason->culprit.kind)
		return err;
	suspect = heavy_add(sums->suspects, part_culprit_key(part), part->ns, suspect_clear);
	suspect->traits = suspect->traits ?: calloc(1, sizeof(*suspect->traits));
	if (!suspect->traits)
		return fail_memory();
	return traits_add(suspect->traits, part, reason) ?: suspect_add(suspect, part, reason);
}

static int process_add(struct process_sums *process, const struct wait_part *part,
		       const struct reason *reason)
{
	u64 key = part_culprit_key(part) ^ (u64)reason->cause << 56;

	process->cause_ns[reason->cause] += part->ns;
	if (!reason->culprit.kind)
		return 0;
	if (!process->suspects)
		process->suspects = calloc(PROCESS_SUSPECT_PLACES, sizeof(struct suspect));
	if (!process->suspects)
		return fail_memory();
	return suspect_add(heavy_add_sized(process->suspects, PROCESS_SUSPECT_PLACES,
					   sizeof(struct suspect), key, part->ns, suspect_clear),
			   part, reason);
}

static __flatten int verdict_add_parts(struct verdict_sums *sums, struct process_sums *process,
				       struct context *context, const struct record_wait *wait)
{
	u32 seen = 0;
	int err = 0;

	for (size_t i = 0; i < wait->nr_parts && !err; i++) {
		const struct wait_part *part = &wait->parts[i];
		struct short_text scratch;
		struct reason reason = part_reason(context, part, &scratch);
		struct cause_sums *cause = &sums->causes[reason.cause];

		if (!part->ns)
			continue;
		cause->waits += !(seen >> reason.cause & 1);
		seen |= 1U << reason.cause;
		err = cause_add(cause, part, &reason) ?: process_add(process, part, &reason);
	}
	return err;
}

static int verdict_offer_longest(struct verdict *verdict, struct stream *stream,
				 struct context *context, const struct record_wait *wait)
{
	struct samples *longest = &verdict->longest;

	if (!longest->count || wait->duration_ns > longest->items[0]->weight)
		verdict->longest_wall = context_wall(&stream->context, wait->start_ns);
	longest->limit = 1;
	return samples_offer(longest, context, &wait->rec, wait->duration_ns);
}

/* @context has the wait's names. */
static int verdict_add(struct verdict *verdict, struct stream *stream, struct context *context,
		       const struct record_wait *wait)
{
	const char *name = *wait->process ? wait->process : wait->comm;
	u64 end_ns = wait->rec.time_ns, seen_ns = end_ns - min_u64(end_ns, stream_start_ns(stream));
	struct process_sums *process;

	verdict->sums = verdict->sums ?: calloc(1, sizeof(*verdict->sums));
	if (!verdict->sums)
		return fail_memory();
	if (!verdict->waits++)
		memcpy(verdict->subject, name, sizeof(verdict->subject));
	else if (strcmp(verdict->subject, name) != 0)
		verdict->subject[0] = '\0';
	verdict->ns += wait->duration_ns;
	verdict->partial += !wait_is_whole(wait);
	/* The record does not say when the thread ran in between, so its sleeps count as one. */
	coverage_add(&verdict->sums->coverage, min_u64(wait->duration_ns, seen_ns), end_ns);

	process = heavy_add(verdict->sums->processes, wait->pid + 1ULL, wait->duration_ns,
			    process_clear);
	process->pid = wait->pid;
	process->waits++;
	memcpy(process->comm, name, sizeof(process->comm));
	return verdict_add_parts(verdict->sums, process, context, wait) ?:
		       verdict_offer_longest(verdict, stream, context, wait);
}

void verdict_forget_stall(struct verdict *verdict, u32 tid)
{
	struct samples *stalls = &verdict->stalls;

	for (size_t i = 0; i < stalls->count; i++) {
		if (wait_of(stalls->items[i]->rec)->tid == tid) {
			samples_remove(stalls, i);
			break;
		}
	}
}

int verdict_put(struct verdict *verdict, struct stream *stream, const struct record_wait *wait)
{
	struct samples *stalls = &verdict->stalls;

	verdict_forget_stall(verdict, wait->tid);
	if (wait->rec.type == RECORD_WAIT)
		return verdict_add(verdict, stream, &stream->context, wait);
	stalls->limit = STALLS_MAX;
	return samples_offer(stalls, &stream->context, &wait->rec, 0);
}

/* A stream that reaches the trace's end lacks a stall's WAIT only if a filter has dropped it. */
static int verdict_add_stalls(struct verdict *verdict, struct stream *stream)
{
	const struct filter_spec *spec = stream->filter ? stream->filter->spec : NULL;
	bool ends_early = !stream->totals.ended || stream->totals.reason == ENDED_LIMIT ||
			  stream->totals.reason == ENDED_INCIDENT ||
			  stream->totals.reason == ENDED_RANGE;
	int err = 0;

	for (size_t i = 0; ends_early && i < verdict->stalls.count && !err; i++) {
		struct sample *sample = verdict->stalls.items[i];
		struct record_wait *stall = (void *)sample->rec;

		stall->flags |= WAIT_OPEN;
		if (!spec || stall->duration_ns >= spec->min_wait)
			err = verdict_add(verdict, stream, &sample->context, stall);
	}
	samples_clear(&verdict->stalls);
	return err;
}

static enum cause main_cause(const u64 *ns)
{
	enum cause best = CAUSE_UNKNOWN;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (ns[cause] > ns[best])
			best = cause;
	return best;
}

static bool is_to_blame(const struct suspect *suspect, u64 cause_ns)
{
	return suspect && suspect->heavy.weight > (cause_ns - 1) / VERDICT_BLAME;
}

static struct culprit suspect_culprit(const struct suspect *suspect)
{
	return (struct culprit){
		.kind = suspect->kind,
		.pid = suspect->pid,
		.comm = *suspect->comm ? suspect->comm : NULL,
		.cgroup = suspect->cgroup,
		.container = suspect->container,
		.file = named_top(suspect->files),
		.disk = suspect->disk,
	};
}

static struct verdict_row cause_row(const struct cause_sums *sums, enum cause cause)
{
	struct verdict_row row = { .ns = sums->ns, .waits = sums->waits, .reason.cause = cause };
	const struct suspect *suspect = heavy_top(sums->suspects);
	const struct traits *traits = &sums->traits;

	if (is_to_blame(suspect, sums->ns) && suspect->traits) {
		traits = suspect->traits;
		row.culprit_ns = suspect->heavy.weight;
		row.reason.culprit = suspect_culprit(suspect);
		row.reason.culprit.disk = named_top(traits->disks);
	}
	row.reason.root = main_cause(traits->root_ns);
	row.reason.disk = named_top(traits->disks);
	row.reason.chain = named_top(traits->chains);
	row.reason.settings = named_top(traits->settings) ?: named_top(sums->traits.settings);
	return row;
}

static void verdict_list_causes(struct verdict *verdict)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		const struct cause_sums *sums = &verdict->sums->causes[cause];
		size_t at;

		if (!sums->ns)
			continue;
		for (at = verdict->nr_rows++; at && verdict->rows[at - 1].ns < sums->ns; at--)
			verdict->rows[at] = verdict->rows[at - 1];
		verdict->rows[at] = cause_row(sums, cause);
	}
}

static struct verdict_waiter process_waiter(const struct process_sums *process)
{
	enum cause cause = main_cause(process->cause_ns);
	struct verdict_waiter waiter = {
		.pid = process->pid,
		.comm = process->comm,
		.ns = process->heavy.weight,
		.waits = process->waits,
		.cause = cause,
		.cause_ns = process->cause_ns[cause],
	};
	const struct suspect *top = NULL;

	for (size_t i = 0; process->suspects && i < PROCESS_SUSPECT_PLACES; i++) {
		const struct suspect *suspect = &process->suspects[i];

		if (suspect->cause == cause && (!top || suspect->heavy.weight > top->heavy.weight))
			top = suspect;
	}
	if (is_to_blame(top, waiter.cause_ns))
		waiter.culprit = suspect_culprit(top);
	return waiter;
}

static void verdict_rank_processes(struct verdict *verdict)
{
	struct verdict_waiter *waiters = verdict->waiters;

	for (size_t i = 0; i < PROCESS_PLACES; i++) {
		const struct process_sums *process = &verdict->sums->processes[i];
		u64 ns = process->heavy.weight;
		size_t at;

		if (verdict->nr_waiters == VERDICT_WAITERS && waiters[VERDICT_WAITERS - 1].ns < ns)
			verdict->nr_waiters--;
		if (!ns || verdict->nr_waiters == VERDICT_WAITERS)
			continue;
		for (at = verdict->nr_waiters++; at && waiters[at - 1].ns < ns; at--)
			waiters[at] = waiters[at - 1];
		waiters[at] = process_waiter(process);
	}
}

void verdict_sum_up(struct verdict *verdict, const struct stream *stream)
{
	u64 end_ns = stream->totals.end_ns;

	verdict->trace_ns = end_ns - min_u64(end_ns, stream_start_ns(stream));
	verdict->nr_rows = 0;
	verdict->nr_waiters = 0;
	if (!verdict->sums)
		return;
	verdict->waiting_ns = min_u64(verdict->sums->coverage.ns, verdict->trace_ns);
	verdict_list_causes(verdict);
	verdict_rank_processes(verdict);
}

int verdict_finish(struct verdict *verdict, struct stream *stream)
{
	int err = verdict_add_stalls(verdict, stream);

	verdict_sum_up(verdict, stream);
	return err;
}

bool verdict_blames_storage(const struct verdict *verdict)
{
	return verdict->longest.count &&
	       (verdict->longest.items[0]->weight >= LONG_WAIT_NS ||
		verdict->waiting_ns >= verdict->trace_ns / (100 / LITTLE_PERCENT));
}

void verdict_deinit(struct verdict *verdict)
{
	struct verdict_sums *sums = verdict->sums;

	for (size_t cause = 0; sums && cause < CAUSE_COUNT; cause++) {
		traits_clear(&sums->causes[cause].traits);
		for (size_t i = 0; i < CAUSE_SUSPECT_PLACES; i++)
			suspect_clear(&sums->causes[cause].suspects[i]);
	}
	for (size_t i = 0; sums && i < PROCESS_PLACES; i++)
		process_clear(&sums->processes[i]);
	free(sums);
	samples_clear(&verdict->longest);
	samples_clear(&verdict->stalls);
	*verdict = (struct verdict){ 0 };
}
