// SPDX-License-Identifier: GPL-2.0
/*
 * There are two ways to count. The disk's own count of I/O in flight, less what the module has
 * seen begin, gives two bounds, which meet when little begins or ends during a look. On a disk
 * that is too busy for that, or keeps no count, its driver's requests are watched instead.
 */
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"
#include "capture/older.h"
#include "sys/issued.h"

#define LOOK_EVERY_NS (100 * NSEC_PER_MSEC)
/* How long one look may go on watching requests, and how much longer the pause after it is. */
#define WATCH_NS     (10 * NSEC_PER_MSEC)
#define PAUSE_FACTOR 5
/* A request that is in use again and again would have been missed by one of this many looks. */
#define STEADY_LOOKS 256
/* How long a report waits for the bounds to meet. */
#define PATIENCE_NS (5 * NSEC_PER_SEC)
/* A trace that is shorter than this cannot tell slow I/O from any other. */
#define BRIEF_NS (200 * NSEC_PER_MSEC)

/* What a count says of the I/O from before the trace. */
struct bounds {
	u64 least, most;
	u64 most_issued; /* of those that the driver has */
};

/* Of the I/O that the module knows: all, and what was so before the kernel's counts were read. */
struct tracked {
	u64 all, before;
};

struct busy_disk {
	struct disk disk;
	bool has_counts;
	bool is_suspended; /* and has been at every look */
	bool has_scheduler;
	bool is_moving; /* some I/O has ended since the look before */
	struct bounds bounds;
	struct issued issued;

	/* Of the look in hand, and then of its count in hand. */
	struct bounds look;
	struct disk_load load;
	u64 scheduled, in_driver;
	struct tracked begun, sent; /* of the kinds that the disk counts */
	u64 any_sent;		    /* before, and of any kind */
};

int older_watch(struct older *older, const struct disk *disk)
{
	struct busy_disk busy = {
		.disk = *disk,
		.is_suspended = disk_is_suspended(disk),
		.has_scheduler = disk_has_scheduler(disk),
	};
	int err = 0;

	if (!disk_read_load(disk->name, &busy.load))
		return 0;
	busy.has_counts = busy.load.in_flight || disk_keeps_counts(disk);
	if (disk->has_requests && (busy.load.in_flight || busy.has_scheduler || !busy.has_counts) &&
	    issued_open(&busy.issued, disk->name))
		busy.bounds.most_issued = busy.issued.nr_kept;
	busy.bounds.most = max_u64(busy.load.in_flight, issued_count_scheduled(&busy.issued));
	if (!busy.has_counts)
		busy.bounds.most = UINT64_MAX;
	if (busy.bounds.most || busy.is_suspended) {
		err = array_add(&older->busy, &older->nr_busy, &busy, sizeof(busy));
		if (!err)
			return 0;
	}
	issued_close(&busy.issued);
	return err;
}

static int older_take_tracked(void *data, const struct iotrace_rec_io_origin *waiting)
{
	const struct iotrace_rec_io *io = &waiting->io;
	struct older *older = data;
	/* The disk's statistics count a flush's waiter, and not the flush, or a command. */
	bool is_counted = (io->flags & IOTRACE_IO_BIO) ||
			  (io->op != IOTRACE_OP_FLUSH && io->op != IOTRACE_OP_PASSTHROUGH);
	bool was_sent = io->issue_ns && io->issue_ns < older->counted_ns && !io->requeues;

	if (waiting->detail.flags & IOTRACE_DETAIL_HELD)
		return 0;
	for (struct busy_disk *busy = older->busy; busy < older->busy + older->nr_busy; busy++) {
		if (busy->disk.dev != io->dev)
			continue;
		busy->any_sent += was_sent;
		if (!is_counted)
			continue;
		busy->begun.all++;
		busy->begun.before += io->start_ns < older->counted_ns;
		busy->sent.all += !!io->issue_ns;
		busy->sent.before += was_sent;
	}
	return 0;
}

static u64 less(u64 count, u64 others)
{
	return count - min_u64(count, others);
}

/*
 * What the kernel had in flight is older than the trace, or still known to the module a moment
 * later, or has left in that moment. What the module knows from before was surely among it.
 */
static void busy_take_count(struct busy_disk *busy)
{
	u64 all = max_u64(busy->load.in_flight, busy->scheduled), gone = 0, least;
	struct disk_load after = busy->load;
	struct bounds *look = &busy->look;
	bool has_queued;

	if (disk_read_load(busy->disk.name, &after))
		gone = after.left - busy->load.left;
	/* Before Linux 6.3, a stacked device counts starts there, and not ends. */
	gone += less(busy->load.in_flight, after.in_flight);
	/* Older kernels count a request only once its driver has it. */
	has_queued = !busy->disk.has_requests || busy->scheduled > busy->load.in_flight ||
		     (!gone && after.in_flight == busy->load.in_flight && all > busy->in_driver);

	least = max_u64(less(all, busy->begun.all), less(busy->in_driver, busy->sent.all));
	look->least = min_u64(look->least, less(least, gone));
	look->most =
		max_u64(look->most, less(all, has_queued ? busy->begun.before : busy->sent.before));
	look->most_issued = max_u64(look->most_issued, less(busy->issued.nr_now, busy->any_sent));
}

