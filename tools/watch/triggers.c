// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "event/legs.h"
#include "event/trigger.h"
#include "event/wait_text.h"
#include "watch/triggers.h"

static bool triggers_want(const struct triggers *triggers, enum trigger_kind kind)
{
	return triggers->spec->kinds >> kind & 1;
}

/* Drivers refuse readahead, commands and requests that may not wait, in the ordinary way. */
static bool io_has_failed(const struct iotrace_rec_io *io)
{
	return io->error && io->error != EOPNOTSUPP && io->error != EAGAIN &&
	       io->op != IOTRACE_OP_PASSTHROUGH && !(io->flags & IOTRACE_IO_READAHEAD);
}

static struct stuck_event stuck_event_of(const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	if (wait_of(rec))
		return (struct stuck_event){ wait_of(rec)->start_ns, .tid = wait_of(rec)->tid };
	return (struct stuck_event){ io_submit_ns(io), .dev = io->dev };
}

/* Until the waits tell better, an I/O's disk is to blame. */
static void trigger_from_io(struct record_trigger *trigger, struct context *context,
			    const struct iotrace_rec_io *io, u64 start_ns)
{
	struct short_text scratch;

	trigger_from_event(trigger, context, &io->rec, start_ns);
	trigger_set_text(trigger->culprit, sizeof(trigger->culprit),
			 device_label(context, io->dev, 0, &scratch) ?: "");
}

static bool triggers_put_error(struct triggers *triggers, struct context *context,
			       const struct iotrace_rec_io *io)
{
	struct record_trigger trigger;
	u64 start_ns;

	if (!record_whole_span(&io->rec, &start_ns))
		start_ns = io->rec.time_ns;
	trigger_from_io(&trigger, context, io, start_ns);
	trigger.kind = TRIGGER_ERROR;
	snprintf(trigger.verdict, sizeof(trigger.verdict), "%s failed it: %s", trigger.culprit,
		 strerror(io->error));
	return storm_add(triggers->storm, &(struct fired){ trigger, io->tid });
}

static bool triggers_put_note(struct triggers *triggers, struct context *context,
			      const struct iotrace_rec_note *note)
{
	u64 time_ns = note->rec.time_ns;
	size_t len = strlen(SNAPSHOT_NOTE);
	struct record_trigger trigger;

	if (strncmp(note->text, SNAPSHOT_NOTE, len) != 0 ||
	    (note->text[len] && note->text[len] != ':'))
		return false;
	trigger_from_text(&trigger, context, TRIGGER_SNAPSHOT, time_ns, time_ns, note->text);
	return storm_add(triggers->storm, &(struct fired){ .trigger = trigger });
}

static bool triggers_put_slow(struct triggers *triggers, struct context *context,
			      const struct iotrace_rec *rec, u64 start_ns, bool is_sequel)
{
	struct fired fired = { .tid = kind_info(rec)->owner ? kind_info(rec)->owner(rec).tid : 0 };
	bool opens;

	if (rec->type == RECORD_SPAN)
		fired.tid = leg_thread((const void *)rec);
	if (rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING)
		trigger_from_io(&fired.trigger, context, (const void *)rec, start_ns);
	else
		trigger_from_event(&fired.trigger, context, rec, start_ns);
	/* When the trace ends, it tells again of each wait that was stuck. */
	if (!triggers_want(triggers, fired.trigger.kind) ||
	    (rec->type == RECORD_WAIT && !wait_has_ended(wait_of(rec)) &&
	     (is_sequel || !triggers->storm->is_open)))
		return false;
	fired.trigger.flags |= is_sequel ? TRIGGER_SEQUEL : 0;
	opens = storm_add(triggers->storm, &fired);
	if (rec->type == IOTRACE_REC_WAITING || rec->type == RECORD_STALL)
		storm_hold(triggers->storm, &fired, stuck_event_of(rec));
	return opens;
}

bool triggers_put(struct triggers *triggers, struct context *context, const struct iotrace_rec *rec)
{
	bool is_stuck = rec->type == IOTRACE_REC_WAITING || rec->type == RECORD_STALL ||
			rec->type == RECORD_OLDER;
	bool has_failed = rec->type == IOTRACE_REC_IO && io_has_failed((const void *)rec) &&
			  triggers_want(triggers, TRIGGER_ERROR);
	u64 start_ns = context->begin.rec.time_ns;
	bool is_slow = trigger_is_slow(rec, triggers->spec->slow_ns, &start_ns);
	bool is_sequel = triggers->storm->nr_stuck &&
			 (rec->type == IOTRACE_REC_IO || rec->type == RECORD_WAIT) &&
			 storm_release(triggers->storm, stuck_event_of(rec));
	bool opens;

	if (rec->type == IOTRACE_REC_NOTE)
		return triggers_put_note(triggers, context, (const void *)rec);
	if (!is_slow && !is_stuck && !has_failed)
		return false;
	if (kind_info(rec)->owner && kind_info(rec)->owner(rec).pid == triggers->own_pid)
		return false;
	opens = has_failed && triggers_put_error(triggers, context, (const void *)rec);
	if (is_slow || is_stuck)
		opens |= triggers_put_slow(triggers, context, rec, start_ns, is_sequel);
	return opens;
}

bool pressure_read(u64 *stalled_ns)
{
	FILE *file = fopen("/proc/pressure/io", "re");
	char line[128], *total = NULL;

	while (file && !total && fgets(line, sizeof(line), file))
		total = strncmp(line, "full ", strlen("full ")) ? NULL : strstr(line, "total=");
	if (total)
		*stalled_ns = strtoull(total + strlen("total="), NULL, 10) * NSEC_PER_USEC;
	if (file)
		fclose(file);
	return total;
}

/* Pressure that stays high, as through a backup, triggers only as it rises. */
bool triggers_tick(struct triggers *triggers, struct context *context, u64 now_ns)
{
	struct pressure_sample *oldest =
		&triggers->samples[triggers->nr_samples % PRESSURE_SECONDS];
	struct pressure_sample from = *oldest, to = { .time_ns = clock_ns(CLOCK_MONOTONIC) };
	u64 pressed_ns = triggers->pressed_ns, span_ns = to.time_ns - from.time_ns, stalled_ns;
	struct record_trigger trigger;
	char text[128];

	if (!triggers_want(triggers, TRIGGER_PRESSURE) || to.time_ns < triggers->next_ns ||
	    !pressure_read(&to.stalled_ns))
		return false;
	triggers->next_ns = to.time_ns + NSEC_PER_SEC;
	*oldest = to;
	stalled_ns = min_u64(to.stalled_ns - from.stalled_ns, span_ns);
	if (triggers->nr_samples++ < PRESSURE_SECONDS ||
	    stalled_ns < span_ns / 100 * triggers->spec->pressure)
		return false;
	triggers->pressed_ns = to.time_ns;
	if (pressed_ns && to.time_ns - pressed_ns < triggers->spec->after_ns + span_ns)
		return false;
	/* It still shows a stall for some seconds after that has ended. */
	if (triggers->storm->last_ns > from.time_ns && !triggers->storm->is_open)
		return false;
	snprintf(text, sizeof(text), "every task that had work waited for I/O for %s of the time",
		 share_text(stalled_ns, span_ns).text);
	trigger_from_text(&trigger, context, TRIGGER_PRESSURE, min_u64(from.time_ns, now_ns),
			  now_ns, text);
	return storm_add(triggers->storm, &(struct fired){ .trigger = trigger });
}
