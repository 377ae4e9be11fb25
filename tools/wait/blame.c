// SPDX-License-Identifier: GPL-2.0
/*
 * Anybody's one request can happen to be in the way. So a process is named only if it also had a
 * tenth of the device over a longer time. A light user of a disk is then never blamed for it.
 */
#include "wait/blame.h"

#define LONGER_NS   (500 * NSEC_PER_MSEC)
#define DIRTY_NS    (3 * NSEC_PER_SEC)
#define LEAST_SHARE 10
/* Of more I/Os than this, an even sample is taken. */
#define SAMPLE_MAX 256

struct question {
	const struct history *history;
	const struct past_io *except;
	u32 pid;
	u32 dev;
	bool of_writeback;
};

static bool is_same(const struct party *a, const struct party *b)
{
	return a->pid == b->pid && (a->pid || (a->cgroup == b->cgroup && a->file == b->file));
}

/* If one file has most of the weight, it is the one that is left in the lead. */
static void suspect_add(struct suspect *suspect, const struct party *owner, u64 weight)
{
	if (suspect->culprit.file == owner->file && suspect->weight) {
		suspect->lead += weight;
	} else if (weight >= suspect->lead) {
		suspect->culprit = *owner;
		suspect->lead = weight - suspect->lead;
	} else {
		suspect->lead -= weight;
	}
	suspect->weight += weight;
}

/* With no room, the lightest makes way. */
static struct suspect *blame_suspect(struct blame *blame, const struct party *owner)
{
	struct suspect *suspect, *lightest = blame->others;

	for (suspect = blame->others; suspect < blame->others + blame->count; suspect++) {
		if (is_same(&suspect->culprit, owner))
			return suspect;
		lightest = suspect->weight < lightest->weight ? suspect : lightest;
	}
	suspect = blame->count < BLAME_MAX ? &blame->others[blame->count++] : lightest;
	*suspect = (struct suspect){ 0 };
	return suspect;
}

static u64 weigh(const struct question *question, const struct past_io *io, u64 from_ns, u64 to_ns)
{
	u64 start_ns = max_u64(io->issue_ns, from_ns), end_ns = min_u64(io->end_ns, to_ns);

	if (question->of_writeback)
		return io->is_writeback && (question->dev ? io->dev == question->dev :
							    !io->is_beneath) ?
			       io->bytes :
			       0;
	return io->dev == question->dev && io != question->except && start_ns < end_ns ?
		       end_ns - start_ns :
		       0;
}

static void blame_gather(struct blame *blame, const struct question *question, u64 from_ns,
			 u64 to_ns)
{
	const struct history *history = question->history;
	u64 first = history_io_after(history, from_ns), last, step;

	/* What was in the device at the end has ended later, if at all. */
	last = min_u64(history_io_after(history, to_ns) + SAMPLE_MAX / 4, history->next_io);
	/* An even step could see only one of two devices whose I/Os alternate. */
	step = (last - first) / SAMPLE_MAX | 1;
	blame->count = 0;
	blame->total = 0;
	blame->journal = 0;
	blame->own = (struct suspect){ 0 };
	for (u64 number = first; number < last; number += step) {
		const struct past_io *io = &history->ios[number % HISTORY_IOS];
		u64 weight = step * weigh(question, io, from_ns, to_ns);

		blame->total += weight;
		blame->journal += io->is_journal ? weight : 0;
		if (weight && io->owner.pid == question->pid)
			suspect_add(&blame->own, &io->owner, weight);
		else if (weight && (io->owner.pid || io->owner.file))
			suspect_add(blame_suspect(blame, &io->owner), &io->owner, weight);
	}
}

/* Keeps those that have enough of @measure. */
static void blame_sift(struct blame *blame, const struct blame *measure)
{
	size_t kept = 0, count = measure->count;
	struct suspect enough[BLAME_MAX];

	memcpy(enough, measure->others, count * sizeof(enough[0]));
	for (size_t i = 0; i < blame->count; i++) {
		for (size_t j = 0; j < count; j++) {
			if (is_same(&blame->others[i].culprit, &enough[j].culprit) &&
			    enough[j].weight >= measure->total / LEAST_SHARE) {
				blame->others[kept++] = blame->others[i];
				break;
			}
		}
	}
	blame->count = kept;
}

void blame_device(struct blame *blame, const struct history *history, u32 pid, u32 dev,
		  const struct past_io *except, u64 from_ns, u64 to_ns)
{
	struct question question = { history, except, pid, dev, false };
	struct blame longer;

	blame_gather(blame, &question, from_ns, to_ns);
	if (!blame->count)
		return;
	question.except = NULL;
	blame_gather(&longer, &question, min_u64(from_ns, to_ns - min_u64(to_ns, LONGER_NS)),
		     to_ns);
	/* A device that was idle for most of that time had nobody's weight on it. */
	longer.total = max_u64(longer.total, LONGER_NS);
	blame_sift(blame, &longer);
}

void blame_dirtiers(struct blame *blame, const struct history *history, u32 pid, u32 dev,
		    u64 from_ns, u64 to_ns)
{
	blame_gather(blame, &(struct question){ history, NULL, pid, dev, true },
		     from_ns - min_u64(from_ns, DIRTY_NS), to_ns);
	blame_sift(blame, blame);
}
