// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>

#include "base/error.h"
#include "kernel/audit.h"
#include "sys/disks.h"

struct audit {
	struct disks disks;
	struct audit_findings findings;
};

static bool audit_covers(const struct trace_info *info, const struct disk *disk)
{
	return trace_has_disk(info, disk->dev, ANY_PARTITION) &&
	       (disk->has_requests || (info->flags & IOTRACE_F_STACKED));
}

static int audit_disks(struct audit *audit, struct module *module, const struct trace_info *info)
{
	struct iotrace_disk_stats stats[IOTRACE_MAX_DISK_STATS];
	size_t count = 0;
	int err;

	if (info->state != IOTRACE_STATE_RUNNING || !trace_has_disks(info))
		return 0;
	err = disks_init(&audit->disks);
	for (size_t i = 0; i < audit->disks.count && !err; i++) {
		const struct disk *disk = &audit->disks.items[i];
		struct disk_load load;

		if (audit_covers(info, disk) && disk_read_load(disk->name, &load))
			stats[count++] = (struct iotrace_disk_stats){ disk->dev, load.in_flight,
								      load.ios, load.sectors };
		if (count == ARRAY_SIZE(stats) || (count && i + 1 == audit->disks.count)) {
			err = module_audit(module, info->id, stats, count, &audit->findings);
			count = 0;
		}
	}
	return err;
}

/* The summary has the count, so each of these is said once. */
static void audit_finish(struct audit *audit)
{
	static atomic_flag told_of_gap, told_of_unchecked;
	const struct audit_findings *findings = &audit->findings;
	const struct disk *disk = findings->gaps ? disks_find(&audit->disks, findings->dev) : NULL;

	if (disk && !atomic_flag_test_and_set(&told_of_gap))
		say("%s%s counted I/O that no hook saw", disk_label(disk),
		    findings->gaps > 1 ? " and other disks" : "");
	if (findings->unchecked && !atomic_flag_test_and_set(&told_of_unchecked))
		say("%llu disks could not be compared with their own counters, since there are too many or kprobes were skipped; I/O that no hook saw is not counted as lost there",
		    findings->unchecked);
	disks_deinit(&audit->disks);
}

int audit_run(struct module *module, const struct trace_info *info)
{
	struct audit audit = { 0 };
	int err = audit_disks(&audit, module, info);

	audit_finish(&audit);
	return err;
}

int audit_and_stop(struct module *module, const struct trace_info *info, struct trace_info *stopped)
{
	struct audit audit = { 0 };
	int err;

	/* Nothing may keep the hooks in. */
	if (audit_disks(&audit, module, info) && !module->link.error)
		say("the disks' counters were not compared at the end: %s", error_text());
	err = module_command(module, IOTRACE_CMD_STOP, info->id, stopped);
	audit_finish(&audit);
	return err;
}
