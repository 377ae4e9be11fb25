/* SPDX-License-Identifier: GPL-2.0 */
/* The tests of --fail-if. */
#ifndef ANALYSIS_DIFF_CHECK_H
#define ANALYSIS_DIFF_CHECK_H

#include "analysis/diff.h"

#define DIFF_CHECKS_MAX 32

enum check_result {
	CHECK_PASSED,
	CHECK_WITHIN_NOISE, /* it passed, although it grew by more than its limit */
	CHECK_UNDECIDED,
	CHECK_FAILED,
};

struct diff_check {
	const char *text;      /* as it was typed */
	u32 changes;	       /* CHANGE_BITs that fail it, or 0 if it is of a figure */
	enum figure_id figure; /* diff_check_run() sets it to the one that decided */
	double limit;	       /* of the growth: in nanoseconds, or as a part of BEFORE */
	bool is_relative;
	enum check_result result;
};

/* @text must last. */
int diff_check_parse(struct diff_check *check, const char *text);
void diff_check_run(struct diff_check *check, const struct diff *diff);
/* The exit status that they come to. */
int diff_checks_status(const struct diff_check *checks, size_t count);

#endif
