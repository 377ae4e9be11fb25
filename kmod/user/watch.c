// SPDX-License-Identifier: GPL-2.0
#include <linux/fsnotify_backend.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "core/trace.h"
#include "user/watch.h"

/* While a writer is held, closing an inotify or fanotify descriptor waits too. */
#define WATCH_HOLD (5 * HZ)

/* Of these, only FS_OPEN_PERM comes before O_TRUNC on every kernel. Not every kernel has it. */
#define WATCH_OPENS  (FS_OPEN_PERM | FS_OPEN)
#define WATCH_WRITES (FS_MODIFY | FS_CLOSE_WRITE)
#define WATCH_EVENTS (WATCH_OPENS | WATCH_WRITES | FS_ATTRIB | FS_MOVE_SELF)

struct watch_mark {
	struct fsnotify_mark mark;
	struct iotrace_watch *watch; /* NULL if the mark is not in use */
	struct inode *inode;
	int writers;	    /* as there were at first */
	unsigned int links; /* at the last event */
};

struct iotrace_watch {
	struct kref ref;       /* one for the creator, and one for each mark */
	struct list_head link; /* under watches_lock */
	struct inode *inode;   /* beneath any overlay */
	struct dentry *dentry;
	struct timespec64 mtime;
	loff_t size;
	bool written;
	bool unlinked;
	unsigned long hold_until; /* 0 until a writer has come; set under watches_lock */
	struct completion released;

	spinlock_t lock; /* guards work */
	struct delayed_work *work;

	struct fsnotify_group *group; /* of its own, since a group has one mark on an inode */
	struct watch_mark marks[2];   /* an overlay passes few events down, and none up */
};

static DEFINE_MUTEX(watches_lock);
static LIST_HEAD(watches);

static void watch_kick(struct iotrace_watch *watch)
{
	spin_lock(&watch->lock);
	if (watch->work)
		mod_delayed_work(iotrace_workqueue, watch->work, 0);
	spin_unlock(&watch->lock);
}

static void watch_tell(struct iotrace_watch *watch, bool *what)
{
	if (READ_ONCE(*what))
		return;
	WRITE_ONCE(*what, true);
	watch_kick(watch);
}

/* The inode's watches get the event in turn. All are told now, so that their waits overlap. */
static void watch_hold_writer(struct iotrace_watch *watch, const struct inode *inode)
{
	struct iotrace_watch *twin;
	long left;

	mutex_lock(&watches_lock);
	list_for_each_entry(twin, &watches, link) {
		if ((twin->inode != inode && d_inode(twin->dentry) != inode) || twin->hold_until)
			continue;
		twin->hold_until = (jiffies + WATCH_HOLD) | 1;
		watch_tell(twin, &twin->written);
	}
	left = watch->hold_until ? (long)(watch->hold_until - jiffies) : 0;
	mutex_unlock(&watches_lock);
	if (left > 0)
		wait_for_completion_killable_timeout(&watch->released, left);
}

/* In the task that caused the event, which may hold the inode's lock unless it is opening. */
static int watch_event(struct fsnotify_mark *fsnotify, u32 mask, struct inode *unused,
		       struct inode *dir, IOTRACE_FSNOTIFY_NAME)
{
	struct watch_mark *mark = container_of(fsnotify, struct watch_mark, mark);
	struct iotrace_watch *watch = mark->watch;
	unsigned int links = mark->inode->i_nlink;

	if (mask & WATCH_WRITES)
		watch_tell(watch, &watch->written);
	if ((mask & FS_MOVE_SELF) || ((mask & FS_ATTRIB) && xchg(&mark->links, links) > links))
		watch_tell(watch, &watch->unlinked);
	/* It may have a new time, or an overlay may have copied it up. */
	if (mask & FS_ATTRIB)
		watch_kick(watch);
	/* The event does not say how the file is opened, but a writer has been counted by now. */
	if ((mask & WATCH_OPENS) && atomic_read(&mark->inode->i_writecount) > mark->writers)
		watch_hold_writer(watch, mark->inode);
	return 0;
}

/* A mark can outlive its trace, in an event that waits for a fanotify daemon. */
static void watch_free(struct kref *ref)
{
	kfree(container_of(ref, struct iotrace_watch, ref));
	module_put(THIS_MODULE);
}

