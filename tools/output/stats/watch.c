// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "output/printing.h"
#include "output/stats/watch.h"

/* The buffers are read this often. */
#define INTERVAL_MIN_NS (100 * NSEC_PER_MSEC)

int watch_init(struct periodic *periodic, const struct table_spec *spec, struct session_spec *trace,
	       struct grouping by, enum measure_id sort, u64 interval_ns)
{
	int err = spec->by ? grouping_parse(spec->by, WATCH_TABLES, &by) : 0;
	u64 span_ns;

	trace->waits |= grouping_has_cause(&by);
	if (trace->waits && sort != MEASURE_NAME)
		sort = MEASURE_WAIT;
	if (!err && spec->sort)
		err = sort_parse(spec->sort, grouping_measures(&by, true), &sort);
	if (err)
		return err;
	if (spec->interval_ns && spec->interval_ns < INTERVAL_MIN_NS)
		return fail_usage(
			"--interval is shorter than the time between two looks at the buffers; give 100ms or more");
	trace->waits |= !!(MEASURES_OF_WAITS & MEASURE_BIT(sort));
	trace->files |= !!(grouping_bits(&by) & BY_BIT(BY_FILE));
	*periodic = (struct periodic){ .limit = spec->limit };
	interval_ns = spec->interval_ns ?: interval_ns;
	intervals_init(&periodic->intervals, by, sort, interval_ns, spec->count);
	/* --count is a time limit, which holds even if no table can be printed. */
	if (spec->count && !__builtin_mul_overflow(spec->count, interval_ns, &span_ns))
		trace->duration_ns = min_u64(trace->duration_ns ?: UINT64_MAX, span_ns);
	return 0;
}

int watch_run(struct periodic *periodic, const struct session_spec *trace,
	      const struct output_spec *output)
{
	static struct session session;
	struct outputs outputs = { 0 };
	int ret = session_plan(&session, trace);

	ret = ret ?: session_open(&session);
	ret = ret ?: outputs_open(&outputs, output, NULL);
	if (!ret) {
		struct out *out = outputs.printed.out;
		bool takes_keys;

		periodic->format = output->format;
		periodic->color = outputs.color;
		periodic->redraws &= out && periodic->format == FORMAT_TEXT &&
				     screen_is_possible(out->fd);
		/* COMMAND may want the keyboard. */
		takes_keys = periodic->redraws && !trace->command;
		periodic_attach(periodic, out);
		session.stream.view = &periodic->intervals.view;
		ret = printing_run(&session, &outputs, -1, takes_keys ? &periodic->screen : NULL);
	}
	periodic_deinit(periodic);
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}
