// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "core/buffer.h"
#include "core/describe.h"
#include "core/netlink.h"
#include "user/hold.h"
#include "user/source.h"

/* How long the owner may take to ask about a thread, and then to let it go. */
#define HOLD_UNTIL_TOLD	    (2 * HZ)
#define HOLD_UNTIL_RELEASED (8 * HZ)

void iotrace_holds_init(struct iotrace_holds *holds)
{
	init_waitqueue_head(&holds->wait);
	spin_lock_init(&holds->lock);
}

void iotrace_holds_stop(struct iotrace_holds *holds)
{
	wake_up_all(&holds->wait);
}

static bool hold_is_over(struct iotrace_trace *trace, u64 number)
{
	return READ_ONCE(iotrace_user(trace)->holds->released) > number ||
	       !iotrace_trace_is_running(trace) || fatal_signal_pending(current);
}

/* Only a fatal signal ends it early, since a handler could run the library's code. */
static bool hold_wait(struct iotrace_trace *trace, u64 number, long timeout)
{
	struct iotrace_holds *holds = iotrace_user(trace)->holds;
	DEFINE_WAIT(entry);

	for (;;) {
		prepare_to_wait(&holds->wait, &entry, TASK_KILLABLE | TASK_NOLOAD);
		if (!timeout || hold_is_over(trace, number))
			break;
		timeout = schedule_timeout(timeout);
	}
	finish_wait(&holds->wait, &entry);
	return hold_is_over(trace, number);
}

/* The trace's buffers outlast its probes. */
void iotrace_hold_current(struct iotrace_trace *trace)
{
	struct iotrace_holds *holds = iotrace_user(trace)->holds;
	bool waits;
	u64 number;

	if (!iotrace_trace_is_running(trace) || current->tgid == trace->config->owner)
		return;
	spin_lock(&holds->lock);
	number = holds->queued;
	waits = number - holds->released < IOTRACE_HOLDS_MAX;
	if (waits) {
		holds->tids[number % IOTRACE_HOLDS_MAX] = current->pid;
		WRITE_ONCE(holds->queued, number + 1);
	}
	waits &= !holds->owner_is_late;
	holds->unheld += !waits;
	WRITE_ONCE(trace->buffers->called, true);
	spin_unlock(&holds->lock);
	wake_up_interruptible(&trace->buffers->wait);

	if (!waits || hold_wait(trace, number, HOLD_UNTIL_TOLD))
		return;
	/* The owner is at work, on this thread or on one before it. */
	if (READ_ONCE(holds->told) > READ_ONCE(holds->released) &&
	    hold_wait(trace, number, HOLD_UNTIL_RELEASED))
		return;
	spin_lock(&holds->lock);
	if (holds->released <= number) {
		holds->unheld++;
		holds->owner_is_late = true;
	}
	spin_unlock(&holds->lock);
}

void iotrace_holds_miss(struct iotrace_trace *trace)
{
	struct iotrace_holds *holds = iotrace_user(trace)->holds;

	spin_lock(&holds->lock);
	holds->unheld++;
	spin_unlock(&holds->lock);
}

struct hold_answer {
	u64 unheld;
	u32 tid;
};

static int holds_describe(struct sk_buff *skb, void *data)
{
	const struct hold_answer *answer = data;

	if (answer->tid && nla_put_u32(skb, IOTRACE_A_TID, answer->tid))
		return -EMSGSIZE;
	return iotrace_describe_u64(skb, IOTRACE_A_UNHELD, answer->unheld);
}

int iotrace_holds_release(struct genl_info *info, struct iotrace_trace *trace)
{
	const struct nlattr *count = info->attrs[IOTRACE_A_RELEASED];
	struct iotrace_holds *holds = iotrace_user(trace)->holds;
	struct hold_answer answer = { 0 };

	if (!holds)
		return refuse(info->extack, NULL, -EINVAL, "the trace takes no probes");
	spin_lock(&holds->lock);
	if (count)
		WRITE_ONCE(holds->released,
			   clamp(nla_get_u64(count), holds->released, holds->told));
	if (holds->released < holds->queued && iotrace_trace_is_running(trace)) {
		answer.tid = holds->tids[holds->released % IOTRACE_HOLDS_MAX];
		WRITE_ONCE(holds->told, holds->released + 1);
	}
	answer.unheld = holds->unheld;
	holds->owner_is_late = false;
	WRITE_ONCE(trace->buffers->called, !!answer.tid);
	spin_unlock(&holds->lock);
	wake_up_all(&holds->wait);
	return iotrace_netlink_reply(info, 2 * nla_total_size_64bit(sizeof(u64)), holds_describe,
				     &answer);
}
