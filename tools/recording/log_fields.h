/* SPDX-License-Identifier: GPL-2.0 */
/* A line of named values, in JSON or in logfmt. It may be cut short, or hold any bytes. */
#ifndef RECORDING_LOG_FIELDS_H
#define RECORDING_LOG_FIELDS_H

#include "event/notes.h"
#include "recording/log_time.h"

bool log_has_fields(const char *line);
bool log_fields_find_time(const struct log_clock *clock, const char *line, struct log_time *time);
/* Adds the message, and then the other fields as NAME=VALUE, but for the one that holds @time. */
void log_fields_draft(const char *line, const struct log_time *time, struct note_draft *draft);

#endif
