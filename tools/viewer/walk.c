// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "event/file_op.h"
#include "viewer/walk.h"

/* A matched span that began before this is said to hold at least what was seen. */
#define LEG_LEAD_NS (2 * NSEC_PER_SEC)

static bool share_is(enum only only, struct context *context, const struct iotrace_share *share)
{
	bool is_owned = !(share->flags & IOTRACE_IO_NO_OWNER);
	struct container container;

	if (only == ONLY_NO_FILE)
		return !context_content(context, share->content, share->file, NULL);
	if (only == ONLY_NO_OWNER)
		return !is_owned;
	return is_owned && !context_container(context, share->cgroup, &container) &&
	       (only == ONLY_HOST) == !!context_cgroup(context, share->cgroup);
}

static bool record_is(enum only only, struct context *context, const struct iotrace_rec *rec)
{
	struct iotrace_share share = { .cgroup = record_owner(rec).cgroup };
	const struct iotrace_rec_io *io = (const void *)rec;

	if (only == ONLY_ANY || !kind_info(rec)->owner)
		return true;
	if (wait_of(rec))
		share.file = wait_of(rec)->file;
	if (rec->type == RECORD_FILE_OP)
		share.file = ((const struct record_file_op *)rec)->file;
	if (rec->type != IOTRACE_REC_IO && rec->type != IOTRACE_REC_WAITING)
		return share_is(only, context, &share);
	for (unsigned int i = 0; i < io_nr_shares(io); i++) {
		share = io_share(io, i);
		if (share_is(only, context, &share))
			return true;
	}
	return false;
}

static void walk_take_line(struct rows *rows, struct context *context, const struct flow_line *line)
{
	struct walk *walk = (struct walk *)rows;

	if (rows->view.done || line->place_ns < walk->from_ns ||
	    !record_is(walk->list->only, context, line->rec))
		return;
	if (walk->line && line->place_ns <= walk->spot.ns)
		walk->spot.nth++;
	else
		walk->spot = (struct spot){ line->place_ns, 0 };
	walk->context = context;
	walk->line = line;
	walk->fold = rows->flow && walk->list->folds ? folds_judge(walk->list->folds, line) :
						       FOLD_SHOWN;
	if (walk->fold != FOLD_HIDDEN)
		walk->visit(walk);
}

static bool is_in_flight(const struct list *list, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	if (rec->type == RECORD_LOST || rec->type == IOTRACE_REC_NOTE)
		return rec->time_ns <= list->to_ns;
	if (rec->type == RECORD_OLDER)
		return ((const struct record_older *)rec)->dev == list->dev;
	return (rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING) &&
	       io->dev == list->dev && !io_is_held(io) &&
	       ((io->flags & IOTRACE_IO_NO_START) || io->start_ns <= list->to_ns);
}

static bool list_has(const struct list *list, const struct iotrace_rec *rec)
{
	if (list->kind == LIST_OF_FLIGHT)
		return is_in_flight(list, rec);
	if (rec->type == IOTRACE_REC_NOTE || rec->type == RECORD_LOST)
		return true;
	if (list->kind == LIST_OF_WAITS)
		return wait_of(rec);
	return rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING ||
	       rec->type == RECORD_OLDER;
}

static void walk_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct walk *walk = (struct walk *)view;
	struct flow_line line = { .rec = rec, .time_ns = rec->time_ns, .place_ns = rec->time_ns };

	/* A note on a function is only for the flow. */
	if (!list_has(walk->list, rec) || stream->noted)
		return;
	line.tid = rec->type == IOTRACE_REC_NOTE ? ((const struct iotrace_rec_note *)rec)->tid :
						   record_owner(rec).tid;
	walk_take_line(&walk->rows, &stream->context, &line);
}

static bool list_wants(const struct list *list, const struct segment *segment)
{
	const u32 remarks = HOLDS_NOTE | HOLDS_LOST;

	if (list->kind == LIST_OF_FLIGHT)
		return segment->earliest_ns <= list->to_ns || segment->first_ns <= list->to_ns;
	if (list->kind == LIST_OF_FLOW)
		return segment->first_ns <= segment->last_ns;
	return segment->holds &
	       (remarks | 1U << (list->kind == LIST_OF_IOS ? TIMED_IO : TIMED_WAIT));
}

