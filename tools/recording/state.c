// SPDX-License-Identifier: GPL-2.0
/* Tells what a file is without reading it through. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/reader.h"

u64 chunk_find_last(int fd, u64 size)
{
	struct chunk_header chunk;
	char tail[1024];
	ssize_t len = pread(fd, tail, sizeof(tail), (off_t)(size - min_u64(size, sizeof(tail))));

	for (ssize_t at = len - (ssize_t)sizeof(chunk); at >= 0; at--)
		if (chunk_header_read(tail + at, &chunk) && (chunk.flags & CHUNK_LAST) &&
		    at + sizeof(chunk) + chunk.size == (size_t)len)
			return size - len + at;
	return 0;
}

enum recording_state recording_state(const char *path)
{
	enum recording_state state;
	struct {
		struct file_header header;
		struct ring_header ring;
	} head = { 0 };
	struct stat st;
	int fd;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return RECORDING_NONE;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return RECORDING_NONE;
	if (read(fd, &head, sizeof(head)) < 0 ||
	    memcmp(head.header.magic, FORMAT_MAGIC, sizeof(head.header.magic)) != 0)
		state = RECORDING_NONE;
	else if (head.header.flags & FILE_RING)
		state = head.ring.flags & CHUNK_LAST ? RECORDING_ENDED : RECORDING_CUT;
	else
		state = chunk_find_last(fd, st.st_size) ? RECORDING_ENDED : RECORDING_CUT;
	close(fd);
	return state;
}
