// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "capture/command.h"
#include "capture/live.h"
#include "capture/mounts.h"
#include "capture/tasks.h"
#include "cmd/cmd.h"
#include "cmd/destination.h"
#include "cmd/detach.h"
#include "cmd/signals.h"
#include "util/error.h"
#include "view/rows.h"
#include "view/summary.h"

/* The longest that an I/O waits to be shown. */
#define TICK_MS 100

struct start {
	const struct options *options;
	int ready; /* to the parent of a detached trace, or -1 */
	struct disks disks;
	struct trace_request request;
	struct module module;
	struct command command;
	struct destination printed, recorded;
	struct live live;
	struct rows rows;
	struct writer writer;
	struct stream stream;
};

static int check_usage(const struct options *options)
{
	const char *output = options->output, *recording = options->recording;
	const struct filter_spec *filter = &options->filter;

	if (options->detach && !output && !recording)
		return fail_usage("--detach needs a file for its results; add -w FILE or -o FILE");
	if (output && recording && !strcmp(output, recording))
		return fail_usage("-o and -w both name %s; give each its own file", output);
	if (filter->no_children && !filter->nr_pids && !options->command)
		return fail_usage("--no-children narrows --pid or a COMMAND; give one of those");
	return 0;
}

static int resolve_filters(struct start *start)
{
	const struct filter_spec *filter = &start->options->filter;
	struct trace_request *request = &start->request;
	int err = disks_init(&start->disks);

	for (size_t i = 0; i < filter->disks.count && !err; i++) {
		const struct disk *disk = NULL;

		if (strcmp(filter->disks.items[i], "all") != 0)
			err = disks_resolve(&start->disks, filter->disks.items[i], &disk);
		if (!err && disk && !filter_spec_all_disks(filter))
			request->disks[request->nr_disks++] = disk->dev;
	}
	for (size_t i = 0; i < filter->cgroups.count && !err; i++)
		err = cgroup_find(filter->cgroups.items[i],
				  &request->cgroups[request->nr_cgroups++]);
	return err ?: tasks_check(filter);
}

static int open_module(struct start *start)
{
	const struct options *options = start->options;
	struct module *module = &start->module;
	int err = module_open(module);

	err = err ?: module_require(module, IOTRACE_FEATURE_BLOCK, "tracing disks");
	if (!err && options->engine == IOTRACE_ENGINE_KPROBE)
		err = module_require(module, IOTRACE_FEATURE_KPROBE, "--hook kprobe");
	if (!err && options->engine == IOTRACE_ENGINE_TRACEPOINT)
		err = module_require(module, IOTRACE_FEATURE_TRACEPOINT, "--hook tracepoint");
	if (!err && options->filter.cgroups.count)
		err = module_require(module, IOTRACE_FEATURE_CGROUP, "--cgroup");
	return err;
}

static bool has_stdout(const struct destination *destination)
{
	return destination->out == out_stdout();
}

static int open_destinations(struct start *start)
{
	const struct options *options = start->options;
	int err = 0;

	if (options->recording)
		err = destination_open_recording(&start->recorded, options->recording);
	if (!err && (options->rows_asked || !options->recording))
		err = destination_open_rows(&start->printed, options->output);
	if (err)
		return err;
	if (has_stdout(&start->printed) && has_stdout(&start->recorded))
		return fail_usage(
			"rows and the recording cannot share standard output; add -o FILE");
	if (options->detach && (has_stdout(&start->printed) || has_stdout(&start->recorded)))
		return fail_usage(
			"a detached trace has no standard output; print with -o FILE, or leave off --format and --fields");

	if (start->printed.out) {
		rows_init(&start->rows, options->format, &options->columns,
			  options_use_color(options, start->printed.out->fd), start->printed.out);
		start->stream.view = &start->rows.view;
	}
	return 0;
}

static int fork_command(struct start *start)
{
	const struct options *options = start->options;
	bool stdout_is_data = options->detach || has_stdout(&start->recorded) ||
			      (has_stdout(&start->printed) && options->format != FORMAT_TEXT);

	return options->command ? command_fork(&start->command, options->command, stdout_is_data) :
				  0;
}

static int arm(struct start *start)
{
	const struct options *options = start->options;
	struct trace_request *request = &start->request;

	request->filter = &options->filter;
	request->engine = options->engine;
	request->buffer_size = options->buffer_size;
	request->table_size = options->table_size;
	request->command_pid = start->command.pid;
	request->label = start->recorded.path ?: start->printed.path;
	/* Our own I/O is left out, or writing to a traced disk would feed itself. */
	request->flags = IOTRACE_F_NOT_OWNER | (options->detach ? IOTRACE_F_DETACHED : 0) |
			 (options->strict ? IOTRACE_F_STRICT : 0);
	if (options->recording && (start->module.features & IOTRACE_FEATURE_TRACEPOINT))
		request->flags |= IOTRACE_F_FORKS;
	return live_init(&start->live, &start->module, request);
}

