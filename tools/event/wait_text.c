// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "event/wait_text.h"

/* In a phrase, @ stands for the culprit, # for the disk, and ^ for " on DISK" if that is known. */
static const struct {
	const char *alone, *with_culprit;
} phrases[CAUSE_COUNT] = {
	[CAUSE_UNKNOWN] = { "a sleep", "a sleep that led to @" },
	[CAUSE_DEVICE] = { "the time that # took", "I/O of @^" },
	[CAUSE_QUEUE] = { "the queue of #", "requests of @ ahead^" },
	[CAUSE_THROTTLE] = { "an I/O limit^", "the I/O limit of @^" },
	[CAUSE_DIRTY_LIMIT] = { "too many dirty pages^", "pages that @ dirtied^" },
	[CAUSE_JOURNAL] = { "commits^", "commits^ with changes of @" },
	[CAUSE_PAGE] = { "another's I/O of the same page^", "I/O of the same page by @" },
	[CAUSE_LOCK] = { "a lock", "a lock that @ held" },
	[CAUSE_FROZEN] = { "a freeze^", "a freeze^ by @" },
	[CAUSE_STACKED] = { "work in the layer #", "work in the layer # for @" },
	[CAUSE_RECLAIM] = { "swap or reclaim^", "swap or reclaim^ in @" },
	[CAUSE_REMOTE] = { "a file server", "the server of @" },
	[CAUSE_CPU] = { "a wait for a CPU", "the CPU time of @" },
};

/* Its container's name says most, and else the end of its cgroup's path. */
static const char *culprit_group(const struct culprit *culprit)
{
	const char *slash = culprit->cgroup ? strrchr(culprit->cgroup, '/') : NULL;

	if (culprit->container)
		return culprit->container;
	return culprit->kind == CULPRIT_PROCESS && slash && slash[1] ? slash + 1 : NULL;
}

const char *event_text_culprit(struct event_text *words, const struct culprit *culprit)
{
	const char *group = culprit_group(culprit);

	if (culprit->kind == CULPRIT_NOBODY)
		return event_text_add(words, "");
	if (culprit->kind == CULPRIT_PROCESS) {
		event_text_task(words, culprit->comm ?: "?", culprit->pid);
	} else {
		event_text_add(words, culprit->kind == CULPRIT_CGROUP ? "cgroup " : "");
		event_text_add(words, culprit_place(culprit) ?: "?");
	}
	if (!group)
		return words->text;
	event_text_add(words, " (");
	event_text_add(words, group);
	return event_text_add(words, ")");
}

static void add_phrase(struct event_text *words, const char *phrase, const struct reason *reason)
{
	for (; *phrase; phrase++) {
		if (*phrase == '@') {
			event_text_culprit(words, &reason->culprit);
		} else if (*phrase == '#') {
			event_text_add(words, reason->disk ?: "a device");
		} else if (*phrase != '^') {
			event_text_bytes(words, phrase, 1);
		} else if (reason->disk) {
			event_text_add(words, " on ");
			event_text_add(words, reason->disk);
		}
	}
}

/* For the mechanism at which the chain ends, and so where the culprit stands. */
static const char *root_phrase(const struct reason *reason, enum cause root)
{
	enum culprit_kind kind = reason->culprit.kind;

	if (kind == CULPRIT_NOBODY || (kind == CULPRIT_DEVICE && root == CAUSE_STACKED))
		return phrases[root].alone;
	if (kind == CULPRIT_DEVICE)
		return "the layer @";
	/* A cgroup's own limit has no process and no file. */
	if (root == CAUSE_THROTTLE && (kind == CULPRIT_PROCESS || reason->culprit.file))
		return "writeback throttling^, behind writes of @";
	if (root == CAUSE_DEVICE && reason->cause == CAUSE_DEVICE)
		return "#, which was also serving @";
	if (root == CAUSE_CPU && kind == CULPRIT_CGROUP)
		return "the CPU limit of @";
	if (root == CAUSE_REMOTE && kind == CULPRIT_PROCESS)
		return "the server @";
	return phrases[root].with_culprit;
}

const char *event_text_reason(struct event_text *words, const struct reason *reason)
{
	const struct culprit *culprit = &reason->culprit;
	enum cause root = reason->root ?: reason->cause;
	bool is_direct = root == reason->cause ||
			 (reason->cause == CAUSE_STACKED && culprit->kind == CULPRIT_DEVICE);
	struct reason first = { 0 };

	if (reason->cause == CAUSE_RECLAIM && culprit->kind == CULPRIT_CGROUP && !culprit->file) {
		add_phrase(words, "swap or reclaim^, at the memory limit of @", reason);
		return words->text;
	}
	if (!is_direct) {
		/* The disk is where the chain ends, and so belongs to the second phrase. */
		add_phrase(words,
			   reason->cause == CAUSE_STACKED ? "a layer" :
							    phrases[reason->cause].alone,
			   &first);
	} else {
		add_phrase(words, root_phrase(reason, reason->cause), reason);
	}
	if (reason->cause == CAUSE_UNKNOWN && reason->chain) {
		event_text_add(words, is_direct && culprit->kind ? ", in " : " in ");
		event_text_bytes(words, reason->chain, strcspn(reason->chain, "\n"));
	}
	if (!is_direct) {
		event_text_add(words, ", held up by ");
		add_phrase(words, root_phrase(reason, root), reason);
	}
	if (!culprit->file || culprit->kind == CULPRIT_MOUNT)
		return words->text;
	event_text_add(words, ", for ");
	return event_text_add(words, culprit->file);
}

