// SPDX-License-Identifier: GPL-2.0
/* An overview as a list of items, and back. */
#include <stdlib.h>

#include "base/error.h"
#include "recording/index.h"

#define TOTAL(member) offsetof(struct overview, totals.member)

/* Recordings hold each one's place in this list. All are 64 bits wide. */
static const u32 totals[] = {
	TOTAL(events),
	TOTAL(ios),
	TOTAL(covered),
	TOTAL(beneath.count),
	TOTAL(beneath.errors),
	TOTAL(beneath.max_ns),
	TOTAL(held.count),
	TOTAL(held.sum_ns),
	TOTAL(held.max_ns),
	TOTAL(held.max_whole_ns),
	TOTAL(bytes),
	TOTAL(errors),
	TOTAL(stuck),
	TOTAL(waited_ns),
	TOTAL(stalls),
	TOTAL(filtered),
	TOTAL(hidden),
	TOTAL(lost),
	TOTAL(in_flight),
	TOTAL(lacks.context),
	TOTAL(lacks.writeback_owners),
	TOTAL(lacks.files),
	TOTAL(lacks.sleeps),
	TOTAL(lacks.file_ops),
	TOTAL(dropped),
	TOTAL(from_ns),
	TOTAL(end_ns),
	TOTAL(reason),
	TOTAL(dirty.bytes),
	TOTAL(latency.sum),
	TOTAL(latency.max),
	offsetof(struct overview, heat.from_ns),
	offsetof(struct overview, heat.shift),
};

static const u16 kind_types[NR_RECORD_KINDS] = {
/* clang-format off */
#define KIND(name, type, ...) \
	[name] = (type),
/* clang-format on */
#include "event/kind_table.h"
#undef KIND
};

struct listing {
	struct index_part *table;
	int error;
};

/* An item with neither a value nor a text is left out. */
static void add_item(struct listing *to, enum item_key key, u64 which, u64 value, const char *text)
{
	size_t len = text ? strlen(text) : 0;
	struct index_item item = { key, text ? ALIGN_UP(len + 1, 8) : 0, which, value };
	const u64 zeroes = 0;

	if (!to->error && (value || text))
		to->error = part_add(to->table, &item, sizeof(item)) ?:
				    part_add(to->table, text, len)   ?:
				    part_add(to->table, &zeroes, item.text_size - len);
}

static void add_heat(struct listing *to, const struct heatmap *heat)
{
	u64 cell = 0;

	for (size_t at = 0; at < heat->used; at++) {
		for (size_t timed = 0; timed < TIMED_COUNT; timed++)
			for (size_t row = 0; row < HEAT_ROWS; row++)
				add_item(to, ITEM_HEAT, cell++,
					 heat->columns[at].counts[timed][row], NULL);
		add_item(to, ITEM_HEAT_LOST, at, heat->columns[at].lost, NULL);
	}
}

int index_add_overview(struct index *index, const struct overview *overview)
{
	const struct totals *sums = &overview->totals;
	struct listing to = { &index->parts[PART_TABLE], 0 };
	u64 ns, count;

	for (size_t kind = 0; kind < NR_RECORD_KINDS; kind++)
		add_item(&to, ITEM_EVENTS, kind_types[kind], sums->of_kind[kind], NULL);
	for (size_t i = 0; i < sums->nr_losses; i++)
		add_item(&to, ITEM_LOSS, sums->losses[i].cause, sums->losses[i].count, NULL);
	for (size_t at = 0; histogram_next(&sums->latency, &at, &ns, &count);)
		add_item(&to, ITEM_LATENCY, ns, count, NULL);
	for (size_t i = 0; i < sums->dirty.nr_files; i++)
		add_item(&to, ITEM_DIRTY, 0, sums->dirty.files[i].bytes, sums->dirty.files[i].path);
	add_heat(&to, &overview->heat);
	add_item(&to, ITEM_HEADLINE, 0, 0, overview->headline);
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		add_item(&to, ITEM_CAUSE, cause, overview->causes[cause].ns,
			 overview->causes[cause].because);
	/* These come last, since they take the place of what the others add up to. */
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		add_item(&to, ITEM_TOTAL, i, *(const u64 *)((const char *)overview + totals[i]),
			 NULL);
	return to.error;
}

static bool take_text(char **kept, const char *text)
{
	free(*kept);
	*kept = strdup(text ?: "");
	return *kept;
}

static bool take_heat(struct heatmap *heat, const struct index_item *item)
{
	bool is_lost = item->key == ITEM_HEAT_LOST;
	u64 at = is_lost ? item->which : item->which / HEAT_ROWS / TIMED_COUNT;

	if (at >= HEAT_COLUMNS)
		return false;
	heat->used = max_u64(heat->used, at + 1);
	if (is_lost)
		heat->columns[at].lost = item->value;
	else
		heat->columns[at]
			.counts[item->which / HEAT_ROWS % TIMED_COUNT][item->which % HEAT_ROWS] =
			item->value;
	return true;
}

static bool take_item(struct overview *overview, const struct index_item *item, const char *text)
{
	struct overview_cause *cause = &overview->causes[cause_known(item->which)];
	struct iotrace_rec event = { .type = item->which ?: IOTRACE_REC_EVENT };
	struct record_lost lost = { .count = item->value, .cause = item->which };
	struct totals *sums = &overview->totals;

	switch (item->key) {
	case ITEM_TOTAL:
		if (item->which < ARRAY_SIZE(totals))
			*(u64 *)((char *)overview + totals[item->which]) = item->value;
		return true;
	case ITEM_EVENTS:
		sums->of_kind[record_kind(&event)] += item->value;
		return record_is_event(&event);
	case ITEM_LOSS:
		totals_add_lost(sums, &lost);
		return true;
	case ITEM_LATENCY:
		return item->value < 1ULL << 48 && sums->latency.count < 1ULL << 48 &&
		       !histogram_add_many(&sums->latency, item->which, item->value);
	case ITEM_DIRTY:
		return !dirty_add(&sums->dirty, text, item->value);
	case ITEM_HEAT:
	case ITEM_HEAT_LOST:
		return take_heat(&overview->heat, item);
	case ITEM_HEADLINE:
		return take_text(&overview->headline, text);
	case ITEM_CAUSE:
		cause->ns += item->value;
		return take_text(&cause->because, text);
	default:
		return true;
	}
}

bool index_load_overview(struct index *index, struct overview *overview)
{
	struct index_part *table = &index->parts[PART_TABLE];
	char text[EVENT_TEXT_SIZE + 8];
	struct index_item item;

	for (u64 at = index->overview_at; at < table->size; at += sizeof(item) + item.text_size)
		if (!part_read(table, at, &item, sizeof(item)) || item.text_size > sizeof(text) ||
		    !part_read(table, at + sizeof(item), text, item.text_size) ||
		    (item.text_size && text[item.text_size - 1]) ||
		    !take_item(overview, &item, item.text_size ? text : NULL))
			return false;
	/* No column may begin beyond what 64 bits can count. */
	if (overview->heat.shift > (u64)__builtin_clzll(HEAT_COLUMNS - 1))
		return false;
	overview->totals.ended = true;
	heatmap_reach(&overview->heat, overview->totals.end_ns);
	return true;
}
