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

static void brief_decide(struct brief *brief, struct waiting *waiting)
{
	if (waiting->undecided)
		table_remove(brief->calls, waiting);
	waiting->undecided = false;
}

static void brief_remove(struct brief *brief, struct waiting *waiting)
{
	brief_decide(brief, waiting);
	DL_DELETE(brief->queue, waiting);
	brief->bytes -= sizeof(*waiting) + waiting->rec->size;
	free(waiting);
}

int brief_advance(struct brief *brief, u64 now_ns)
{
	int err = 0;

	while (brief->queue && !err) {
		struct waiting *first = brief->queue;

		if (first->undecided && brief->bytes <= BRIEF_BYTES_MAX &&
		    now_ns - min_u64(now_ns, first->rec->time_ns) < brief->min_ns)
			break;
		err = brief->put(brief->data, first->rec);
		brief_remove(brief, first);
	}
	return err;
}

static int brief_hold(struct brief *brief, const struct iotrace_rec *rec)
{
	struct waiting *waiting = malloc(sizeof(*waiting) + rec->size);

	if (!waiting)
		return fail_memory();
	memcpy(waiting->rec, rec, rec->size);
	waiting->undecided = rec->type == RECORD_ENTER;
	if (waiting->undecided)
		waiting->key = key_of(rec);
	if (waiting->undecided && !table_add(brief->calls, waiting)) {
		free(waiting);
		return fail_memory();
	}
	DL_APPEND(brief->queue, waiting);
	brief->bytes += sizeof(*waiting) + rec->size;
	return 0;
}

/* One whose entry was not seen may have taken any time, and stays. */
static bool brief_drops(struct brief *brief, const struct record_hit *call)
{
	struct waiting *enter = table_find(brief->calls, key_of(&call->rec));

	if (!enter)
		return call->end == CALL_ENTRY ||
		       (call->start_ns < brief->from_ns && !(call->flags & HIT_NO_START) &&
			call->rec.time_ns - call->start_ns < brief->min_ns);
	if (call->rec.time_ns - call->start_ns >= brief->min_ns) {
		brief_decide(brief, enter);
		return false;
	}
	brief_remove(brief, enter);
	return true;
}

int brief_put(struct brief *brief, const struct iotrace_rec *rec)
{
	int err = 0;

	if (rec->type == RECORD_CALL && brief_drops(brief, (const void *)rec))
		brief->dropped++;
	else
		err = brief_hold(brief, rec);
	return err ?: brief_advance(brief, rec->time_ns);
}

u64 brief_horizon(const struct brief *brief, u64 now_ns)
{
	return brief->queue ? min_u64(brief->queue->rec->time_ns, now_ns) : now_ns;
}

void brief_deinit(struct brief *brief)
{
	while (brief->queue)
		brief_remove(brief, brief->queue);
}
