// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/digits.h"
#include "base/error.h"
#include "python/record.h"

#define CUT_SHORT "[cut short]\n"
#define UNKNOWN	  "[unknown]\n"
/* A name of four bytes to a character, after "..." */
#define TEXT_SIZE  (4 * IOTRACE_PYTHON_CHARACTERS + 4)
#define FRAME_SIZE (2 * TEXT_SIZE + 32)

/* Python keeps a byte of a path that is not UTF-8 as this code point, plus the byte. */
#define ESCAPED_BYTES 0xdc00

static size_t text_size(struct iotrace_python_text text)
{
	return ALIGN_UP((size_t)text.length * text.width, IOTRACE_REC_ALIGN);
}

static void decode_text(char to[TEXT_SIZE], const u8 *from, struct iotrace_python_text text,
			bool is_cut)
{
	if (!text.length || !text.width || text.width > sizeof(u32)) {
		snprintf(to, TEXT_SIZE, "?");
		return;
	}
	to = stpcpy(to, is_cut ? "..." : "");
	for (size_t i = 0; i < text.length; i++) {
		u32 code = 0;

		if (text.width == 1)
			code = from[i];
		else
			memcpy(&code, from + i * text.width, text.width);
		if (!code || code == '\n')
			*to++ = ' ';
		else if (code < 0x80)
			*to++ = (char)code;
		else if (code >= ESCAPED_BYTES + 0x80 && code <= ESCAPED_BYTES + 0xff)
			*to++ = (char)(code - ESCAPED_BYTES);
		else
			to += utf8proc_encode_char((s32)code, (u8 *)to);
	}
	*to = '\0';
}

static char *put_refusal(char *to, const struct iotrace_python_frame *frame)
{
	if (!frame->version)
		return stpcpy(to, "[unknown: CPython is older than 3.11]\n");
	return to + sprintf(to, "[unknown: this module cannot read %sCPython %u.%u]\n",
			    frame->flags & IOTRACE_PYTHON_NO_GIL ? "free-threaded " : "",
			    frame->version >> 24, frame->version >> 16 & 0xff);
}

/* @file is that of the frame before, and becomes this one's. */
static char *put_frame(char *to, const struct iotrace_python_frame *frame, char file[TEXT_SIZE])
{
	bool is_same = frame->flags & IOTRACE_PYTHON_SAME_FILE;
	char name[TEXT_SIZE];

	if (frame->flags & IOTRACE_PYTHON_REFUSED)
		return put_refusal(to, frame);
	if (!is_same && !frame->file.width && !frame->name.width && !frame->line)
		return stpcpy(to, UNKNOWN);
	if (!is_same)
		decode_text(file, frame->text, frame->file, frame->flags & IOTRACE_PYTHON_FILE_CUT);
	decode_text(name, frame->text + text_size(frame->file), frame->name,
		    frame->flags & IOTRACE_PYTHON_NAME_CUT);
	to = stpcpy(stpcpy(stpcpy(stpcpy(to, name), " ("), file), ":");
	return stpcpy(frame->line ? put_decimal(to, frame->line) : stpcpy(to, "?"), ")\n");
}

/* Takes the frame at *@offset of the record. NULL if that does not hold a whole one. */
static const struct iotrace_python_frame *take_frame(const struct iotrace_rec_lua *rec,
						     size_t *offset)
{
	const struct iotrace_python_frame *frame = (const void *)rec + *offset;

	*offset += sizeof(*frame);
	if (*offset > rec->rec.size)
		return NULL;
	*offset += text_size(frame->file) + text_size(frame->name);
	return *offset > rec->rec.size ? NULL : frame;
}

int python_stack_lines(const struct iotrace_rec_lua *rec, char **lines)
{
	char text[NAME_TEXT_MAX + FRAME_SIZE], *at = text, file[TEXT_SIZE] = "?";
	size_t offset = offsetof(struct iotrace_rec_lua, items), count;

	for (count = 0; count < rec->nr_frames; count++) {
		const struct iotrace_python_frame *frame = take_frame(rec, &offset);
		char *end = frame ? put_frame(at, frame, file) : NULL;

		if (!end || end + strlen(CUT_SHORT) > text + NAME_TEXT_MAX)
			break;
		at = end;
	}
	if (!count || count < rec->nr_frames || (rec->flags & IOTRACE_LUA_CUT))
		at = stpcpy(at, count ? CUT_SHORT : UNKNOWN);
	*lines = strndup(text, at - text);
	return *lines ? 0 : fail_memory();
}
