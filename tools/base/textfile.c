// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/textfile.h"
#include "base/utf8.h"

#define BOM    "\xef\xbb\xbf"
#define CTRL_Z 0x1a
/* A file that was converted twice has this. */
#define LONGEST_END "\r\r\n"
#define DATA_SIZE   (TEXTFILE_LINE_MAX + sizeof(LONGEST_END))

static int textfile_fill(struct textfile *file)
{
	file->end -= file->start;
	memmove(file->data, file->data + file->start, file->end);
	file->start = 0;
	while (file->end < DATA_SIZE && !file->at_eof) {
		ssize_t got = read(file->fd, file->data + file->end, DATA_SIZE - file->end);

		if (got < 0 && errno != EINTR)
			return fail("%m");
		file->end += got < 0 ? 0 : got;
		file->at_eof = !got;
	}
	file->data[file->end] = '\0';
	return 0;
}

int textfile_open(struct textfile *file, const char *path)
{
	*file = (struct textfile){
		.fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO),
	};
	if (file->fd < 0)
		return fail("%m");
	file->data = malloc(DATA_SIZE + 1);
	file->line = malloc(TEXTFILE_LINE_MAX + 1);
	return file->data && file->line ? textfile_fill(file) : fail_memory();
}

void textfile_close(struct textfile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->data);
	free(file->line);
	*file = (struct textfile){ .fd = -1 };
}

/* How many of the bytes at hand come before a line's end. */
static size_t textfile_span(const struct textfile *file)
{
	size_t at = file->start;

	while (at < file->end && file->data[at] != '\n' && file->data[at] != '\r')
		at += strcspn(file->data + at, "\r\n") ?: 1;
	return at - file->start;
}

/* Takes a line, or as much of one as there is room for. Returns as textfile_next() does. */
static int textfile_take(struct textfile *file, const char **text, size_t *len)
{
	const char *end;

	*len = textfile_span(file);
	if (file->start + *len + strlen(LONGEST_END) > file->end && !file->at_eof) {
		int err = textfile_fill(file);

		if (err)
			return err;
		*len = textfile_span(file);
	}
	if (file->start >= file->end)
		return 0;
	*text = file->data + file->start;
	file->in_cut_line = *len > TEXTFILE_LINE_MAX;
	if (file->in_cut_line) {
		file->start += TEXTFILE_LINE_MAX;
		*len = utf8_boundary(*text, TEXTFILE_LINE_MAX);
		return 1;
	}
	end = *text + *len;
	file->start = min_u64(file->start + *len + 1, file->end);
	if (!strncmp(end, "\r\n", 2) || !strncmp(end, LONGEST_END, 3))
		file->start += 1 + (end[1] == '\r');
	return 1;
}

int textfile_next(struct textfile *file)
{
	const char *text = NULL;
	bool is_rest;
	size_t len;
	int ret;

	do {
		is_rest = file->in_cut_line;
		ret = textfile_take(file, &text, &len);
	} while (ret > 0 && is_rest);
	if (ret <= 0)
		return ret;
	while (len && (text[len - 1] == ' ' || text[len - 1] == '\t' || text[len - 1] == CTRL_Z))
		len--;
	/* Files that were joined have a mark in the middle. */
	for (; len >= strlen(BOM) && !memcmp(text, BOM, strlen(BOM)); len -= strlen(BOM))
		text += strlen(BOM);
	memcpy(file->line, text, len);
	file->line[len] = '\0';
	file->len = len;
	file->number++;
	return 1;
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
