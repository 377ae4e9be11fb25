// SPDX-License-Identifier: GPL-2.0
#include "analysis/course.h"
#include "base/error.h"

static int course_need(struct group *group, size_t *bytes)
{
	if (group->course)
		return 0;
	group->course = calloc(1, sizeof(*group->course));
	if (!group->course)
		return fail_memory();
	*bytes += sizeof(*group->course);
	return 0;
}

int course_settle(struct group *group, size_t slice, size_t *bytes)
{
	const u64 sums[COURSE_SUMS] = {
		[SUM_IOS] = group->times[TIME_MAIN].count,
		[SUM_IO_NS] = group->sum_ns,
		[SUM_BYTES] = group->bytes,
		[SUM_WAITS] = group->times[TIME_WAIT].count,
		[SUM_WAIT_NS] = group->wait_ns,
	};

	if (course_need(group, bytes))
		return ERR_FAILED;
	for (enum course_sum sum = 0; sum < COURSE_SUMS; sum++) {
		group->course->slices[sum][slice] += sums[sum] - group->course->sums[sum];
		group->course->sums[sum] = sums[sum];
	}
	return 0;
}

int course_merge(struct group *group, const struct course *more, size_t *bytes)
{
	if (course_need(group, bytes))
		return ERR_FAILED;
	for (enum course_sum sum = 0; sum < COURSE_SUMS; sum++) {
		group->course->sums[sum] += more->sums[sum];
		for (size_t i = 0; i < COURSE_SLICES; i++)
			group->course->slices[sum][i] += more->slices[sum][i];
	}
	return 0;
}

void course_drop(struct group *group, size_t *bytes)
{
	*bytes -= group->course ? sizeof(*group->course) : 0;
	free(group->course);
	group->course = NULL;
}

void course_halve(struct course *course)
{
	for (enum course_sum sum = 0; sum < COURSE_SUMS; sum++) {
		u64 *slices = course->slices[sum];

		for (size_t i = 0; i < COURSE_SLICES; i++)
			slices[i] = i < COURSE_SLICES / 2 ? slices[2 * i] + slices[2 * i + 1] : 0;
	}
}
