// SPDX-License-Identifier: GPL-2.0
/* NOLINTBEGIN(misc-no-recursion): CHAIN_MAX bounds it. */
#include "wait/chain.h"

#include <linux/magic.h>
#include <sys/syscall.h>

#include "wait/trail.h"

#define STEPS_MAX 16384
/* Less of a delay than this is nobody's doing. */
#define RUNNER_LEAST_NS (2 * NSEC_PER_MSEC)

/* The headers of Linux 5.16 and before lack these. */
#define FUSE_SUPER_MAGIC 0x65735546
#define CEPH_SUPER_MAGIC 0x00c36400
#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42

static bool is_remote(u32 magic)
{
	return magic == NFS_SUPER_MAGIC || magic == FUSE_SUPER_MAGIC || magic == V9FS_MAGIC ||
	       magic == CEPH_SUPER_MAGIC || magic == CIFS_SUPER_MAGIC ||
	       magic == SMB2_SUPER_MAGIC || magic == AFS_FS_MAGIC;
}

enum sleep_kind sleep_kind(const struct past_sleep *sleep)
{
	if (sleep->is_on_lock)
		return SLEEP_LOCK;
	if (!(sleep->rec.flags & IOTRACE_SLEEP_INTERRUPTIBLE) || sleep->place->mechanism)
		return sleep->place->kind;
	switch (sleep->rec.syscall) {
	case SYS_futex:
	case SYS_semop:
	case SYS_semtimedop:
		return SLEEP_FUTEX;
	case SYS_io_getevents:
	case SYS_io_pgetevents:
	case SYS_io_uring_enter:
		return SLEEP_ASYNC;
	case SYS_flock:
	case SYS_fcntl:
		return SLEEP_LOCK;
	default:
		/* Such as sendfile() to a slow client, or the opening of a FIFO. */
		return sleep->place->kind || (sleep->rec.flags & IOTRACE_SLEEP_IOWAIT) ?
			       sleep->place->kind :
			       SLEEP_NOT_STORAGE;
	}
}

static enum cause sleep_mechanism(const struct past_sleep *sleep, enum sleep_kind kind)
{
	if (sleep->place->mechanism || kind == SLEEP_LOCK || kind == SLEEP_DIRTY)
		return sleep->place->mechanism;
	return is_remote(sleep->rec.fs_magic) ? CAUSE_REMOTE : CAUSE_UNKNOWN;
}

/* Of a sleep in a place that no rule knows. */
static bool looks_like_storage(const struct iotrace_rec_sleep *sleep)
{
	return (sleep->flags & IOTRACE_SLEEP_IOWAIT) || IOTRACE_DEV_MAJOR(sleep->dev) ||
	       sleep->fs_magic == BTRFS_SUPER_MAGIC || sleep->fs_magic == OVERLAYFS_SUPER_MAGIC ||
	       sleep->syscall == SYS_sync || sleep->syscall == SYS_msync;
}

static bool is_surely_storage(enum sleep_kind kind, enum cause mechanism)
{
	return kind < SLEEP_NOT_STORAGE && (mechanism || kind == SLEEP_IO || kind > SLEEP_PAGE);
}

static bool has_program_as_waker(const struct iotrace_rec_sleep *sleep)
{
	return sleep->waker.pid && !(sleep->flags & IOTRACE_SLEEP_KERNEL_WAKER);
}

static const struct past_io *cued_io(const struct trail *trail, const struct iotrace_cue *cue)
{
	if (!cue->tid && cue->time_ns - cue->io_ns > IO_ENDING_MOST_NS)
		return NULL;
	return history_cued_io(trail->walk->history, cue);
}

/* The I/O whose end woke it, at once or through a worker; or NULL. */
static const struct past_io *waking_io(const struct trail *trail)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;

	return cued_io(trail, sleep->woken.io_ns ? &sleep->woken : &sleep->queued);
}

/* An I/O on the page that somebody else owns is theirs to answer for. */
static void trail_meet_io(struct trail *trail, const struct past_io *io)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	bool is_anothers = io->owner.pid && io->owner.pid != sleep->sleeper.pid &&
			   io->owner.pid != trail->walk->waiter->rec.sleeper.pid &&
			   io->op != IOTRACE_OP_FLUSH;

	if (is_anothers && sleep_kind(trail->sleep) == SLEEP_PAGE &&
	    (io->submitter != sleep->sleeper.tid || (sleep->flags & IOTRACE_SLEEP_KERNEL))) {
		trail->cause = trail->cause ?: CAUSE_PAGE;
		trail->holder = io->owner;
	} else if (trail->holder.pid == io->owner.pid && !trail->holder.file) {
		trail->holder.file = trail->holder.pid ? io->owner.file : 0;
	}
}