static bool walk_wants(struct walk *walk, const struct segment *segment)
{
	return list_wants(walk->list, segment) && (!walk->wants || walk->wants(walk, segment));
}

static bool scan_wants(struct scan *scan, const struct segment *segment)
{
	return walk_wants((struct walk *)scan->view, segment);
}

/* The lines of LIST_OF_FLIGHT come after its range too. */
static u64 list_end_ns(const struct list *list)
{
	return list->kind == LIST_OF_FLIGHT ? UINT64_MAX : list->to_ns;
}

/* How long before @from_ns something may have begun that has a bearing on the flow's lines. */
static u64 flow_lead_ns(const struct source *source, u64 from_ns)
{
	u64 most_ns = source->begin.flags & BEGIN_KEYED ? LEG_LEAD_NS : FLOW_WAIT_NS, lead_ns = 0;
	const struct index *index = source->index;

	for (const struct segment *segment = index->segments;
	     segment < index->segments + index->nr_segments; segment++)
		if (segment->last_ns >= from_ns &&
		    segment->first_ns - min_u64(segment->first_ns, most_ns) <= from_ns)
			lead_ns = max_u64(lead_ns, max_u64(segment->longest_ns[TIMED_IO],
							   segment->longest_ns[TIMED_CALL]));
	return min_u64(lead_ns, most_ns);
}

int walk_run(struct walk *walk, u64 from_ns, u64 to_ns)
{
	static struct flow_memos memos;
	static struct out out;
	const struct list *list = walk->list;
	struct rows *rows = &walk->rows;
	int err = 0;

	out_init(&out, -1, "a line");
	memset(&memos, 0, sizeof(memos));
	*rows = (struct rows){ .view = { .put = walk_put, .out = &out },
			       .take_line = walk_take_line };
	walk->memos = &memos;
	walk->line = NULL;
	walk->from_ns = from_ns > list->from_ns ? from_ns : 0;
	if (list->kind == LIST_OF_FLOW)
		from_ns -= min_u64(from_ns, flow_lead_ns(walk->source, from_ns));
	walk->scan = (struct scan){
		.view = &rows->view,
		.from_ns = max_u64(from_ns, list->from_ns),
		.to_ns = min_u64(to_ns, list_end_ns(list)),
		.is_unfiltered = list->kind == LIST_OF_FLIGHT,
		.is_nameless = walk->is_nameless && list->only == ONLY_ANY,
		.wants = scan_wants,
	};
	if (list->kind == LIST_OF_FLOW)
		err = columns_init(&rows->columns, "duration,tid", &(struct strings){ 0 }) ?:
			      flow_create(rows);
	err = err ?: source_scan(walk->source, &walk->scan);
	flow_destroy(rows);
	return err;
}

u64 walk_lead_in(struct walk *walk, u64 time_ns, u64 lines, unsigned int attempt)
{
	const struct index *index = walk->source->index;
	const struct list *list = walk->list;
	const struct segment *last = &index->segments[index->nr_segments - 1], *segment = last;
	u64 left = attempt < 20 ? 1ULL << 2 * attempt : UINT64_MAX, end_ns, events;

	for (; segment > index->segments; segment--) {
		if (segment->first_ns >= time_ns || !walk_wants(walk, segment))
			continue;
		/* The file's end may have cut it short. */
		if (segment == last - 1 && last->events - segment->events <= lines)
			continue;
		if (!--left)
			break;
	}
	if (segment == index->segments)
		return list->from_ns;
	/* Most lists are dense, and so a part of one segment will do. */
	end_ns = min_u64(time_ns, segment->last_ns);
	events = segment < last ? segment[1].events - segment->events : 0;
	if (!attempt && !walk->wants && events > lines) {
		u64 span_ns = (segment->last_ns - segment->first_ns) / (events / lines);

		return max_u64(list->from_ns, end_ns - min_u64(end_ns, span_ns));
	}
	return max_u64(list->from_ns, segment->first_ns);
}
