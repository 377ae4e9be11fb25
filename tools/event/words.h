/* SPDX-License-Identifier: GPL-2.0 */
/* Text for readers that have no colour, fixed buffers and no escapes of their own. */
#ifndef EVENT_WORDS_H
#define EVENT_WORDS_H

#include "event/event_text.h"

/* What a NOTE, LOST, WAITING or OLDER record says, without colour. NULL for any other. */
const char *event_text_remark(struct event_text *words, struct context *context,
			      const struct iotrace_rec *rec);

/*
 * Escapes @text as for a terminal, into at most @size bytes with the NUL; @size is 4 to
 * PHRASE_SIZE. What is cut ends in "...". Returns the length.
 */
size_t words_fit(char *to, size_t size, const char *text);

#endif
