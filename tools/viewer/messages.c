// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "viewer/messages.h"

#define LINES_MAX 200
/* Of a COMMAND that writes more between two looks, the earlier output is dropped. */
#define TAKEN_MAX (1 << 14)
#define OWN	  "iotracectl: "

int messages_open(struct messages *messages)
{
	messages->fd = memfd_create("iotrace-messages", MFD_CLOEXEC);
	messages->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	messages->is_open = messages->fd >= 0 && messages->real_stderr >= 0 &&
			    !fcntl(messages->fd, F_SETFL, O_APPEND) &&
			    dup2(messages->fd, STDERR_FILENO) >= 0;
	return messages->is_open ? 0 : fail("cannot make a file in memory: %m");
}

/* Returns the line as it is kept, or NULL if it is not new. */
static const char *messages_add(struct messages *messages, const char *line)
{
	static char escaped[TAKEN_MAX * ESCAPE_GROWTH + 1];
	struct strings *lines = &messages->lines;
	size_t len = strlen(line), backslashes = 0;
	char *end = escape_text(escaped, line, len);

	*end = '\0';
	for (const char *at = line; *at; at++)
		backslashes += *at == '\\';
	/* say() has escaped its own. */
	if (end != escaped + len + backslashes)
		line = escaped;
	if (strings_has(lines, line))
		return NULL;
	if (lines->count == LINES_MAX) {
		free(lines->items[0]);
		memmove(lines->items, lines->items + 1, --lines->count * sizeof(*lines->items));
	}
	return strings_add(lines, "%s", line) ? NULL : lines->items[lines->count - 1];
}

const char *messages_take(struct messages *messages)
{
	char text[TAKEN_MAX + 1], *rest;
	const char *last = NULL;
	struct stat st;
	ssize_t got;

	if (fstat(messages->fd, &st) || (u64)st.st_size <= messages->taken)
		return NULL;
	if (st.st_size - messages->taken > TAKEN_MAX) {
		messages->taken = st.st_size - TAKEN_MAX;
		messages_add(messages,
			     OWN "some of COMMAND's output is not kept; send it to a file");
	}
	got = pread(messages->fd, text, TAKEN_MAX, (off_t)messages->taken);
	if (got <= 0)
		return NULL;
	messages->taken += got;
	fallocate(messages->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		  (off_t)messages->taken);
	text[got] = '\0';
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (messages_add(messages, line))
			last = messages->lines.items[messages->lines.count - 1];
	return last && !strncmp(last, OWN, strlen(OWN)) ? last + strlen(OWN) : last;
}

void messages_close(struct messages *messages)
{
	if (!messages->is_open)
		return;
	messages_take(messages);
	dup2(messages->real_stderr, STDERR_FILENO);
	close(messages->real_stderr);
	close(messages->fd);
	for (size_t i = 0; i < messages->lines.count; i++)
		fprintf(stderr, "%s\n", messages->lines.items[i]);
	strings_deinit(&messages->lines);
	messages->is_open = false;
}
