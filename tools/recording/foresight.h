/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a recording ahead, for the names that files and containers get only after their I/O.
 * These tell @filter of those, and say so if it will match nothing.
 */
#ifndef RECORDING_FORESIGHT_H
#define RECORDING_FORESIGHT_H

#include "event/filter.h"
#include "recording/reader.h"

int foresight_find_renames(struct reader *reader, struct filter *filter);
/* Call it after that one. */
int foresight_find_files(struct reader *reader, struct filter *filter);
int foresight_find_cgroups(struct reader *reader, struct filter *filter);

#endif
