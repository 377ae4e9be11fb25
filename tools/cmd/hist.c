// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/stats/bars.h"
#include "output/stats/monitor.h"

#define PROMETHEUS_INTERVAL_NS (10 * NSEC_PER_SEC)

static u64 usual_interval(const struct options *options)
{
	if (options->output.prometheus)
		return PROMETHEUS_INTERVAL_NS;
	return options->table.count ? NSEC_PER_SEC : 0;
}

static int run_hist(struct options *options)
{
	static const struct layout bars = { bars_text, bars_json, bars_csv_titles, bars_csv };
	struct prometheus prometheus;
	struct periodic periodic;
	int ret = monitor_init(&periodic, &options->table, &options->trace,
			       GROUPING(options->trace.file_ops ? BY_FUNCTION : BY_OP),
			       MEASURE_NAME, usual_interval(options));

	if (ret)
		return ret;
	periodic.layout = &bars;
	periodic.intervals.groups.split = true;
	if (!options->output.prometheus)
		return monitor_run(&periodic, &options->table, &options->trace, &options->output);

	if (options->table.by && grouping_bits(&periodic.intervals.groups.by) != BY_BIT(BY_OP))
		return fail_usage(
			"--prometheus has series by disk and operation, by function, and with --waits by cause; leave off --by");
	ret = outputs_check(&options->output);
	if (ret)
		return ret;
	periodic.prometheus = &prometheus;
	ret = prometheus_init(&prometheus, options->output.prometheus);
	ret = ret ?: monitor_run(&periodic, &options->table, &options->trace, &options->output);
	prometheus_deinit(&prometheus);
	return ret;
}

const struct subcommand cmd_hist = {
	.name = "hist",
	.arguments = "[FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Show histograms of latency, queue time and device time, or of calls and spans",
	.examples =
		"  iotracectl hist --disk sda --duration 10\n"
		"  iotracectl hist --by cgroup --interval 5\n"
		"  iotracectl hist --by cause --comm postgres\n"
		"  iotracectl hist --pid 4211 --func fdatasync@libc\n"
		"  iotracectl hist --prometheus /var/lib/prometheus/node-exporter/iotrace.prom\n",
	.groups = MONITOR_GROUPS | GROUP_HIST,
	.run = run_hist,
};
