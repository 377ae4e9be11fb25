// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "core/names.h"
#include "core/netlink.h"
#include "core/teardown.h"
#include "user/blocker.h"
#include "user/hold.h"
#include "user/loads.h"
#include "user/probe_file.h"
#include "user/source.h"
#include "user/watch.h"

/* What the kernel itself keeps for a uprobe and for a watch, to count against the ceiling. */
#define UPROBE_OVERHEAD 256
#define FILE_MEMORY	(sizeof(struct probe_file) + SZ_2K)

#define FILE_RETRY (HZ / 10)

/* The probes of one PROBE message, which are armed all or none. */
struct batch {
	struct kref ref;       /* the file's, and the sender's or the worker's for the answer */
	struct list_head link; /* in the file's list, under the trace's lock */
	bool begun;	       /* likewise */
	u32 count;

	/* The worker's. The sender watches armed, and reads the rest once it is answered. */
	u32 armed; /* the first so many probes are registered */
	struct completion answered;
	int err;
	u32 refused; /* the probe at which it failed */
	u32 blocker;

	struct iotrace_probe probes[];
};

/* It lives until its last batch has gone, and keeps the trace from being deleted. */
struct probe_file {
	struct iotrace_trace *trace;
	struct file *file;   /* keeps the inode, and its file system, from going */
	struct inode *inode; /* beneath any overlay */
	struct iotrace_watch *watch;
	struct iotrace_loads loads;
	struct delayed_work work;
	u32 fd;

	/* Under the trace's lock. Only the worker removes a batch. */
	struct list_head link;
	struct list_head batches;
	u32 blocker;

	/* The worker's. */
	bool told_written, told_unlinked;
	struct iotrace_blocker_scan scan;
};

static s64 batch_memory(u32 count)
{
	return sizeof(struct batch) + count * (sizeof(struct iotrace_probe) + UPROBE_OVERHEAD);
}

static void batch_free(struct kref *ref)
{
	kvfree(container_of(ref, struct batch, ref));
}

/* With the trace locked. Its hits count no more, and no new mapping gets its breakpoints. */
static void batch_retire(struct batch *batch)
{
	u32 i;

	for (i = 0; i < batch->count; i++)
		WRITE_ONCE(batch->probes[i].retired, true);
	wake_up_all(&batch->probes[0].loads->wait);
}

static bool batch_is_retired(const struct batch *batch)
{
	return READ_ONCE(batch->probes[0].retired);
}

/* With the trace locked. */
static void file_retire(struct probe_file *file)
{
	struct batch *batch;

	list_for_each_entry(batch, &file->batches, link)
		batch_retire(batch);
}

static u32 file_find_blocker(struct probe_file *file, const struct iotrace_probe *probe)
{
	return iotrace_blocker_find(&file->scan, file->inode, max(probe->offset, probe->semaphore));
}

static bool file_fails_at(struct probe_file *file, loff_t offset)
{
	u8 instruction[16];

	return kernel_read(file->file, instruction, sizeof(instruction), &offset) == -EIO;
}

/* Or the kernel would wait for the disk with fork() shut out. Returns false for an I/O error. */
static bool file_read_in(struct probe_file *file, const struct iotrace_probe *probe)
{
	return !file->inode->i_mapping->a_ops->read_folio ||
	       !(file_fails_at(file, probe->offset) ||
		 (probe->semaphore && file_fails_at(file, probe->semaphore)));
}

/* A uprobe at the same place would be shared, with its copy of the old instruction. */
static bool file_outwait_old_uprobes(struct probe_file *file)
{
	unsigned long deadline = jiffies + 2 * IOTRACE_BLOCKER_PATIENCE;

	while (iotrace_watch_has_stale_twin(file->watch)) {
		if (time_after(jiffies, deadline))
			return false;
		schedule_timeout_idle(FILE_RETRY);
	}
	return true;
}

