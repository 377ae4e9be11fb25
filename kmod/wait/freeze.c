// SPDX-License-Identifier: GPL-2.0
/* The handlers run in the task that asks, with preemption off. Its caller holds the argument. */
#include <linux/device-mapper.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "core/names.h"
#include "wait/freeze.h"
#include "wait/waker.h"

static int freeze_write(struct iotrace_trace *trace, dev_t dev, u32 kind)
{
	struct iotrace_rec_freeze rec = { .dev = dev, .flags = kind };
	unsigned long flags;

	if (!READ_ONCE(trace->running))
		return 0;
	local_irq_save(flags);
	iotrace_actor_describe(trace, &rec.actor, current);
	iotrace_names_write(trace, IOTRACE_REC_FREEZE, &rec.rec, sizeof(rec));
	local_irq_restore(flags);
	return 0;
}

static int freeze_fs(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct super_block *sb = iotrace_kprobe_pointer(regs, 0);

	/* Otherwise it stays the first freezer's doing. */
	if (READ_ONCE(sb->s_writers.frozen) != SB_UNFROZEN)
		return 0;
	return freeze_write(iotrace_kprobe_trace(kprobe), sb->s_dev, 0);
}

static int freeze_thaw_fs(struct kprobe *kprobe, struct pt_regs *regs)
{
	const struct super_block *sb = iotrace_kprobe_pointer(regs, 0);

	return freeze_write(iotrace_kprobe_trace(kprobe), sb->s_dev, IOTRACE_FREEZE_ENDS);
}

static int freeze_write_device(struct kprobe *kprobe, struct pt_regs *regs, u32 kind)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	struct gendisk *disk = iotrace_wait(trace)->dm_disk(iotrace_kprobe_pointer(regs, 0));

	return freeze_write(trace, disk_devt(disk), IOTRACE_FREEZE_DEVICE | kind);
}

static int freeze_suspend(struct kprobe *kprobe, struct pt_regs *regs)
{
	return freeze_write_device(kprobe, regs, 0);
}

static int freeze_resume(struct kprobe *kprobe, struct pt_regs *regs)
{
	return freeze_write_device(kprobe, regs, IOTRACE_FREEZE_ENDS);
}

#define POINT(...) (&(const struct iotrace_hook_point){ .optional = true, __VA_ARGS__ })

static const struct iotrace_hook_point *const fs_points[] = {
	POINT(.name = "freeze_super", .kprobe = freeze_fs),
	POINT(.name = "thaw_super", .kprobe = freeze_thaw_fs),
	NULL,
};

/* The driver amdgpu has functions of the same two names, which take something else. */
#if IS_MODULE(CONFIG_BLK_DEV_DM)
#define DM_POINT(function, handler) POINT(.name = "dm_mod:" function, .kprobe = handler)
#else
#define DM_POINT(function, handler) \
	POINT(.name = function, .kprobe = handler, .absent = IS_BUILTIN(CONFIG_DRM_AMDGPU))
#endif

static const struct iotrace_hook_point *const dm_points[] = {
	DM_POINT("dm_suspend", freeze_suspend),
	DM_POINT("dm_resume", freeze_resume),
	NULL,
};

static_assert(__same_type(&dm_suspend, int (*)(struct mapped_device *, unsigned int)));
static_assert(__same_type(&dm_resume, int (*)(struct mapped_device *)));

int iotrace_freeze_init(struct iotrace_trace *trace)
{
	struct iotrace_wait *wait = iotrace_wait(trace);
	int err = iotrace_hooks_attach(&trace->hooks, trace, fs_points);

	wait->dm_disk = symbol_get(dm_disk);
	return err || !wait->dm_disk ? err : iotrace_hooks_attach(&trace->hooks, trace, dm_points);
}

void iotrace_freeze_deinit(struct iotrace_trace *trace)
{
	if (iotrace_wait(trace)->dm_disk)
		symbol_put(dm_disk);
}