/* Before an I/O was submitted, its submitter may have been held up, or a flush waited for another. */
static u64 follow_earlier(const struct trail *trail, const struct past_io *io, u32 tid,
			  struct span span)
{
	u64 ns;

	if (!span_ns(span) || sleep_kind(trail->sleep) == SLEEP_ASYNC)
		return 0;
	tid = io->submitter != trail->sleep->rec.sleeper.tid ? io->submitter : tid;
	ns = trail_follow_thread(trail, tid, span);
	if (ns || io->op != IOTRACE_OP_FLUSH)
		return ns;
	return trail_wait_turn(trail, CAUSE_QUEUE, io->dev, io, span);
}

static u64 follow_cue(const struct trail *trail, const struct iotrace_cue *cue, struct span span)
{
	const struct past_io *io = cued_io(trail, cue);
	struct trail on = *trail;
	struct span after;
	u64 ns;

	if (!io)
		return trail_follow_thread(trail, cue->tid, span);
	trail_meet_io(&on, io);
	after = span_within(span, io->end_ns, UINT64_MAX);
	ns = follow_earlier(&on, io, cue->tid, span_within(span, 0, io->submit_ns));
	ns += trail_follow_io(&on, io, span);
	if (cue->time_ns - io->end_ns > IO_ENDING_MOST_NS)
		return ns + trail_follow_thread(&on, cue->tid, after);
	/* The end of an I/O takes some time of its own. */
	return ns + trail_end(&on, span_ns(after), (struct root){ .cause = CAUSE_CPU });
}

static u64 follow_waker(const struct trail *trail, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	struct span working = span_within(span, sleep->queued.time_ns, UINT64_MAX);
	u64 before_ns, ns;

	if (sleep->woken.io_ns || !sleep->queued.time_ns)
		return follow_cue(trail, &sleep->woken, span);
	before_ns = follow_cue(trail, &sleep->queued, span_within(span, 0, sleep->queued.time_ns));
	ns = trail_follow_thread(trail, sleep->woken.tid, working);
	/* A worker that finishes an I/O needs a CPU for that. */
	if (cued_io(trail, &sleep->queued))
		ns += trail_end(trail, span_ns(working) - ns, (struct root){ .cause = CAUSE_CPU });
	return before_ns + ns;
}

/*
 * For a sleep that is about storage only if its waker waited for that. If it did for less than
 * half of the time, this one is taken to have been idle, unless it was on a lock.
 */
static u64 follow_if_storage(const struct trail *trail, enum sleep_kind kind, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	struct trail on = *trail;
	struct draft_parts parts;
	u64 ns;

	parts.count = 0;
	on.parts = &parts;
	/* What a kernel thread holds is the file system's own, and only passes the wait on. */
	if (kind == SLEEP_LOCK && has_program_as_waker(sleep)) {
		on.holder = party_of(&sleep->waker);
		on.cause = on.cause ?: CAUSE_LOCK;
	}
	ns = kind == SLEEP_LOCK || kind == SLEEP_ASYNC ?
		     follow_waker(&on, span) :
		     trail_follow_thread(&on, sleep->woken.tid, span);
	if (kind == SLEEP_LOCK && ns && ns >= span_ns(span) / 2)
		ns += trail_end(&on, span_ns(span) - ns, (struct root){ .cause = CAUSE_CPU });
	if (kind != SLEEP_LOCK && kind != SLEEP_ASYNC && ns < span_ns(span) / 2)
		return 0;
	for (size_t i = 0; i < parts.count; i++)
		parts_add(trail->parts, &parts.items[i]);
	return ns;
}

/* Completions of sockets end such a sleep too, so it needs an I/O or a worker of its own process. */
static u64 follow_async(const struct trail *trail, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	const struct past_io *io = waking_io(trail);

	if (io ? io->owner.pid != sleep->sleeper.pid : sleep->waker.pid != sleep->sleeper.pid)
		return 0;
	return follow_if_storage(trail, SLEEP_ASYNC, span);
}

