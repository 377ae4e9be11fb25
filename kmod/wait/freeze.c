// SPDX-License-Identifier: GPL-2.0
/* The handlers run in the task that asks, with preemption off. Its caller holds the argument. */
#include <linux/device-mapper.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "core/names.h"
#include "wait/freeze.h"
#include "wait/waker.h"

struct freeze_call {
	dev_t dev;
	u32 kind;
};

/* @trace is NULL if the hook is being removed. */
static int freeze_write(struct iotrace_trace *trace, dev_t dev, u32 kind)
{
	struct iotrace_rec_freeze rec = { .dev = dev, .flags = kind };
	unsigned long flags;

	if (!trace || !iotrace_trace_is_running(trace))
		return 0;
	local_irq_save(flags);
	iotrace_actor_describe(trace, &rec.actor, current);
	iotrace_names_write(trace, IOTRACE_REC_FREEZE, &rec.rec, sizeof(rec));
	local_irq_restore(flags);
	return 0;
}

static int freeze_begin(struct kretprobe_instance *instance, dev_t dev, u32 kind)
{
	*(struct freeze_call *)instance->data = (struct freeze_call){ dev, kind };
	return freeze_write(iotrace_kretprobe_trace(instance), dev, kind);
}

static int freeze_fs(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct super_block *sb = iotrace_kprobe_pointer(regs, 0);

	/* Otherwise it stays the first freezer's doing. */
	if (READ_ONCE(sb->s_writers.frozen) != SB_UNFROZEN)
		return 1;
	return freeze_begin(instance, sb->s_dev, 0);
}

static dev_t freeze_device(struct iotrace_trace *trace, struct pt_regs *regs)
{
	return disk_devt(iotrace_wait(trace)->dm_disk(iotrace_kprobe_pointer(regs, 0)));
}

static int freeze_suspend(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);

	return trace ? freeze_begin(instance, freeze_device(trace, regs), IOTRACE_FREEZE_DEVICE) :
		       1;
}

/* A freeze that fails has been undone. */
static int freeze_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct freeze_call *call = (void *)instance->data;

	if (!(int)regs_return_value(regs))
		return 0;
	return freeze_write(iotrace_kretprobe_trace(instance), call->dev,
			    call->kind | IOTRACE_FREEZE_ENDS);
}

static int freeze_thaw(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct super_block *sb = iotrace_kprobe_pointer(regs, 0);

	*(struct freeze_call *)instance->data = (struct freeze_call){ sb->s_dev, 0 };
	return 0;
}

static int freeze_thawed(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct freeze_call *call = (void *)instance->data;

	if ((int)regs_return_value(regs))
		return 0;
	return freeze_write(iotrace_kretprobe_trace(instance), call->dev, IOTRACE_FREEZE_ENDS);
}

/* The I/O that was parked can end before this returns. */
static int freeze_resume(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);

	return freeze_write(trace, freeze_device(trace, regs),
			    IOTRACE_FREEZE_DEVICE | IOTRACE_FREEZE_ENDS);
}

#define POINT(...) \
	IOTRACE_POINT(.optional = true, .data_size = sizeof(struct freeze_call), __VA_ARGS__)

static const struct iotrace_hook_point *const fs_points[] = {
	POINT(.name = "freeze_super", .enter = freeze_fs, .leave = freeze_return),
	POINT(.name = "thaw_super", .enter = freeze_thaw, .leave = freeze_thawed),
	NULL,
};

/* The driver amdgpu has functions of the same two names, which take something else. */
#if IS_MODULE(CONFIG_BLK_DEV_DM)
#define DM_PREFIX "dm_mod:"
#else
#define DM_PREFIX ""
#endif
#define DM_IS_AMBIGUOUS (!IS_MODULE(CONFIG_BLK_DEV_DM) && IS_BUILTIN(CONFIG_DRM_AMDGPU))

static const struct iotrace_hook_point *const dm_points[] = {
	POINT(.name = DM_PREFIX "dm_suspend", .enter = freeze_suspend, .leave = freeze_return,
	      .absent = DM_IS_AMBIGUOUS),
	POINT(.name = DM_PREFIX "dm_resume", .kprobe = freeze_resume, .absent = DM_IS_AMBIGUOUS),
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