const char *event_text_wait_call(struct event_text *words, struct context *context,
				 const struct record_wait *wait)
{
	const char *call = context_name(context, wait->syscall);
	const char *path = wait_path(context, wait->file);

	if (wait->flags & WAIT_FAULT || !call) {
		event_text_add(words, wait->flags & WAIT_FAULT ? "a page fault" : "a sleep");
		event_text_add(words, path ? " in " : "");
		return event_text_add(words, path ?: "");
	}
	event_text_add(words, call);
	event_text_add(words, "(");
	event_text_add(words, path ?: "");
	return event_text_add(words, ")");
}

const char *event_text_waiter(struct event_text *words, const struct record_wait *wait)
{
	if (!*wait->process)
		return event_text_task(words, wait->comm, wait->tid);
	event_text_task(words, wait->process, wait->pid);
	if (wait->tid == wait->pid)
		return words->text;
	event_text_add(words, " thread ");
	return event_text_task(words, wait->comm, wait->tid);
}

static const char *add_doubts(struct event_text *words, const struct record_wait *wait)
{
	if (wait_is_whole(wait))
		return words->text;
	if (wait_has_ended(wait))
		return event_text_add(words, " (began before the trace)");
	return event_text_add(words, wait->flags & WAIT_OLDER ?
					     " (began before the trace, not ended)" :
					     " (not ended)");
}

const char *event_text_wait_time(struct event_text *words, const struct record_wait *wait)
{
	event_text_add(words, wait_is_whole(wait) ? "" : "at least ");
	event_text_add(words, span_text(wait->duration_ns).text);
	return add_doubts(words, wait);
}

static const char *add_blame(struct event_text *words, struct context *context,
			     const struct wait_part *part)
{
	struct short_text scratch;
	struct culprit culprit = part_culprit(context, part, &scratch);

	event_text_add(words, cause_name(part->cause));
	event_text_add(words, culprit.kind ? " by " : "");
	return event_text_culprit(words, &culprit);
}

/* Parts that differ only in what a line does not show are one. Gives how many, the largest first. */
static size_t sum_parts(struct context *context, const struct record_wait *wait,
			struct wait_part sums[WAIT_PARTS_MAX])
{
	u64 keys[WAIT_PARTS_MAX] = { 0 };
	struct event_text blame;
	size_t count = 0;

	for (size_t i = 0, at; i < wait->nr_parts; i++) {
		blame.len = 0;
		if (wait->nr_parts > 1) {
			add_blame(&blame, context, &wait->parts[i]);
			keys[count] = XXH3_64bits(blame.text, blame.len);
		}
		for (at = 0; keys[at] != keys[count];)
			at++;
		if (at == count)
			sums[count++] = wait->parts[i];
		else
			sums[at].ns += wait->parts[i].ns;
	}
	for (size_t i = 1, at; i < count; i++) {
		struct wait_part sum = sums[i];

		for (at = i; at && sums[at - 1].ns < sum.ns; at--)
			sums[at] = sums[at - 1];
		sums[at] = sum;
	}
	return count;
}

const char *event_text_wait(struct event_text *words, struct context *context,
			    const struct record_wait *wait)
{
	struct wait_part sums[WAIT_PARTS_MAX];
	size_t count = sum_parts(context, wait, sums);

	event_text_add(words, "waited ");
	event_text_wait_time(words, wait);
	event_text_add(words, " in ");
	event_text_wait_call(words, context, wait);
	for (size_t i = 0; i < count; i++) {
		event_text_add(words, i ? ", " : ": ");
		event_text_add(words, share_text(sums[i].ns, wait->duration_ns).text);
		event_text_add(words, " ");
		add_blame(words, context, &sums[i]);
	}
	return words->text;
}

const char *event_text_stall(struct event_text *words, struct context *context,
			     const struct record_wait *stall)
{
	event_text_waiter(words, stall);
	event_text_add(words, " has been in ");
	event_text_wait_call(words, context, stall);
	event_text_add(words, " for at least ");
	event_text_add(words, span_text(stall->duration_ns).text);
	return event_text_add(words, stall->flags & WAIT_OLDER ? ", since before the trace" : "");
}
