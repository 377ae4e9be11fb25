/* SPDX-License-Identifier: GPL-2.0 */
/* The stuck I/Os whose ends have not come. Zeroed, it is empty. */
#ifndef ANALYSIS_UNENDED_H
#define ANALYSIS_UNENDED_H

#include "analysis/samples.h"

/* While there are this many, further ones are not followed. */
#define UNENDED_MAX 1024

struct unended {
	struct samples stuck; /* WAITING and OLDER records; the latter's counts go down */
	u64 latest_ns;	      /* none of them was submitted after this */
	bool has_overflowed;
};

/* Takes a WAITING or an OLDER. */
int unended_add(struct unended *unended, struct context *context, const struct iotrace_rec *rec);
/* Forgets those that have ended with @io. */
void unended_end(struct unended *unended, const struct iotrace_rec_io *io);
void unended_deinit(struct unended *unended);

#endif