static int batch_arm(struct probe_file *file, struct batch *batch)
{
	if (!file_outwait_old_uprobes(file))
		return -ETXTBSY;
	while (batch->armed < batch->count) {
		struct iotrace_probe *probe = &batch->probes[batch->armed];

		if (batch_is_retired(batch))
			return iotrace_watch_is_written(file->watch) ? -ESTALE : -ECANCELED;
		if (!file_read_in(file, probe))
			return -EIO;
		batch->blocker = file_find_blocker(file, probe);
		if (batch->blocker)
			return -EBUSY;
		if (iotrace_watch_is_written(file->watch))
			return -ESTALE;
		probe->uprobe = iotrace_uprobe_register(file->inode, probe->offset,
							probe->tells_of_load ? 0 : probe->semaphore,
							&probe->consumer);
		/* Its errors include one that must not reach user space. */
		if (IS_ERR(probe->uprobe))
			return PTR_ERR(probe->uprobe) == -ENOMEM ? -ENOMEM : -EINVAL;
		WRITE_ONCE(batch->armed, batch->armed + 1);
		cond_resched();
	}
	return 0;
}

/* Arms the next batch that waits for it, and returns a reference to that; or NULL. */
static struct batch *file_arm_next(struct probe_file *file)
{
	struct iotrace_trace *trace = file->trace;
	struct batch *batch, *found = NULL;

	mutex_lock(&trace->lock);
	list_for_each_entry(batch, &file->batches, link)
		if (!found && !batch->begun)
			found = batch;
	if (found)
		found->begun = true;
	mutex_unlock(&trace->lock);
	if (!found)
		return NULL;

	kref_get(&found->ref);
	found->err = batch_arm(file, found);
	found->refused = found->armed;
	if (found->err) {
		mutex_lock(&trace->lock);
		batch_retire(found);
		mutex_unlock(&trace->lock);
	}
	return found;
}

/* Returns false if a site could not be placed. */
static bool batch_offer(struct probe_file *file, struct batch *batch)
{
	u32 i;

	for (i = 0; i < batch->armed && !batch_is_retired(batch); i++) {
		struct iotrace_probe *probe = &batch->probes[i];

		if (probe->loaded_only && probe->distance &&
		    (!file_read_in(file, probe) || file_find_blocker(file, probe) ||
		     iotrace_loads_offer(probe)))
			return false;
		cond_resched();
	}
	return true;
}

/* For the threads that have loaded the file, and wait for its sites. */
static void file_serve_loads(struct probe_file *file)
{
	long asked = atomic_long_read(&file->loads.asked);
	struct iotrace_trace *trace = file->trace;
	struct batch *batch;
	bool placed = true;

	if (asked == file->loads.served)
		return;
	mutex_lock(&trace->lock);
	list_for_each_entry(batch, &file->batches, link) {
		mutex_unlock(&trace->lock);
		placed = placed && batch_offer(file, batch);
		mutex_lock(&trace->lock);
	}
	mutex_unlock(&trace->lock);
	if (!placed)
		iotrace_holds_miss(trace);
	iotrace_loads_release(&file->loads, asked);
}

/* Returns 0, or the PID of a blocker. */
static u32 batch_disarm(struct probe_file *file, struct batch *batch)
{
	while (batch->armed) {
		struct iotrace_probe *probe = &batch->probes[batch->armed - 1];
		u32 blocker;

		file_read_in(file, probe);
		blocker = file_find_blocker(file, probe);
		if (blocker)
			return blocker;
		iotrace_uprobe_unregister(probe->uprobe, file->inode, probe->offset,
					  &probe->consumer);
		WRITE_ONCE(batch->armed, batch->armed - 1);
		cond_resched();
	}
	return 0;
}

/*
 * Disarms the retired batches, and moves them to @gone. Returns 0, or the PID of a blocker. The last
 * site goes first, so an entry outlasts its exits, which may rely on iotrace_arch_enter_site() there.
 */
static u32 file_disarm(struct probe_file *file, struct list_head *gone)
{
	struct iotrace_trace *trace = file->trace;
	struct batch *batch, *next;
	u32 blocker = 0;

	/* Others only append, so next stays in the list while that is unlocked. */
	mutex_lock(&trace->lock);
	list_for_each_entry_safe_reverse(batch, next, &file->batches, link) {
		if (!batch->begun || !batch_is_retired(batch))
			continue;
		mutex_unlock(&trace->lock);
		blocker = batch_disarm(file, batch);
		mutex_lock(&trace->lock);
		if (blocker)
			break;
		list_move(&batch->link, gone);
		iotrace_user(trace)->nr_sites -= batch->count;
		trace->backlog -= batch->count;
	}
	mutex_unlock(&trace->lock);
	return blocker;
}

