// SPDX-License-Identifier: GPL-2.0
/* Indexes a recording as it is read, and keeps the past of a live trace within its memory. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "event/stages.h"
#include "viewer/source.h"

/* How much of a feed may be in memory and not yet be indexed. */
#define BACKLOG_MAX   (16U << 20)
#define FIRST_STEP_NS (100 * NSEC_PER_MSEC)
#define STEP_NS	      (20 * NSEC_PER_MSEC)

static int store_open(struct store *store)
{
	int fd = memfd_create("iotrace-index", MFD_CLOEXEC);

	if (fd < 0)
		return fail("cannot make a file in memory: %m");
	out_init(&store->out, fd, "an index in memory");
	return writer_init(&store->writer, &store->out);
}

int source_start_index(struct source *source)
{
	struct reader *reader = &source->reading.reader, *follower = &source->follower;
	char path[32];
	int err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", reader->fd);
	err = store_open(&source->stores[0])	     ?:
		      store_open(&source->stores[1]) ?:
						       reader_open(follower, path);
	if (err)
		return err;
	/* One that is size-capped may have moved on between the two openings. */
	follower->ring = reader->ring;
	follower->name = reader->name;
	follower->is_growing = source->feed;
	reader_rewind(follower);
	source->indexer = indexer_create(&source->stores[0].writer, &source->stores[1].writer,
					 follower->offset);
	if (!source->indexer) {
		reader_close(follower);
		return fail_memory();
	}
	source->index = &source->indexer->index;
	source->whole = &source->indexer->overview;
	source->is_growing = true;
	reader_set_index(reader, source->index);
	err = playback_put_dropped(follower, &source->indexer->stream);
	return err ?: source_grow(source, FIRST_STEP_NS) ?: source_publish(source);
}

void source_end_index(struct source *source)
{
	if (source->indexer)
		reader_close(&source->follower);
	indexer_destroy(source->indexer);
	for (struct store *store = source->stores; store < source->stores + 2; store++) {
		if (!store->out.name)
			continue;
		writer_deinit(&store->writer);
		close(store->out.fd);
	}
}

int source_pump(struct source *source)
{
	struct feed *feed = source->feed;

	if (!feed)
		return -1;
	feed_pump(feed, source->follower.offset + BACKLOG_MAX);
	return feed->pipe;
}

/* Of the segments from @first on, the oldest that can stay. */
static size_t source_oldest_kept(const struct source *source, size_t first)
{
	const struct index *index = source->index;
	u64 least =
		source->follower.offset - min_u64(source->follower.offset, source->history_size);

	while (first + 1 < index->nr_segments && index->segments[first].offset < least)
		first++;
	return first;
}

/* Makes the second segment stand for all before @kept, with nothing in it to read. */
static void source_forget_before(struct source *source, size_t kept)
{
	struct index *index = source->index;
	struct segment *gone = &index->segments[1], *first = &index->segments[kept];
	const struct index_part *names = &index->parts[PART_NAMES];
	u64 page = min_u64(first->names_from / INDEX_PAGE_SIZE, names->nr_pages);

	for (const struct segment *segment = gone; segment < first; segment++)
		source->first_ns = max_u64(source->first_ns, segment->last_ns + 1);
	source->has_forgotten = true;
	feed_forget(source->feed, gone->offset, first->offset);
	if (page)
		fallocate(names->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  (off_t)names->pages[page - 1]);
	gone->first_ns = UINT64_MAX;
	gone->last_ns = 0;
	gone->holds = 0;
	memmove(gone + 1, first, (index->nr_segments - kept) * sizeof(*first));
	index->nr_segments -= kept - 2;
	source->indexer->segment = &index->segments[index->nr_segments - 1];
}

/* Until more is published, what is shown stays, and so does the newest; what came between them goes. */
static void source_keep_within(struct source *source)
{
	const struct index *index = source->index;
	size_t next = index_segment_at(index, source->reading.reader.end_at - 1) + 1;
	size_t kept = source_oldest_kept(source, next);

	if (kept == next)
		return;
	source->gap_to = index->segments[kept].offset;
	feed_forget(source->feed, index->segments[next].offset, source->gap_to);
}

static bool source_is_in_memory(const struct source *source)
{
	return source->feed && source->feed->memory >= 0;
}

/* Unlike the end of the totals, this takes in a mark that has come after the last event. */
static u64 index_last_ns(const struct index *index)
{
	for (size_t at = index->nr_segments; at--;)
		if (index->segments[at].last_ns)
			return index->segments[at].last_ns;
	return 0;
}

int source_publish(struct source *source)
{
	struct stream *stream = &source->indexer->stream;
	size_t kept;
	int err = 0;

	if (source->is_paused)
		return 0;
	if (source_is_in_memory(source)) {
		kept = source_oldest_kept(source,
					  index_segment_at(source->index, source->gap_to) ?: 1);
		if (kept > 1U + source->has_forgotten)
			source_forget_before(source, kept);
	}
	if (!source->is_growing)
		err = stream_need_begin(stream, stream->totals.end_ns);
	if (source->feed)
		source->reading.reader.end_at = source->follower.offset;
	source->first_ns = max_u64(source->first_ns, stream_start_ns(stream));
	source->last_ns = max_u64(stream->totals.end_ns, source->first_ns);
	if (source->feed)
		source->last_ns = max_u64(source->last_ns, index_last_ns(source->index));
	source->generation++;
	err = err ?: overview_sum_up(source->whole, stream, !source->is_growing);
	source->heat = source->whole->heat;
	return err;
}

static int source_index_chunk(struct source *source, const struct iotrace_rec *rec)
{
	struct reader *follower = &source->follower;
	struct indexer *indexer = source->indexer;

	indexer_put(indexer, (const char *)rec, reader_take_chunk(follower, rec));
	if (!follower->in_cut_chunk)
		indexer_end_chunk(indexer, follower->offset, follower->sequence);
	source->is_damaged |= follower->damaged_parts;
	return indexer->error;
}

int source_grow(struct source *source, u64 budget_ns)
{
	u64 due_ns = clock_ns(CLOCK_MONOTONIC) + budget_ns;
	struct reader *follower = &source->follower;
	bool is_all_there = !source->feed || source->feed->has_ended;
	const struct iotrace_rec *rec;
	int ret;

	if (!source->is_growing)
		return 0;
	follower->at_eof = false;
	while ((ret = reader_next(follower, &rec)) > 0) {
		ret = source_index_chunk(source, rec) ?: 1;
		if (ret < 0 || clock_ns(CLOCK_MONOTONIC) > due_ns)
			break;
	}
	source->is_behind = ret > 0;
	source->is_growing = ret > 0 || (!ret && !is_all_there && !follower->saw_last);
	if (source_is_in_memory(source) && source->reading.reader.end_at != UINT64_MAX)
		source_keep_within(source);
	for (struct store *store = source->stores; store < source->stores + 2 && ret >= 0; store++)
		ret = out_finish(&store->out);
	return ret < 0 ? ret : 0;
}

int source_reach(struct source *source, u64 time_ns)
{
	int err = 0;

	if (source->feed || !source->is_growing)
		return 0;
	while (!err && source->is_growing && source->indexer->stream.totals.end_ns <= time_ns) {
		if (!source->goes_on(source->data, source->follower.offset, source->follower.size))
			err = STOPPED;
		err = err ?: source_grow(source, STEP_NS);
	}
	return source_publish(source) ?: err;
}
