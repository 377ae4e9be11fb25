/* SPDX-License-Identifier: GPL-2.0 */
/*
 * I/Os that the module has counted in place of their records. A tally stands in the stream where its
 * first I/O would. Only a live trace whose view takes them has any, so no recording does.
 */
#ifndef EVENT_TALLY_H
#define EVENT_TALLY_H

#include <linux/iotrace_tally.h>

#include "base/histogram.h"

/* Whether @size bytes hold a tally, whose pages add up to its count. */
bool tally_is_valid(const struct iotrace_tally *tally, size_t size);
/* Adds one time of each of its I/Os. What is allocated changes *@bytes, unless that is NULL. */
int tally_add_times(const struct iotrace_tally *tally, enum iotrace_tally_time time,
		    struct histogram *histogram, size_t *bytes);

#endif