static void file_free_batches(struct probe_file *file, struct list_head *gone)
{
	struct batch *batch, *next;

	if (!list_empty(gone))
		uprobe_unregister_sync();
	list_for_each_entry_safe(batch, next, gone, link) {
		iotrace_trace_charge(file->trace, -batch_memory(batch->count), NULL);
		kref_put(&batch->ref, batch_free);
	}
}

static void file_tell(struct probe_file *file, enum iotrace_change change)
{
	struct iotrace_rec_changed rec = { .fd = file->fd, .change = change };
	struct iotrace_trace *trace = file->trace;

	mutex_lock(&trace->lock);
	if (!trace->stopping) {
		iotrace_user(trace)->files_changed += change == IOTRACE_CHANGE_WRITTEN;
		iotrace_names_write(trace, IOTRACE_REC_CHANGED, &rec.rec, sizeof(rec));
	}
	mutex_unlock(&trace->lock);
}

static void file_notice_changes(struct probe_file *file)
{
	if (!file->told_written && iotrace_watch_is_written(file->watch)) {
		file->told_written = true;
		mutex_lock(&file->trace->lock);
		file_retire(file);
		mutex_unlock(&file->trace->lock);
		/* No hit is written after the record. */
		synchronize_rcu();
		file_tell(file, IOTRACE_CHANGE_WRITTEN);
	}
	if (!file->told_unlinked && iotrace_watch_is_unlinked(file->watch)) {
		file->told_unlinked = true;
		file_tell(file, IOTRACE_CHANGE_UNLINKED);
	}
}

/* In its own work, once it is off the trace's list. */
static void file_destroy(struct probe_file *file)
{
	struct iotrace_trace *trace = file->trace;

	iotrace_watch_destroy(file->watch);
	cancel_delayed_work(&file->work);
	/* A worker's fput() would be put off, and an umount right after the trace would fail. */
	iotrace_fput_now(file->file);
	kfree(file);
	iotrace_trace_charge(trace, -(s64)FILE_MEMORY, NULL);
	/* Likewise an rmmod. */
	iotrace_watch_flush();

	kref_get(&trace->ref);
	mutex_lock(&trace->lock);
	WRITE_ONCE(trace->nr_workers, trace->nr_workers - 1);
	iotrace_teardown_continue(trace);
	iotrace_trace_unlock(trace);
}

/* Notes @blocker, and sees to the next run. Returns false if there is nothing left to run for. */
static bool file_go_on(struct probe_file *file, u32 blocker, bool again)
{
	struct iotrace_trace *trace = file->trace;
	bool empty;

	mutex_lock(&trace->lock);
	WRITE_ONCE(trace->nr_blocked, trace->nr_blocked + !!blocker - !!file->blocker);
	file->blocker = blocker;
	empty = list_empty(&file->batches);
	if (empty)
		list_del(&file->link);
	else if (again || blocker)
		queue_delayed_work(iotrace_workqueue, &file->work, again ? 0 : FILE_RETRY);
	if (blocker)
		iotrace_teardown_continue(trace);
	mutex_unlock(&trace->lock);
	return !empty;
}

static void file_work(struct work_struct *work)
{
	struct probe_file *file = container_of(to_delayed_work(work), struct probe_file, work);
	struct batch *asked;
	LIST_HEAD(gone);
	u32 blocker;

	file_notice_changes(file);
	asked = file_arm_next(file);
	file_serve_loads(file);
	blocker = file_disarm(file, &gone);
	if (file->told_written)
		iotrace_watch_release(file->watch);
	/* What follows may wait for every handler, and so for one that waits for the owner. */
	if (asked && iotrace_holds_wait_for_owner(iotrace_user(file->trace)->holds))
		complete(&asked->answered);
	file_free_batches(file, &gone);
	if (!file_go_on(file, blocker, asked))
		file_destroy(file);
	if (asked) {
		complete(&asked->answered);
		kref_put(&asked->ref, batch_free);
	}
}

/* With the trace locked. Takes a reference of its own to @opened. */
static struct probe_file *file_create(struct iotrace_trace *trace, struct file *opened, u32 fd,
				      struct netlink_ext_ack *extack)
{
	int err = iotrace_trace_charge(trace, FILE_MEMORY, extack);
	struct probe_file *file;

