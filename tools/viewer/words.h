/* SPDX-License-Identifier: GPL-2.0 */
/* Command lines, to and from their words, as a shell has them. Nothing is expanded. */
#ifndef VIEWER_WORDS_H
#define VIEWER_WORDS_H

#include "base/text.h"
#include "event/event_text.h"

/* Takes 'single' and "double" quotes and backslashes. */
int words_split(const char *line, struct strings *words);
/* Adds a space, unless @line is empty, and @word. With @is_shown, it has no control characters. */
void words_add(struct event_text *line, const char *word, bool is_shown);
/* The same for a flag and its value, as struct filter_spec lists them. */
void words_add_flag(struct event_text *line, const char *typed, bool is_shown);

#endif
