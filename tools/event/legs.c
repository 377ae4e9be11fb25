// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "base/error.h"
#include "base/table.h"
#include "event/args.h"
#include "event/kinds.h"
#include "event/legs.h"
#include "event/wait.h"

struct leg_step {
	struct leg_step *prev, *next;	  /* among all */
	struct leg_step *earlier, *later; /* among its thread's */
	struct leg_thread *thread;
	u64 start_ns;
	struct iotrace_rec rec[];
};

/* Kept only while it has a step. */
struct leg_thread {
	u32 key;
	UT_hash_handle hh;
	struct leg_step *steps;
	size_t bytes;
	u64 forgot_ns; /* no step that it lacks began later */
};

static size_t step_bytes(const struct iotrace_rec *rec)
{
	return sizeof(struct leg_step) + rec->size;
}

static void legs_forget_oldest(struct legs *legs, struct leg_thread *thread)
{
	struct leg_step *step = thread->steps;

	thread->forgot_ns = max_u64(thread->forgot_ns, step->start_ns);
	thread->bytes -= step_bytes(step->rec);
	legs->bytes -= step_bytes(step->rec);
	/* NOLINTBEGIN(clang-analyzer-core.NullDereference): it is on both lists. */
	DL_DELETE(legs->steps, step);
	DL_DELETE2(thread->steps, step, earlier, later);
	/* NOLINTEND(clang-analyzer-core.NullDereference) */
	free(step);
	if (thread->steps)
		return;
	legs->gone_ns = max_u64(legs->gone_ns, thread->forgot_ns);
	legs->bytes -= sizeof(*thread);
	table_remove(legs->threads, thread);
	free(thread);
}

/* As in a call, that leaves out what goes on whatever the thread does. */
static bool is_threads_own(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	if (rec->type == IOTRACE_REC_IO)
		return !(io->flags & IOTRACE_IO_NO_OWNER) &&
		       (!io_has_submitter(io) || io_detail(io)->file_op);
	return rec->type != RECORD_FILE_OP ||
	       !(((const struct record_hit *)rec)->flags & HIT_KEYED);
}

static void legs_make_room(struct legs *legs, u32 key)
{
	while (legs->bytes > LEGS_BUDGET) {
		struct leg_thread *own = table_find(legs->threads, key);
		bool is_greedy = own && own->bytes * HASH_COUNT(legs->threads) > LEGS_BUDGET / 2;

		legs_forget_oldest(legs, is_greedy ? own : legs->steps->thread);
	}
}

int legs_put_under(struct legs *legs, u32 key, const struct iotrace_rec *rec)
{
	struct leg_thread *thread;
	struct leg_step *step;
	u64 start_ns;

	if (!record_whole_span(rec, &start_ns))
		return 0;
	legs_make_room(legs, key);
	step = malloc(step_bytes(rec));
	thread = step ? table_get(legs->threads, key) : NULL;
	if (!thread) {
		free(step);
		return fail_memory();
	}
	if (!thread->steps) {
		thread->forgot_ns = legs->gone_ns;
		legs->bytes += sizeof(*thread);
	}
	step->thread = thread;
	step->start_ns = start_ns;
	memcpy(step->rec, rec, rec->size);
	DL_APPEND(legs->steps, step);
	DL_APPEND2(thread->steps, step, earlier, later);
	thread->bytes += step_bytes(rec);
	legs->bytes += step_bytes(rec);
	return 0;
}

int legs_put(struct legs *legs, const struct iotrace_rec *rec)
{
	return is_threads_own(rec) ? legs_put_under(legs, record_owner(rec).tid, rec) : 0;
}

void legs_deinit(struct legs *legs)
{
	while (legs->threads)
		legs_forget_oldest(legs, legs->threads);
}

void leg_init_under(struct leg *leg, struct legs *legs, u32 key, u64 start_ns, u64 end_ns)
{
	const struct leg_thread *thread = table_find(legs->threads, key);

	*leg = (struct leg){ .start_ns = start_ns, .end_ns = end_ns };
	leg->is_partial = (thread ? thread->forgot_ns : legs->gone_ns) >= leg->start_ns;
	/* The first's link to an earlier one leads to the last. */
	while (thread && leg->next != thread->steps) {
		const struct leg_step *earlier = (leg->next ?: thread->steps)->earlier;

		if (earlier->rec->time_ns < leg->start_ns)
			break;
		leg->next = earlier;
	}
}

u32 leg_thread(const struct record_hit *span)
{
	struct args args = args_of(span);
	struct arg tid;

	return args_next_in(&args, ROLE_END_TID, &tid) ? tid.number : span->tid;
}

bool leg_init(struct leg *leg, struct legs *legs, const struct record_hit *span)
{
	struct args args = args_of(span);
	struct arg start;

	if (span->rec.type != RECORD_SPAN || !args_next_in(&args, ROLE_LEG_START, &start))
		return false;
	leg_init_under(leg, legs, leg_thread(span), start.number, span->rec.time_ns);
	return true;
}

const struct iotrace_rec *leg_next(struct leg *leg)
{
	const struct leg_step *step;

	while ((step = leg->next) && step->rec->time_ns <= leg->end_ns) {
		leg->next = step->later;
		if (step->start_ns >= leg->start_ns)
			return step->rec;
	}
	return NULL;
}

struct leg_sums leg_sum(struct leg *leg)
{
	struct leg_sums sums = { 0 };
	const struct iotrace_rec *rec;

	while ((rec = leg_next(leg))) {
		const struct iotrace_rec_io *io = (const void *)rec;

		if (rec->type == RECORD_WAIT)
			sums.wait_ns += ((const struct record_wait *)rec)->duration_ns;
		if (rec->type != IOTRACE_REC_IO || io_is_beneath(io))
			continue;
		sums.ios++;
		sums.io_bytes += io->bytes;
	}
	return sums;
}
