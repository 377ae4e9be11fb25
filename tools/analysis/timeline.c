// SPDX-License-Identifier: GPL-2.0
#include "analysis/timeline.h"
#include "base/array.h"

#define FIRST_WIDTH_NS (125 * NSEC_PER_USEC / 8)

static void timeline_begin(struct timeline *timeline, u64 time_ns)
{
	/* Round numbers that are nearly even on a logarithmic scale. */
	static const u64 steps[] = { 1000, 1250, 1600, 2000, 2500, 3200, 4000, 5000, 6300, 8000 };
	u64 scale = 1;

	timeline->width_ns = FIRST_WIDTH_NS;
	timeline->first = time_ns / FIRST_WIDTH_NS;
	timeline->count = 1;
	for (size_t row = 1; row < TIMELINE_ROWS; row++) {
		timeline->floors[row] = steps[(row - 1) % ARRAY_SIZE(steps)] * scale;
		if (!(row % ARRAY_SIZE(steps)))
			scale *= 10;
	}
}

struct kept_list {
	struct slow_event **items;
	size_t count;
};

static struct kept_list column_list(struct column *column, enum lasting_kind kind,
				    unsigned int doubts)
{
	if (kind == LASTING_WAIT)
		return (struct kept_list){ column->kept + KEPT_WAITS, TIMELINE_LONGEST };
	if (doubts)
		return (struct kept_list){ column->kept + KEPT_DOUBTFUL, TIMELINE_LONGEST };
	return (struct kept_list){ column->kept + kind * TIMELINE_SLOWEST, TIMELINE_SLOWEST };
}

/* One that never ended outlasts any that did, however early it was last seen. */
static u64 weight_of(u64 whole_ns, unsigned int doubts)
{
	return doubts & DOUBT_OPEN ? whole_ns | 1ULL << 63 : whole_ns;
}

static bool outweighs(u64 whole_ns, unsigned int doubts, const struct slow_event *other)
{
	return !other || weight_of(whole_ns, doubts) > weight_of(other->whole_ns, other->doubts);
}

/* Takes over @slow. */
static void column_offer(struct column *column, struct slow_event *slow)
{
	struct kept_list list = column_list(column, slow->kind, slow->doubts);

	for (size_t i = 0; slow && i < list.count; i++) {
		struct slow_event *here = list.items[i];

		if (outweighs(slow->whole_ns, slow->doubts, here)) {
			list.items[i] = slow;
			slow = here;
		}
	}
	slow_event_destroy(slow);
}

static void column_move(struct column *to, struct column *from)
{
	to->lost += from->lost;
	for (enum lasting_kind kind = 0; kind < LASTING_IO_KINDS; kind++) {
		struct tally *tally = &to->tallies[kind], *more = &from->tallies[kind];

		tally->ios += more->ios;
		tally->bytes += more->bytes;
		tally->errors += more->errors;
		for (size_t row = 0; row < TIMELINE_ROWS; row++) {
			tally->rows[row] += more->rows[row];
			tally->opened[row] += more->opened[row];
		}
	}
	for (enum lasting_kind kind = 0; kind < LASTING_KINDS; kind++) {
		to->edges[kind].opened += from->edges[kind].opened;
		to->edges[kind].ns += from->edges[kind].ns;
	}
	for (size_t i = 0; i < KEPT_COUNT; i++)
		if (from->kept[i])
			column_offer(to, from->kept[i]);
	memset(from, 0, sizeof(*from));
}

static void timeline_join(struct timeline *timeline)
{
	size_t odd = timeline->first % 2;

	for (size_t i = 1 + odd; i < timeline->count; i++)
		column_move(&timeline->columns[(i + odd) / 2], &timeline->columns[i]);
	timeline->count = (timeline->count + odd + 1) / 2;
	timeline->first /= 2;
	timeline->width_ns *= 2;
}

/* Gives it columns for this time too, and at most @columns in all. */
static void timeline_reach(struct timeline *timeline, u64 from_ns, u64 to_ns, size_t columns)
{
	u64 first, last;
	size_t more;

	if (!timeline->count)
		timeline_begin(timeline, from_ns);
	first = min_u64(from_ns / timeline->width_ns, timeline->first);
	last = max_u64(to_ns / timeline->width_ns, timeline->first + timeline->count - 1);
	for (; last - first >= columns; first /= 2, last /= 2)
		timeline_join(timeline);
	more = timeline->first - first;
	if (more) {
		memmove(timeline->columns + more, timeline->columns,
			timeline->count * sizeof(struct column));
		memset(timeline->columns, 0, more * sizeof(struct column));
	}
	timeline->first = first;
	timeline->count = last - first + 1;
}

