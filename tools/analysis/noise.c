// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "analysis/noise.h"

/* Beyond this, so few slices cannot tell one correlation from another. */
#define CORRELATION_MAX 0.8
#define BISECTIONS	40

/* Fills @misses with how far each slice that has a divisor is from the whole, as a part of the sum. */
static struct estimate estimate_begin(const u64 *sums, const u64 *divisors, size_t count,
				      double misses[COURSE_SLICES])
{
	struct estimate estimate = { 0 };
	double sum = 0, divisor = 0;

	for (size_t i = 0; i < count; i++) {
		sum += (double)sums[i];
		divisor += (double)divisors[i];
	}
	for (size_t i = 0; i < count; i++)
		if (divisors[i])
			misses[estimate.slices++] =
				sum ? (double)sums[i] / sum - (double)divisors[i] / divisor : 0;
	estimate.value = divisor ? sum / divisor : NAN;
	return estimate;
}

struct estimate estimate_ratio(const u64 *sums, const u64 *divisors, size_t count)
{
	double misses[COURSE_SLICES], squares = 0, products = 0, correlation, slices;
	struct estimate estimate = estimate_begin(sums, divisors, count, misses);

	for (size_t i = 0; i < estimate.slices; i++) {
		squares += misses[i] * misses[i];
		products += i ? misses[i] * misses[i - 1] : 0;
	}
	slices = (double)estimate.slices;
	estimate.freedom = fmax(slices - 1, 1);
	if (slices < 2 || !squares)
		return estimate;
	/* A short series understates its correlation, by about this much. */
	correlation = products / squares;
	correlation += (1 + 3 * correlation) / slices;
	correlation = fmin(fmax(correlation, 0), CORRELATION_MAX);
	estimate.error =
		sqrt(squares * slices / (slices - 1) * (1 + correlation) / (1 - correlation));
	/* So many independent slices would tell the variance as well. */
	estimate.freedom = fmax((slices - 1) * (1 - correlation * correlation) /
					(1 + correlation * correlation),
				1);
	return estimate;
}

struct estimate estimate_phased(const u64 *sums, const u64 *divisors, size_t count)
{
	double misses[COURSE_SLICES], squares = 0, steps = 0;
	struct estimate estimate = estimate_begin(sums, divisors, count, misses);
	size_t first = 0, end = estimate.slices;

	while (first < end && !sums[first])
		first++;
	while (first < end && !sums[end - 1])
		end--;
	/* The first and the last of the busy slices are busy only in part. */
	for (size_t i = first + 2; i + 1 < end; i++) {
		squares += (misses[i] - misses[i - 1]) * (misses[i] - misses[i - 1]);
		steps++;
	}
	if (steps < 3)
		return estimate_ratio(sums, divisors, count);
	estimate.error = sqrt(squares / (2 * steps) * (double)(end - first));
	/* Each slice is in two steps, so they are worth fewer than their number. */
	estimate.freedom = 2 * steps / 3;
	return estimate;
}

size_t slice_ratios(const u64 *sums, const u64 *divisors, size_t count, u64 joined,
		    double ratios[COURSE_SLICES])
{
	size_t filled = 0;

	for (size_t first = 0; first + joined <= count; first += joined) {
		double sum = 0, divisor = 0;

		for (size_t i = first; i < first + joined; i++) {
			sum += (double)sums[i];
			divisor += (double)divisors[i];
		}
		if (divisor)
			ratios[filled++] = sum / divisor;
	}
	return filled;
}

/* The chance that Student's t is within sqrt(@freedom) * tan(@angle) of 0, as a finite series. */
static double student_within(double angle, unsigned int freedom)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double confidence_factor(struct confidence *confidence, double freedom)
{
	unsigned int whole = (unsigned int)fmin(fmax(freedom, 1), 2 * COURSE_SLICES);
	double *factor = &confidence->factors[whole - 1], low = 0, high = M_PI_2;

	if (*factor)
		return *factor;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (student_within(middle, whole) < 1 - confidence->risk)
			low = middle;
		else
			high = middle;
	}
	*factor = sqrt(whole) * tan(low);
	return *factor;
}

double confidence_margin(struct confidence *confidence, const struct estimate pair[2])
{
	double variance = 0, spread = 0;

	for (size_t i = 0; i < 2; i++) {
		variance += pow(pair[i].error, 2);
		spread += pow(pair[i].error, 4) / pair[i].freedom;
	}
	return spread ? sqrt(variance) *
				confidence_factor(confidence, variance * variance / spread) :
			0;
}
