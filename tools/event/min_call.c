// SPDX-License-Identifier: GPL-2.0
#include <utlist.h>

#include "base/error.h"
#include "base/table.h"
#include "event/min_call.h"

struct call_key {
	u64 start_ns;
	u32 tid;
	u32 depth;
};

struct waiting {
	struct waiting *prev, *next;
	struct call_key key;
	UT_hash_handle hh;
	bool undecided;
	bool awaits_result;
	struct iotrace_rec rec[];
};

static struct call_key key_of(const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	return (struct call_key){ hit->start_ns, hit->tid, hit->depth };
}

static void min_call_decide(struct min_call_filter *min_call, struct waiting *waiting)
{
	if (waiting->undecided)
		table_remove(min_call->calls, waiting);
	waiting->undecided = false;
}

static void min_call_remove(struct min_call_filter *min_call, struct waiting *waiting)
{
	min_call_decide(min_call, waiting);
	DL_DELETE(min_call->queue, waiting);
	min_call->bytes -= sizeof(*waiting) + waiting->rec->size;
	free(waiting);
}

const struct iotrace_rec *min_call_peek(struct min_call_filter *min_call, u64 now_ns)
{
	struct waiting *first;

	while ((first = min_call->queue) && first->undecided) {
		u64 patience_ns =
			max_u64(min_call->min_ns, first->awaits_result ? MIN_CALL_RESULT_NS : 0);

		if (min_call->bytes <= MIN_CALL_BYTES_MAX &&
		    now_ns - min_u64(now_ns, first->rec->time_ns) < patience_ns)
			return NULL;
		if (!first->awaits_result)
			break;
		min_call_remove(min_call, first);
	}
	return first ? first->rec : NULL;
}

void min_call_pop(struct min_call_filter *min_call)
{
	min_call_remove(min_call, min_call->queue);
}

/* A CALL's copy also gets the HIT_ @flags. */
static int min_call_hold(struct min_call_filter *min_call, const struct iotrace_rec *rec, u8 flags)
{
	struct waiting *waiting = malloc(sizeof(*waiting) + rec->size);
	bool is_enter = rec->type == RECORD_ENTER;

	if (!waiting)
		return fail_memory();
	memcpy(waiting->rec, rec, rec->size);
	if (flags)
		((struct record_hit *)waiting->rec)->flags |= flags;
	waiting->awaits_result =
		is_enter && filter_awaits(min_call->filter, min_call->context, (const void *)rec);
	waiting->undecided = waiting->awaits_result || (is_enter && min_call->min_ns);
	if (waiting->undecided)
		waiting->key = key_of(rec);
	if (waiting->undecided && !table_add(min_call->calls, waiting)) {
		free(waiting);
		return fail_memory();
	}
	DL_APPEND(min_call->queue, waiting);
	min_call->bytes += sizeof(*waiting) + rec->size;
	return 0;
}

/* One whose entry was not seen may have taken any time, and one whose ENTER has gone on must end. */
static int min_call_end(struct min_call_filter *min_call, const struct record_hit *call)
{
	bool has_enter = !(call->flags & (HIT_NO_START | HIT_NO_ENTER)) && call->end != CALL_ENTRY;
	struct waiting *enter = has_enter ? table_find(min_call->calls, key_of(&call->rec)) : NULL;
	bool awaited = filter_awaits(min_call->filter, min_call->context, call);
	bool has_gone_on = has_enter && !enter && !awaited && call->start_ns >= min_call->from_ns;
	bool is_short = !(call->flags & HIT_NO_START) && !has_gone_on &&
			(call->end == CALL_ENTRY ? 0 : call->rec.time_ns - call->start_ns) <
				min_call->min_ns;

	if (is_short || (awaited && !filter_values(min_call->filter, min_call->context, call))) {
		if (enter)
			min_call_remove(min_call, enter);
		return 1;
	}
	if (enter)
		min_call_decide(min_call, enter);
	return min_call_hold(min_call, &call->rec, has_enter && !enter && awaited ? HIT_WHOLE : 0);
}

int min_call_put(struct min_call_filter *min_call, const struct iotrace_rec *rec)
{
	return record_ends_call(rec) ? min_call_end(min_call, (const void *)rec) :
				       min_call_hold(min_call, rec, 0);
}

u64 min_call_watermark(const struct min_call_filter *min_call, u64 now_ns)
{
	return min_call->queue ? min_u64(min_call->queue->rec->time_ns, now_ns) : now_ns;
}

void min_call_deinit(struct min_call_filter *min_call)
{
	while (min_call->queue)
		min_call_pop(min_call);
}
