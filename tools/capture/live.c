// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "capture/devices.h"
#include "capture/live.h"
#include "event/trigger.h"
#include "kernel/audit.h"
#include "sys/mounts.h"
#include "sys/tasks.h"

/* Besides those at the start and the end, so that a gap has its place in a long trace. */
#define AUDIT_EVERY_NS (10 * NSEC_PER_SEC)
/* Before those of the buffers: the output and the wall clock. */
#define LIVE_POLLS 2

static int live_add_buffer(struct live *live, const char *name)
{
	struct pollfd *polls;
	u64 cpu;
	int fd;

	if (strncmp(name, "cpu", 3) != 0 || !parse_u64(name + 3, &cpu) ||
	    merge_has(&live->merge, cpu))
		return 0;
	polls = reallocarray(live->polls, LIVE_POLLS + live->merge.count + 1, sizeof(*polls));
	if (!polls)
		return fail_memory();
	live->polls = polls;
	fd = openat(live->folder, name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail("cannot open the buffer of CPU %llu: %m; see 'iotracectl doctor'", cpu);
	polls[LIVE_POLLS + live->merge.count] = (struct pollfd){ .fd = fd, .events = POLLIN };
	return merge_add(&live->merge, cpu, fd);
}

/* Opens those that are not open yet. */
static int live_open_buffers(struct live *live)
{
	struct dirent **entries;
	int count = scandirat(live->folder, ".", &entries, NULL, NULL), err = 0;

	if (count < 0)
		return fail("cannot list the buffers in debugfs: %m");
	for (int i = 0; i < count; i++) {
		err = err ?: live_add_buffer(live, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static int live_open_folder(struct live *live)
{
	int root = debugfs_open(), err = 0;
	struct rlimit files;
	char path[32];

	if (root < 0)
		return root;
	snprintf(path, sizeof(path), "iotrace/%llu", live->info.id);
	live->folder = openat(root, path, O_DIRECTORY | O_CLOEXEC);
	if (live->folder < 0)
		err = fail("cannot open %s in debugfs: %m; run this as root", path);
	close(root);

	/* A file for each CPU can pass the usual soft limit. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return err;
}

static int live_follow_code(struct live *live)
{
	if (!tasks_are_the_hosts())
		return fail(
			"--stack cannot see the host's processes from this PID namespace; run iotracectl in the host's");
	return unwinder_create(&live->resolver.unwinder) ?: overflow_start(&live->merge.overflow);
}

static bool live_has_waits(const struct live *live)
{
	return live->info.flags & IOTRACE_F_WAITS;
}

static int live_put_looked_ahead(void *data, const struct iotrace_rec *rec)
{
	struct live *live = data;

	return waits_put(&live->waits, rec) ?: resolver_put(&live->resolver, rec);
}

static int live_follow_waits(struct live *live)
{
	if (!tasks_are_the_hosts())
		return fail(
			"waits lead to the host's processes, which this PID namespace cannot see; run iotracectl in the host's");
	live->lookahead = (struct lookahead){ .put = live_put_looked_ahead, .data = live };
	live->waits.stream = live->resolver.stream;
	live->waits.module = live->module;
	live->waits.id = live->info.id;
	live->waits.locate = resolver_locate_wait;
	live->waits.data = &live->resolver;
	live->waits.places.keeps_frames = live->info.flags & IOTRACE_F_PLACES;
	live->stalls.waits = &live->waits;
	return waits_init(&live->waits);
}

int live_init(struct live *live, struct module *module, const struct trace_request *request,
	      struct stream *stream)
{
	int err;

	*live = (struct live){
		.module = module,
		.folder = -1,
		.resolver = { .stream = stream,
			      .module = module,
			      .info = &live->info,
			      .places.keeps_frames = true },
		.stuck = { .module = module,
			   .resolver = &live->resolver,
			   .filter = request->filter,
			   .after_ns = STUCK_AFTER_NS },
		.older = { .module = module, .resolver = &live->resolver },
	};
	wall_watch_init(&live->wall);
	err = module_new(module, request, &live->info);
	/* The first hook sees starts. Before Linux 5.15 it is a kprobe in either engine. */
	if (!err && live->info.nr_hooks &&
	    (live->info.engine == IOTRACE_ENGINE_KPROBE ||
	     !strncmp(live->info.hooks[0].name, "kprobe:", 7)) &&
	    !kprobes_are_enabled())
		err = fail(
			"kprobes are switched off, and this trace needs them; write 1 to /sys/kernel/debug/kprobes/enabled");
	err = err ?: live_open_folder(live);
	err = err ?: live_open_buffers(live);
	/* The module is already recording forks, so no process falls between the two. */
	if (!err && (request->flags & IOTRACE_F_FORKS) && tasks_are_the_hosts()) {
		live->processes_ns = clock_ns(CLOCK_MONOTONIC);
		err = tasks_snapshot(&live->processes, &live->nr_processes);
	}
	if (!err && request->stack_size)
		err = live_follow_code(live);
	if (!err && live_has_waits(live))
		err = live_follow_waits(live);
	return err ?: resolver_prepare(&live->resolver);
}

/* It is left all along with no reason, so that 'status' can tell of a trace whose owner has died. */
static int live_leave_outcome(struct live *live, enum end_reason reason)
{
	const struct stream *stream = live->resolver.stream;
	const struct trace_info *info = &live->info;
	struct trace_outcome outcome = {
		.lost = stream->lost_seen - min_u64(stream->lost_seen, info->lost),
		.context_lost = resolver_lost(&live->resolver),
		.start_ns = info->start_ns,
		.end_ns = max_u64(live->watermark, info->start_ns),
		.pid = info->owner,
		.reason = reason,
	};

	if (live->leaves_no_outcome)
		return 0;
	outcome.lost = reason ? outcome.lost : 0;
	trigger_set_text(outcome.label, sizeof(outcome.label), info->label);
	return module_put_outcome(live->module, info->id, &outcome);
}

int live_start(struct live *live)
{
	int err = module_command(live->module, IOTRACE_CMD_START, live->info.id, &live->info);

	live->audited_ns = live->info.start_ns;
	err = err ?: audit_run(live->module, &live->info);
	return err ?: live_leave_outcome(live, ENDED_UNKNOWN);
}

void live_deinit(struct live *live)
{
	wall_watch_deinit(&live->wall);
	stalls_deinit(&live->stalls);
	waits_deinit(&live->waits);
	lookahead_deinit(&live->lookahead);
	older_deinit(&live->older);
	stuck_deinit(&live->stuck);
	resolver_deinit(&live->resolver);
	tallies_deinit(&live->tallies);
	merge_deinit(&live->merge);
	if (live->folder >= 0)
		close(live->folder);
	free(live->polls);
	free(live->losses);
	free(live->processes);
}

static int live_put_facts(const struct live *live, struct stream *stream,
			  const struct filter_spec *filter, char **command)
{
	const struct trace_info *info = &live->info;
	struct utsname machine;
	int err;

	uname(&machine);
	err = stream_put_fact(stream, FACT_VERSION, IOTRACE_VERSION);
	err = err ?: stream_put_fact(stream, FACT_KERNEL, machine.release);
	err = err ?: stream_put_fact(stream, FACT_PROCESSOR, machine.machine);
	err = err ?: stream_put_fact(stream, FACT_HOST, machine.nodename);
	err = err ?: stream_put_fact(stream, FACT_ENGINE, engine_name(info->engine));
	for (size_t i = 0; i < info->nr_hooks && !err; i++)
		err = stream_put_fact(stream, FACT_HOOK, info->hooks[i].name);
	for (size_t i = 0; command && command[i] && i < CONTEXT_LIST_MAX && !err; i++)
		err = stream_put_fact(stream, FACT_ARGUMENT, command[i]);
	for (size_t i = 0; i < filter->typed.count && !err; i++)
		err = stream_put_fact(stream, FACT_FILTER, filter->typed.items[i]);
	return err;
}

static int live_put_begin(struct live *live, struct stream *stream, u32 flags)
{
	u64 start_ns = live->info.start_ns;
	struct record_begin begin = {
		.rec = RECORD_HEADER(RECORD_BEGIN, begin, start_ns),
		.flags = flags | (live->processes ? BEGIN_HAS_FORKS : 0),
	};

	wall_watch_look(&live->wall);
	begin.wall_ns = start_ns + live->wall.offset_ns;
	begin.utc_offset = live->wall.utc_offset;
	return stream_put(stream, &begin.rec);
}

static int live_put_clock(const struct live *live, struct stream *stream)
{
	struct record_clock clock = {
		.rec = RECORD_HEADER(RECORD_CLOCK, clock, live->watermark),
		.wall_ns = live->watermark + live->wall.offset_ns,
		.utc_offset = live->wall.utc_offset,
	};

	return stream_put(stream, &clock.rec);
}

static int live_put_processes(struct live *live, struct stream *stream)
{
	int err = 0;

	for (size_t i = 0; i < live->nr_processes && !err; i++) {
		struct iotrace_rec_fork fork = {
			.rec = RECORD_HEADER(IOTRACE_REC_FORK, fork, live->processes_ns),
			.pid = live->processes[i].pid,
			.parent = live->processes[i].parent,
		};

		err = stream_put(stream, &fork.rec);
	}
	free(live->processes);
	live->processes = NULL;
	return err;
}

int live_put_header(struct live *live, const struct disks *disks, char **command, u32 begin_flags)
{
	struct stream *stream = live->resolver.stream;
	int err = live_put_facts(live, stream, live->stuck.filter, command);

	for (const struct disk *disk = disks->items; disk < disks->items + disks->count && !err;
	     disk++)
		if (trace_has_disk(&live->info, disk->dev, ANY_PARTITION) &&
		    (disk->bytes || live->info.nr_disks))
			err = devices_put(stream, &live->info, disk, 0) ?:
				      older_watch(&live->older, disk);
	err = err ?: live_put_begin(live, stream, begin_flags);
	return err ?: live_put_processes(live, stream);
}

bool live_wait(struct live *live, int timeout_ms, int output_fd)
{
	live->polls[0] = (struct pollfd){ .fd = output_fd };
	live->polls[1] = (struct pollfd){ .fd = live->wall.fd, .events = POLLIN };
	return poll(live->polls, LIVE_POLLS + live->merge.count, timeout_ms) > 0 &&
	       (live->polls[0].revents & (POLLERR | POLLHUP));
}

/* Totals come in the same order each time, so the search nearly always ends at once. */
static int live_note_loss(void *data, u32 cpu, u32 cause, u64 count)
{
	struct live *live = data;
	struct live_loss *loss;

	for (size_t i = 0; i < live->nr_losses; i++) {
		loss = &live->losses[live->next_loss++ % live->nr_losses];
		if (loss->cpu == cpu && loss->cause == cause) {
			loss->count = count;
			return 0;
		}
	}
	loss = reallocarray(live->losses, live->nr_losses + 1, sizeof(*loss));
	if (!loss)
		return fail_memory();
	live->losses = loss;
	loss[live->nr_losses++] = (struct live_loss){ .cpu = cpu, .cause = cause, .count = count };
	return 0;
}

static int live_put_losses(struct live *live, struct stream *stream)
{
	int err = 0;

	for (size_t i = 0; i < live->nr_losses && !err; i++) {
		struct live_loss *loss = &live->losses[i];

		if (loss->count > loss->reported)
			err = stream_put_lost(stream, live->watermark, loss->cpu, loss->cause,
					      loss->count - loss->reported);
		loss->reported = loss->count;
	}
	return err;
}

/* What the last SYNC had no room for. */
static int live_put_last_losses(struct live *live, struct stream *stream)
{
	int err = 0;

	for (u32 cause = 0; cause < __IOTRACE_LOSS_COUNT && !err; cause++) {
		u64 left = live->info.lost_by_cause[cause];

		for (size_t i = 0; i < live->nr_losses; i++)
			if (live->losses[i].cause == cause)
				left -= min_u64(left, live->losses[i].reported);
		if (left)
			err = stream_put_lost(stream, live->watermark, RECORD_NO_CPU, cause, left);
	}
	return err;
}

static struct record_end live_counts(const struct live *live, const struct trace_info *info)
{
	return (struct record_end){
		.rec = RECORD_HEADER(RECORD_END, struct record_end, live->watermark),
		.filtered = info->filtered,
		.hidden = info->hidden,
		.in_flight = info->in_flight,
		.context_lost = info->lacks.context + resolver_lost(&live->resolver),
		.dirtiers_lost = info->lacks.writeback_owners,
		.files_changed = info->lacks.files,
		.sleeps_lost = info->lacks.sleeps + live->waits.lost,
		.file_ops_unseen = info->lacks.file_ops,
	};
}

int live_count(struct live *live, struct record_end *counts)
{
	struct trace_info info = { 0 };
	int err = module_command(live->module, IOTRACE_CMD_GET, live->info.id, &info);

	*counts = live_counts(live, &info);
	return err;
}

static int live_put_end(struct live *live, struct stream *stream)
{
	const struct resolver *resolver = &live->resolver;
	const struct trace_info *info = &live->info;
	int err = waits_end(&live->waits, live->watermark) ?:
			  resolver_end(&live->resolver, live->watermark);
	struct record_end end = live_counts(live, info);

	end.reason = live->why_ended ? live->why_ended(live->data) : ENDED_STOP;
	err = err ?: live_put_last_losses(live, stream);
	if (!err && info->delivered > resolver->delivered)
		err = stream_put_lost(stream, live->watermark, RECORD_NO_CPU, LOSS_UNREAD,
				      info->delivered - resolver->delivered);
	err = err ?: live_leave_outcome(live, end.reason);
	tasks_say_blocker(info->blocker);
	live->ended = true;
	/* The stream has counted the events and the losses itself. */
	return err ?: stream_put(stream, &end.rec);
}

static bool live_can_find_stuck(const struct live *live)
{
	return (live->module->features & IOTRACE_FEATURE_STACKED) && trace_has_disks(&live->info);
}

static int live_put_among_tallies(void *data, const struct iotrace_rec *rec)
{
	struct live *live = data;

	return tallies_release(&live->tallies, rec->time_ns, resolver_put_tally, &live->resolver) ?:
		       resolver_put(&live->resolver, rec);
}

static int live_drain_with_tallies(struct live *live, u64 until_ns)
{
	int err = tallies_fetch(&live->tallies, live->module, live->info.id);

	err = err ?: merge_drain(&live->merge, until_ns, live_put_among_tallies, live);
	return err   ?:
		       tallies_release(&live->tallies, until_ns, resolver_put_tally,
				       &live->resolver);
}

/* Puts the records from before *@watermark, which it may lower, or once @stopped, all. */
static int live_drain(struct live *live, u64 *watermark, bool stopped)
{
	u64 until_ns = stopped ? UINT64_MAX : *watermark;

	if (live->info.flags & IOTRACE_F_TALLIES)
		return live_drain_with_tallies(live, until_ns);
	if (!live_has_waits(live))
		return merge_drain(&live->merge, until_ns, resolver_put, &live->resolver);
	*watermark -= stopped ? 0 : min_u64(*watermark, LOOKAHEAD_NS);
	return merge_drain(&live->merge, until_ns, lookahead_put, &live->lookahead) ?:
		       lookahead_release(&live->lookahead, stopped ? UINT64_MAX : *watermark);
}

static int live_catch_up(struct live *live)
{
	struct trace_sync sync = { .on_loss = live_note_loss, .data = live };
	bool stepped = wall_watch_look(&live->wall);
	int err = module_sync(live->module, live->info.id, &sync);
	bool stopped = sync.state == IOTRACE_STATE_STOPPED;
	struct stream *stream = live->resolver.stream;

	if (!err && sync.buffers != live->merge.count)
		err = live_open_buffers(live);
	/* Whoever has stopped it, STOP waits until the breakpoints are gone or have a blocker. */
	if (!err && stopped)
		err = module_command(live->module, IOTRACE_CMD_STOP, live->info.id, &live->info);
	err = err ?: resolver_prepare(&live->resolver);
	err = err ?: live_drain(live, &sync.watermark, stopped);
	err = err ?: resolver_advance(&live->resolver, sync.watermark);
	if (err)
		return err;

	live->watermark = max_u64(max_u64(live->watermark, stream->totals.end_ns),
				  stopped ? live->info.stop_ns : sync.watermark);
	err = stepped ? live_put_clock(live, stream) : 0;
	err = err ?: live_put_losses(live, stream);
	if (!err && live_can_find_stuck(live))
		err = older_look(&live->older, live->stuck.after_ns, live->watermark, stopped) ?:
			      stuck_look(&live->stuck, live->watermark, stopped);
	if (!err && live_has_waits(live))
		err = stalls_look(&live->stalls, live->stuck.after_ns, live->watermark, stopped);
	if (err)
		return err;
	if (stopped)
		return live_put_end(live, stream);
	if (live->resolver.hits)
		hits_watch_heat(live->resolver.hits, live->watermark);
	if (live->watermark >= live->audited_ns + AUDIT_EVERY_NS) {
		live->audited_ns = live->watermark;
		/* The counters only grow, so the next audit makes up for one that fails. */
		audit_run(live->module, &live->info);
		live_leave_outcome(live, ENDED_UNKNOWN);
	}
	return stream_tick(stream, live->watermark);
}

int live_pump(struct live *live)
{
	int err;

	overflow_set_busy(&live->merge.overflow, true);
	err = live_catch_up(live);
	overflow_set_busy(&live->merge.overflow, false);
	return err;
}

int live_stop(struct live *live)
{
	return audit_and_stop(live->module, &live->info, NULL);
}
