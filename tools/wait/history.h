/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The latest sleeps, I/Os and freezes of the whole machine, each in the order of their ends. A wait
 * is explained when it ends, by which time all that it waited for has ended too, and is here.
 */
#ifndef WAIT_HISTORY_H
#define WAIT_HISTORY_H

#include "base/error.h"
#include "wait/places.h"

#define HISTORY_SLEEPS	(1U << 16)
#define HISTORY_IOS	(1U << 17)
#define HISTORY_FREEZES 64

/* Whoever has ended an I/O is done with it by then, so a later wakeup has another reason. */
#define IO_ENDING_MOST_NS (100 * NSEC_PER_MSEC)

/* A process, or only a cgroup or a file. All zero for nobody. */
struct party {
	u64 cgroup;
	u64 file;
	u32 pid;
	char comm[IOTRACE_COMM_SIZE];
};

struct past_sleep {
	struct iotrace_rec_sleep rec;
	struct place *place;
	bool is_on_lock; /* though its place does not say so */
	bool was_wait;	 /* some of it was for storage */
	u64 earlier;	 /* the number of its thread's sleep before it, or 0 */
};

/* Its times are in order. One that it does not have is the next. */
struct past_io {
	u64 submit_ns, start_ns, issue_ns, end_ns;
	u64 id, above;
	struct party owner; /* of the most bytes; nobody for a journal's */
	u32 dev, cpu;
	u32 submitter; /* a thread */
	u32 bytes;
	u8 op;
	bool is_writeback, is_journal, is_beneath, was_throttled;
	bool is_open; /* it has not really ended */
};

struct past_freeze {
	u64 start_ns, end_ns; /* the end is UINT64_MAX while it lasts */
	struct party freezer;
	u32 dev;
	bool is_device;
};

struct last_sleep;

/* Each entry has a number, from 1 up. Zeroed, and then set up, it is empty. */
struct history {
	struct past_sleep *sleeps;
	struct past_io *ios;
	u64 first_sleep, next_sleep;
	u64 first_io, next_io;
	struct last_sleep *last; /* by thread */
	struct past_freeze freezes[HISTORY_FREEZES];
	size_t nr_freezes; /* ever */
	struct {
		u64 key, ns;
	} fastest[1024];
	struct party writers[256]; /* by file: who has last been seen to write to it */
};

int history_init(struct history *history);
void history_deinit(struct history *history);

/* These two return the new entry. The first returns NULL for want of memory. */
struct past_sleep *history_add_sleep(struct history *history, const struct iotrace_rec_sleep *rec,
				     struct place *place);
/* @io may be a WAITING. One whose start is not known begins at @since_ns. */
struct past_io *history_add_io(struct history *history, const struct iotrace_rec_io *io,
			       u64 since_ns);
void history_add_freeze(struct history *history, const struct iotrace_rec_freeze *rec);
/* Takes back the entries from these numbers on. */
void history_rewind(struct history *history, u64 sleep, u64 io);

/* These return NULL for what is not, or no longer, there. */
static inline struct past_sleep *history_sleep(const struct history *history, u64 number)
{
	return number >= history->first_sleep && number < history->next_sleep ?
		       &history->sleeps[number % HISTORY_SLEEPS] :
		       NULL;
}

static inline struct past_io *history_io(const struct history *history, u64 number)
{
	return number >= history->first_io && number < history->next_io ?
		       &history->ios[number % HISTORY_IOS] :
		       NULL;
}

const struct past_sleep *history_last_sleep(const struct history *history, u32 tid);
const struct past_io *history_cued_io(const struct history *history, const struct iotrace_cue *cue);
/* The freeze of @dev that held at @time_ns. If @dev is 0, the only one that did. */
const struct past_freeze *history_freeze(const struct history *history, u32 dev, bool is_device,
					 u64 time_ns);

/* The number of the first I/O that ended after @time_ns; next_io if none has. */
u64 history_io_after(const struct history *history, u64 time_ns);
/* The least time in which @io's device has served an I/O of its kind and size. */
u64 history_fastest(const struct history *history, const struct past_io *io);

static inline struct party party_of(const struct iotrace_actor *actor)
{
	struct party culprit = { .cgroup = actor->cgroup, .pid = actor->pid };

	memcpy(culprit.comm, actor->process, sizeof(culprit.comm) - 1);
	return culprit;
}

#endif
