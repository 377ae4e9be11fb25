// SPDX-License-Identifier: GPL-2.0
#include "analysis/lasting.h"
#include "event/culprit.h"

static enum lasting_kind io_kind(const struct iotrace_rec_io *io)
{
	if (io->op == IOTRACE_OP_READ)
		return LASTING_READ;
	return io->op == IOTRACE_OP_WRITE ? LASTING_WRITE : LASTING_OTHER;
}

struct lasting lasting_of(struct context *context, const struct iotrace_rec *rec)
{
	struct lasting event = { rec, context, .count = 1, .until_ns = rec->time_ns };
	const struct record_wait *wait = wait_of(rec);

	if (wait) {
		event.kind = LASTING_WAIT;
		event.doubts = (wait->flags & WAIT_OLDER ? DOUBT_OLDER : 0) |
			       (wait_has_ended(wait) ? 0 : DOUBT_NO_END) |
			       (rec->type == RECORD_WAIT && !wait_has_ended(wait) ? DOUBT_OPEN : 0);
		/* As in the verdict: when the thread ran in between is not known. */
		event.start_ns = rec->time_ns - wait->duration_ns;
		event.named_ns = wait->start_ns;
		return event;
	}
	if (rec->type == RECORD_OLDER) {
		event.kind = LASTING_OTHER;
		event.count = ((const struct record_older *)rec)->count;
	} else {
		event.kind = io_kind((const void *)rec);
	}
	event.doubts = rec->type == IOTRACE_REC_IO ? 0 : DOUBT_NO_END;
	if (!record_whole_span(rec, &event.start_ns)) {
		event.doubts |= DOUBT_OLDER;
		event.start_ns = min_u64(context->begin.rec.time_ns, rec->time_ns);
	}
	event.named_ns = event.start_ns;
	return event;
}
