// SPDX-License-Identifier: GPL-2.0
#include <float.h>

#include "analysis/excerpt.h"
#include "base/array.h"
#include "event/kinds.h"
#include "event/trigger.h"

/* An I/O is known only at its end, so the latest notes wait for what is still in flight. */
#define LATEST_BYTES (4U << 20)
#define POOL_BYTES   (EXCERPT_BYTES + 2 * LATEST_BYTES)
/* On each side of the trigger, this many marks go before all other notes. */
#define TRIGGER_MARKS 20

static size_t note_bytes(const struct kept_note *note)
{
	return sizeof(*note) + note->rec->size;
}

/* The place of the first note from @time_ns on. */
static size_t excerpt_find(const struct excerpt *excerpt, u64 time_ns)
{
	size_t low = 0, high = excerpt->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (excerpt->items[middle]->rec->time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void note_approach(struct kept_note *note, double remoteness)
{
	if (remoteness < note->remoteness)
		note->remoteness = remoteness;
}

/*
 * Distance is counted in notes, so that a burst in one place cannot crowd out the others. Each
 * moment gets its two neighbours, the longest wait first, and more in proportion to @wait_ns.
 */
static void excerpt_draw_to(struct excerpt *excerpt, u64 time_ns, double wait_ns)
{
	size_t at = excerpt_find(excerpt, time_ns);

	for (size_t steps = 0; steps < EXCERPT_NOTES; steps++) {
		double remoteness = ((double)steps + DBL_EPSILON) / (wait_ns + 1);

		if (steps < at)
			note_approach(excerpt->items[at - 1 - steps], remoteness);
		if (at + steps < excerpt->count)
			note_approach(excerpt->items[at + steps], remoteness);
	}
}

/* Somebody chose to make a mark, so the lines of a busy log must not crowd it out. */
static void excerpt_draw_marks_to(struct excerpt *excerpt, u64 time_ns)
{
	size_t at = excerpt_find(excerpt, time_ns);
	int before = 0, after = 0;

	for (size_t i = at; i && before < TRIGGER_MARKS; i--) {
		if (note_is_mark(excerpt->items[i - 1]->rec))
			note_approach(excerpt->items[i - 1], -1.0 / ++before);
	}
	for (size_t i = at; i < excerpt->count && after < TRIGGER_MARKS; i++) {
		if (note_is_mark(excerpt->items[i]->rec))
			note_approach(excerpt->items[i], -1.0 / ++after);
	}
}

/* It weighs more than all the @others_ns together, so even a snapshot gets its share. */
static void excerpt_draw_to_trigger(struct excerpt *excerpt, const struct record_trigger *trigger,
				    double others_ns)
{
	double weight = 2 * others_ns + (double)trigger_duration_ns(trigger) + NSEC_PER_SEC;

	excerpt_draw_to(excerpt, trigger->start_ns, weight);
	excerpt_draw_to(excerpt, trigger->rec.time_ns, weight);
	excerpt_draw_marks_to(excerpt, trigger->start_ns);
}

/* What began before the trace has waited at least since then. */
static u64 sample_start_ns(const struct sample *sample)
{
	u64 start_ns;

	if (record_whole_span(sample->rec, &start_ns))
		return start_ns;
	return min_u64(sample->context.begin.rec.time_ns, sample->rec->time_ns);
}

static void excerpt_measure(struct excerpt *excerpt, const struct excerpt_focus *focus)
{
	double all_ns = 0;

	for (size_t i = 0; i < excerpt->count; i++) {
		struct kept_note *note = excerpt->items[i];

		note->outside = note->rec->time_ns < focus->from_ns ||
				note->rec->time_ns > focus->to_ns;
		note->remoteness = DBL_MAX;
	}
	excerpt_draw_to(excerpt, focus->from_ns, 0);
	excerpt_draw_to(excerpt, focus->to_ns, 0);
	for (const struct samples *list = focus->lists; list < focus->lists + focus->nr_lists;
	     list++) {
		for (size_t i = 0; i < list->count; i++) {
			u64 start_ns = sample_start_ns(list->items[i]);
			u64 end_ns = list->items[i]->rec->time_ns;
			double wait_ns = (double)(end_ns - start_ns);

			excerpt_draw_to(excerpt, start_ns, wait_ns);
			excerpt_draw_to(excerpt, end_ns, wait_ns);
			all_ns += wait_ns;
		}
	}
	if (focus->trigger)
		excerpt_draw_to_trigger(excerpt, focus->trigger, all_ns);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct kept_note *a = *(const void *const *)left, *b = *(const void *const *)right;

	if (a->outside != b->outside)
		return a->outside - b->outside;
	if (a->remoteness != b->remoteness)
		return a->remoteness < b->remoteness ? -1 : 1;
	return compare_u64(&a->number, &b->number);
}

/* Keeps the nearest, which then begin the ranked list, and the latest @latest_bytes. */
static int excerpt_trim(struct excerpt *excerpt, const struct excerpt_focus *focus,
			size_t latest_bytes)
{
	size_t size = excerpt->count * sizeof(void *), nearest = 0, bytes = 0, kept = 0;
	struct kept_note **ranked = realloc(excerpt->ranked, size);
	const struct kept_note *last;

	if (!ranked)
		return fail_memory();
	excerpt->ranked = memcpy(ranked, excerpt->items, size);
	excerpt_measure(excerpt, focus);
	array_sort(ranked, excerpt->count, sizeof(void *), compare_ranks);
	do {
		last = ranked[nearest++];
		bytes += note_bytes(last);
	} while (nearest < min_u64(excerpt->count, EXCERPT_NOTES) &&
		 bytes + note_bytes(ranked[nearest]) <= EXCERPT_BYTES);

	bytes = excerpt->bytes;
	for (size_t i = 0; i < excerpt->count; i++) {
		struct kept_note *note = excerpt->items[i];
		bool is_late = bytes <= latest_bytes;

		bytes -= note_bytes(note);
		if (is_late || compare_ranks(&note, &last) <= 0) {
			excerpt->items[kept++] = note;
		} else {
			excerpt->bytes -= note_bytes(note);
			free(note);
		}
	}
	excerpt->count = kept;
	return 0;
}

int excerpt_add(struct excerpt *excerpt, const struct iotrace_rec *note,
		const struct excerpt_focus *focus)
{
	struct kept_note *kept = malloc(sizeof(*kept) + note->size);

	if (!kept)
		return fail_memory();
	kept->number = excerpt->seen++;
	memcpy(kept->rec, note, note->size);
	if (array_add(&excerpt->items, &excerpt->count, &kept, sizeof(void *))) {
		free(kept);
		return ERR_FAILED;
	}
	excerpt->bytes += note_bytes(kept);
	return excerpt->bytes > POOL_BYTES ? excerpt_trim(excerpt, focus, LATEST_BYTES) : 0;
}

int excerpt_finish(struct excerpt *excerpt, const struct excerpt_focus *focus)
{
	return excerpt->count ? excerpt_trim(excerpt, focus, 0) : 0;
}

void excerpt_deinit(struct excerpt *excerpt)
{
	for (size_t i = 0; i < excerpt->count; i++)
		free(excerpt->items[i]);
	free(excerpt->items);
	free(excerpt->ranked);
	*excerpt = (struct excerpt){ 0 };
}
