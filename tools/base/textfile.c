// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/textfile.h"

#define BOM	    "\xef\xbb\xbf"
#define REPLACEMENT "\xef\xbf\xbd"
#define CTRL_Z	    0x1a

/* Four NULs follow the text, so that whatever looks for a character may look ahead. */
static int textfile_fill(struct textfile *file, int fd, size_t limit)
{
	size_t room = 0;

	while (file->size <= limit) {
		ssize_t got;

		if (file->size == room) {
			char *text;

			room = min_u64(2 * room + 4096, limit + 1);
			text = realloc(file->text, room + 4);
			if (!text)
				return fail_memory();
			file->text = text;
		}
		got = read(fd, file->text + file->size, room - file->size);
		if (got < 0 && errno != EINTR)
			return fail("%m");
		file->size += got < 0 ? 0 : got;
		memset(file->text + file->size, 0, 4);
		if (!got)
			return 0;
	}
	return 1;
}

/* Without a byte-order mark, the zero bytes of the first character give it away. */
static const char *wide_encoding(const struct textfile *file, size_t *unit)
{
	const u8 *at = (const u8 *)file->text;

	*unit = 4;
	if (file->size >= 4 && at[0] && !at[2] && !at[3] && (!at[1] || at[1] == 0xfe))
		return "UTF-32LE";
	if (file->size >= 4 && !at[0] && !at[1] && at[3])
		return "UTF-32BE";
	*unit = 2;
	if (file->size >= 2 && at[0] && (!at[1] || (at[0] == 0xff && at[1] == 0xfe)))
		return "UTF-16LE";
	if (file->size >= 2 && at[1] && (!at[0] || (at[0] == 0xfe && at[1] == 0xff)))
		return "UTF-16BE";
	return NULL;
}

/* Whether it has bytes above ASCII, and no two of them begin a character of UTF-8. */
static bool is_legacy(const struct textfile *file)
{
	const u8 *at = (const u8 *)file->text;
	bool high = false;

	for (size_t i = 0; i < file->size; i++) {
		if (at[i] >= 0xc2 && at[i] <= 0xf4 && (at[i + 1] & 0xc0) == 0x80 &&
		    (at[i] < 0xe0 || (at[i + 2] & 0xc0) == 0x80))
			return false;
		high |= at[i] >= 0x80;
	}
	return high;
}

static int textfile_convert(struct textfile *file, const char *encoding, size_t unit)
{
	size_t left = file->size, room = 3 * left;
	iconv_t converter = iconv_open("UTF-8", encoding);
	char *from = file->text, *text, *to;

	if ((intptr_t)converter == -1)
		return fail("this system cannot convert %s", encoding);
	text = malloc(room + 1);
	for (to = text; text && iconv(converter, &from, &left, &to, &room) == (size_t)-1;) {
		to = stpcpy(to, REPLACEMENT);
		room -= strlen(REPLACEMENT);
		from += min_u64(unit, left);
		left -= min_u64(unit, left);
	}
	iconv_close(converter);
	if (!text)
		return fail_memory();
	*to = '\0';
	free(file->text);
	file->text = text;
	file->size = to - text;
	return 0;
}

int textfile_read(struct textfile *file, const char *path, size_t limit)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	const char *encoding;
	size_t unit;
	int ret;

	*file = (struct textfile){ 0 };
	if (fd < 0)
		return fail("%m");
	ret = textfile_fill(file, fd, limit);
	close(fd);
	if (ret)
		return ret;
	encoding = wide_encoding(file, &unit);
	if (encoding)
		return textfile_convert(file, encoding, unit);
	if (!is_legacy(file))
		return 0;
	say("%s is not UTF-8, so it is read as Windows-1252", path);
	return textfile_convert(file, "WINDOWS-1252", 1);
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
