/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How far a figure may stray by chance. Events come in bursts, so their own spread says too little.
 * This goes by the spread between slices of time instead: the method of batch means.
 */
#ifndef ANALYSIS_NOISE_H
#define ANALYSIS_NOISE_H

#include "analysis/course.h"

/* The ratio of two sums, such as I/Os over time, or time over I/Os. */
struct estimate {
	double value;
	double error;	/* its standard error, as a part of it */
	double freedom; /* the degrees of freedom of that */
	size_t slices;	/* in which the divisor is not 0 */
};

/* Zero it, then set the first. */
struct confidence {
	double risk; /* of taking chance for a change, in either direction */
	double factors[2 * COURSE_SLICES];
};

/* Allows for slices that resemble their neighbours. */
struct estimate estimate_ratio(const u64 *sums, const u64 *divisors, size_t count);
/* For a job whose phases are no noise: only the steps between its busy slices are. */
struct estimate estimate_phased(const u64 *sums, const u64 *divisors, size_t count);
/* Fills @ratios with one for each @joined slices that have a divisor, and returns their number. */
size_t slice_ratios(const u64 *sums, const u64 *divisors, size_t count, u64 joined,
		    double ratios[COURSE_SLICES]);

/* How many standard errors chance may reach: Student's t. */
double confidence_factor(struct confidence *confidence, double freedom);
/* How far from 0 chance may take the logarithm of one estimate over the other: Welch's test. */
double confidence_margin(struct confidence *confidence, const struct estimate pair[2]);

#endif
