// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/watch.h"
#include "output/printing.h"

#define LIVE_TABLES \
	(BY_BIT(BY_DISK) | BY_BIT(BY_OP) | BY_BIT(BY_PROCESS) | BY_BIT(BY_CGROUP) | BY_BIT(BY_FILE))
/* The buffers are read this often. */
#define INTERVAL_MIN_NS (100 * NSEC_PER_MSEC)

int watch_init(struct periodic *periodic, struct options *options, enum by by, enum measure_id sort,
	       u64 interval_ns)
{
	int err = options->by ? by_parse(options->by, LIVE_TABLES, &by) : 0;
	u64 span_ns;

	if (!err && options->sort)
		err = sort_parse(options->sort, by_kinds[by].measures, &sort);
	if (err)
		return err;
	if (options->interval_ns && options->interval_ns < INTERVAL_MIN_NS)
		return fail_usage(
			"--interval is shorter than the time between two looks at the buffers; give 100ms or more");
	options->trace.files |= by == BY_FILE;
	*periodic = (struct periodic){ .format = options->output.format, .limit = options->limit };
	interval_ns = options->interval_ns ?: interval_ns;
	intervals_init(&periodic->intervals, by, sort, interval_ns, options->count);
	/* --count is a time limit, which holds even if no table can be printed. */
	if (options->count && !__builtin_mul_overflow(options->count, interval_ns, &span_ns))
		options->trace.duration_ns =
			min_u64(options->trace.duration_ns ?: UINT64_MAX, span_ns);
	return 0;
}

int watch_run(struct periodic *periodic, struct options *options)
{
	static struct session session;
	struct outputs outputs = { 0 };
	int ret = session_plan(&session, &options->trace);

	ret = ret ?: session_open(&session);
	ret = ret ?: outputs_open(&outputs, &options->output, NULL);
	if (!ret) {
		struct out *out = outputs.printed.out;
		bool takes_keys;

		periodic->color = outputs.color;
		periodic->redraws &= out && periodic->format == FORMAT_TEXT &&
				     screen_is_possible(out->fd);
		/* COMMAND may want the keyboard. */
		takes_keys = periodic->redraws && !options->trace.command;
		periodic_attach(periodic, out);
		session.stream.view = &periodic->intervals.view;
		ret = printing_run(&session, &outputs, -1, takes_keys ? &periodic->screen : NULL);
	}
	periodic_deinit(periodic);
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}
