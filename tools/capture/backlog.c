// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/error.h"
#include "capture/backlog.h"
#include "event/stages.h"

#define BACKLOG_BYTES_MAX (16U << 20)
/* A tool that is killed takes this much more of its recording with it. */
#define RECORDING_DELAY_NS (10 * NSEC_PER_SEC)

struct backlog_item {
	struct backlog_item *prev, *next;
	u32 sequence; /* of its disk */
	bool is_kept; /* and so is only waiting for its turn to be recorded */
	struct iotrace_rec rec[];
};

static void backlog_pop(struct backlog *backlog)
{
	struct backlog_item *item = backlog->items;

	if (item->is_kept && backlog->behind)
		backlog->behind->put(backlog->behind, item->rec, kind_info(item->rec)->class);
	backlog->items = item->next;
	if (item->next)
		item->next->prev = item->prev;
	backlog->bytes -= sizeof(*item) + item->rec->size;
	free(item);
}

/* Gives up on the I/O from before @time_ns, and on more if there is too much. */
static void backlog_trim(struct backlog *backlog, u64 time_ns)
{
	while (backlog->items &&
	       (backlog->items->is_kept || backlog->items->rec->time_ns < time_ns ||
		backlog->bytes > BACKLOG_BYTES_MAX))
		backlog_pop(backlog);
}

static bool backlog_push(struct backlog *backlog, const struct iotrace_rec *rec, bool is_kept,
			 u32 sequence)
{
	struct backlog_item *item = malloc(sizeof(*item) + rec->size);

	if (!item)
		return false;
	item->sequence = sequence;
	item->is_kept = is_kept;
	memcpy(item->rec, rec, rec->size);
	DL_APPEND(backlog->items, item);
	backlog->bytes += sizeof(*item) + rec->size;
	backlog_trim(backlog, 0);
	return true;
}

static void backlog_record(struct recorder *recorder, const struct iotrace_rec *rec,
			   enum record_class class)
{
	struct backlog *backlog = (void *)recorder;

	if (backlog->is_recovering)
		return;
	if (!backlog->items)
		backlog->behind->put(backlog->behind, rec, class);
	else if (!backlog_push(backlog, rec, true, 0))
		recorder->out->error = ENOMEM;
}

static void backlog_flush(struct recorder *recorder)
{
	struct recorder *behind = ((struct backlog *)recorder)->behind;

	behind->flush(behind);
}

void backlog_attach(struct backlog *backlog, struct stream *stream)
{
	if (!stream->filter || !stream->filter->spec->paths.count ||
	    (stream->context.begin.flags & (BEGIN_PROBES | BEGIN_FILE_OPS)) ||
	    (stream->view && (stream->view->prints_rows || stream->recorder)))
		return;
	*backlog = (struct backlog){ .behind = stream->recorder, .stream = stream };
	if (!stream->recorder)
		return;
	backlog->recorder =
		(struct recorder){ backlog_record, backlog_flush, stream->recorder->out };
	stream->recorder = &backlog->recorder;
}

void backlog_detach(struct backlog *backlog)
{
	while (backlog->items)
		backlog_pop(backlog);
	if (backlog->stream)
		backlog->stream->recorder = backlog->behind;
	backlog->stream = NULL;
}

int backlog_add(struct backlog *backlog, const struct iotrace_rec_io *io)
{
	u32 sequence = backlog->behind ? 0 :
					 context_disk_sequence(&backlog->stream->context, io->dev);

	return backlog_push(backlog, &io->rec, false, sequence) ? 0 : fail_memory();
}

static int backlog_recover(struct backlog *backlog, struct backlog_item *item)
{
	const struct iotrace_rec_io *io = (const void *)item->rec;
	struct stream *stream = backlog->stream;
	struct path_filter *paths = &stream->filter->paths;
	int err;

	/* A table would charge it to the device that has the number now. */
	if (item->is_kept || !path_filter_io(paths, &stream->context, io) ||
	    (!backlog->behind &&
	     item->sequence != context_disk_sequence(&stream->context, io->dev)))
		return 0;
	item->is_kept = true;
	path_filter_count_missed(paths, io, -1);
	stream->totals.filtered--;
	filter_record(stream->filter, &stream->context, item->rec);
	if (stream->filter->recast)
		memcpy(item->rec, stream->filter->recast, item->rec->size);
	backlog->is_recovering = true;
	err = stream_enter(stream, STAGE_COUNT, item->rec);
	backlog->is_recovering = false;
	return err;
}

/* A table moves to the new name only what it has by the time of the RENAME. */
int backlog_rename(struct backlog *backlog, const struct iotrace_rec_rename *rename)
{
	struct context *context = &backlog->stream->context;
	struct path_filter *paths = &backlog->stream->filter->paths;
	struct backlog_item *item = backlog->items ? backlog->items->prev : NULL;
	int err = path_filter_learn(paths, context, &rename->rec);
	bool is_first = !backlog->is_touched;

	if (err || !item)
		return err;
	if (!path_filter_is_touched(paths, context, rename) &&
	    !(path_filter_missed(paths, rename->from) &&
	      path_filter_file(paths, context, rename->from, rename->rec.time_ns - 1)))
		return 0;
	/* Renames can be many, so only the first of a batch looks at all of it. */
	backlog->is_touched = true;
	for (; !err && (is_first || path_filter_missed(paths, rename->from)); item = item->prev) {
		err = backlog_recover(backlog, item);
		if (item == backlog->items)
			break;
	}
	return err;
}

int backlog_advance(struct backlog *backlog, u64 time_ns)
{
	int err = 0;

	for (struct backlog_item *item = backlog->items; backlog->is_touched && item && !err;
	     item = item->next)
		err = backlog_recover(backlog, item);
	backlog->is_touched = false;
	backlog_trim(backlog, backlog->behind ? time_ns - min_u64(time_ns, RECORDING_DELAY_NS) : 0);
	return err;
}
