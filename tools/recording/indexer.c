// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "recording/indexer.h"
#include "recording/writer.h"

/* All names are repeated once more than this, and more than that took last time, have come. */
#define NAMES_UNREPEATED (256U << 10)

static void indexer_add(struct indexer *indexer, enum index_part_id id, const void *bytes,
			size_t size)
{
	indexer->error = indexer->error ?: part_add(&indexer->index.parts[id], bytes, size);
}

static void indexer_store(struct indexer *indexer, enum index_part_id id, bool last)
{
	if (!indexer->error && indexer->bytes > INDEXED_SIZE)
		indexer->error = part_store(&indexer->index.parts[id], indexer->stores[id], last);
}

/* Of the two kinds that come by the million, only those that a reader would still have. */
static void indexer_repeat_name(void *data, const struct iotrace_rec *rec)
{
	struct indexer *indexer = data;
	struct context *context = &indexer->stream.context;
	u64 id = record_id(rec, rec->size, kind_info(rec)->names);

	if ((rec->type == IOTRACE_REC_FILE && !names_get(&context->files, id)) ||
	    (rec->type == RECORD_NAME && !names_get(&context->names, id)))
		return;
	indexer_add(indexer, PART_NAMES, rec, rec->size);
	indexer_store(indexer, PART_NAMES, false);
}