/* In fsnotify's worker, once no event can be using the mark. */
static void watch_free_mark(struct fsnotify_mark *fsnotify)
{
	kref_put(&container_of(fsnotify, struct watch_mark, mark)->watch->ref, watch_free);
}

static const struct fsnotify_ops watch_ops = {
	.handle_inode_event = watch_event,
	.free_mark = watch_free_mark,
};

static int watch_add_mark(struct iotrace_watch *watch, struct watch_mark *mark, struct inode *inode)
{
	kref_get(&watch->ref);
	mark->watch = watch;
	mark->inode = inode;
	mark->writers = max(atomic_read(&inode->i_writecount), 0);
	mark->links = inode->i_nlink;
	fsnotify_init_mark(&mark->mark, watch->group);
	mark->mark.mask = WATCH_EVENTS;
	return fsnotify_add_inode_mark(&mark->mark, inode, 0);
}

struct iotrace_watch *iotrace_watch_create(struct file *file, struct inode *inode)
{
	struct iotrace_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	int err;

	if (!watch)
		return ERR_PTR(-ENOMEM);
	watch->group = iotrace_fsnotify_group(&watch_ops);
	if (IS_ERR(watch->group)) {
		err = PTR_ERR(watch->group);
		kfree(watch);
		return ERR_PTR(err);
	}
	__module_get(THIS_MODULE);
	kref_init(&watch->ref);
	init_completion(&watch->released);
	spin_lock_init(&watch->lock);
	watch->inode = inode;
	watch->dentry = file->f_path.dentry;
	watch->mtime = iotrace_inode_mtime(watch->inode);
	watch->size = i_size_read(watch->inode);
	mutex_lock(&watches_lock);
	list_add(&watch->link, &watches);
	mutex_unlock(&watches_lock);

	err = watch_add_mark(watch, &watch->marks[0], watch->inode);
	if (!err && file_inode(file) != watch->inode)
		err = watch_add_mark(watch, &watch->marks[1], file_inode(file));
	if (!err)
		return watch;
	iotrace_watch_destroy(watch);
	return ERR_PTR(err);
}

void iotrace_watch_notify(struct iotrace_watch *watch, struct delayed_work *work)
{
	spin_lock(&watch->lock);
	watch->work = work;
	spin_unlock(&watch->lock);
}

void iotrace_watch_release(struct iotrace_watch *watch)
{
	complete_all(&watch->released);
}

void iotrace_watch_destroy(struct iotrace_watch *watch)
{
	unsigned int i;

	iotrace_watch_notify(watch, NULL);
	mutex_lock(&watches_lock);
	list_del(&watch->link);
	mutex_unlock(&watches_lock);
	iotrace_watch_release(watch);

	for (i = 0; i < ARRAY_SIZE(watch->marks) && watch->marks[i].watch; i++) {
		fsnotify_destroy_mark(&watch->marks[i].mark, watch->group);
		fsnotify_put_mark(&watch->marks[i].mark);
	}
	fsnotify_put_group(watch->group);
	kref_put(&watch->ref, watch_free);
}

/* Another machine's write causes no event. It shows in the inode when the file is next opened. */
bool iotrace_watch_is_written(struct iotrace_watch *watch)
{
	struct timespec64 mtime = iotrace_inode_mtime(watch->inode);

	if (!timespec64_equal(&mtime, &watch->mtime) || i_size_read(watch->inode) != watch->size)
		watch_tell(watch, &watch->written);
	return READ_ONCE(watch->written);
}

bool iotrace_watch_is_unlinked(struct iotrace_watch *watch)
{
	return READ_ONCE(watch->unlinked) || d_real_inode(watch->dentry) != watch->inode;
}

/* The list is bounded by the ceiling on memory. */
bool iotrace_watch_has_stale_twin(struct iotrace_watch *watch)
{
	struct iotrace_watch *other;
	bool found = false;

	mutex_lock(&watches_lock);
	list_for_each_entry(other, &watches, link)
		found |= other != watch && other->inode == watch->inode &&
			 iotrace_watch_is_written(other);
	mutex_unlock(&watches_lock);
	return found;
}

void iotrace_watch_flush(void)
{
	fsnotify_wait_marks_destroyed();
}