/* No file that was there is touched until the trace and COMMAND both run. */
static int begin(struct start *start)
{
	const struct options *options = start->options;
	struct stream *stream = &start->stream;
	int err = 0;

	/* A full disk shows here, before the older recording is moved. */
	if (start->recorded.out) {
		writer_init(&start->writer, start->recorded.out);
		stream->writer = &start->writer;
		out_flush(start->recorded.out);
		errno = start->recorded.out->error;
		if (errno && errno != EPIPE)
			return fail("cannot write %s: %m; make room, or write elsewhere",
				    start->recorded.out->name);
	}
	err = command_release(&start->command);
	err = err ?: destination_commit(&start->recorded);
	err = err ?: destination_commit(&start->printed);
	err = err   ?:
		      live_put_header(&start->live, stream, &start->disks, &options->filter,
				      options->command);
	if (err)
		return err;

	if (start->ready < 0)
		say("tracing %s with %ss, as trace %llu%s",
		    start->request.nr_disks ? strings_summary(&stream->context.first_disks) :
					      "every disk",
		    engine_name(start->live.info.engine), start->live.info.id,
		    options->command || options->duration_ns ? "" : "; Ctrl-C ends it");
	stream_flush(stream);
	if (start->ready >= 0)
		detach_ready(start->ready, start->live.info.id);
	return 0;
}

/* Milliseconds until the next look at the buffers; 0 if it is time to stop. */
static int time_to_wait(struct start *start)
{
	u64 duration_ns = start->options->duration_ns;
	u64 elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start->live.info.start_ns;

	if (signals_want_stop() || stream_is_blocked(&start->stream) ||
	    command_has_ended(&start->command) || (duration_ns && elapsed_ns >= duration_ns))
		return 0;
	return (int)(duration_ns ?
			     min_u64(TICK_MS, (duration_ns - elapsed_ns) / NSEC_PER_MSEC + 1) :
			     TICK_MS);
}

static int follow(struct start *start)
{
	struct out *out = start->printed.out ?: start->recorded.out;
	struct live *live = &start->live;
	int err = 0;

	while (!err && !live->ended) {
		int wait_ms = time_to_wait(start);

		/* An idle trace writes nothing, so it would never find that its reader has gone. */
		if (wait_ms && live_wait(live, wait_ms, out->fd) && !out->error)
			out->error = EPIPE;
		if (!time_to_wait(start))
			err = live_stop(live);
		err = err ?: live_pump(live, &start->stream);
		stream_flush(&start->stream);
	}
	stream_end(&start->stream);
	return err;
}

static int trace(struct start *start)
{
	struct out *out = start->printed.out ?: start->recorded.out;
	int err;

	signals_catch();
	err = arm(start);
	err = err ?: begin(start);
	err = err ?: follow(start);
	live_deinit(&start->live);
	if (err)
		return err;

	/* After a failed write the totals would claim rows that were never written. */
	if (!stream_is_blocked(&start->stream) || (start->recorded.out && out->error == EPIPE))
		summary_say(&start->stream);
	if (start->command.pid && !start->command.ended && out->error != EPIPE &&
	    !signals_want_stop())
		say("%s is still running, as PID %d", start->command.argv[0], start->command.pid);
	return start->command.status ?:
		       (start->options->strict && start->stream.totals.lost ? EXIT_LOST : 0);
}

/* An earlier failure's message wins over one from closing. */
static int close_destination(struct destination *destination, int ret)
{
	if (ret < 0 && destination->out) {
		out_flush(destination->out);
		destination->out->error = EPIPE;
	}
	return destination_close(destination) ?: ret;
}

static int run_start(struct options *options)
{
	static struct start start = { .ready = -1 };
	int ret = check_usage(options);

	start.options = options;
	ret = ret ?: resolve_filters(&start);
	if (!ret && options->detach) {
		ret = detach_fork(&start.ready);
		if (start.ready < 0)
			goto out;
	}
	ret = ret ?: open_module(&start);
	ret = ret ?: open_destinations(&start);
	ret = ret ?: fork_command(&start);
	ret = ret ?: trace(&start);

	command_deinit(&start.command);
	ret = close_destination(&start.recorded, ret);
	ret = close_destination(&start.printed, ret);
	/* Last, since 'stop' takes the end of the trace to mean that its files are complete. */
	module_close(&start.module);
	stream_deinit(&start.stream);
out:
	disks_deinit(&start.disks);
	return ret;
}

const struct subcommand cmd_start = {
	.name = "start",
	.arguments = "[FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Trace until Ctrl-C, --duration, 'stop', or the end of COMMAND",
	.examples = "  iotracectl start --disk sda\n"
		    "  iotracectl start --min-lat 50ms -f +wall,cgroup\n"
		    "  iotracectl start --format json -- dd if=/dev/sda of=/dev/null count=8\n"
		    "  iotracectl start --disk nvme0n1 -w night.iot --detach\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_LIVE | GROUP_STRICT,
	.run = run_start,
};
