// SPDX-License-Identifier: GPL-2.0
#include "capture/stalls.h"

#include <xxhash.h>

#include "base/array.h"
#include "sys/disks.h"
#include "sys/kernel_stack.h"
#include "wait/standstill.h"

/* A sleep that is older than the trace may be about to end, so it gets this long. */
#define OLDER_AFTER_NS (500 * NSEC_PER_MSEC)

struct open_sleep {
	u32 key;
	UT_hash_handle hh;
	struct iotrace_rec_sleep rec;
	struct place *place; /* or NULL, until its stack has been read */
	u64 look;	     /* the last that found it */
	bool is_told;	     /* of its call */
};

struct look {
	struct stalls *stalls;
	struct standstill standstill;
	u64 after_ns, now_ns;
	bool last;
	u32 *tids; /* of the stacks to read */
	size_t nr_tids;
};

static int stalls_note(void *data, const struct iotrace_rec_sleep *rec)
{
	struct stalls *stalls = data;
	struct open_sleep *sleep = table_get(stalls->sleeps, rec->sleeper.tid);

	if (!sleep)
		return fail_memory();
	sleep->is_told &= sleep->rec.call_ns == rec->call_ns;
	sleep->place = sleep->rec.start_ns == rec->start_ns ? sleep->place : NULL;
	sleep->rec = *rec;
	sleep->look = stalls->looks;
	return 0;
}

/* A call of many sleeps can be between two at a look, and must not be told again for that. */
static void stalls_forget_ended(struct stalls *stalls)
{
	struct open_sleep *sleep, *next;

	for (sleep = stalls->sleeps; sleep; sleep = next) {
		next = sleep->hh.next;
		if (stalls->looks - sleep->look < (sleep->is_told ? 16 : 1))
			continue;
		table_remove(stalls->sleeps, sleep);
		free(sleep);
	}
}

static bool is_due(const struct look *look, const struct open_sleep *sleep)
{
	const struct iotrace_rec_sleep *rec = &sleep->rec;
	u64 after_ns = min_u64(look->after_ns,
			       rec->flags & IOTRACE_SLEEP_OLDER ? OLDER_AFTER_NS : UINT64_MAX);

	if (sleep->look != look->stalls->looks || !(rec->flags & IOTRACE_SLEEP_WATCHED) ||
	    rec->start_ns >= look->now_ns)
		return false;
	return look->last || (!sleep->is_told && rec->call_ns + after_ns <= look->now_ns);
}

static int look_place(void *data, size_t index, const char *frames)
{
	struct look *look = data;
	struct places *places = &look->stalls->waits->places;
	struct open_sleep *sleep = table_find(look->stalls->sleeps, look->tids[index]);
	u64 key = XXH3_64bits(frames, strlen(frames)) ?: 1;

	if (sleep)
		sleep->place = places_find(places, key) ?: places_add(places, key, frames);
	return 0;
}

static int look_read_places(struct look *look)
{
	const struct stalls *stalls = look->stalls;
	int err = 0;

	for (struct open_sleep *sleep = stalls->sleeps; sleep && !err; sleep = sleep->hh.next)
		if (sleep->look == stalls->looks && !sleep->place &&
		    !(sleep->rec.flags & IOTRACE_SLEEP_OVER))
			err = array_add(&look->tids, &look->nr_tids, &sleep->key,
					sizeof(sleep->key));
	return err ?: kernel_stacks_each(look->tids, look->nr_tids, look_place, look);
}

static int look_add_io(void *data, const struct iotrace_rec_io_origin *waiting)
{
	standstill_add_io(data, &waiting->io);
	return 0;
}

/* A sleep that has ended since the stop, at a place that was never read, is left out. */
static int look_add_sleeps(struct look *look)
{
	struct stalls *stalls = look->stalls;
	int err = 0;

	for (struct open_sleep *sleep = stalls->sleeps; sleep && !err; sleep = sleep->hh.next)
		if (sleep->look == stalls->looks &&
		    (sleep->place || !(sleep->rec.flags & IOTRACE_SLEEP_OVER)))
			err = standstill_add_sleep(&look->standstill, &sleep->rec,
						   sleep->place ?: &stalls->waits->places.unknown);
	return err;
}

static int look_tell(struct look *look)
{
	struct waits *waits = look->stalls->waits;
	const struct past_sleep *past;
	int ret = 0;

	for (u64 number = look->standstill.first_sleep;
	     ret >= 0 && (past = history_sleep(&waits->history, number)); number++) {
		struct open_sleep *sleep = table_find(look->stalls->sleeps, past->rec.sleeper.tid);

		if (!sleep || !is_due(look, sleep))
			continue;
		ret = waits_put_open(waits, past, look->last ? RECORD_WAIT : RECORD_STALL);
		/* One on a futex becomes a wait only once another thread has been stuck for half of it. */
		sleep->is_told = ret || !sleep->rec.lock;
	}
	return ret < 0 ? ret : 0;
}

static int look_closely(struct look *look)
{
	struct waits *waits = look->stalls->waits;
	int err = look_read_places(look);

	look->standstill = standstill_begin(&waits->history, look->now_ns);
	err = err ?: look_add_sleeps(look);
	err = err   ?:
		      module_each_waiting(waits->module, waits->id, 0, look_add_io,
					  &look->standstill);
	if (!err) {
		standstill_link(&look->standstill);
		err = look_tell(look);
	}
	standstill_end(&look->standstill);
	free(look->tids);
	return err;
}

/* A sleep on a futex is worth a look only beside one that it may be waiting for. */
static bool look_is_needed(const struct look *look)
{
	bool is_futex_due = false, is_any_stuck = look->last;

	for (const struct open_sleep *sleep = look->stalls->sleeps; sleep; sleep = sleep->hh.next) {
		if (is_due(look, sleep) && !sleep->rec.lock)
			return true;
		is_futex_due |= is_due(look, sleep);
		is_any_stuck |= sleep->look == look->stalls->looks && sleep->is_told &&
				!sleep->rec.lock;
	}
	return is_futex_due && is_any_stuck;
}

int stalls_look(struct stalls *stalls, u64 after_ns, u64 now_ns, bool last)
{
	struct look look = { stalls, .after_ns = after_ns, .now_ns = now_ns, .last = last };
	struct waits *waits = stalls->waits;
	int err;

	if (now_ns < stalls->next_ns && !last)
		return 0;
	stalls->looks++;
	stalls->next_ns = now_ns + min_u64(after_ns / 4, OLDER_AFTER_NS);
	err = module_each_sleeper(waits->module, waits->id, 0, stalls_note, stalls);
	if (!err && look_is_needed(&look))
		err = look_closely(&look);
	/* The next look will do. */
	if (err && module_is_short_of_room(waits->module))
		return 0;
	stalls_forget_ended(stalls);
	return err;
}

void stalls_deinit(struct stalls *stalls)
{
	table_clear(stalls->sleeps, free);
}
