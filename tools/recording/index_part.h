/* SPDX-License-Identifier: GPL-2.0 */
/* A part of an index: bytes that are added at the end, stored in pages, and read from anywhere. */
#ifndef RECORDING_INDEX_PART_H
#define RECORDING_INDEX_PART_H

#include "recording/index_format.h"

struct writer;
struct page_cache;

/* Zero it, then set the first two. */
struct index_part {
	enum index_part_id id;
	int fd; /* has its pages; it is not closed */

	u64 size;
	u64 *pages; /* the offset of each one's chunk */
	size_t nr_pages;
	char *pending; /* the bytes after those pages */
	size_t pending_room;
	struct page_cache *cache;
};

static inline u64 part_pages_for(u64 size)
{
	return size / INDEX_PAGE_SIZE + !!(size % INDEX_PAGE_SIZE);
}

int part_add(struct index_part *part, const void *bytes, size_t size);
/* Gives @writer, which is between chunks, the pages that are full. Nothing may follow the @last. */
int part_store(struct index_part *part, struct writer *writer, bool last);

/* Notes the places of the pages of a part of part->size bytes, which follow one another. */
bool part_locate(struct index_part *part, u64 offset);
/* These two return false if a page is damaged, or if the bytes are not the part's. */
bool part_read(struct index_part *part, u64 at, void *bytes, size_t size);
bool part_check(struct index_part *part, u64 from, u64 to);
void part_deinit(struct index_part *part);

#endif
