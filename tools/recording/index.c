// SPDX-License-Identifier: GPL-2.0
#include "recording/index.h"

#include <unistd.h>

#include "base/array.h"

struct root_chunk {
	struct chunk_header chunk;
	char record[sizeof(struct record_index)];
	struct index_root root;
};

static bool find_root(int fd, u64 size, struct index_root *root)
{
	u64 last = chunk_find_last(fd, size), offset = last - sizeof(struct root_chunk);
	struct root_chunk found;
	const struct record_index *record = (const void *)found.record;
	struct chunk_header chunk;

	if (last < sizeof(found) ||
	    pread(fd, &found, sizeof(found), (off_t)offset) != sizeof(found))
		return false;
	*root = found.root;
	return chunk_header_read((const char *)&found, &chunk) && chunk.flags == CHUNK_INDEX &&
	       chunk.size == sizeof(found) - sizeof(chunk) &&
	       chunk.data_check == XXH3_64bits(record, chunk.size) &&
	       record->rec.type == RECORD_INDEX && record->part == PART_ROOT &&
	       root->offset == offset;
}

/* Reads an array from *@at in PART_TABLE, and moves on. NULL if that fails. */
static void *index_take(struct index *index, u64 *at, u64 count, size_t size)
{
	void *items = calloc(count ?: 1, size);

	if (items && part_read(&index->parts[PART_TABLE], *at, items, count * size)) {
		*at += count * size;
		return items;
	}
	free(items);
	return NULL;
}

static bool segment_follows(const struct index *index, const struct segment *segment)
{
	const struct segment *before = segment - 1;

	for (enum index_part_id id = 0; id < PART_TABLE; id++)
		if (segment->ends[id] < before->ends[id] ||
		    segment->ends[id] > index->parts[id].size)
			return false;
	return segment->offset > before->offset && segment->events >= before->events &&
	       segment->lost >= before->lost && segment->names_from <= segment->ends[PART_NAMES];
}

static bool segments_are_sound(const struct index *index, u64 end)
{
	for (size_t i = 1; i < index->nr_segments; i++)
		if (!segment_follows(index, &index->segments[i]))
			return false;
	return index->segments->offset == sizeof(struct file_header) &&
	       index->segments[index->nr_segments - 1].offset <= end;
}

static bool index_read_table(struct index *index, int fd, const struct index_root *root)
{
	u64 at = 0;

	for (enum index_part_id id = 0; id < PART_ROOT; id++) {
		index->parts[id] = (struct index_part){ id, fd, .size = root->sizes[id] };
		/* Each page has a chunk, so the file's size bounds what is allocated. */
		if (part_pages_for(root->sizes[id]) > root->offset / sizeof(struct chunk_header))
			return false;
	}
	if (!root->nr_segments || root->nr_segments > SEGMENTS_MAX ||
	    !part_locate(&index->parts[PART_TABLE], root->table_offset))
		return false;
	for (struct index_part *part = index->parts; part->id < PART_TABLE; part++) {
		part->nr_pages = part_pages_for(part->size);
		part->pages = index_take(index, &at, part->nr_pages, sizeof(*part->pages));
		if (!part->pages)
			return false;
	}
	index->segments = index_take(index, &at, root->nr_segments, sizeof(*index->segments));
	index->nr_segments = root->nr_segments;
	index->overview_at = at;
	index->flags = root->flags;
	return index->segments && segments_are_sound(index, root->offset);
}

bool index_load(struct index *index, int fd, u64 size)
{
	struct index_root root;

	*index = (struct index){ 0 };
	if (find_root(fd, size, &root) && index_read_table(index, fd, &root))
		return true;
	index_deinit(index);
	return false;
}

void index_deinit(struct index *index)
{
	for (enum index_part_id id = 0; id < PART_ROOT; id++)
		part_deinit(&index->parts[id]);
	free(index->segments);
	*index = (struct index){ 0 };
}

size_t index_segment_at(const struct index *index, u64 offset)
{
	return max_u64(array_rank(index->segments, index->nr_segments, sizeof(struct segment),
				  offset),
		       1) -
	       1;
}
