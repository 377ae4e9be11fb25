// SPDX-License-Identifier: GPL-2.0
#include "analysis/charts.h"
#include "event/trigger.h"

/* Files multiply the stacks. Past this they are left out, so that the code can still be seen. */
#define WITH_FILES_BYTES (3U << 19)
/* Past this, the lighter half of the stacks goes. */
#define FLAME_BYTES (6U << 20)

/* A page has no room to show more than this at once. */
#define CLOSE_UP_COLUMNS 200
/* The least that is shown on each side of a trigger. */
#define MARGIN_NS (2 * NSEC_PER_SEC)

struct time_range charts_range_around(const struct record_trigger *trigger)
{
	u64 margin_ns = max_u64(trigger_duration_ns(trigger), MARGIN_NS);
	u64 end_ns = trigger->rec.time_ns;

	return (struct time_range){ trigger->start_ns - min_u64(margin_ns, trigger->start_ns),
				    end_ns + min_u64(margin_ns, UINT64_MAX - end_ns) };
}

void charts_begin(struct charts *charts, u64 since_ns, const struct record_trigger *trigger)
{
	struct time_range range;

	charts->timeline.since_ns = since_ns;
	if (!trigger)
		return;
	range = charts_range_around(trigger);
	charts->close_up.since_ns = since_ns;
	timeline_fix(&charts->close_up, range.from_ns, range.to_ns, CLOSE_UP_COLUMNS);
}

static int charts_add_lasting(struct charts *charts, const struct lasting *event)
{
	int err = timeline_add(&charts->timeline, event);

	return err || !charts->close_up.count ? err : timeline_add(&charts->close_up, event);
}

static void flame_trim(struct flame *flame)
{
	if (flame->bytes <= FLAME_BYTES)
		return;
	flame_sort_lightest_first(flame);
	while (flame->bytes > FLAME_BYTES / 2)
		flame_remove_first(flame);
}

int charts_add_io(struct charts *charts, struct context *context, const struct iotrace_rec_io *io,
		  const struct call_node *call)
{
	struct lasting event = lasting_of(context, &io->rec);
	struct flame *flame = &charts->without_files;
	u64 whole_ns = io->rec.time_ns - io_submit_ns(io);
	int err;

	event.call = call;
	unended_end(&charts->unended, io);
	err = charts_add_lasting(charts, &event);
	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	charts->flame_ns += whole_ns;
	charts->flame_ios++;
	err = flame_add_io(flame, context, io, call, whole_ns, false);
	flame_trim(flame);
	if (err || charts->too_many_files)
		return err;
	err = flame_add_io(&charts->with_files, context, io, call, whole_ns, true);
	charts->too_many_files = charts->with_files.bytes > WITH_FILES_BYTES;
	if (charts->too_many_files)
		flame_deinit(&charts->with_files);
	return err;
}

int charts_add_wait(struct charts *charts, struct context *context, struct calltree *tree,
		    const struct record_wait *wait)
{
	struct lasting event = lasting_of(context, &wait->rec);
	int err = flame_add_wait(&charts->waits, context, tree, wait);

	flame_trim(&charts->waits);
	return err ?: charts_add_lasting(charts, &event);
}

void charts_add_lost(struct charts *charts, const struct record_lost *lost)
{
	timeline_add_lost(&charts->timeline, lost);
	if (charts->close_up.count)
		timeline_add_lost(&charts->close_up, lost);
}

/* Unless it @is_open, it did end, but a filter or a loss has hidden when. */
static int charts_add_sample(struct charts *charts, struct sample *sample, bool is_open, u64 end_ns)
{
	struct lasting event = lasting_of(&sample->context, sample->rec);

	event.named_ns = sample->named_ns;
	if (is_open) {
		event.doubts |= DOUBT_OPEN;
		event.until_ns = max_u64(event.until_ns, end_ns);
	}
	return charts_add_lasting(charts, &event);
}

/*
 * Where a trace ends, each open wait gets its WAIT, and END counts the I/Os in flight, though not
 * those from before the trace.
 */
int charts_add_unended(struct charts *charts, const struct stream *stream,
		       const struct samples *stalls)
{
	const struct samples *stuck = &charts->unended.stuck;
	const struct totals *totals = &stream->totals;
	bool went_on = !totals->ended || totals->reason == ENDED_RANGE ||
		       totals->reason == ENDED_INCIDENT || totals->reason == ENDED_LIMIT;
	int err = 0;

	for (size_t i = 0; i < stalls->count && !err; i++)
		err = charts_add_sample(charts, stalls->items[i], went_on, totals->end_ns);
	for (size_t i = 0; i < stuck->count && !err; i++) {
		bool is_older = stuck->items[i]->rec->type == RECORD_OLDER;

		err = charts_add_sample(charts, stuck->items[i],
					went_on || totals->in_flight || is_older, totals->end_ns);
	}
	return err;
}

int charts_follow(struct charts *charts, const struct renames *renames)
{
	int err = timeline_each_kept(&charts->timeline, slow_event_follow, renames);

	err = err ?: timeline_each_kept(&charts->close_up, slow_event_follow, renames);
	err = err ?: samples_follow(&charts->unended.stuck, renames);
	return err ?: flame_follow(&charts->with_files, renames);
}

int charts_finish(struct charts *charts)
{
	flame_sort_lightest_first(charts_flame(charts));
	flame_sort_lightest_first(&charts->waits);
	if (charts->close_up.width_ns >= charts->timeline.width_ns)
		timeline_deinit(&charts->close_up);
	return timeline_each_kept(&charts->timeline, slow_event_finish, NULL) ?:
		       timeline_each_kept(&charts->close_up, slow_event_finish, NULL);
}

void charts_deinit(struct charts *charts)
{
	timeline_deinit(&charts->timeline);
	timeline_deinit(&charts->close_up);
	unended_deinit(&charts->unended);
	flame_deinit(&charts->with_files);
	flame_deinit(&charts->without_files);
	flame_deinit(&charts->waits);
}
