// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "base/array.h"
#include "recording/index_part.h"
#include "recording/writer.h"

#define PAGE_RECORD_SIZE (sizeof(struct record_index) + INDEX_PAGE_SIZE)
#define NO_PAGE		 SIZE_MAX

_Static_assert(PAGE_RECORD_SIZE <= RECORD_SIZE_MAX, "a page is one record");

struct page_cache {
	size_t number; /* of the page that is in record */
	struct chunk_header chunk;
	char data[PAGE_RECORD_SIZE];
	union record_space record;
};

static u64 part_stored(const struct index_part *part)
{
	return min_u64(part->size, (u64)part->nr_pages * INDEX_PAGE_SIZE);
}

int part_add(struct index_part *part, const void *bytes, size_t size)
{
	size_t used = part->size - part_stored(part);

	if (used + size > part->pending_room) {
		char *grown = realloc(part->pending, 2 * (used + size));

		if (!grown)
			return fail_memory();
		part->pending = grown;
		part->pending_room = 2 * (used + size);
	}
	if (size)
		memcpy(part->pending + used, bytes, size);
	part->size += size;
	return 0;
}

int part_store(struct index_part *part, struct writer *writer, bool last)
{
	size_t left = part->size - part_stored(part), done = 0;

	while (left >= (last ? 1 : INDEX_PAGE_SIZE)) {
		size_t size = min_u64(left, INDEX_PAGE_SIZE);

		if (array_add(&part->pages, &part->nr_pages, &writer->offset, sizeof(u64)))
			return ERR_FAILED;
		writer_put_index(writer, part->id, part->pending + done, size);
		done += size;
		left -= size;
	}
	if (done)
		memmove(part->pending, part->pending + done, left);
	return 0;
}

static bool read_header(int fd, u64 offset, struct chunk_header *chunk)
{
	char bytes[sizeof(*chunk)];

	return pread(fd, bytes, sizeof(bytes), (off_t)offset) == sizeof(bytes) &&
	       chunk_header_read(bytes, chunk) && (chunk->flags & CHUNK_INDEX) &&
	       chunk->size <= PAGE_RECORD_SIZE;
}

bool part_locate(struct index_part *part, u64 offset)
{
	struct chunk_header chunk;

	while (part->nr_pages < part_pages_for(part->size)) {
		if (!read_header(part->fd, offset, &chunk) ||
		    array_add(&part->pages, &part->nr_pages, &offset, sizeof(offset)))
			return false;
		offset += sizeof(chunk) + chunk.size;
	}
	return true;
}

/* Gets the chunk of a page, and checks it. */
static bool part_fetch(struct index_part *part, size_t number)
{
	struct page_cache *cache = part->cache ?: malloc(sizeof(*cache));
	u64 offset = part->pages[number];

	part->cache = cache;
	if (!cache)
		return false;
	cache->number = NO_PAGE;
	return read_header(part->fd, offset, &cache->chunk) &&
	       pread(part->fd, cache->data, cache->chunk.size,
		     (off_t)(offset + sizeof(cache->chunk))) == cache->chunk.size &&
	       cache->chunk.data_check == XXH3_64bits(cache->data, cache->chunk.size);
}

static const char *part_page(struct index_part *part, size_t number)
{
	u64 wanted = min_u64(part->size - (u64)number * INDEX_PAGE_SIZE, INDEX_PAGE_SIZE);
	struct page_cache *cache = part->cache;
	const struct record_index *page;
	size_t size;

	if (cache && cache->number == number)
		return ((const struct record_index *)&cache->record)->bytes;
	if (!part_fetch(part, number))
		return NULL;
	cache = part->cache;
	size = cache->chunk.size;
	if (cache->chunk.flags & CHUNK_ZSTD)
		size = ZSTD_decompress(&cache->record, PAGE_RECORD_SIZE, cache->data, size);
	else
		memcpy(&cache->record, cache->data, size);
	page = (const void *)&cache->record;
	if (ZSTD_isError(size) || size < sizeof(*page) + wanted || page->rec.type != RECORD_INDEX ||
	    page->part != part->id || page->size != wanted)
		return NULL;
	cache->number = number;
	return page->bytes;
}

bool part_read(struct index_part *part, u64 at, void *bytes, size_t size)
{
	u64 stored = part_stored(part);

	if (at > part->size || size > part->size - at)
		return false;
	while (size && at < stored) {
		size_t piece = min_u64(size, INDEX_PAGE_SIZE - at % INDEX_PAGE_SIZE);
		const char *page = part_page(part, at / INDEX_PAGE_SIZE);

		if (!page)
			return false;
		bytes = mempcpy(bytes, page + at % INDEX_PAGE_SIZE, piece);
		at += piece;
		size -= piece;
	}
	if (size)
		memcpy(bytes, part->pending + (at - stored), size);
	return true;
}

bool part_check(struct index_part *part, u64 from, u64 to)
{
	u64 first = from / INDEX_PAGE_SIZE;
	u64 end = from < to ? min_u64(part_pages_for(to), part->nr_pages) : 0;

	/* They lie apart, so the kernel would read them one at a time. */
	for (u64 number = first; number < end; number++)
		posix_fadvise(part->fd, (off_t)part->pages[number],
			      sizeof(struct chunk_header) + PAGE_RECORD_SIZE, POSIX_FADV_WILLNEED);
	for (u64 number = first; number < end; number++)
		if (!part_fetch(part, number))
			return false;
	return to <= part->size;
}

void part_deinit(struct index_part *part)
{
	free(part->pages);
	free(part->pending);
	free(part->cache);
}
