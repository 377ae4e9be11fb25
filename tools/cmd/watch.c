// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "capture/guard.h"
#include "cmd/watch.h"
#include "output/overlap.h"
#include "output/printing.h"
#include "sys/outfile.h"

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
	options->files |= by == BY_FILE;
	*periodic = (struct periodic){ .format = options->format, .limit = options->limit };
	interval_ns = options->interval_ns ?: interval_ns;
	intervals_init(&periodic->intervals, by, sort, interval_ns, options->count);
	/* --count is a time limit, which holds even if no table can be printed. */
	if (options->count && !__builtin_mul_overflow(options->count, interval_ns, &span_ns))
		options->duration_ns = min_u64(options->duration_ns ?: UINT64_MAX, span_ns);
	return 0;
}

static int watch_trace(struct session *session, struct periodic *periodic, struct outfile *printed)
{
	const char *label = periodic->prometheus ? periodic->prometheus->path : printed->path;
	bool stdout_is_data = printed->out == out_stdout() && periodic->format != FORMAT_TEXT;
	int err = session_arm(session, label, stdout_is_data);

	err = err ?: guard_start(session);
	err = err ?: session_release(session);
	err = err ?: outfile_commit(printed);
	err = err ?: session_begin(session);
	err = err ?: periodic->intervals.view.error;
	if (!err) {
		/* COMMAND may want the keyboard. */
		if (periodic->redraws && !session->options->command)
			screen_take_keys(&periodic->screen);
		printing_announce(session);
		err = session_follow(session, printed->out);
	}
	guard_end();
	return err ?: printing_finish(session);
}

int watch_run(struct periodic *periodic, struct options *options)
{
	static struct session session;
	struct outfile printed = { 0 };
	int ret = session_plan(&session, options);

	ret = ret ?: session_open(&session);
	if (!ret && (!periodic->prometheus || options->rows_asked))
		ret = outfile_open_rows(&printed, options->output);
	ret = ret ?: overlap_check(options, &printed);
	if (!ret) {
		struct out *out = printed.out;

		periodic->color = out && options_use_color(options, out->fd);
		periodic->redraws &= out && options->format == FORMAT_TEXT &&
				     screen_is_possible(out->fd);
		periodic_attach(periodic, out);
		session.stream.view = &periodic->intervals.view;
		ret = printing_start(&session) ?: watch_trace(&session, periodic, &printed);
	}
	periodic_deinit(periodic);
	ret = outfile_close(&printed) ?: ret;
	session_deinit(&session);
	return ret;
}