/* For a sleep that is about storage whoever ends it. All of @span is explained. */
static u64 follow_storage(const struct trail *trail, enum cause mechanism, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	const struct past_freeze *freeze;
	struct root rest = { .cause = mechanism };
	struct trail on = *trail;
	u64 ns;

	if (mechanism == CAUSE_REMOTE && has_program_as_waker(sleep))
		on.holder = party_of(&sleep->waker);
	ns = follow_waker(&on, span);
	freeze = ns < span_ns(span) && sleep->dev ?
			 history_freeze(trail->walk->history, sleep->dev, true, span.from_ns) :
			 NULL;
	if (freeze)
		rest = (struct root){ .cause = CAUSE_FROZEN,
				      .dev = sleep->dev,
				      .culprit = &freeze->freezer };
	else if (mechanism == CAUSE_STACKED)
		rest.dev = sleep->dev;
	else if (!mechanism && (sleep->flags & IOTRACE_SLEEP_OLDER) &&
		 sleep_kind(trail->sleep) != SLEEP_OTHER)
		rest = (struct root){ .cause = CAUSE_DEVICE, .dev = sleep->dev };
	return ns + trail_end(&on, span_ns(span) - ns, rest);
}

/* A page is also locked for a moment by a program that only changes it. */
static u64 follow_page(const struct trail *trail, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	struct trail on = *trail;

	if (!has_program_as_waker(sleep))
		return follow_storage(trail, CAUSE_UNKNOWN, span);
	on.cause = on.cause ?: CAUSE_PAGE;
	return follow_if_storage(&on, SLEEP_LOCK, span);
}

static u64 end_frozen(const struct trail *trail, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	/* An overlay's file is frozen with the file system beneath it, whose number is not known. */
	u32 dev = sleep->fs_magic == OVERLAYFS_SUPER_MAGIC ? 0 : sleep->dev;
	const struct past_freeze *freeze =
		history_freeze(trail->walk->history, dev, false, sleep->start_ns);

	/* A suspension freezes the file system too, on some kernels where no hook sees that. */
	if (!freeze && dev)
		freeze = history_freeze(trail->walk->history, dev, true, sleep->start_ns);
	return trail_end(trail, span_ns(span),
			 (struct root){ .cause = CAUSE_FROZEN,
					.dev = freeze ? freeze->dev : sleep->dev,
					.culprit = freeze ? &freeze->freezer : NULL });
}

static u64 end_dirty(const struct trail *trail, struct span span)
{
	const struct walk *walk = trail->walk;
	struct blame blame;

	blame_dirtiers(&blame, walk->history, walk->waiter->rec.sleeper.pid, trail->sleep->rec.disk,
		       span.from_ns, span.to_ns);
	return trail_share(trail, span_ns(span),
			   (struct root){ .cause = CAUSE_DIRTY_LIMIT,
					  .dev = trail->sleep->rec.dev },
			   &blame, 0);
}

/* Whoever frees a tag, or a place under the throttle, has just ended an I/O on that device. */
static u64 end_in_line(const struct trail *trail, enum cause cause, struct span span)
{
	const struct past_io *io = waking_io(trail);

	return trail_wait_turn(trail, cause, io ? io->dev : trail->sleep->rec.dev, NULL, span);
}

static u64 end_throttled(const struct trail *trail, enum limit limit, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	u64 cgroup = sleep->flags & IOTRACE_SLEEP_KERNEL ? trail->cgroup : sleep->sleeper.cgroup;

	return trail_end(trail, span_ns(span),
			 (struct root){ .cause = CAUSE_THROTTLE,
					.dev = sleep->dev,
					.limit = limit,
					.limited = cgroup });
}

/* From the wakeup on. */
static u64 end_runnable(const struct trail *trail, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;
	struct span running = span_within(
		span, sleep->rec.time_ns - min_u64(sleep->runner_ns, sleep->rec.time_ns),
		UINT64_MAX);
	struct party runner = party_of(&sleep->runner);
	struct root root = { .cause = CAUSE_CPU };
	u64 ns = span_ns(span);

	if (ns < RUNNER_LEAST_NS)
		return trail_end(trail, ns, root);
	root.limit = LIMIT_CPU;
	root.limited = sleep->sleeper.cgroup;
	if (span_ns(running) >= max_u64(RUNNER_LEAST_NS, ns / 4)) {
		root.culprit = &runner;
		ns -= trail_end(trail, span_ns(running), root);
		root.culprit = NULL;
	}
	trail_end(trail, ns, root);
	return span_ns(span);
}

