/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the files of --notes. A line is TIME TEXT or FUNCTION TEXT. */
#ifndef RECORDING_NOTES_FILE_H
#define RECORDING_NOTES_FILE_H

#include "event/notes.h"

/* Of all the files together. */
#define NOTES_BYTES_MAX (32U << 20)
#define NOTES_MAX	500000

/* @path must last. A bad line gets a warning, and the rest is used. */
int notes_read(struct notes *notes, const char *path);

#endif
