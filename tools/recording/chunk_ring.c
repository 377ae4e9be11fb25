// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "recording/chunk_ring.h"

static void ring_write(struct ring *ring, const void *data, size_t size, u64 offset)
{
	struct out *out = ring->out;

	for (size_t done = 0; done < size && !out->error;) {
		ssize_t wrote = pwrite(out->fd, (const char *)data + done, size - done,
				       (off_t)(offset + done));

		if (wrote >= 0)
			done += wrote;
		else if (errno != EINTR)
			out->error = errno;
	}
}

static void ring_write_index(struct ring *ring)
{
	ring->index.check = HEADER_CHECK(&ring->index);
	ring_write(ring, &ring->index, sizeof(ring->index), sizeof(struct file_header));
}

void ring_init(struct ring *ring, struct out *out, u64 max_size, u32 sequence)
{
	off_t start;

	out_flush(out);
	start = lseek(out->fd, 0, SEEK_CUR);
	if (start < 0 && !out->error)
		out->error = errno;
	*ring = (struct ring){ .out = out, .next.sequence = sequence };
	ring->index.start = start;
	ring->index.size = max_size - min_u64(start, max_size / 2);
	ring->index.oldest = ring->next;
	ring->segment_end = ring->index.size / RING_SEGMENTS;
	ring_write_index(ring);
}

static void ring_drop_segment(struct ring *ring)
{
	ring->index.oldest = ring->marks[0];
	memmove(ring->marks, ring->marks + 1, --ring->nr_marks * sizeof(ring->marks[0]));
	ring_write_index(ring);
}

void ring_begin_segment(struct ring *ring, u64 now_ns)
{
	if (ring->nr_marks == ARRAY_SIZE(ring->marks))
		ring_drop_segment(ring);
	ring->next.time_ns = now_ns;
	ring->marks[ring->nr_marks++] = ring->next;
	ring->segment_end = ring->next.at + ring->index.size / RING_SEGMENTS;
}

void ring_append(struct ring *ring, const struct chunk_header *chunk, u64 lost)
{
	struct ring_index *index = &ring->index;
	size_t size = sizeof(*chunk) + chunk->size;
	u64 at = ring->next.at % index->size;
	size_t first = min_u64(size, index->size - at);

	while (ring->nr_marks && ring->next.at + size - index->oldest.at > index->size)
		ring_drop_segment(ring);
	ring_write(ring, chunk, first, index->start + at);
	ring_write(ring, (const char *)chunk + first, size - first, index->start);

	ring->next.at += size;
	ring->next.events += chunk->events;
	ring->next.lost += lost;
	ring->next.sequence = chunk->sequence + 1;
	index->end = ring->next.at;
	index->flags = chunk->flags & CHUNK_LAST;
	ring_write_index(ring);
}
