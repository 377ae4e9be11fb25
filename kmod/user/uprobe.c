// SPDX-License-Identifier: GPL-2.0
/*
 * Only plain uprobes are used. A return probe swaps the return address, which breaks
 * exceptions, coroutines and programs that walk their own stacks.
 */
#include "arch/arch.h"
#include "compat/mm.h"
#include "compat/task.h"
#include "core/context.h"
#include "core/filter.h"
#include "core/lua.h"
#include "core/names.h"
#include "core/netlink.h"
#include "core/tasks.h"
#include "user/fetch.h"
#include "user/gap.h"
#include "user/hold.h"
#include "user/loads.h"
#include "user/uprobe.h"
#include "user/watch.h"

static_assert(sizeof(struct iotrace_rec_probe) + IOTRACE_MAX_VALUES * (8 + IOTRACE_STRING_SIZE) <
	      IOTRACE_RECORD_MAX);

/* With RCU held. Until a fork is done, the child's parent is a pointer that nothing keeps. */
static bool uprobe_is_child(struct iotrace_trace *trace, struct task_struct *task)
{
	return pid_task(task_pid(task), PIDTYPE_PID) == task &&
	       iotrace_pid_set_has(trace, rcu_dereference(task->real_parent)->tgid);
}

/* Whether breakpoints belong in @mm. Hits are judged by their task all the same. */
static bool uprobe_wants(struct iotrace_trace *trace, struct mm_struct *mm)
{
	u32 flags = trace->config->flags;
	struct task_struct *task;
	bool wanted;

	rcu_read_lock();
	task = iotrace_mm_owner(mm);
	if (IS_ERR_OR_NULL(task))
		wanted = task;
	else if (task->tgid == trace->config->owner && (flags & IOTRACE_F_NOT_OWNER))
		wanted = false;
	else /* A child has its memory a moment before it joins the PID set. */
		wanted = iotrace_pid_set_has(trace, task->tgid) ||
			 (!(flags & IOTRACE_F_NO_CHILDREN) && uprobe_is_child(trace, task));
	rcu_read_unlock();
	return wanted;
}

/*
 * Process context, in any task: when a probe is added or removed, and when its file is
 * mapped. The kernel may hold the uprobe's lock, and holds @mm's unless that is the task's own.
 * Takes only the watch's.
 */
bool iotrace_probe_belongs_in(const struct iotrace_probe *probe, struct mm_struct *mm)
{
	/* A worker adds the probe, so a task that asks about its own memory is mapping the file. */
	if (READ_ONCE(probe->retired) || READ_ONCE(probe->dismissed) ||
	    (probe->loaded_only && mm == current->mm))
		return false;
	if (iotrace_watch_is_written(probe->watch) || !uprobe_wants(probe->trace, mm))
		return false;
	return !probe->loaded_only || !probe->distance || iotrace_loads_is_settled(probe, mm);
}

static bool uprobe_filter(IOTRACE_UPROBE_FILTER)
{
	return iotrace_probe_belongs_in(container_of(consumer, struct iotrace_probe, consumer), mm);
}

/* With interrupts off, so that a grace period after either flag has changed ends all writing. */
static __always_inline bool uprobe_is_live(const struct iotrace_probe *probe)
{
	return iotrace_trace_is_running(probe->trace) && !READ_ONCE(probe->retired);
}

/* With interrupts off. Without @values, the probe's fetches are all direct. */
static __always_inline void uprobe_report(const struct iotrace_probe *probe, struct pt_regs *regs,
					  const struct iotrace_values *values, u64 cgroup)
{
	struct iotrace_trace *trace = probe->trace;
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_probe *rec;
	u32 size = sizeof(*rec) + (values ? ALIGN(values->size, IOTRACE_REC_ALIGN) :
					    probe->nr_fetches * sizeof(rec->values[0]));

	if (unlikely(probe->with_stacks))
		iotrace_context_ahead(trace, ring);
	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_EVENT);
	if (likely(rec)) {
		rec->cgroup = cgroup;
		rec->cookie = probe->cookie;
		rec->pid = current->tgid;
		rec->tid = current->pid;
		iotrace_names_current(rec->comm);
		if (values) {
			size = sizeof(*rec) + iotrace_fetch_store(values, rec);
			for (; size % IOTRACE_REC_ALIGN; size++)
				((char *)rec)[size] = '\0';
		} else {
			iotrace_fetch_direct(probe->fetches, probe->nr_fetches, regs, rec);
		}
		iotrace_ring_commit(ring, IOTRACE_REC_PROBE, size);
		iotrace_count(trace, delivered);
	} else {
		iotrace_count(trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
	}
	iotrace_ring_end(ring);
	if (likely(rec))
		iotrace_gap_open(trace);
	else
		iotrace_gap_mark(trace);
}

/* With interrupts off. */
static noinline void uprobe_report_lua(const struct iotrace_probe *probe, struct pt_regs *regs,
				       u64 cgroup)
{
	int written =
		iotrace_lua_write_call(probe->trace, probe->lua, regs, cgroup, probe->with_stacks);

	if (written > 0)
		iotrace_gap_open(probe->trace);
	else if (written < 0)
		iotrace_gap_mark(probe->trace);
}

/* Called with interrupts off. It turns them on while it reads, since that may sleep. */
static noinline void uprobe_report_indirect(const struct iotrace_probe *probe, struct pt_regs *regs,
					    u64 cgroup)
{
	u32 missed = atomic_read(iotrace_gap_missed(probe->trace));
	struct iotrace_values values;

	local_irq_enable();
	iotrace_fetch_gather(probe->fetches, probe->nr_fetches, regs, missed, &values);
	local_irq_disable();
	if (uprobe_is_live(probe))
		uprobe_report(probe, regs, &values, cgroup);
	local_irq_enable();
	iotrace_fetch_release(&values);
	local_irq_disable();
}

