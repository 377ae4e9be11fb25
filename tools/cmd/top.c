// SPDX-License-Identifier: GPL-2.0
#include "cmd/cmd.h"
#include "output/stats/monitor.h"

#define COLUMNS                                                                                   \
	(MEASURE_BIT(MEASURE_IOPS) | MEASURE_BIT(MEASURE_READ_BYTES) |                            \
	 MEASURE_BIT(MEASURE_WRITE_BYTES) | MEASURE_BIT(MEASURE_P50) | MEASURE_BIT(MEASURE_P99) | \
	 MEASURE_BIT(MEASURE_MAX) | MEASURE_BIT(MEASURE_QUEUE_P99) |                              \
	 MEASURE_BIT(MEASURE_DEVICE_P99))

static int run_top(struct options *options)
{
	static const struct layout table = { stats_table_text, stats_table_json,
					     stats_table_csv_titles, stats_table_csv };
	struct periodic periodic;
	int err = monitor_init(&periodic, &options->table, &options->trace,
			       GROUPING(options->trace.file_ops ? BY_FILE : BY_PROCESS),
			       MEASURE_IOPS, NSEC_PER_SEC);

	if (err)
		return err;
	periodic.layout = &table;
	periodic.columns = COLUMNS;
	periodic.columns_if_any = MEASURE_BIT(MEASURE_SHARED) | MEASURE_BIT(MEASURE_HELD);
	periodic.redraws = true;
	return monitor_run(&periodic, &options->table, &options->trace, &options->output);
}

const struct subcommand cmd_top = {
	.name = "top",
	.arguments = "[FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Show the busiest, each second, by process, file, disk, function and more",
	.examples =
		"  iotracectl top\n"
		"  iotracectl top --by file --sort p99\n"
		"  iotracectl top --by container,file\n"
		"  iotracectl top --by process,cause\n"
		"  iotracectl top --file-ops --comm postgres\n"
		"  iotracectl top --pid 4211 --span postgresql:query --args query=str --by arg1 --waits\n"
		"  iotracectl top --by cgroup --interval 10 --count 6 --format csv\n",
	.groups = MONITOR_GROUPS,
	.run = run_top,
};
