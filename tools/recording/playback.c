// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "recording/playback.h"
#include "recording/writer.h"

/* Rows on a terminal, or on their way to a pager, are a sign of life that a line would spoil. */
static bool may_show_progress(const struct view *view)
{
	struct stat st;

	return !view || !view->prints_rows ||
	       (!isatty(view->out->fd) && !fstat(view->out->fd, &st) && !S_ISFIFO(st.st_mode));
}

int playback_put_dropped(const struct reader *reader, struct stream *stream)
{
	const struct ring_mark *oldest = &reader->ring.oldest;
	struct record_since since = { .events = oldest->events, .lost = oldest->lost };

	since.rec = RECORD_HEADER(RECORD_SINCE, since, oldest->time_ns);
	return oldest->at ? stream_put(stream, &since.rec) : 0;
}

/* Tells each of the two what the other has found. *@damaged_parts is what was told so far. */
static void playback_sync(struct reader *reader, struct stream *stream, u64 *damaged_parts)
{
	const struct filter *filter = stream->filter;

	stream_skip(stream, reader->skipped.events, reader->skipped.lost, reader->skipped.last_ns);
	reader->skipped = (struct skipped){ 0 };
	if (reader->damaged_parts != *damaged_parts && stream->recorder)
		writer_put_gap(writer_of(stream->recorder));
	*damaged_parts = reader->damaged_parts;
	if (!filter || !stream->context.begun)
		return;
	reader->needs_forks = filter->pid_set || stream->recorder;
	reader->from_ns = filter->from_ns;
	/* Whether a call near the end of the range is too short shows only after it. */
	if (__builtin_add_overflow(filter->to_ns, filter->spec->min_call, &reader->to_ns))
		reader->to_ns = UINT64_MAX;
}

static int playback_chunk(struct stream *stream, const char *records, size_t size)
{
	const char *end = records + size;
	int err = 0;

	while (!err && records < end) {
		const struct iotrace_rec *rec = (const void *)records;

		records += rec->size;
		err = stream_put(stream, rec);
	}
	return err;
}

int playback_part(struct reader *reader, struct stream *stream)
{
	u64 damaged_parts = reader->damaged_parts;
	const struct iotrace_rec *rec;
	int ret = playback_put_dropped(reader, stream);

	while (!ret) {
		if (stream_is_blocked(stream) || (stream->view && stream->view->done))
			break;
		playback_sync(reader, stream, &damaged_parts);
		ret = reader_next(reader, &rec);
		playback_sync(reader, stream, &damaged_parts);
		if (ret <= 0)
			break;
		ret = playback_chunk(stream, (const char *)rec, reader_take_chunk(reader, rec));
	}
	return ret;
}

int playback(struct reader *reader, struct stream *stream)
{
	u64 last_ns;
	int ret;

	if (may_show_progress(stream->view))
		progress_start(&reader->progress, reader->size);
	ret = playback_part(reader, stream);
	progress_clear(&reader->progress);
	if (ret || stream_is_blocked(stream))
		return ret ?: stream->view ? stream->view->error : 0;
	last_ns = stream->totals.end_ns;
	ret = stream_end(stream);
	if (ret || stream->totals.ended || stream_is_blocked(stream))
		return ret;

	say("%s was cut short, or is still being written: it ends %s ms into the trace, and what came after is not known",
	    reader->name, ms_text(last_ns - stream->context.begin.rec.time_ns).text);
	if (reader->unchecked)
		say("its last %llu records could not be checked against their checksum",
		    reader->unchecked);
	return 0;
}
