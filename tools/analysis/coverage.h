/* SPDX-License-Identifier: GPL-2.0 */
/* How much time a set of spans covers, with overlaps counted once. Zeroed, it is empty. */
#ifndef ANALYSIS_COVERAGE_H
#define ANALYSIS_COVERAGE_H

#include "base/base.h"

/* Past this many, older stretches are joined, and a span that begins in one gets an estimate. */
#define COVERAGE_STRETCHES 4096

struct coverage {
	u64 ns;
	size_t count;
	struct stretch {
		u64 from_ns, to_ns;
		u64 covered_ns;
	} stretches[COVERAGE_STRETCHES]; /* in order, and apart */
};

/* Add spans in the order of their ends. One that ends too early counts from the last end back. */
void coverage_add(struct coverage *coverage, u64 length_ns, u64 end_ns);

#endif
