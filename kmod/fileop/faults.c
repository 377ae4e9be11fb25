// SPDX-License-Identifier: GPL-2.0
/*
 * Page faults on mapped files. The handlers run in the task that faults, with preemption off. At
 * their entry the mapping holds its file; by their exit it may be gone.
 */
#include <linux/mm.h>

#include "fileop/op.h"

/* Before Linux 5.12, mapping the pages around a fault does not say whether that has served it. */
#define MAP_PAGES_RESULT \
	(__same_type(&filemap_map_pages, vm_fault_t(*)(struct vm_fault *, pgoff_t, pgoff_t)))

/* The same for each try of one fault, since the kernel counts a fault when it is done. */
static u64 fault_digest(const struct vm_fault *fault)
{
	return fault->pgoff ^ (unsigned long)fault->vma->vm_file ^
	       (u64)(current->min_flt + current->maj_flt) << 48;
}

static int fault_enter(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	struct vm_fault *fault = iotrace_kprobe_pointer(regs, 0);
	struct iotrace_ask ask;

	if (!trace || !iotrace_op_may_be_wanted(trace) || !iotrace_op_is_wanted(trace))
		return 1;
	/* A fault that has had to wait is tried once more, and then finds its page. */
	if (iotrace_op_has_proof(trace, iotrace_op_key(IOTRACE_OP_FAULT), fault_digest(fault)))
		return 1;
	ask = (struct iotrace_ask){
		.op = (fault->flags & FAULT_FLAG_WRITE) && (fault->vma->vm_flags & VM_SHARED) ?
			      IOTRACE_FILE_WRITE :
			      IOTRACE_FILE_READ,
		.way = IOTRACE_WAY_FAULT,
		.syscall = IOTRACE_SYSCALL_FAULT,
		.offset = (u64)fault->pgoff << PAGE_SHIFT,
		.count = PAGE_SIZE,
		.pages = 1,
	};
	iotrace_op_begin(trace, iotrace_op_key(IOTRACE_OP_FAULT), fault_digest(fault), &ask,
			 fault->vma->vm_file);
	return 0;
}

static int fault_leave(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	vm_fault_t result = (__force vm_fault_t)regs_return_value(regs);
	struct iotrace_pending op;

	if (!trace || !iotrace_op_take(trace, iotrace_op_key(IOTRACE_OP_FAULT), &op))
		return 0;
	if (result & VM_FAULT_RETRY)
		iotrace_op_leave_proof(trace, iotrace_op_key(IOTRACE_OP_FAULT), op.proof);
	if (result & VM_FAULT_ERROR)
		iotrace_op_end(trace, &op, result & VM_FAULT_OOM ? -ENOMEM : -EFAULT);
	else
		iotrace_op_end(trace, &op, PAGE_SIZE);
	return 0;
}

/* This maps only what is in the page cache. If it lacks the page, filemap_fault() follows. */
static int around_leave(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct iotrace_trace *trace = iotrace_kretprobe_trace(instance);
	vm_fault_t result = (__force vm_fault_t)regs_return_value(regs);
	struct iotrace_pending op;

	if (!trace || !iotrace_op_take(trace, iotrace_op_key(IOTRACE_OP_FAULT), &op))
		return 0;
	/* An older kernel passes over a page that is to start readahead, which is still the same fault. */
	if (!MAP_PAGES_RESULT && op.rec.cached)
		iotrace_op_leave_proof(trace, iotrace_op_key(IOTRACE_OP_FAULT), op.proof);
	if (MAP_PAGES_RESULT ? (result & VM_FAULT_NOPAGE) != 0 : op.rec.cached != 0)
		iotrace_op_end(trace, &op, PAGE_SIZE);
	else
		iotrace_op_drop(trace, &op);
	return 0;
}

static const struct iotrace_hook_point *const fault_points[] = {
	IOTRACE_POINT(.name = "filemap_fault", .enter = fault_enter, .leave = fault_leave),
	IOTRACE_POINT(.name = "filemap_map_pages", .enter = fault_enter, .leave = around_leave),
	NULL,
};

int iotrace_fileop_attach_faults(struct iotrace_trace *trace)
{
	return iotrace_hooks_attach(&trace->hooks, trace, fault_points);
}

bool iotrace_fileop_missed_faults(struct iotrace_trace *trace)
{
	const struct iotrace_hook_point *const *point;

	for (point = fault_points; *point; point++) {
		const struct iotrace_hook *hook = iotrace_hooks_find(&trace->hooks, *point);

		if (!hook || iotrace_hook_skipped(hook))
			return true;
	}
	return false;
}
