// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/escape.h"
#include "base/utf8.h"
#include "event/words.h"
#include "event/notes.h"

const char *event_text_remark(struct event_text *words, struct context *context,
			      const struct iotrace_rec *rec)
{
	const struct record_lost *lost = (const void *)rec;
	char text[64];

	switch (rec->type) {
	case IOTRACE_REC_NOTE:
		return event_text_add(words,
				      note_plain(((const struct iotrace_rec_note *)rec)->text));
	case RECORD_LOST:
		snprintf(text, sizeof(text), "lost %llu: %s", lost->count, loss_name(lost->cause));
		return event_text_add(words, text);
	case IOTRACE_REC_WAITING:
	case RECORD_OLDER:
		event_text_add(words, "stuck: ");
		return event_text_stuck(words, context, rec);
	default:
		return NULL;
	}
}

size_t words_fit(char *to, size_t size, const char *text)
{
	static char escaped[(EVENT_TEXT_SIZE + 4) * ESCAPE_GROWTH];
	size_t len = escape_text(escaped, text, strnlen(text, size + 4)) - escaped;

	if (len >= size) {
		len = utf8_boundary(escaped, size - 4);
		memset(escaped + len, '.', 3);
		len += 3;
	}
	memcpy(to, escaped, len);
	to[len] = '\0';
	return len;
}
