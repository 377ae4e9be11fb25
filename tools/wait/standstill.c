// SPDX-License-Identifier: GPL-2.0
#include "wait/standstill.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "sys/disks.h"
#include "wait/chain.h"

/* Each sleep is compared with all the rest, so only this many get a waker. */
#define LINKS_MAX 1024
/* How many of a thread's sleeps are searched for an earlier one. */
#define EARLIER_MAX 256
/* No CPU has such a number, so a cue can name one of these I/Os by it. */
#define OPEN_CPU (1U << 31)

/* What is known of the thread that will end a sleep. */
struct clue {
	char journal[PARTITION_NAME_SIZE + 8]; /* how the name of its journal's thread begins */
	const struct past_sleep *leader;       /* what its futex waited for the last time */
};

struct standstill standstill_begin(struct history *history, u64 now_ns)
{
	return (struct standstill){ history, now_ns, history->next_sleep, history->next_io };
}

int standstill_add_sleep(struct standstill *standstill, const struct iotrace_rec_sleep *rec,
			 struct place *place)
{
	struct past_sleep *sleep;

	if (rec->start_ns >= standstill->now_ns ||
	    standstill->history->next_sleep - standstill->first_sleep == STANDSTILL_MAX)
		return 0;
	sleep = history_add_sleep(standstill->history, rec, place);
	if (!sleep)
		return fail_memory();
	sleep->rec.rec.time_ns = standstill->now_ns;
	if (!rec->woken.time_ns || rec->woken.time_ns > standstill->now_ns) {
		memset(&sleep->rec.woken, 0,
		       sizeof(*rec) - offsetof(struct iotrace_rec_sleep, woken));
		sleep->rec.woken.time_ns = standstill->now_ns;
	}
	return 0;
}

void standstill_add_io(struct standstill *standstill, const struct iotrace_rec_io *waiting)
{
	u64 index = standstill->history->next_io - standstill->first_io,
	    now_ns = standstill->now_ns;
	struct past_io *io;

	if (io_submit_ns(waiting) >= now_ns || index == STANDSTILL_MAX)
		return;
	io = history_add_io(standstill->history, waiting, 0);
	io->start_ns = min_u64(io->start_ns, now_ns);
	io->issue_ns = min_u64(io->issue_ns, now_ns);
	io->end_ns = now_ns;
	io->cpu = OPEN_CPU | index;
}

/* How surely @sleep waits for @io: 0 if it does not. @disk is that of its file, or 0. */
static unsigned int io_rank(const struct past_sleep *sleep, const struct past_io *io, u32 disk)
{
	const struct iotrace_rec_sleep *rec = &sleep->rec;
	enum sleep_kind kind = sleep_kind(sleep);

	if (kind == SLEEP_LOCK || kind == SLEEP_FUTEX)
		return 0;
	if (kind == SLEEP_TAG || kind == SLEEP_WBT)
		return io->submitter == rec->sleeper.tid && io->start_ns == io->end_ns;
	if (io->is_beneath)
		return 0;
	if ((kind != SLEEP_OTHER || (rec->flags & IOTRACE_SLEEP_IOWAIT)) &&
	    io->submitter == rec->sleeper.tid)
		return 3;
	if (kind == SLEEP_ASYNC)
		return io->owner.pid == rec->sleeper.pid && !io->is_writeback;
	if (kind == SLEEP_PAGE && rec->file && io->owner.file == rec->file)
		return 2;
	return sleep->place->mechanism == CAUSE_JOURNAL && io->is_journal && io->dev == disk;
}

static void link_io(const struct standstill *standstill, struct past_sleep *sleep, u32 disk)
{
	const struct past_io *io, *best = NULL;
	unsigned int best_rank = 0;

	for (u64 number = standstill->first_io; (io = history_io(standstill->history, number));
	     number++) {
		unsigned int rank = io_rank(sleep, io, disk);

		if (rank > best_rank ||
		    (best && rank == best_rank && io->submit_ns < best->submit_ns)) {
			best = io;
			best_rank = rank;
		}
	}
	if (!best)
		return;
	sleep->rec.woken.io_ns = best->end_ns;
	sleep->rec.woken.cpu = best->cpu;
}

/* /proc leaves the functions of locks out of a stack, so there a lock is a place that no rule knows. */
static bool may_want_lock(const struct past_sleep *sleep)
{
	return sleep_kind(sleep) == SLEEP_LOCK ||
	       (sleep_kind(sleep) == SLEEP_OTHER && !sleep->place->mechanism &&
		!(sleep->rec.flags & IOTRACE_SLEEP_IOWAIT));
}

/* Of a file. A buffered read and a sync hold none. */
static bool may_hold_lock(const struct past_sleep *sleep)
{
	switch (sleep->rec.syscall) {
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_pwritev:
	case SYS_pwritev2:
	case SYS_fallocate:
	case SYS_ftruncate:
		return !may_want_lock(sleep) && sleep_kind(sleep) != SLEEP_FROZEN;
	case SYS_fsync:
	case SYS_fdatasync:
		return false;
	default:
		return sleep_kind(sleep) == SLEEP_IO;
	}
}