	if (err)
		return ERR_PTR(err);
	file = kzalloc(sizeof(*file), GFP_KERNEL);
	err = -ENOMEM;
	if (file) {
		file->trace = trace;
		file->inode = d_real_inode(opened->f_path.dentry);
		file->fd = fd;
		INIT_LIST_HEAD(&file->batches);
		INIT_DELAYED_WORK(&file->work, file_work);
		iotrace_loads_init(&file->loads, file->inode, &file->work);
		file->watch = iotrace_watch_create(opened, file->inode);
		err = PTR_ERR_OR_ZERO(file->watch);
	}
	if (err) {
		kfree(file);
		iotrace_trace_charge(trace, -(s64)FILE_MEMORY, NULL);
		return ERR_PTR(err);
	}
	file->file = get_file(opened);
	list_add_tail(&file->link, &iotrace_user(trace)->probe_files);
	WRITE_ONCE(trace->nr_workers, trace->nr_workers + 1);
	iotrace_watch_notify(file->watch, &file->work);
	return file;
}

static struct probe_file *file_find(struct iotrace_trace *trace, struct file *opened)
{
	struct probe_file *file;

	list_for_each_entry(file, &iotrace_user(trace)->probe_files, link)
		if (file_inode(file->file) == file_inode(opened) &&
		    file->inode == d_real_inode(opened->f_path.dentry))
			return file;
	return NULL;
}

/* Returns site @index of a PROBE message, or NULL. With @count, also counts them all. */
static const struct nlattr *batch_site(struct genl_info *info, u32 index, u32 *count)
{
	const struct nlattr *attr, *found = NULL;
	u32 at = 0;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (nla_type(attr) == IOTRACE_A_SITE && at++ == index)
			found = attr;
	if (count)
		*count = at;
	return found;
}

static int batch_parse(struct iotrace_trace *trace, struct batch *batch, struct file *opened,
		       struct genl_info *info)
{
	u64 size = i_size_read(d_real_inode(opened->f_path.dentry));
	struct iotrace_probe *probe = batch->probes;
	const struct nlattr *attr;
	int left, err = 0;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (!err && nla_type(attr) == IOTRACE_A_SITE)
			err = iotrace_probe_init(probe++, trace, attr, size, info->extack);
	return err;
}

/* Hands @batch to its file's worker. */
static int batch_submit(struct iotrace_trace *trace, struct batch *batch, struct file *opened,
			struct genl_info *info)
{
	u32 fd = nla_get_u32(info->attrs[IOTRACE_A_FD]), i;
	int err = batch_parse(trace, batch, opened, info);
	struct probe_file *file;

	if (err)
		return err;
	file = file_find(trace, opened) ?: file_create(trace, opened, fd, info->extack);
	if (IS_ERR(file))
		return PTR_ERR(file);
	for (i = 0; i < batch->count; i++) {
		batch->probes[i].watch = file->watch;
		batch->probes[i].loads = &file->loads;
	}
	kref_get(&batch->ref);
	list_add_tail(&batch->link, &file->batches);
	iotrace_user(trace)->nr_sites += batch->count;
	trace->backlog += batch->count;
	mod_delayed_work(iotrace_workqueue, &file->work, 0);
	return 0;
}

/* The sender has generic netlink locked against new families, so it waits only for progress. */
static int batch_await(struct iotrace_trace *trace, struct batch *batch, struct genl_info *info)
{
	struct netlink_ext_ack *extack = info->extack;
	int err = -ECANCELED;
	long left;
	u32 armed;

	mutex_unlock(&trace->lock);
	do {
		armed = READ_ONCE(batch->armed);
		left = wait_for_completion_killable_timeout(&batch->answered, IOTRACE_PATIENCE);
	} while (!left && READ_ONCE(batch->armed) != armed);
	mutex_lock(&trace->lock);
	/* The worker runs once more after its answer, and so finds a batch that is retired now. */
	if (left > 0 || try_wait_for_completion(&batch->answered))
		err = batch->err;
	else
		batch_retire(batch);
	if (!left && err == -ECANCELED)
		return refuse(extack, NULL, -ETIMEDOUT, "its storage does not answer");

	switch (err) {
	case -EBUSY:
		nl_set_extack_cookie_u64(extack, batch->blocker);
		return refuse(extack, NULL, err, "a process is stuck with its memory map locked");
	case -ESTALE:
		return refuse(extack, NULL, err, "the file is being written");
	case -ETXTBSY:
		return refuse(extack, NULL, err, "its earlier contents still have breakpoints");
	case -EINVAL:
		return refuse(extack, batch_site(info, batch->refused, NULL), err,
			      "the kernel cannot put a probe there");
	default:
		return err;
	}
}

