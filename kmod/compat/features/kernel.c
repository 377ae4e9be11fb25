// SPDX-License-Identifier: GPL-2.0
/* The probes for the other headers of compat/. */
#include <linux/blk-cgroup.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/relay.h>
#include <linux/uprobes.h>
#include <net/genetlink.h>
#include <trace/events/io_uring.h>
#include <trace/events/sched.h>
#include <trace/events/workqueue.h>

#include "probe.h"

PROBE_NAME(HAVE_BIO_BLKCG_CSS, bio_blkcg_css);
PROBE_NAME(HAVE_GENL_INFO_DUMP, genl_info_dump);
PROBE_NAME(HAVE_GET_KRETPROBE, get_kretprobe);
PROBE_NAME(HAVE_UPROBE_NOSYNC, uprobe_unregister_nosync);
PROBE_NAME(HAVE_URING_SUBMIT_REQ, trace_io_uring_submit_req);

PROBE_STRUCT(HAVE_URING_TYPES, io_ring_ctx);

PROBE_MEMBER(HAVE_GENL_OP_POLICY, genl_ops, policy);
PROBE_MEMBER(HAVE_TASK_STATE, task_struct, __state);

PROBE_TYPE(HAVE_EXIT_GROUP_DEAD, &trace_sched_process_exit, void (*)(struct task_struct *, bool));
PROBE_TYPE(HAVE_RELAY_CONST, ((struct rchan *)0)->cb, const struct rchan_callbacks *);
PROBE_TYPE(HAVE_SWITCH_STATE, &trace_sched_switch,
	   void (*)(bool, struct task_struct *, struct task_struct *, unsigned int));
PROBE_TYPE(HAVE_UPROBE_FILTER_ALONE, ((struct uprobe_consumer *)0)->filter,
	   bool (*)(struct uprobe_consumer *, struct mm_struct *));
PROBE_TYPE(HAVE_UPROBE_HANDLER_DATA, ((struct uprobe_consumer *)0)->handler,
	   int (*)(struct uprobe_consumer *, struct pt_regs *, __u64 *));
PROBE_TYPE(HAVE_URING_COMPLETE_CQE, &trace_io_uring_complete,
	   void (*)(struct io_ring_ctx *, void *, struct io_uring_cqe *));
PROBE_TYPE(HAVE_WORK_CPU_SIGNED, &trace_workqueue_queue_work,
	   void (*)(int, struct pool_workqueue *, struct work_struct *));

#ifdef CONFIG_X86_64
PROBE_MEMBER(HAVE_THREAD_FPU, thread_struct, fpu);
#endif

#ifdef CONFIG_FUNCTION_TRACER
PROBE_TYPE(HAVE_FTRACE_REGS, (ftrace_func_t)0,
	   void (*)(unsigned long, unsigned long, struct ftrace_ops *, struct ftrace_regs *));
#endif
