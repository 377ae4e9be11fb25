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

static void ring_write_header(struct ring *ring)
{
	ring->header.check = HEADER_CHECK(&ring->header);
	ring_write(ring, &ring->header, sizeof(ring->header), sizeof(struct file_header));
}

void ring_init(struct ring *ring, struct out *out, u64 max_size, u32 sequence)
{
	off_t start;

	out_flush(out);
	start = lseek(out->fd, 0, SEEK_CUR);
	if (start < 0 && !out->error)
		out->error = errno;
	*ring = (struct ring){ .out = out, .next.sequence = sequence };
	ring->header.start = start;
	ring->header.size = max_size - min_u64(start, max_size / 2);
	ring->header.oldest = ring->next;
	ring->segment_end = ring->header.size / RING_SEGMENTS;
	ring_write_header(ring);
}

static void ring_drop_segment(struct ring *ring)
{
	ring->header.oldest = ring->marks[0];
	memmove(ring->marks, ring->marks + 1, --ring->nr_marks * sizeof(ring->marks[0]));
	ring_write_header(ring);
}

void ring_begin_segment(struct ring *ring, u64 now_ns)
{
	if (ring->nr_marks == ARRAY_SIZE(ring->marks))
		ring_drop_segment(ring);
	ring->next.time_ns = now_ns;
	ring->marks[ring->nr_marks++] = ring->next;
	ring->segment_end = ring->next.at + ring->header.size / RING_SEGMENTS;
}

void ring_append(struct ring *ring, const struct chunk_header *chunk, const char *bytes, u64 lost)
{
	struct ring_header *header = &ring->header;
	size_t size = sizeof(*chunk) + chunk->size;
	u64 at = ring->next.at % header->size;
	size_t first = min_u64(size, header->size - at);

	while (ring->nr_marks && ring->next.at + size - header->oldest.at > header->size)
		ring_drop_segment(ring);
	ring_write(ring, bytes, first, header->start + at);
	ring_write(ring, bytes + first, size - first, header->start);

	ring->next.at += size;
	ring->next.events += chunk->events;
	ring->next.lost += lost;
	ring->next.sequence = chunk->sequence + 1;
	header->end = ring->next.at;
	header->flags = chunk->flags & CHUNK_LAST;
	ring_write_header(ring);
}
