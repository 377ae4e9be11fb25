// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "unwind/lines.h"

#define LAST_LINE_ROOM 512

void lines_add(struct lines *lines, const char *format, ...)
{
	va_list args;

	if (lines->len && lines->len < NAME_TEXT_MAX)
		lines->text[lines->len++] = '\n';
	va_start(args, format);
	vsnprintf(lines->text + lines->len, sizeof(lines->text) - lines->len, format, args);
	va_end(args);
	for (; lines->text[lines->len]; lines->len++)
		if ((u8)lines->text[lines->len] < ' ')
			lines->text[lines->len] = '?';
}

bool lines_append(struct lines *lines, const char *text, size_t len)
{
	if (lines->len + len + LAST_LINE_ROOM > NAME_TEXT_MAX)
		return false;
	if (lines->len)
		lines->text[lines->len++] = '\n';
	memcpy(lines->text + lines->len, text, len + 1);
	lines->len += len;
	return true;
}
