// SPDX-License-Identifier: GPL-2.0
/*
 * Only plain uprobes are used. A return probe swaps the return address, which breaks
 * exceptions, coroutines and programs that walk their own stacks.
 */
#include <linux/file.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "family.h"
#include "fetch.h"
#include "filter.h"
#include "lua.h"
#include "names.h"
#include "netlink.h"
#include "sites.h"
#include "uprobe.h"

/* What the kernel itself keeps for a uprobe, to count against the ceiling. */
#define UPROBE_OVERHEAD 256

static_assert(sizeof(struct iotrace_rec_probe) + IOTRACE_MAX_VALUES * (8 + IOTRACE_STRING_SIZE) <
	      IOTRACE_RECORD_MAX);

/* Constant while it is registered. */
struct probe {
	struct uprobe_consumer consumer;
	struct iotrace_trace *trace;
	struct uprobe *uprobe;
	u64 offset;
	u32 cookie;
	enum iotrace_lua_event lua;
	bool indirect; /* not all of its fetches are direct */
	u32 nr_fetches;
	struct iotrace_fetch fetches[IOTRACE_MAX_VALUES];
};

/* The probes of one PROBE message. */
struct probe_file {
	struct list_head link; /* in the trace's list, under its lock */
	struct file *file;     /* keeps the inode, and its file system, from going */
	struct inode *inode;   /* beneath any overlay */
	s64 memory;
	u32 count; /* of probes that are registered */
	struct probe probes[];
};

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
	else /* A child has its memory a moment before it joins the family. */
		wanted = iotrace_family_has(trace, task->tgid) ||
			 (!(flags & IOTRACE_F_NO_CHILDREN) &&
			  iotrace_family_has(trace, rcu_dereference(task->real_parent)->tgid));
	rcu_read_unlock();
	return wanted;
}

/*
 * Process context, in any task: when a probe is added or removed, and when its file is
 * mapped. The kernel may hold @mm's lock and the uprobe's. Takes no lock.
 */
static bool uprobe_filter(IOTRACE_UPROBE_FILTER)
{
	return uprobe_wants(container_of(consumer, struct probe, consumer)->trace, mm);
}

/* With interrupts off. Without @values, the probe's fetches are all direct. */
static __always_inline void uprobe_report(const struct probe *probe, struct pt_regs *regs,
					  const struct iotrace_values *values, u64 cgroup)
{
	struct iotrace_trace *trace = probe->trace;
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);
	struct iotrace_rec_probe *rec;
	u32 size = sizeof(*rec) + (values ? ALIGN(values->size, IOTRACE_REC_ALIGN) :
					    probe->nr_fetches * sizeof(rec->values[0]));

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
}

/* Called with interrupts off. It turns them on while it reads, since that may sleep. */
static noinline void uprobe_report_indirect(const struct probe *probe, struct pt_regs *regs,
					    u64 cgroup)
{
	struct iotrace_values values;

	local_irq_enable();
	iotrace_fetch_gather(probe->fetches, probe->nr_fetches, regs, &values);
	local_irq_disable();
	uprobe_report(probe, regs, &values, cgroup);
}

/* With interrupts off. */
static __always_inline void uprobe_keep(const struct probe *probe, struct pt_regs *regs,
					struct cgroup *cgroup)
{
	u64 id = cgroup ? cgroup_id(cgroup) : 0;

	if (cgroup)
		iotrace_names_cgroup(probe->trace, cgroup);
	if (probe->lua)
		iotrace_lua_write_call(probe->trace, probe->lua, regs, id);
	else if (probe->indirect)
		uprobe_report_indirect(probe, regs, id);
	else
		uprobe_report(probe, regs, NULL, id);
}

/*
 * In the task that hit the breakpoint, where it may sleep. Removing the probe waits for it,
 * with the trace locked, so it must not take that lock. It changes no register.
 */
static int uprobe_hit(IOTRACE_UPROBE_HANDLER)
{
	struct probe *probe = container_of(consumer, struct probe, consumer);
	struct iotrace_trace *trace = probe->trace;
	struct cgroup *cgroup;

	/* A child that is not traced has inherited the breakpoint. */
	if (unlikely(!iotrace_family_has(trace, current->tgid)))
		return uprobe_wants(trace, current->mm) ? 0 : UPROBE_HANDLER_REMOVE;
	if (!READ_ONCE(trace->running))
		return 0;
	local_irq_disable();
	cgroup = iotrace_io_cgroup(NULL, current);
	if (likely(iotrace_filter_current(trace, cgroup)))
		uprobe_keep(probe, regs, cgroup);
	else
		iotrace_count(trace, filtered);
	local_irq_enable();
	return 0;
}

void iotrace_uprobes_leave(struct iotrace_trace *trace, pid_t tid, bool is_exec)
{
	struct iotrace_rec_leave *rec;
	struct iotrace_ring *ring;
	unsigned long flags;

	if (!READ_ONCE(trace->running) || !iotrace_family_has(trace, current->tgid))
		return;
	local_irq_save(flags);
	ring = iotrace_ring_begin(trace->buffers);
	rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_NAME);
	if (rec) {
		*rec = (struct iotrace_rec_leave){ .pid = current->tgid,
						   .tid = tid,
						   .is_exec = is_exec };
		iotrace_ring_commit(ring, IOTRACE_REC_LEAVE, sizeof(*rec));
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
	local_irq_restore(flags);
}

