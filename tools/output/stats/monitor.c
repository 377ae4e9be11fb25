// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "output/printing.h"
#include "output/stats/monitor.h"

/* The buffers are read this often. */
#define INTERVAL_MIN_NS (100 * NSEC_PER_MSEC)

int monitor_init(struct periodic *periodic, const struct table_spec *spec,
		 struct session_spec *trace, struct grouping by, enum measure_id sort,
		 u64 interval_ns)
{
	int err = spec->by ? grouping_parse(spec->by, MONITOR_TABLES, &by) : 0;
	u64 span_ns;

	if (!spec->by && session_has_probes(trace))
		by = GROUPING(BY_FUNCTION);
	trace->waits |= grouping_has_cause(&by);
	if (trace->waits && sort != MEASURE_NAME)
		sort = MEASURE_WAIT;
	if (!err && spec->sort)
		err = sort_parse(spec->sort, grouping_any_measures(&by), &sort);
	if (err)
		return err;
	if (spec->interval_ns && spec->interval_ns < INTERVAL_MIN_NS)
		return fail_usage(
			"--interval is shorter than the time between two looks at the buffers; give 100ms or more");
	trace->waits |= !!(MEASURES_OF_WAITS & MEASURE_BIT(sort));
	trace->files |= !!(grouping_bits(&by) & BY_PATHS);
	trace->stack |= (grouping_bits(&by) & BY_BIT(BY_CALLER)) && !trace->lua_stack &&
			!trace->python_stack;
	*periodic = (struct periodic){ .limit = spec->limit };
	interval_ns = spec->interval_ns ?: interval_ns;
	intervals_init(&periodic->intervals, by, sort, interval_ns, spec->count);
	/* --count is a time limit, which holds even if no table can be printed. */
	if (spec->count && !__builtin_mul_overflow(spec->count, interval_ns, &span_ns))
		trace->duration_ns = min_u64(trace->duration_ns ?: UINT64_MAX, span_ns);
	return 0;
}

/* With no --by, a trace of probes has a row for each function, span and USDT probe. */
static int monitor_fit(struct grouping *by, const struct table_spec *spec,
		       const struct session *session)
{
	u32 flags = session->begin_flags;
	const struct by_kind *lacking;

	if (!spec->by && (flags & BEGIN_PROBES) && !(flags & BEGIN_TIMED))
		*by = GROUPING(BY_PROBE);
	lacking = grouping_fit(by, flags);
	if (lacking)
		return fail_usage("--by '%s' needs %s; add that", spec->by,
				  lacking->flag ?: "--disk");
	if (!spec->by && (flags & BEGIN_USDT))
		by->counts |= COUNTS_HITS;
	if (!(grouping_bits(by) & BY_BIT(BY_VALUE)))
		return 0;
	return session_require_value(session, "--by", spec->by, NULL, by->value);
}

/* Only the plan tells whether there are spans, and so what the table counts. */
static int monitor_settle(struct periodic *periodic, const struct table_spec *spec,
			  const struct session *session, enum format format)
{
	struct groups *groups = &periodic->intervals.groups;
	/* Prometheus has its own table by function. */
	bool is_by_op = periodic->prometheus && !(session->begin_flags & BEGIN_NO_DISKS);
	int err = is_by_op ? grouping_parse("op", BY_ANY, &groups->by) :
			     monitor_fit(&groups->by, spec, session);
	const struct by_columns *columns = grouping_columns(&groups->by);
	bool has_own_columns = groups->by.counts || groups->by.of_file_use;
	u64 has = grouping_measures(&groups->by, true);

	if (err)
		return err;
	if (groups->split && format == FORMAT_CSV && groups->by.counts == COUNTS_HITS)
		return fail_usage(
			"hits take no time, so they have no buckets; count them with 'top', or add --span");
	if (has_own_columns || grouping_has_cause(&groups->by))
		periodic->columns = columns->usual;
	periodic->columns &= columns->measures;
	if (has_own_columns)
		periodic->columns_if_any = columns->if_any;
	periodic->columns_if_any &= columns->measures;
	if (spec->sort)
		return sort_parse(spec->sort, has, &groups->sort);
	if (groups->sort && (!(has & MEASURE_BIT(groups->sort)) ||
			     (has_own_columns && groups->sort != MEASURE_WAIT)))
		groups->sort = columns->sort;
	return 0;
}

/* What must be the same in the I/Os of one tally, for them all to be in one row. */
static u32 tally_flags(const struct grouping *by)
{
	u32 bits = grouping_bits(by);

	/* A path may be the one that the owner's container has for the file. */
	return (bits & ~BY_DISKS ? IOTRACE_F_TALLY_OWNERS : 0) |
	       (bits & BY_PATHS ? IOTRACE_F_TALLY_FILES : 0);
}

int monitor_run(struct periodic *periodic, const struct table_spec *spec,
		const struct session_spec *trace, const struct output_spec *output)
{
	static struct session session;
	struct outputs outputs = { 0 };
	int ret = session_plan(&session, trace);

	ret = ret ?: monitor_settle(periodic, spec, &session, output->format);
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
		session_allow_tallies(&session, tally_flags(&periodic->intervals.groups.by),
				      periodic->intervals.length_ns);
		ret = printing_run(&session, &outputs, -1, takes_keys ? &periodic->screen : NULL);
	}
	periodic_deinit(periodic);
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}