static u32 kind_holds(enum record_kind kind)
{
	switch (kind) {
	case KIND_IO:
	case KIND_WAITING:
	case KIND_OLDER:
		return 1U << TIMED_IO;
	case KIND_WAIT:
	case KIND_STALL:
		return 1U << TIMED_WAIT;
	case KIND_USDT:
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
		return 1U << TIMED_CALL;
	case KIND_NOTE:
		return HOLDS_NOTE;
	case KIND_LOST:
		return HOLDS_LOST;
	case KIND_SUBMIT:
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_BEGIN:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	return 0;
}

/* Takes a record that keeps its place in time, with what record_timed() says of it. */
static __always_inline void segment_add(struct segment *segment, enum record_kind kind, u64 time_ns,
					enum timed timed, u64 ns)
{
	segment->holds |= kind_holds(kind);
	if (unlikely(time_ns < segment->first_ns))
		segment->first_ns = time_ns;
	if (likely(time_ns > segment->last_ns))
		segment->last_ns = time_ns;
	if (timed != TIMED_COUNT && unlikely(ns > segment->longest_ns[timed]))
		segment->longest_ns[timed] = ns;
	/* An I/O whose start is not known is older than the trace. */
	if (kind == KIND_IO || kind == KIND_WAITING)
		segment->earliest_ns =
			min_u64(segment->earliest_ns, timed == TIMED_IO ? time_ns - ns : 0);
}

static void indexer_see(struct indexer *indexer, enum record_kind kind,
			const struct iotrace_rec *rec)
{
	struct segment *segment = indexer->segment;
	u64 ns = 0;
	enum timed timed = record_timed(rec, &ns);

	segment_add(segment, kind, rec->time_ns, timed, ns);
	if (timed == TIMED_WAIT)
		segment->earliest_ns = min_u64(segment->earliest_ns, wait_of(rec)->start_ns);
	if (overview_put(&indexer->overview, &indexer->stream, rec, timed, ns))
		indexer->error = ERR_FAILED;
}

static void indexer_take(struct recorder *recorder, const struct iotrace_rec *rec,
			 enum record_class class)
{
	struct indexer *indexer = (struct indexer *)recorder;
	enum record_kind kind = record_kind(rec);

	if (kind_is_ordered(kind)) {
		indexer_see(indexer, kind, rec);
	} else if (kind == KIND_BEGIN) {
		overview_put_other(&indexer->overview, &indexer->stream, rec);
		/* Nothing here asks what a span holds, so the stream need not keep that. */
		indexer->stream.context.begin.flags &= ~BEGIN_KEYED;
		indexer->segment_end = 0;
	} else if (kind_class(kind) == CLASS_NAME) {
		indexer_add(indexer, PART_NAMES, rec, rec->size);
		if (reemit_hold(&indexer->names, rec) < 0)
			indexer->error = ERR_FAILED;
	} else if (kind != KIND_END) {
		indexer_add(indexer, kind == KIND_FORK ? PART_FORKS : PART_BOOKKEEPING, rec,
			    rec->size);
	}
}

/* For a record that its stream would only count, and that is in the heat map if it is timed. */
static __always_inline void indexer_count(struct indexer *indexer, enum record_kind kind,
					  const struct iotrace_rec *restrict rec)
{
	u64 time_ns = rec->time_ns, ns = 0;
	enum timed timed = record_timed(rec, &ns);

	stream_count_event(&indexer->stream, kind, rec);
	stream_tally(&indexer->stream, kind, rec);
	indexer->bytes += rec->size;
	segment_add(indexer->segment, kind, time_ns, timed, ns);
	if (timed != TIMED_COUNT)
		heatmap_add(&indexer->overview.heat, time_ns, timed, ns);
}

static noinline void indexer_play(struct indexer *indexer, const struct iotrace_rec *rec)
{
	indexer->bytes += rec->size;
	if (!indexer->error && stream_put(&indexer->stream, rec))
		indexer->error = ERR_FAILED;
}

static inline bool io_is_usual(const struct iotrace_rec_io *io)
{
	return io_has_origin(io) && !(io->flags & IOTRACE_IO_NO_START) && !io->error &&
	       !io_origin(io)->held_ns && !io_is_beneath(io);
}

/* For the records that come by the million, the compiler works out what there is to do. */
__flatten void indexer_put_record(struct indexer *indexer, const struct iotrace_rec *restrict rec)
{
	bool is_open = indexer->stream.is_open;

	if (likely(is_open && rec->type == IOTRACE_REC_IO && io_is_usual((const void *)rec)))
		indexer_count(indexer, KIND_IO, rec);
	else if (is_open && rec->type == RECORD_ENTER)
		indexer_count(indexer, KIND_ENTER, rec);
	else if (is_open && rec->type == RECORD_CALL)
		indexer_count(indexer, KIND_CALL, rec);
	else if (is_open && rec->type == RECORD_USDT)
		indexer_count(indexer, KIND_USDT, rec);
	else
		indexer_play(indexer, rec);
}

noinline void indexer_put(struct indexer *indexer, const char *records, size_t size)
{
	const struct iotrace_rec *rec;

	for (const char *at = records; at < records + size; at += rec->size) {
		rec = (const void *)at;
		indexer_put_record(indexer, rec);
	}
}

static void segment_merge(struct segment *segment, const struct segment *next)
{
	segment->holds |= next->holds;
	segment->first_ns = min_u64(segment->first_ns, next->first_ns);
	segment->last_ns = max_u64(segment->last_ns, next->last_ns);
	segment->earliest_ns = min_u64(segment->earliest_ns, next->earliest_ns);
	for (size_t i = 0; i < TIMED_COUNT; i++)
		segment->longest_ns[i] = max_u64(segment->longest_ns[i], next->longest_ns[i]);
}

/* The first segment is always read, so it stays as short as it is. */
static void indexer_merge_segments(struct indexer *indexer)
{
	struct index *index = &indexer->index;
	size_t kept = 1;

	for (size_t i = 1; i < index->nr_segments; i++) {
		if (i % 2)
			index->segments[kept++] = index->segments[i];
		else
			segment_merge(&index->segments[kept - 1], &index->segments[i]);
	}
	index->nr_segments = kept;
	indexer->segment_size *= 2;
}

static void indexer_repeat_names(struct indexer *indexer)
{
	const u64 *size = &indexer->index.parts[PART_NAMES].size;
	u64 new_bytes = *size - indexer->names_from - indexer->names_repeated;

	if (new_bytes <= max_u64(indexer->names_repeated, NAMES_UNREPEATED))
		return;
	indexer->names_from = *size;
	reemit_put_all(&indexer->names);
	indexer->names_repeated = *size - indexer->names_from;
}

static void indexer_begin_segment(struct indexer *indexer, u64 offset, u32 sequence)
{
	struct index *index = &indexer->index;
	struct segment segment = {
		.offset = offset,
		.sequence = sequence,
		.first_ns = UINT64_MAX,
		.earliest_ns = UINT64_MAX,
		.events = indexer->stream.events_seen,
		.lost = indexer->stream.lost_seen,
	};

	if (index->nr_segments == SEGMENTS_MAX)
		indexer_merge_segments(indexer);
	indexer_repeat_names(indexer);
	segment.names_from = indexer->names_from;
	for (enum index_part_id id = 0; id < PART_TABLE; id++)
		segment.ends[id] = index->parts[id].size;
	if (array_add(&index->segments, &index->nr_segments, &segment, sizeof(segment)))
		indexer->error = ERR_FAILED;
	if (index->nr_segments)
		indexer->segment = &index->segments[index->nr_segments - 1];
	indexer->segment_end = indexer->bytes + indexer->segment_size;
}

void indexer_end_chunk(struct indexer *indexer, u64 offset, u32 sequence)
{
	if (!indexer->error && indexer->stream.is_open && indexer->bytes >= indexer->segment_end)
		indexer_begin_segment(indexer, offset, sequence);
	for (enum index_part_id id = 0; id < PART_TABLE; id++)
		indexer_store(indexer, id, false);
}

void indexer_finish(struct indexer *indexer, const struct iotrace_rec *end, u32 root_flags)
{
	struct writer *writer = indexer->stores[PART_TABLE];
	struct index_root root = { .flags = root_flags };
	struct index *index = &indexer->index;

	if (indexer->error || indexer->bytes <= INDEXED_SIZE)
		return;
	/* The last segment is always read too. */
	if (indexer->segment->offset != writer->offset)
		indexer_begin_segment(indexer, writer->offset, writer->chunk.sequence);
	indexer_put_record(indexer, end);
	for (enum index_part_id id = 0; id < PART_TABLE; id++) {
		indexer_store(indexer, id, true);
		indexer_add(indexer, PART_TABLE, index->parts[id].pages,
			    index->parts[id].nr_pages * sizeof(u64));
	}
	indexer_add(indexer, PART_TABLE, index->segments,
		    index->nr_segments * sizeof(*index->segments));
	if (indexer->error || indexer->stream.totals.out_of_memory ||
	    overview_sum_up(&indexer->overview, &indexer->stream, true) ||
	    index_add_overview(index, &indexer->overview))
		return;
	root.table_offset = writer->offset;
	indexer_store(indexer, PART_TABLE, true);
	root.offset = writer->offset;
	root.nr_segments = index->nr_segments;
	for (enum index_part_id id = 0; id < PART_ROOT; id++)
		root.sizes[id] = index->parts[id].size;
	if (!indexer->error)
		writer_put_index(writer, PART_ROOT, &root, sizeof(root));
}

struct indexer *indexer_create(struct writer *names, struct writer *rest, u64 offset)
{
	struct indexer *indexer = calloc(1, sizeof(*indexer));

	if (!indexer)
		return NULL;
	indexer->recorder.put = indexer_take;
	indexer->stream.recorder = &indexer->recorder;
	indexer->names.put = indexer_repeat_name;
	indexer->names.data = indexer;
	indexer->segment_size = SEGMENT_SIZE;
	for (enum index_part_id id = 0; id < PART_ROOT; id++) {
		indexer->stores[id] = id == PART_NAMES ? names : rest;
		indexer->index.parts[id].id = id;
		indexer->index.parts[id].fd = indexer->stores[id]->recorder.out->fd;
	}
	indexer_begin_segment(indexer, offset, 0);
	if (!indexer->error)
		return indexer;
	indexer_destroy(indexer);
	return NULL;
}

void indexer_destroy(struct indexer *indexer)
{
	if (!indexer)
		return;
	overview_deinit(&indexer->overview);
	reemit_deinit(&indexer->names);
	index_deinit(&indexer->index);
	stream_deinit(&indexer->stream);
	free(indexer);
}
