/* SPDX-License-Identifier: GPL-2.0 */
/* For reader.c: passes over the segments that a reader does not want, by the index. */
#ifndef RECORDING_SHORTCUT_H
#define RECORDING_SHORTCUT_H

#include "recording/reader.h"

/*
 * Call it between chunks. Returns 1 with a name or the like from what was passed over, 0 once the
 * reader is at a segment to read, or an error. It sets reader->stop_at to that segment's end.
 */
int shortcut_next(struct reader *reader, const struct iotrace_rec **rec);
/* These two take NULL. */
void shortcut_restart(struct shortcut *shortcut);
void shortcut_destroy(struct shortcut *shortcut);

#endif
