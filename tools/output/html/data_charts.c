// SPDX-License-Identifier: GPL-2.0
/* What timeline.js and flame.js draw. */
#include "base/array.h"
#include "output/html/data.h"

#define SLOWEST_ROOM (1200 << 10) /* for their texts; the numbers are bounded by their count */
#define FLAME_ROOM   (800 << 10)
#define WAITS_ROOM   (400 << 10)

/* [ios, bytes, errors, first row, count in that row, ...] */
static void put_tally(struct json *json, const struct tally *tally)
{
	size_t first = 0, end = TIMELINE_ROWS;

	while (end && !tally->rows[end - 1])
		end--;
	while (first < end && !tally->rows[first])
		first++;
	json_open(json, NULL, '[');
	json_u64(json, NULL, tally->ios);
	json_u64(json, NULL, tally->bytes);
	json_u64(json, NULL, tally->errors);
	json_u64(json, NULL, first);
	while (first < end)
		json_u64(json, NULL, tally->rows[first++]);
	json_close(json, ']');
}

static void put_timeline(struct page_data *data, const struct timeline *timeline)
{
	struct json *json = &data->json;

	data_time(data, "origin", timeline->origin_ns);
	json_u64(json, "width", timeline->width_ns);
	json_u64(json, "listed", TIMELINE_SLOWEST);
	json_open(json, "floors", '[');
	for (size_t row = 0; row < TIMELINE_ROWS; row++)
		json_u64(json, NULL, timeline->floors[row]);
	json_close(json, ']');
	json_open(json, "columns", '[');
	for (size_t at = 0; at < timeline->count; at++) {
		json_open(json, NULL, '[');
		json_u64(json, NULL, timeline->columns[at].lost);
		for (enum op_class kind = 0; kind < OP_CLASS_COUNT; kind++)
			put_tally(json, &timeline->columns[at].kinds[kind]);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void put_optional(struct json *json, u64 value)
{
	if (value == UINT64_MAX)
		json_literal(json, NULL, "null");
	else
		json_u64(json, NULL, value);
}

/* [kind, end, whole time, queue, sector, bytes, held, file, what, owner, callers] */
static void put_slow_io(struct page_data *data, const struct slow_io *slow)
{
	struct json *json = &data->json;
	const char *text = slow->texts;

	json_open(json, NULL, '[');
	json_u64(json, NULL, slow->kind);
	data_time(data, NULL, slow->end_ns);
	json_u64(json, NULL, slow->whole_ns);
	put_optional(json, slow->queue_ns);
	put_optional(json, slow->sector);
	json_u64(json, NULL, slow->bytes);
	json_u64(json, NULL, slow->held_ns);
	data_word(data, slow->file, strlen(slow->file));
	for (int i = 0; i < SLOW_TEXTS; i++, text += strlen(text) + 1)
		data_word(data, text, strlen(text));
	json_close(json, ']');
}

static int compare_slow(const void *left, const void *right)
{
	const struct slow_io *a = *(const void *const *)left, *b = *(const void *const *)right;

	return compare_u64(&b->whole_ns, &a->whole_ns) ?: compare_u64(&a->end_ns, &b->end_ns);
}

static int put_slowest(struct page_data *data, const struct timeline *timeline)
{
	const void **all =
		calloc(TIMELINE_COLUMNS * OP_CLASS_COUNT, TIMELINE_SLOWEST * sizeof(void *));
	size_t count = 0;

	if (!all)
		return fail_memory();
	for (size_t at = 0; at < timeline->count; at++) {
		for (enum op_class kind = 0; kind < OP_CLASS_COUNT; kind++) {
			const struct tally *tally = &timeline->columns[at].kinds[kind];

			for (size_t i = 0; i < TIMELINE_SLOWEST && tally->slowest[i]; i++)
				all[count++] = tally->slowest[i];
		}
	}
	array_sort(all, count, sizeof(void *), compare_slow);
	data->room = SLOWEST_ROOM;
	json_open(&data->json, "slowest", '[');
	for (size_t i = 0; i < count; i++)
		put_slow_io(data, all[i]);
	json_close(&data->json, ']');
	free(all);
	return 0;
}

/* Each stack is [time, count, frame, ...]. The sums include the stacks that are left out. */
static void put_flame(struct page_data *data, const char *key, const struct flame *flame,
		      u64 sum_ns, u64 count)
{
	const struct flame_stack *stack = flame->stacks;
	struct json *json = &data->json;

	json_open(json, key, '{');
	json_u64(json, "time", sum_ns);
	json_u64(json, "count", count);
	json_open(json, "stacks", '[');
	while (stack && stack->hh.next)
		stack = stack->hh.next;
	for (; stack && data->room > 0; stack = stack->hh.prev) {
		json_open(json, NULL, '[');
		json_u64(json, NULL, stack->weight);
		json_u64(json, NULL, stack->count);
		for (const char *frame = stack->text, *end; *frame; frame = end + !!*end) {
			end = strchrnul(frame, ';');
			data_word(data, frame, end - frame);
		}
		json_close(json, ']');
		data->room -= 24;
	}
	json_close(json, ']');
	json_close(json, '}');
}

int data_add_charts(struct page_data *data, const struct report_model *model)
{
	struct charts *charts = model->charts;
	int err = put_slowest(data, &charts->timeline);

	put_timeline(data, &charts->timeline);
	data->room = FLAME_ROOM;
	put_flame(data, "flame", charts_flame(charts), charts->flame_ns, charts->flame_ios);
	data->room = WAITS_ROOM;
	if (model->has_waits)
		put_flame(data, "waits", &charts->waits, model->verdict.ns, model->verdict.waits);
	data_end_words(data, "words");
	return err;
}