static int batch_add(struct iotrace_trace *trace, u32 count, struct file *opened,
		     struct genl_info *info)
{
	int err = iotrace_trace_charge(trace, batch_memory(count), info->extack);
	struct batch *batch;

	if (err)
		return err;
	batch = kvzalloc(struct_size(batch, probes, count), GFP_KERNEL | __GFP_NOWARN);
	if (!batch) {
		iotrace_trace_charge(trace, -batch_memory(count), NULL);
		return -ENOMEM;
	}
	kref_init(&batch->ref);
	init_completion(&batch->answered);
	batch->count = count;
	err = batch_submit(trace, batch, opened, info);
	if (err)
		iotrace_trace_charge(trace, -batch_memory(count), NULL);
	else
		err = batch_await(trace, batch, info);
	kref_put(&batch->ref, batch_free);
	return err;
}

int iotrace_probe_files_add(struct genl_info *info, struct iotrace_trace *trace)
{
	const struct nlattr *fd = info->attrs[IOTRACE_A_FD];
	struct file *opened;
	u32 count;
	int err;

	if (!(trace->config->flags & IOTRACE_F_PROBES) || trace->stopping)
		return refuse(info->extack, NULL, -EINVAL, "the trace takes no probes");
	if (!batch_site(info, 0, &count))
		return refuse(info->extack, NULL, -EINVAL, "there are no sites");
	if (count > IOTRACE_MAX_SITES - iotrace_user(trace)->nr_sites)
		return refuse(info->extack, NULL, -E2BIG, "too many sites");

	opened = fd ? fget(nla_get_u32(fd)) : NULL;
	if (!opened || !(opened->f_mode & FMODE_READ) || (opened->f_flags & O_DIRECT) ||
	    !S_ISREG(file_inode(opened)->i_mode))
		err = refuse(info->extack, fd, -EBADF,
			     "give a regular file, open for reading through the page cache");
	else
		err = batch_add(trace, count, opened, info);
	if (opened)
		fput(opened);
	return err;
}

/* Returns how many sites of @batch have @cookie. Only an unregistering lowers a semaphore safely. */
static int batch_dismiss(struct batch *batch, u32 cookie, bool is_trial)
{
	struct iotrace_probe *probe;
	int count = 0;

	for (probe = batch->probes; probe < batch->probes + batch->count; probe++) {
		if (probe->cookie != cookie)
			continue;
		if (probe->semaphore)
			return -EINVAL;
		if (!is_trial)
			WRITE_ONCE(probe->dismissed, true);
		count++;
	}
	return count;
}

static int files_dismiss(struct iotrace_trace *trace, u32 cookie, bool is_trial)
{
	struct probe_file *file;
	struct batch *batch;
	int err = -ENOENT, count;

	list_for_each_entry(file, &iotrace_user(trace)->probe_files, link) {
		list_for_each_entry(batch, &file->batches, link) {
			count = batch_dismiss(batch, cookie, is_trial);
			if (count < 0)
				return count;
			if (count)
				err = 0;
		}
	}
	return err;
}

int iotrace_probe_files_dismiss(struct genl_info *info, struct iotrace_trace *trace)
{
	const struct nlattr *cookie = info->attrs[IOTRACE_A_COOKIE];
	int err;

	if (!cookie)
		return refuse(info->extack, NULL, -EINVAL, "give the cookie of a site");
	/* A refusal must leave every site as it was. */
	err = files_dismiss(trace, nla_get_u32(cookie), true);
	if (err)
		return refuse(info->extack, cookie, err,
			      "there is no such site, or one has a semaphore");
	return files_dismiss(trace, nla_get_u32(cookie), false);
}

void iotrace_probe_files_retire(struct iotrace_trace *trace)
{
	struct probe_file *file;

	list_for_each_entry(file, &iotrace_user(trace)->probe_files, link) {
		file_retire(file);
		mod_delayed_work(iotrace_workqueue, &file->work, 0);
	}
}

u32 iotrace_probe_files_blocker(struct iotrace_trace *trace)
{
	struct probe_file *file;

	list_for_each_entry(file, &iotrace_user(trace)->probe_files, link)
		if (file->blocker)
			return file->blocker;
	return 0;
}