static int older_count(struct older *older)
{
	struct busy_disk *busy, *end = older->busy + older->nr_busy;
	int err;

	older->counted_ns = clock_ns(CLOCK_MONOTONIC);
	for (busy = older->busy; busy < end; busy++) {
		u64 left = busy->load.left;

		issued_look(&busy->issued);
		disk_read_load(busy->disk.name, &busy->load);
		busy->is_moving |= busy->load.left != left;
		busy->scheduled = issued_count_scheduled(&busy->issued);
		busy->in_driver = busy->disk.has_requests ? disk_count_in_driver(&busy->disk) : 0;
		busy->begun = busy->sent = (struct tracked){ 0 };
		busy->any_sent = 0;
	}
	err = module_each_waiting(older->module, older->resolver->info->id, 0, older_take_tracked,
				  older);
	for (busy = older->busy; busy < end; busy++)
		busy_take_count(busy);
	return err;
}

/* What has ended since it was found to be stuck still counts, so then @keep_least is set. */
static int older_narrow(struct older *older, bool keep_least)
{
	struct busy_disk *busy, *end = older->busy + older->nr_busy;
	int err;

	for (busy = older->busy; busy < end; busy++) {
		busy->look = (struct bounds){ .least = busy->bounds.most };
		busy->is_moving = false;
		busy->is_suspended = busy->is_suspended && disk_is_suspended(&busy->disk);
	}
	/* The kernel sums its CPUs' counts while they change, so one count is not trusted. */
	err = older_count(older) ?: older_count(older);
	for (busy = older->busy; busy < end && !err; busy++) {
		struct bounds *bounds = &busy->bounds;

		bounds->most_issued = min_u64(bounds->most_issued, busy->look.most_issued);
		if (!busy->has_counts)
			continue;
		bounds->least = max_u64(keep_least ? bounds->least : 0, busy->look.least);
		bounds->most = min_u64(bounds->most, busy->look.most);
	}
	return err;
}

static bool busy_bounds_meet(const struct busy_disk *busy)
{
	return busy->bounds.least >= busy->bounds.most;
}

static u64 busy_issued(const struct busy_disk *busy)
{
	return min_u64(min_u64(busy->issued.nr_kept, busy->bounds.most_issued), busy->bounds.most);
}

/* Whether its driver's requests can give the count. A queue that does not move may hold more. */
static bool busy_shows_requests(const struct busy_disk *busy)
{
	return busy->issued.folder && (busy->is_moving || !busy->has_counts);
}

static bool busy_is_steady(const struct busy_disk *busy)
{
	return busy_shows_requests(busy) &&
	       (busy->issued.steady >= STEADY_LOOKS || !busy_issued(busy));
}

/*
 * Whether more looks will make it steady. They take longer on a slow machine, so no time limits
 * them. The count of looks begins again only when a request drops out, and none ever joins.
 */
static bool busy_is_settling(const struct busy_disk *busy)
{
	return busy_shows_requests(busy) && !busy_is_steady(busy);
}

static bool busy_is_known(const struct busy_disk *busy)
{
	/* Only the bounds take in what a scheduler holds, so they are waited for. */
	return busy_bounds_meet(busy) ||
	       (busy_is_steady(busy) && (!busy->has_scheduler || !busy->has_counts ||
					 busy_issued(busy) >= busy->bounds.most));
}

static u64 busy_count(const struct busy_disk *busy)
{
	bool by_requests = !busy_bounds_meet(busy) && busy_is_steady(busy);

	return max_u64(busy->bounds.least, by_requests ? busy_issued(busy) : 0);
}

/* On a slow machine, this goes on for as long as the counting has taken, since @began_ns. */
static void older_watch_requests(struct older *older, u64 began_ns)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	u64 until_ns = now_ns + max_u64(WATCH_NS, now_ns - began_ns);
	bool again = true;

	while (again && clock_ns(CLOCK_MONOTONIC) < until_ns) {
		again = false;
		for (size_t i = 0; i < older->nr_busy; i++) {
			struct busy_disk *busy = &older->busy[i];

			if (busy_bounds_meet(busy) || !busy_issued(busy))
				continue;
			issued_look(&busy->issued);
			again = true;
		}
	}
}

static int __printf(4, 5) older_say(struct older *older, const struct busy_disk *busy, u64 now_ns,
				    const char *format, ...)
{
	char text[IOTRACE_NOTE_SIZE], *at = stpcpy(text, disk_label(&busy->disk));
	va_list args;

	va_start(args, format);
	vsnprintf(at, text + sizeof(text) - at, format, args);
	va_end(args);
	older->resolver->from_users++;
	return stream_say(older->resolver->stream, now_ns, text);
}

