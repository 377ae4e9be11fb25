/* SPDX-License-Identifier: GPL-2.0 */
/* The text of a stack: a line for each frame. */
#ifndef UNWIND_LINES_H
#define UNWIND_LINES_H

#include "event/record.h"

/* Begin with len 0. */
struct lines {
	size_t len;
	char text[NAME_TEXT_MAX + 1];
};

/* Adds one line, in which each control character becomes '?'. It is cut where room ends. */
void lines_add(struct lines *lines, const char *format, ...) __printf(2, 3);
/* Adds what another has made, unless that leaves no room for a last, short line. */
bool lines_append(struct lines *lines, const char *text, size_t len);

#endif