static u64 follow_asleep(const struct trail *trail, enum sleep_kind kind, enum cause mechanism,
			 struct span span)
{
	const struct iotrace_rec_sleep *sleep = &trail->sleep->rec;

	switch (kind) {
	case SLEEP_OTHER:
		return mechanism || looks_like_storage(sleep) ?
			       follow_storage(trail, mechanism, span) :
			       follow_if_storage(trail, kind, span);
	case SLEEP_LOCK:
		return mechanism ? follow_storage(trail, mechanism, span) :
				   follow_if_storage(trail, kind, span);
	case SLEEP_PAGE:
		return mechanism ? follow_storage(trail, mechanism, span) :
				   follow_page(trail, span);
	case SLEEP_IO:
		return follow_storage(trail, mechanism, span);
	case SLEEP_FROZEN:
		return end_frozen(trail, span);
	case SLEEP_TAG:
		return end_in_line(trail, CAUSE_QUEUE, span);
	case SLEEP_WBT:
		return end_in_line(trail, CAUSE_THROTTLE, span);
	case SLEEP_IO_LATENCY:
		return end_throttled(trail, LIMIT_IO_LATENCY, span);
	case SLEEP_IO_COST:
		return end_throttled(trail, LIMIT_IO_COST, span);
	case SLEEP_DIRTY:
		return end_dirty(trail, span);
	case SLEEP_FUTEX:
		/* Else it has waited for a thread to end, whose waits are counted already. */
		return sleep->flags & IOTRACE_SLEEP_EXITING_WAKER ?
			       0 :
			       follow_if_storage(trail, kind, span);
	case SLEEP_ASYNC:
		return follow_async(trail, span);
	case SLEEP_NOT_STORAGE:
		break;
	}
	return 0;
}

static u64 follow_sleep(const struct trail *trail, const struct past_sleep *past, struct span span)
{
	const struct iotrace_rec_sleep *sleep = &past->rec;
	struct chain_link *link = &trail->walk->part.links[trail->nr_links];
	u64 woken_ns = max_u64(sleep->woken.time_ns, sleep->start_ns), ns;
	enum sleep_kind kind = sleep_kind(past);
	enum cause mechanism = sleep_mechanism(past, kind);
	struct trail on = *trail, runnable;

	span = span_within(span, sleep->start_ns, sleep->rec.time_ns);
	*link = (struct chain_link){ .place = past->place,
				     .pid = sleep->sleeper.pid,
				     .tid = sleep->sleeper.tid };
	memcpy(link->comm, sleep->comm, sizeof(link->comm) - 1);
	on.nr_links++;
	on.sleep = past;
	runnable = on;
	on.cause = on.cause ?: mechanism;
	ns = follow_asleep(&on, kind, mechanism, span_within(span, 0, woken_ns));
	/* A sleep can be over at once, and the wait for a CPU after it still be long. */
	if (!ns && !(span.from_ns >= woken_ns && is_surely_storage(kind, mechanism)))
		return 0;
	return ns + end_runnable(&runnable, span_within(span, woken_ns, UINT64_MAX));
}

u64 trail_follow_thread(const struct trail *trail, u32 tid, struct span span)
{
	struct walk *walk = trail->walk;
	const struct past_sleep *past;
	u64 ns = 0;

	if (!tid || !span_ns(span) || trail->nr_links == CHAIN_MAX)
		return 0;
	for (size_t i = 0; i < trail->nr_links; i++)
		if (walk->part.links[i].tid == tid)
			return 0;
	for (past = history_last_sleep(walk->history, tid);
	     past && past->rec.rec.time_ns > span.from_ns && walk->steps;
	     past = history_sleep(walk->history, past->earlier)) {
		walk->steps--;
		if (past->rec.start_ns >= span.to_ns)
			continue;
		ns += follow_sleep(trail, past, span);
		span.to_ns = past->rec.start_ns;
	}
	return ns;
}

u64 chain_explain(const struct history *history, struct context *context,
		  const struct past_sleep *sleep, struct draft_parts *parts)
{
	struct walk walk;

	walk.history = history;
	walk.context = context;
	walk.waiter = sleep;
	walk.steps = STEPS_MAX;
	return follow_sleep(&(struct trail){ .walk = &walk, .parts = parts }, sleep,
			    (struct span){ 0, UINT64_MAX });
}

/* NOLINTEND(misc-no-recursion) */
