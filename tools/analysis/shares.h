/* SPDX-License-Identifier: GPL-2.0 */
/* Divides what is measured of an I/O among its shares, so that the parts add up. */
#ifndef ANALYSIS_SHARES_H
#define ANALYSIS_SHARES_H

#include "event/record.h"

/* The place of the share that has the I/O's own owner and file. */
unsigned int io_own_share(const struct iotrace_rec_io *io);
/* The part of @amount for the share at @at, by its bytes. That at @own gets what is left over. */
u64 io_share_of(const struct iotrace_rec_io *io, unsigned int at, unsigned int own, u64 amount);

#endif
