/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the time in a line of a log, and makes a note's text of the rest. */
#ifndef RECORDING_LOG_LINE_H
#define RECORDING_LOG_LINE_H

#include "event/notes.h"
#include "recording/log_time.h"

/* In each of these, @line does not begin with a blank. */
bool log_line_find_time(const struct log_clock *clock, const char *line, struct log_time *time);
/* Begins @draft anew. Sets *@tid if a [TID] follows the time. */
void log_line_draft(const char *line, const struct log_time *time, struct note_draft *draft,
		    u32 *tid);
/* Whether @text soon has a level, such as INFO or [error], or a tag, such as sshd[310]:. */
bool log_line_has_label(const char *text);
/* Returns what follows the [TID] at @at and its blanks, or @at if there is none. */
const char *log_line_take_tid(const char *at, u32 *tid);

#endif