static int older_say_unknown(struct older *older, const struct busy_disk *busy, u64 now_ns)
{
	if (busy->is_suspended)
		return older_say(
			older, busy, now_ns,
			" has been suspended since before the trace; how much I/O it holds from then is unknown");
	if (busy_bounds_meet(busy))
		return 0;
	if (busy_is_steady(busy) && busy->has_scheduler &&
	    (busy->has_counts ? busy_count(busy) < busy->bounds.most : busy_count(busy)))
		return older_say(
			older, busy, now_ns,
			"'s scheduler may hold I/O from before the trace, besides any that is counted; how much is unknown");
	if (busy_is_steady(busy))
		return 0;
	if (!busy->has_counts)
		return older_say(
			older, busy, now_ns,
			" has iostats off, so whether I/O from before the trace is stuck there is unknown; write 1 to /sys/block/%s/queue/iostats",
			busy->disk.name);
	return older_say(
		older, busy, now_ns,
		" is too busy to count its stuck I/O from before the trace: the number is unknown, and from %llu to %llu",
		busy->bounds.least, busy->bounds.most);
}

static int older_report(struct older *older, const struct busy_disk *busy, u64 now_ns)
{
	struct record_older record = {
		.rec = RECORD_HEADER(RECORD_OLDER, record, now_ns),
		.dev = busy->disk.dev,
		.count = busy_count(busy),
	};
	int err = record.count ? stream_put(older->resolver->stream, &record.rec) : 0;

	older->resolver->from_users += !!record.count;
	return err ?: older_say_unknown(older, busy, now_ns);
}

/* For a trace that has ended before any I/O could be called stuck. */
static int older_report_early(struct older *older, struct busy_disk *busy, u64 now_ns)
{
	u64 age_ns = less(older->looked_ns, older->resolver->info->start_ns), count;

	if (age_ns < BRIEF_NS)
		return 0;
	issued_look(&busy->issued);
	count = busy_count(busy);
	if (busy->has_counts && disk_read_load(busy->disk.name, &busy->load))
		count = min_u64(count, busy->load.in_flight);
	if (!count)
		return busy->is_suspended ? older_say_unknown(older, busy, now_ns) : 0;
	return older_say(
		older, busy, now_ns,
		" still had %llu in flight from before the trace after %s ms; whether that is stuck is unknown, since the trace was shorter than --stuck-after",
		count, ms_text(age_ns).text);
}

/* Reports the disks that are due, and lets go of those and of any that are known to have none. */
static int older_settle(struct older *older, u64 after_ns, u64 now_ns, bool last)
{
	u64 age_ns = less(older->looked_ns, older->resolver->info->start_ns);
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; i < older->nr_busy; i++) {
		struct busy_disk *busy = &older->busy[i];
		bool known = busy_is_known(busy);
		bool hopeless = (!busy->has_counts && !busy->issued.folder) ||
				(less(age_ns, after_ns) > PATIENCE_NS && !busy_is_settling(busy));

		if (age_ns > after_ns && (known || hopeless || last)) {
			err = err ?: older_report(older, busy, now_ns);
		} else if (last) {
			err = err ?: older_report_early(older, busy, now_ns);
		} else if (!known || busy_count(busy) || busy->is_suspended) {
			older->busy[kept++] = *busy;
			continue;
		}
		issued_close(&busy->issued);
	}
	older->nr_busy = kept;
	return err;
}

int older_look(struct older *older, u64 after_ns, u64 now_ns, bool last)
{
	u64 began_ns, start_ns = older->resolver->info->start_ns;
	int err;

	if (!older->nr_busy || (now_ns < older->next_ns && !last))
		return 0;
	/* Once the hooks are gone, the module knows nothing of what begins. */
	if (last)
		return older_settle(older, after_ns, now_ns, true);
	began_ns = clock_ns(CLOCK_MONOTONIC);
	err = older_narrow(older, less(older->looked_ns, start_ns) > after_ns);
	if (err)
		return module_is_short_of_room(older->module) ? 0 : err;
	older_watch_requests(older, began_ns);
	older->looked_ns = now_ns;
	older->next_ns = now_ns + max_u64(LOOK_EVERY_NS,
					  PAUSE_FACTOR * (clock_ns(CLOCK_MONOTONIC) - began_ns));
	/* The look that can report is not put off. */
	if (less(now_ns, start_ns) <= after_ns && older->next_ns - start_ns > after_ns)
		older->next_ns = start_ns + after_ns + 1;
	return older_settle(older, after_ns, now_ns, false);
}

void older_deinit(struct older *older)
{
	for (size_t i = 0; i < older->nr_busy; i++)
		issued_close(&older->busy[i].issued);
	free(older->busy);
}
