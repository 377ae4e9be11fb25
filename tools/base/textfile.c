// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/textfile.h"

#define BOM    "\xef\xbb\xbf"
#define CTRL_Z 0x1a

static int textfile_fill(struct textfile *file, int fd, size_t limit)
{
	size_t room = 0;

	while (file->size <= limit) {
		ssize_t got;

		if (file->size == room) {
			char *text;

			room = min_u64(2 * room + 1096, limit + 1);
			text = realloc(file->text, room + 4);
			if (!text)
				return fail_memory();
			file->text = text;
		}
		got = read(fd, file->text + file->size, room - file->size);
		if (got < 0 && errno != EINTR)
			return fail("%m");
		file->size += got < 0 ? 0 : got;
		file->text[file->size] = '\0';
		if (!got)
			return 0;
	}
	return 1;
}

int textfile_read(struct textfile *file, const char *path, size_t limit)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int ret;

	*file = (struct textfile){ 0 };
	if (fd < 0)
		return fail("%m");
	ret = textfile_fill(file, fd, limit);
	close(fd);
	return ret;
}

char *textfile_line(struct textfile *file, size_t *len)
{
	char *start = file->text + file->at, *end = start, *last = file->text + file->size;

	if (start >= last)
		return NULL;
	while (end < last && *end != '\n' && *end != '\r')
		end++;
	/* A file that was converted twice has CR CR LF. */
	file->at = end - file->text + 1;
	if (!strncmp(end, "\r\n", 2) || !strncmp(end, "\r\r\n", 3))
		file->at += 1 + (end[1] == '\r');
	file->line++;

	while (end > start && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == CTRL_Z))
		end--;
	*end = '\0';
	/* Files that were joined have a mark in the middle. */
	while (!strncmp(start, BOM, strlen(BOM)))
		start += strlen(BOM);
	start += strspn(start, " \t");
	*len = end - start;
	return start;
}

/* Word processors and web pages put in spaces that do not break. */
size_t blank_length(const char *at)
{
	if (*at == ' ' || *at == '\t')
		return 1;
	if (!strncmp(at, "\u00a0", 2))
		return 2;
	return !strncmp(at, "\u202f", 3) || !strncmp(at, "\u3000", 3) ? 3 : 0;
}

const char *skip_blanks(const char *at)
{
	while (blank_length(at))
		at += blank_length(at);
	return at;
}
