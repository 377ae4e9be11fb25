/* SPDX-License-Identifier: GPL-2.0 */
/* Tasks and their cgroups. */
#ifndef IOTRACE_COMPAT_TASK_H
#define IOTRACE_COMPAT_TASK_H

#include <linux/blk-cgroup.h>
#include <linux/blk_types.h>
#include <linux/cgroup.h>
#include <linux/sched.h>

#include "compat/kernel.h"

/* A task's name, padded with NUL, into TASK_COMM_LEN bytes. */
static inline void iotrace_copy_comm(char *to, const struct task_struct *task)
{
#ifdef HAVE_PADDED_COMM
	memcpy(to, task->comm, TASK_COMM_LEN);
#else
	/* What follows the NUL is the rest of an earlier name. */
	size_t len = strnlen(task->comm, TASK_COMM_LEN);

	memset(to, 0, TASK_COMM_LEN);
	memcpy(to, task->comm, len);
#endif
}

/* The parameters of the tracepoint. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define IOTRACE_PROCESS_EXIT struct task_struct *task, bool group_dead
#else
#define IOTRACE_PROCESS_EXIT struct task_struct *task
#endif

#ifndef HAVE_CGROUP_GET_FROM_ID
/* Process context. The walk is as long as there are cgroups. */
static inline struct cgroup *cgroup_get_from_id(u64 id)
{
	struct cgroup_subsys_state *css;
	struct cgroup *found = NULL;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &cgrp_dfl_root.cgrp.self) {
		if (!css_tryget_online(css))
			continue;
		if (cgroup_id(css->cgroup) == id) {
			found = css->cgroup;
			break;
		}
		css_put(css);
	}
	rcu_read_unlock();
	return found;
}
#endif

/* A cgroup of version 2 cannot be renamed, so its name lives as long as it does. */
static inline const char *iotrace_cgroup_name(struct cgroup *cgroup)
{
	return (const char __force *)cgroup->kn->name;
}

#ifdef CONFIG_BLK_CGROUP

#ifndef HAVE_BIO_BLKCG_CSS
static inline struct cgroup_subsys_state *bio_blkcg_css(struct bio *bio)
{
	return bio->bi_blkg ? &bio->bi_blkg->blkcg->css : NULL;
}
#endif

static inline struct cgroup *iotrace_bio_cgroup(struct bio *bio)
{
	struct cgroup_subsys_state *css = bio_blkcg_css(bio);

	return css && cgroup_subsys_on_dfl(io_cgrp_subsys) ? css->cgroup : NULL;
}

#else

static inline struct cgroup *iotrace_bio_cgroup(struct bio *bio)
{
	return NULL;
}

#endif

/* With interrupts off. Its own cgroup of version 2. */
static __always_inline struct cgroup *iotrace_task_cgroup(struct task_struct *task)
{
	return task_css_set_check(task, irqs_disabled())->dfl_cgrp;
}

/*
 * With interrupts off. @task's own cgroup of version 2. A kernel thread works for others, so there
 * the cgroup that is charged for @bio comes first. Either may be NULL, and so may the result.
 */
static inline struct cgroup *iotrace_io_cgroup(struct bio *bio, struct task_struct *task)
{
	struct cgroup *cgroup = NULL;

	if (bio && (!task || (task->flags & PF_KTHREAD)))
		cgroup = iotrace_bio_cgroup(bio);
	return cgroup || !task ? cgroup : iotrace_task_cgroup(task);
}

#endif
