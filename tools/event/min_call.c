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

const struct iotrace_rec *min_call_peek(const struct min_call_filter *min_call, u64 now_ns)
{
	const struct waiting *first = min_call->queue;

	if (!first || (first->undecided && min_call->bytes <= MIN_CALL_BYTES_MAX &&
		       now_ns - min_u64(now_ns, first->rec->time_ns) < min_call->min_ns))
		return NULL;
	return first->rec;
}

void min_call_pop(struct min_call_filter *min_call)
{
	min_call_remove(min_call, min_call->queue);
}

static int min_call_hold(struct min_call_filter *min_call, const struct iotrace_rec *rec)
{
	struct waiting *waiting = malloc(sizeof(*waiting) + rec->size);

	if (!waiting)
		return fail_memory();
	memcpy(waiting->rec, rec, rec->size);
	waiting->undecided = rec->type == RECORD_ENTER;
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

/* One whose entry was not seen may have taken any time, and stays. */
static bool min_call_drops(struct min_call_filter *min_call, const struct record_hit *call)
{
	bool is_keyed = call->flags & HIT_KEYED;
	struct waiting *enter = is_keyed ? NULL : table_find(min_call->calls, key_of(&call->rec));

	if (!enter)
		return call->end == CALL_ENTRY ||
		       ((is_keyed || call->start_ns < min_call->from_ns) &&
			!(call->flags & HIT_NO_START) &&
			call->rec.time_ns - call->start_ns < min_call->min_ns);
	if (call->rec.time_ns - call->start_ns >= min_call->min_ns) {
		min_call_decide(min_call, enter);
		return false;
	}
	min_call_remove(min_call, enter);
	return true;
}

int min_call_put(struct min_call_filter *min_call, const struct iotrace_rec *rec)
{
	if (record_ends_call(rec) && min_call_drops(min_call, (const void *)rec))
		return 1;
	return min_call_hold(min_call, rec);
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
