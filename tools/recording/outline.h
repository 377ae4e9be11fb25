/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's end, trigger and clock steps bear on times before them, so they are read ahead. */
#ifndef RECORDING_OUTLINE_H
#define RECORDING_OUTLINE_H

#include "event/filter.h"
#include "recording/reader.h"

/* Fills in the outline of @filter's range, from a @reader that is at its start. */
int outline_find(struct reader *reader, struct filter *filter);
/* Then, for --around and from the start again: makes the range last until what began in it has ended. */
int outline_find_settled(struct reader *reader, struct filter *filter);

#endif