/* With interrupts off. */
static __always_inline void uprobe_keep(const struct iotrace_probe *probe, struct pt_regs *regs,
					struct cgroup *cgroup)
{
	u64 id = cgroup ? cgroup_id(cgroup) : 0;

	if (cgroup)
		iotrace_names_cgroup(probe->trace, cgroup);
	if (!iotrace_gap_admit(probe->trace))
		iotrace_count(probe->trace, lost[IOTRACE_LOSS_BUFFER_FULL]);
	else if (probe->lua)
		uprobe_report_lua(probe, regs, id);
	else if (probe->indirect)
		uprobe_report_indirect(probe, regs, id);
	else
		uprobe_report(probe, regs, NULL, id);
}

/*
 * For a child that is not traced, and has inherited the breakpoint. The kernel removes that under
 * the mmap lock for reading, so two threads could both lower a semaphore. Only one is let try.
 */
static noinline int uprobe_leave_child(const struct iotrace_probe *probe)
{
	bool is_owner;

	rcu_read_lock();
	is_owner = iotrace_mm_owner(current->mm) == current;
	rcu_read_unlock();
	if ((probe->semaphore && !is_owner) || uprobe_wants(probe->trace, current->mm))
		return 0;
	return UPROBE_HANDLER_REMOVE;
}

/* In the task that hit the breakpoint, where it may sleep. It changes nothing of the program. */
static int uprobe_hit(IOTRACE_UPROBE_HANDLER)
{
	struct iotrace_probe *probe = container_of(consumer, struct iotrace_probe, consumer);
	struct iotrace_trace *trace = probe->trace;
	struct cgroup *cgroup;

	iotrace_arch_enter_site(regs);
	if (unlikely(READ_ONCE(probe->dismissed)))
		return UPROBE_HANDLER_REMOVE;
	if (unlikely(!iotrace_pid_set_has(trace, current->tgid)))
		return uprobe_leave_child(probe);
	if (unlikely(probe->holds)) {
		iotrace_hold_current(trace);
		return 0;
	}
	if (unlikely(probe->tells_of_load)) {
		iotrace_loads_wait(probe);
		if (!probe->nr_fetches)
			return 0;
	}
	local_irq_disable();
	if (likely(uprobe_is_live(probe))) {
		cgroup = iotrace_io_cgroup(NULL, current);
		if (likely(iotrace_filter_current(trace, cgroup))) {
			uprobe_keep(probe, regs, cgroup);
		} else {
			/* A thread can change its name or its cgroup, and change it back. */
			iotrace_count(trace, filtered);
			iotrace_gap_mark(trace);
		}
	}
	local_irq_enable();
	return 0;
}

static u64 uprobe_number(const struct nlattr *site, int type)
{
	const struct nlattr *attr = nla_find_nested(site, type);

	if (!attr)
		return 0;
	return nla_len(attr) == sizeof(u64) ? nla_get_u64(attr) : nla_get_u32(attr);
}

int iotrace_probe_init(struct iotrace_probe *probe, struct iotrace_trace *trace,
		       const struct nlattr *site, u64 size, struct netlink_ext_ack *extack)
{
	const struct nlattr *fetches = nla_find_nested(site, IOTRACE_SITE_A_FETCHES);
	unsigned int i;

	probe->trace = trace;
	probe->consumer.handler = uprobe_hit;
	probe->consumer.filter = uprobe_filter;
	probe->cookie = uprobe_number(site, IOTRACE_SITE_A_COOKIE);
	probe->lua = uprobe_number(site, IOTRACE_SITE_A_LUA);
	probe->offset = uprobe_number(site, IOTRACE_SITE_A_OFFSET);
	probe->semaphore = uprobe_number(site, IOTRACE_SITE_A_SEMAPHORE);
	probe->loaded_only = nla_find_nested(site, IOTRACE_SITE_A_LOADED_ONLY);
	probe->with_stacks = nla_find_nested(site, IOTRACE_SITE_A_STACKS);
	probe->holds = nla_find_nested(site, IOTRACE_SITE_A_HOLD);
	probe->distance = uprobe_number(site, IOTRACE_SITE_A_DISTANCE);
	probe->tells_of_load = nla_find_nested(site, IOTRACE_SITE_A_LOADS);
	if (probe->tells_of_load && probe->loaded_only)
		return refuse(extack, site, -EINVAL, "a site with LOADS cannot wait for the load");
	if (!probe->offset || probe->offset >= size || probe->semaphore >= size)
		return refuse(extack, site, -ERANGE,
			      "the site or its semaphore is outside the file");
	if (fetches) {
		probe->nr_fetches = nla_memcpy(probe->fetches, fetches, sizeof(probe->fetches)) /
				    sizeof(probe->fetches[0]);
		if (nla_len(fetches) != probe->nr_fetches * sizeof(probe->fetches[0]))
			return refuse(extack, fetches, -EINVAL, "the fetches are not whole");
	}
	for (i = 0; i < probe->nr_fetches; i++) {
		if (!iotrace_fetch_is_valid(&probe->fetches[i]))
			return refuse(extack, fetches, -EINVAL, "a fetch is not valid");
		probe->indirect |= !iotrace_fetch_is_direct(&probe->fetches[i]);
	}
	return 0;
}