void timeline_fix(struct timeline *timeline, u64 from_ns, u64 to_ns, size_t columns)
{
	timeline_reach(timeline, from_ns, to_ns, columns);
	timeline->since_ns = max_u64(timeline->since_ns, timeline_origin_ns(timeline));
	timeline->is_fixed = true;
}

/* NULL outside a fixed timeline. */
static struct column *timeline_column(struct timeline *timeline, u64 time_ns)
{
	u64 at = time_ns / timeline->width_ns - timeline->first;

	return at < timeline->count ? &timeline->columns[at] : NULL;
}

/* @end is NULL if the I/O outlasts a fixed timeline. */
static void timeline_tally(struct timeline *timeline, const struct lasting *event,
			   struct column *begin, struct column *end)
{
	const struct iotrace_rec_io *io = (const void *)event->rec;
	size_t row =
		array_rank(timeline->floors + 1, TIMELINE_ROWS - 1, sizeof(u64), lasting_ns(event));
	struct tally *tally;

	begin->tallies[event->kind].opened[row] += !event->doubts;
	if (!end)
		return;
	tally = &end->tallies[event->kind];
	tally->ios++;
	tally->bytes += io->bytes;
	tally->errors += !!io->error;
	tally->rows[row] += !event->doubts;
	tally->opened[row] -= !event->doubts;
}

static int column_keep(struct column *column, const struct lasting *event)
{
	struct kept_list list = column_list(column, event->kind, event->doubts);
	struct slow_event *slow;
	int err;

	if (!outweighs(lasting_ns(event), event->doubts, list.items[list.count - 1]))
		return 0;
	err = slow_event_create(event, &slow);
	if (!err)
		column_offer(column, slow);
	return err;
}

int timeline_add(struct timeline *timeline, const struct lasting *event)
{
	u64 until_ns = event->until_ns;
	u64 from_ns = min_u64(max_u64(event->start_ns, timeline->since_ns), until_ns);
	struct column *begin, *end, *seen;

	if (!timeline->is_fixed)
		timeline_reach(timeline, from_ns, until_ns, TIMELINE_COLUMNS);
	begin = timeline_column(timeline, from_ns);
	if (!begin)
		return 0;
	begin->edges[event->kind].opened += event->count;
	begin->edges[event->kind].ns -= event->count * from_ns;
	end = timeline_column(timeline, until_ns);
	if (end) {
		end->edges[event->kind].opened -= event->count;
		end->edges[event->kind].ns += event->count * until_ns;
	}
	if (event->rec->type == IOTRACE_REC_IO)
		timeline_tally(timeline, event, begin, end);
	seen = event->doubts ? timeline_column(timeline, max_u64(event->rec->time_ns, from_ns)) :
			       end;
	return column_keep(seen ?: &timeline->columns[timeline->count - 1], event);
}

/* These two are only counted at the end, so their time says nothing. */
void timeline_add_lost(struct timeline *timeline, const struct record_lost *lost)
{
	struct column *column;

	if (lost->cause == LOSS_UNREAD || lost->cause == LOSS_DAMAGED)
		return;
	if (!timeline->is_fixed)
		timeline_reach(timeline, lost->rec.time_ns, lost->rec.time_ns, TIMELINE_COLUMNS);
	column = timeline_column(timeline, lost->rec.time_ns);
	if (column)
		column->lost += lost->count;
}

int timeline_each_kept(struct timeline *timeline,
		       int (*each)(struct slow_event *slow, const void *data), const void *data)
{
	int err = 0;

	for (size_t at = 0; at < timeline->count; at++)
		for (size_t i = 0; i < KEPT_COUNT && !err; i++)
			if (timeline->columns[at].kept[i])
				err = each(timeline->columns[at].kept[i], data);
	return err;
}

/* Those that are open at an edge of the column count as if they began or ended there. */
void timeline_sweep(const struct timeline *timeline, size_t at, struct sweep *sweep)
{
	u64 from_ns = (timeline->first + at) * timeline->width_ns;
	const struct column *column = &timeline->columns[at];

	for (enum lasting_kind kind = 0; kind < LASTING_KINDS; kind++) {
		sweep->busy_ns[kind] = column->edges[kind].ns - sweep->open[kind] * from_ns;
		sweep->open[kind] += column->edges[kind].opened;
		sweep->busy_ns[kind] += sweep->open[kind] * (from_ns + timeline->width_ns);
	}
	for (enum lasting_kind kind = 0; kind < LASTING_IO_KINDS; kind++)
		for (size_t row = 0; row < TIMELINE_ROWS; row++)
			sweep->open_rows[kind][row] += column->tallies[kind].opened[row];
}

void timeline_deinit(struct timeline *timeline)
{
	for (size_t at = 0; at < timeline->count; at++)
		for (size_t i = 0; i < KEPT_COUNT; i++)
			slow_event_destroy(timeline->columns[at].kept[i]);
	memset(timeline, 0, sizeof(*timeline));
}
