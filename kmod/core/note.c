// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "core/note.h"
#include "core/trace.h"

static bool note_write(struct iotrace_trace *trace, const char *text)
{
	size_t len = strnlen(text, IOTRACE_NOTE_SIZE - 1);
	u32 size = ALIGN(offsetof(struct iotrace_rec_note, text) + len + 1, IOTRACE_REC_ALIGN);
	struct iotrace_rec_note *rec;
	struct iotrace_ring *ring;

	local_irq_disable();
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_NAME);
	if (rec) {
		memset(rec, 0, size);
		memcpy(rec->text, text, len);
		iotrace_ring_commit(ring, IOTRACE_REC_NOTE, size);
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
	local_irq_enable();
	return rec;
}

u32 iotrace_note_all(const char *text)
{
	u32 id = 0, count = 0;
	unsigned int i;

	for (i = 0; i < IOTRACE_MAX_TRACES; i++) {
		struct iotrace_trace *trace = iotrace_trace_lock(id + 1, U32_MAX);

		if (!trace)
			break;
		id = trace->id;
		count += trace->running && note_write(trace, text);
		iotrace_trace_unlock(trace);
	}
	return count;
}