/*
 * A futex does not say what it is for. But if the thread's last sleep on it was a wait, this returns
 * the sleep with which its waker ended that. Otherwise it returns NULL.
 */
static const struct past_sleep *find_leader(const struct history *history,
					    const struct past_sleep *sleep)
{
	const struct past_sleep *last = sleep, *leader;
	unsigned int left = EARLIER_MAX;

	do
		last = history_sleep(history, last->earlier);
	while (last && --left && last->rec.lock != sleep->rec.lock);
	if (!last || !left || !last->was_wait || last->rec.sleeper.pid != sleep->rec.sleeper.pid)
		return NULL;
	leader = history_last_sleep(history, last->rec.woken.tid);
	for (left = EARLIER_MAX; leader && left; left--) {
		if (leader->rec.rec.time_ns <= last->rec.woken.time_ns && !leader->rec.lock)
			return leader->rec.rec.time_ns > last->rec.start_ns ? leader : NULL;
		leader = history_sleep(history, leader->earlier);
	}
	return NULL;
}

static bool is_last_leader(const struct clue *clue, const struct past_sleep *other)
{
	return clue->leader && other->rec.sleeper.tid == clue->leader->rec.sleeper.tid;
}

static bool may_wake(const struct past_sleep *sleep, const struct past_sleep *other,
		     const struct clue *clue)
{
	const char *journal = clue->journal;

	if (other == sleep)
		return false;
	/* In a group commit, any of the threads may be the next to sync the file. */
	if (sleep->rec.lock)
		return clue->leader && !other->rec.lock &&
		       other->rec.file == clue->leader->rec.file &&
		       (other->rec.file || is_last_leader(clue, other));
	if (sleep->place->mechanism == CAUSE_JOURNAL)
		return sleep->place->is_jbd2 && !(sleep->rec.flags & IOTRACE_SLEEP_KERNEL) &&
		       (other->rec.flags & IOTRACE_SLEEP_KERNEL) &&
		       !strncmp(other->rec.comm, journal,
				min_u64(strlen(journal), IOTRACE_COMM_SIZE - 1));
	/* Whoever holds a file's lock, and does not let go, is stuck in a call on that file. */
	return may_want_lock(sleep) && may_hold_lock(other) && sleep->rec.file &&
	       other->rec.file == sleep->rec.file;
}

/* Returns false unless exactly one other thread can be the waker, or one was the last time. */
static bool link_thread(const struct standstill *standstill, struct past_sleep *sleep,
			const struct clue *clue)
{
	const struct past_sleep *other, *found = NULL;
	unsigned int count = 0;

	for (u64 number = standstill->first_sleep;
	     (other = history_sleep(standstill->history, number)); number++) {
		if (!may_wake(sleep, other, clue))
			continue;
		found = other;
		count++;
		if (is_last_leader(clue, other))
			break;
	}
	if (!found || (count > 1 && !is_last_leader(clue, found)))
		return false;
	sleep->is_on_lock = may_want_lock(sleep);
	sleep->rec.woken.tid = found->rec.sleeper.tid;
	sleep->rec.waker = found->rec.sleeper;
	sleep->rec.flags |= found->rec.flags & IOTRACE_SLEEP_KERNEL ? IOTRACE_SLEEP_KERNEL_WAKER :
								      0;
	return true;
}

static void link_sleep(const struct standstill *standstill, struct past_sleep *sleep)
{
	struct clue clue = { .journal = "jbd2/" };
	char name[PARTITION_NAME_SIZE];
	struct disk_part part = { 0 };

	if (sleep->rec.lock)
		clue.leader = find_leader(standstill->history, sleep);
	if (sleep->place->mechanism == CAUSE_JOURNAL && sleep->rec.dev) {
		disk_locate(sleep->rec.dev, &part);
		snprintf(clue.journal, sizeof(clue.journal), "jbd2/%s-",
			 partition_name(name, part.name, part.partition) ?: part.name);
	}
	if (!link_thread(standstill, sleep, &clue))
		link_io(standstill, sleep, part.dev);
}

void standstill_link(struct standstill *standstill)
{
	/* Sleeps on futexes can be many, and must not use up the links of the others. */
	unsigned int left[2] = { LINKS_MAX, LINKS_MAX };
	struct past_sleep *sleep;

	for (u64 number = standstill->first_sleep;
	     (sleep = history_sleep(standstill->history, number)); number++) {
		if (sleep->rec.woken.time_ns < standstill->now_ns || !left[!sleep->rec.lock])
			continue;
		link_sleep(standstill, sleep);
		left[!sleep->rec.lock]--;
	}
}

void standstill_end(struct standstill *standstill)
{
	history_rewind(standstill->history, standstill->first_sleep, standstill->first_io);
}