int iotrace_uprobes_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	static const struct iotrace_site *const sites[] = {
		&iotrace_tp_process_exec,
		&iotrace_tp_process_exit,
		NULL,
	};
	int err = -EOPNOTSUPP;

	if (!(trace->config->flags & IOTRACE_F_PROBES))
		return 0;
	if (IOTRACE_HAS_ARCH && IS_ENABLED(CONFIG_UPROBES))
		err = iotrace_hooks_attach(&trace->hooks, trace, sites);
	if (!err || err == -ENOMEM)
		return err;
	return refuse(extack, NULL, -EOPNOTSUPP, "this kernel cannot probe user programs");
}

static u64 uprobe_number(const struct nlattr *site, int type)
{
	const struct nlattr *attr = nla_find_nested(site, type);

	if (!attr)
		return 0;
	return nla_len(attr) == sizeof(u64) ? nla_get_u64(attr) : nla_get_u32(attr);
}

static int uprobe_arm(struct probe_file *file, struct probe *probe, const struct nlattr *site,
		      struct netlink_ext_ack *extack)
{
	const struct nlattr *fetches = nla_find_nested(site, IOTRACE_SITE_A_FETCHES);
	u64 semaphore = uprobe_number(site, IOTRACE_SITE_A_SEMAPHORE);
	u64 size = i_size_read(file->inode);
	unsigned int i;

	probe->cookie = uprobe_number(site, IOTRACE_SITE_A_COOKIE);
	probe->lua = uprobe_number(site, IOTRACE_SITE_A_LUA);
	probe->offset = uprobe_number(site, IOTRACE_SITE_A_OFFSET);
	if (!probe->offset || probe->offset >= size || semaphore >= size)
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

	probe->consumer.handler = uprobe_hit;
	probe->consumer.filter = uprobe_filter;
	probe->uprobe =
		iotrace_uprobe_register(file->inode, probe->offset, semaphore, &probe->consumer);
	if (!IS_ERR(probe->uprobe))
		return 0;
	/* Its errors include one that must not reach user space. */
	return refuse(extack, site, PTR_ERR(probe->uprobe) == -ENOMEM ? -ENOMEM : -EINVAL,
		      "the kernel cannot put a probe there");
}

static void uprobe_disarm_file(struct probe_file *file)
{
	unsigned int i;

	for (i = 0; i < file->count; i++) {
		struct probe *probe = &file->probes[i];

		iotrace_uprobe_unregister(probe->uprobe, file->inode, probe->offset,
					  &probe->consumer);
		cond_resched();
	}
}

/* After uprobe_unregister_sync(). */
static void uprobe_free_file(struct iotrace_trace *trace, struct probe_file *file)
{
	iotrace_trace_charge(trace, -file->memory, NULL);
	if (file->file)
		fput(file->file);
	kvfree(file);
}

static int uprobe_arm_file(struct iotrace_trace *trace, struct probe_file *file,
			   struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[IOTRACE_A_FD], *attr;
	int left, err;

	file->file = fd ? fget(nla_get_u32(fd)) : NULL;
	if (!file->file || !(file->file->f_mode & FMODE_READ) ||
	    !S_ISREG(file_inode(file->file)->i_mode))
		return refuse(info->extack, fd, -EBADF, "give a regular file, open for reading");
	file->inode = d_real_inode(file->file->f_path.dentry);

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) != IOTRACE_A_SITE)
			continue;
		if (fatal_signal_pending(current))
			return -EINTR;
		file->probes[file->count].trace = trace;
		err = uprobe_arm(file, &file->probes[file->count], attr, info->extack);
		if (err)
			return err;
		file->count++;
		cond_resched();
	}
	return 0;
}

int iotrace_uprobes_add(struct iotrace_trace *trace, struct genl_info *info)
{
	const struct nlattr *attr;
	struct probe_file *file;
	u32 count = 0;
	int left, err;
	s64 memory;

	if (!(trace->config->flags & IOTRACE_F_PROBES) || trace->state == IOTRACE_STATE_STOPPED)
		return refuse(info->extack, NULL, -EINVAL, "the trace takes no probes");
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		count += nla_type(attr) == IOTRACE_A_SITE;
	if (!count)
		return refuse(info->extack, NULL, -EINVAL, "there are no sites");
	if (count > IOTRACE_MAX_SITES - trace->nr_sites)
		return refuse(info->extack, NULL, -E2BIG, "too many sites");

	memory = struct_size(file, probes, count) + count * UPROBE_OVERHEAD;
	err = iotrace_trace_charge(trace, memory, info->extack);
	if (err)
		return err;
	file = kvzalloc(struct_size(file, probes, count), GFP_KERNEL | __GFP_NOWARN);
	if (!file) {
		iotrace_trace_charge(trace, -memory, NULL);
		return -ENOMEM;
	}
	file->memory = memory;
	err = uprobe_arm_file(trace, file, info);
	if (err) {
		uprobe_disarm_file(file);
		uprobe_unregister_sync();
		uprobe_free_file(trace, file);
		return err;
	}
	list_add_tail(&file->link, &trace->probe_files);
	trace->nr_sites += count;
	return 0;
}

void iotrace_uprobes_detach(struct iotrace_trace *trace)
{
	struct probe_file *file, *next;

	if (list_empty(&trace->probe_files))
		return;
	list_for_each_entry(file, &trace->probe_files, link)
		uprobe_disarm_file(file);
	uprobe_unregister_sync();
	list_for_each_entry_safe(file, next, &trace->probe_files, link)
		uprobe_free_file(trace, file);
	INIT_LIST_HEAD(&trace->probe_files);
}
