/* SPDX-License-Identifier: GPL-2.0 */
/* Tasks and their cgroups. */
#ifndef IOTRACE_COMPAT_TASK_H
#define IOTRACE_COMPAT_TASK_H

#include <linux/blk-cgroup.h>
#include <linux/blk_types.h>
#include <linux/cgroup.h>
#include <linux/sched.h>

#include "compat/kernel.h"

/* All of @word's bits up to the end of its first NUL, in the order of a little-endian one. */
static __always_inline u64 iotrace_text_mask(u64 word)
{
	u64 nuls = (word - REPEAT_BYTE(0x01)) & ~word & REPEAT_BYTE(0x80);

	return nuls ^ (nuls - 1);
}

/*
 * A task's name, padded with NUL, into TASK_COMM_LEN bytes; the last is always one. On some kernels
 * the rest of an earlier name follows the NUL, and no header tells which those are.
 */
static __always_inline void iotrace_copy_comm(char *to, const struct task_struct *task)
{
	__le64 words[2];
	u64 head, tail;

	BUILD_BUG_ON(sizeof(words) != TASK_COMM_LEN);
	data_race(memcpy(words, task->comm, sizeof(words))); /* a torn name is only another name */
	head = le64_to_cpu(words[0]);
	head &= iotrace_text_mask(head);
	tail = head >> 56 ? le64_to_cpu(words[1]) & GENMASK_ULL(55, 0) : 0;
	words[0] = cpu_to_le64(head);
	words[1] = cpu_to_le64(tail & iotrace_text_mask(tail));
	memcpy(to, words, sizeof(words));
}

/* The parameters of the tracepoint. */
#if HAVE_EXIT_GROUP_DEAD
#define IOTRACE_PROCESS_EXIT struct task_struct *task, bool group_dead
#else
#define IOTRACE_PROCESS_EXIT struct task_struct *task
#endif

#ifdef CONFIG_CGROUPS

/*
 * Process context. Returns a reference, or NULL. The walk is as long as there are cgroups. On some
 * kernels cgroup_get_from_id() takes the ID of a cgroup's file for that of a cgroup, and crashes.
 */
static inline struct cgroup *iotrace_cgroup_get(u64 id)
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

/* A cgroup of version 2 cannot be renamed, so its name lives as long as it does. */
static inline const char *iotrace_cgroup_name(struct cgroup *cgroup)
{
	return (const char __force *)cgroup->kn->name;
}

/* With preemption off. Its own cgroup of version 2. */
static __always_inline struct cgroup *iotrace_task_cgroup(struct task_struct *task)
{
	return task_css_set_check(task, !preemptible())->dfl_cgrp;
}

#else

/* Every task's cgroup is NULL, with the ID that a record has for none. */
#define iotrace_task_cgroup(task) ((void)(task), (struct cgroup *)NULL)
#define iotrace_cgroup_get(id)	  ((void)(id), (struct cgroup *)NULL)
#define iotrace_cgroup_name(...)  ""
#define cgroup_id(cgroup)	  ((void)(cgroup), 0ULL)
#define cgroup_parent(cgroup)	  iotrace_task_cgroup(cgroup)
#define cgroup_is_descendant(...) false
#define cgroup_put(cgroup)	  ((void)(cgroup))

#endif

#ifdef CONFIG_BLK_CGROUP

#if !HAVE_BIO_BLKCG_CSS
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
