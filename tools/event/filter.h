/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The filters as the user gave them. A live trace hands them to the module; on a
 * recording they are applied here, with the same result.
 */
#ifndef EVENT_FILTER_H
#define EVENT_FILTER_H

#include "event/filter_path.h"
#include "event/filter_range.h"
#include "event/where.h"

struct filter_spec {
	struct strings disks; /* as typed */
	struct strings comms;
	struct strings cgroups; /* as typed */
	size_t nr_pids, nr_tids;
	u32 pids[IOTRACE_MAX_PIDS];
	u32 tids[IOTRACE_MAX_TIDS];
	bool no_children;
	bool all_owners;      /* pids do not narrow the I/O */
	bool dirty_is_chosen; /* what was left dirty is only that of the owners which it keeps */
	bool errors;
	u32 ops, file_ops; /* a bit for each enum iotrace_op and iotrace_file_op; both 0 for all */
	u64 min_latency;
	u64 min_bytes;
	/* The module knows nothing of these, so they always run here. */
	struct strings containers;
	struct strings paths;
	struct strings where;
	struct strings frames;
	u32 depth; /* 0 for any */
	u64 min_call;
	u64 min_wait;
	const char *from, *to; /* as typed, or NULL */
	const char *around;    /* likewise; from and to are then the same text */
	struct strings typed;  /* each filter, for the recording's header */
};

void filter_spec_deinit(struct filter_spec *spec);

static inline bool filter_spec_all_disks(const struct filter_spec *spec)
{
	return !spec->disks.count || strings_has(&spec->disks, "all");
}

/* Whether --op names what only a file operation can be. */
static inline bool filter_spec_needs_file_ops(const struct filter_spec *spec)
{
	return spec->file_ops & ~(1U << IOTRACE_FILE_READ | 1U << IOTRACE_FILE_WRITE);
}

enum filter_result {
	FILTER_KEEP,
	FILTER_DROP,
	FILTER_HIDE,	   /* dropped, because it is someone else's */
	FILTER_OTHER_DISK, /* a live trace would not have seen it at all */
};

#define FILTER_PINS_MAX IOTRACE_MAX_DISKS

struct filter {
	const struct filter_spec *spec;
	bool all_disks;
	bool only_time;		/* it has nothing but --from and --to */
	struct strings cgroups; /* from the hierarchy's root, with no slash at the end */
	u8 *pid_set;		/* a bit for each PID that is kept, or NULL to keep all */
	bool has_owners;	/* it has a filter of tasks, cgroups or containers */
	bool awaits_file_ops;	/* only an operation's end may tell whether it is kept */
	struct path_filter paths;
	struct where where;
	u64 missed_by_path;	   /* I/Os that nothing else has dropped */
	u64 pins[FILTER_PINS_MAX]; /* devices that --disk has matched by an alias, which can change */
	size_t nr_pins;
	u64 *named_later; /* sorted: cgroups that a CONTAINER to come makes match */
	size_t nr_named_later;
	union record_space *space;
	const struct iotrace_rec *recast; /* see filter_record() */
	struct range range;
	u64 from_ns, to_ns; /* the range that is kept, with its ends; set by filter_begin() */
	bool is_restarted;  /* or else by filter_restart() */
};

/* A BEGIN that stands in for a damaged one is empty, and does not say what was traced. */
static inline bool begin_lacks(const struct record_begin *begin, u32 flags)
{
	return !(begin->flags & flags) && (begin->flags || begin->wall_ns);
}

int filter_init(struct filter *filter, const struct filter_spec *spec);
void filter_deinit(struct filter *filter);
/*
 * Places --from and --to on the clock of the trace. Fails if nothing can lie between them, or if
 * a filter has nothing to filter.
 */
int filter_begin(struct filter *filter, const struct record_begin *begin);

/* Makes it fit for another reading of the same trace, of this range in place of its own. */
void filter_restart(struct filter *filter, u64 from_ns, u64 to_ns);

static inline bool filter_time(const struct filter *filter, u64 time_ns)
{
	return time_ns >= filter->from_ns && time_ns <= filter->to_ns;
}

/*
 * Applies all but --from, --to and --min-call. It must get every record in order, since it
 * learns from FORK records who descends from whom. If it keeps an I/O only for the sake of
 * another share than the row's own, recast is a copy with that one's owner and file; else NULL.
 */
enum filter_result filter_record(struct filter *filter, struct context *context,
				 const struct iotrace_rec *rec);
/* Whether only its end tells if @hit's call is kept. The filter then keeps every ENTER of it. */
bool filter_awaits(const struct filter *filter, struct context *context,
		   const struct record_hit *hit);
/* Whether a hit, a call or its ENTER has the values and the outcome that are asked for. */
bool filter_values(struct filter *filter, struct context *context, const struct record_hit *hit);
/* For an I/O that has not ended, and may yet prove slow, large or a failure. */
bool filter_unfinished(struct filter *filter, struct context *context,
		       const struct iotrace_rec_io *io);
/* @name may be NULL, for the context's. */
bool filter_disk(struct filter *filter, struct context *context, u32 dev, const char *name,
		 int partition);
/* Makes --disk match this one device, whatever it is called. */
void filter_pin_disk(struct filter *filter, u32 dev, u32 sequence);

/* For filter_disk(): any part of the disk will do. */
#define ANY_PARTITION (-1)

#endif
