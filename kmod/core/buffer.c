// SPDX-License-Identifier: GPL-2.0
/*
 * Relay supplies the memory, on every CPU that is or comes online. The ring and
 * the file operations are ours: relay's own show half-written records, drop
 * without counting, do not pin the module, and are refused under lockdown because
 * they have mmap.
 */
#include <linux/cpu.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/relay.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/kernel.h"
#include "core/buffer.h"

#define BUFFER_FILE_PREFIX "cpu"

/* Covers a clock read that the processor moves past a barrier. */
#define WATERMARK_MARGIN_NS (10 * NSEC_PER_USEC)

static struct dentry *buffer_root;

int iotrace_buffer_module_init(void)
{
	buffer_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	return PTR_ERR_OR_ZERO(buffer_root);
}

void iotrace_buffer_module_exit(void)
{
	debugfs_remove(buffer_root);
}

/* There is slack past the end, so a record is written whole and then wrapped. */
void iotrace_ring_wrap(struct iotrace_ring *ring)
{
	ring->offset -= ring->size;
	memcpy(ring->data, ring->data + ring->size, ring->offset);
}

/* A handler may hold any lock, so the wakeup is left to an interrupt. */
void iotrace_ring_wake(struct iotrace_ring *ring)
{
	ring->wake_at = ring->head + ring->size / 8;
	irq_work_queue(&ring->buffers->wake);
}

static void buffers_wake_in_worker(struct work_struct *work)
{
	wake_up_interruptible(&container_of(work, struct iotrace_buffers, rt_wake)->wait);
}

/*
 * Hard interrupt, on RT too: the kernel touches an irq_work after irq_work_sync() has returned,
 * and only an interrupt is sure to be over after a grace period. There the queue's lock sleeps.
 */
static void buffers_wake(struct irq_work *work)
{
	struct iotrace_buffers *buffers = container_of(work, struct iotrace_buffers, wake);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_highpri_wq, &buffers->rt_wake);
	else
		wake_up_interruptible(&buffers->wait);
}

u64 iotrace_buffers_watermark(struct iotrace_buffers *buffers)
{
	u64 watermark = ktime_get_ns() - WATERMARK_MARGIN_NS;
	unsigned int cpu;

	/* Pairs with iotrace_ring_begin(). */
	smp_mb();
	for_each_possible_cpu(cpu) {
		/* Pairs with iotrace_ring_end(). */
		u64 since = smp_load_acquire(&per_cpu_ptr(buffers->rings, cpu)->writing_since);

		if (since)
			watermark = min(watermark, since);
	}
	return watermark;
}

static void buffers_free(struct kref *ref)
{
	struct iotrace_buffers *buffers = container_of(ref, struct iotrace_buffers, ref);

	put_pid(buffers->reader);
	free_percpu(buffers->rings);
	kfree_rcu(buffers, rcu);
}

/*
 * The file operations run in process context. debugfs does not remove a file
 * while one runs, and afterwards calls only release, so ring->data is safe here.
 */
static int buffer_open(struct inode *inode, struct file *file)
{
	struct iotrace_ring *ring = inode->i_private;

	/* Reading consumes, so a stray grep through debugfs would lose events unseen. */
	if (!capable(CAP_SYS_ADMIN) || task_tgid(current) != ring->buffers->reader)
		return -EPERM;
	kref_get(&ring->buffers->ref);
	file->private_data = ring;
	return nonseekable_open(inode, file);
}

static int buffer_release(struct inode *inode, struct file *file)
{
	struct iotrace_ring *ring = file->private_data;

	kref_put(&ring->buffers->ref, buffers_free);
	return 0;
}

static ssize_t buffer_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct iotrace_ring *ring = file->private_data;
	size_t offset, first;
	bool finished;
	ssize_t ret;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (!count)
		return 0;
	if (mutex_lock_interruptible(&ring->read_lock))
		return -ERESTARTSYS;

	/* Pairs with iotrace_buffers_finish(): if it is set, head is final. */
	finished = smp_load_acquire(&ring->buffers->finished);
	/* Pairs with iotrace_ring_commit(). */
	count = min_t(u64, count, smp_load_acquire(&ring->head) - ring->tail);
	offset = ring->tail % ring->size;
	first = min_t(size_t, count, ring->size - offset);

	if (!count) {
		ret = finished ? 0 : -EAGAIN;
	} else if (copy_to_user(to, ring->data + offset, first) ||
		   copy_to_user(to + first, ring->data, count - first)) {
		ret = -EFAULT;
	} else {
		/* Pairs with iotrace_ring_reserve(). */
		smp_store_release(&ring->tail, ring->tail + count);
		ret = count;
	}
	mutex_unlock(&ring->read_lock);
	return ret;
}

static __poll_t buffer_poll(struct file *file, poll_table *wait)
{
	struct iotrace_ring *ring = file->private_data;
	__poll_t events = 0;

	poll_wait(file, &ring->buffers->wait, wait);
	if (READ_ONCE(ring->head) - READ_ONCE(ring->tail) >= ring->size / 4 ||
	    READ_ONCE(ring->buffers->called))
		events |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(ring->buffers->finished))
		events |= EPOLLHUP;
	return events;
}

static const struct file_operations buffer_fops = {
	.owner = THIS_MODULE,
	.open = buffer_open,
	.release = buffer_release,
	.read = buffer_read,
	.poll = buffer_poll,
};

/* Process context, under relay's mutex: from relay_open(), or before a CPU comes online. */
static struct dentry *buffer_create_file(const char *name, struct dentry *parent, umode_t mode,
					 struct rchan_buf *buf, int *is_global)
{
	struct iotrace_buffers *buffers = buf->chan->private_data;
	struct iotrace_ring *ring;
	struct dentry *file;
	unsigned int cpu;

	/* Relay has not set buf->cpu yet. */
	if (kstrtouint(name + strlen(BUFFER_FILE_PREFIX), 10, &cpu) || cpu >= nr_cpu_ids)
		return NULL;
	ring = per_cpu_ptr(buffers->rings, cpu);
	ring->data = buf->start;
	ring->size = buffers->size;

	/* Under lockdown, RHEL 9 opens a file only if it has this mode. buffer_open() guards it. */
	file = debugfs_create_file(name, 0444, parent, ring, &buffer_fops);
	if (IS_ERR(file)) {
		ring->size = 0;
		return NULL;
	}
	atomic_inc(&buffers->count);
	return file;
}

static int buffer_remove_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

static IOTRACE_RELAY_CONST struct rchan_callbacks buffer_callbacks = {
	.create_buf_file = buffer_create_file,
	.remove_buf_file = buffer_remove_file,
};

static size_t buffer_allocation(u32 size)
{
	return PAGE_ALIGN(size) + PAGE_ALIGN(IOTRACE_RECORD_MAX);
}

u64 iotrace_buffers_memory(u32 size)
{
	return (u64)buffer_allocation(size) * num_possible_cpus();
}

static int buffers_open(struct iotrace_buffers *buffers, u32 id)
{
	unsigned int cpu;
	char name[16];

	buffers->rings = alloc_percpu(struct iotrace_ring);
	if (!buffers->rings)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct iotrace_ring *ring = per_cpu_ptr(buffers->rings, cpu);

		ring->buffers = buffers;
		ring->now = ktime_get_ns();
		mutex_init(&ring->read_lock);
	}

	snprintf(name, sizeof(name), "%u", id);
	buffers->dir = debugfs_create_dir(name, buffer_root);
	if (IS_ERR(buffers->dir))
		return PTR_ERR(buffers->dir);

	/* Or a CPU halfway online would be passed over both here and by relay's notifier. */
	cpus_read_lock();
	buffers->relay = relay_open(BUFFER_FILE_PREFIX, buffers->dir,
				    buffer_allocation(buffers->size), 1, &buffer_callbacks,
				    buffers);
	cpus_read_unlock();
	return buffers->relay ? 0 : -ENOMEM;
}

struct iotrace_buffers *iotrace_buffers_create(u32 id, u32 size)
{
	struct iotrace_buffers *buffers = kzalloc(sizeof(*buffers), GFP_KERNEL);
	int err;

	if (!buffers)
		return ERR_PTR(-ENOMEM);
	kref_init(&buffers->ref);
	init_waitqueue_head(&buffers->wait);
	/* Elsewhere it is a hard interrupt anyway, and lockdep must not hold it to the rules of RT. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		buffers->wake = IRQ_WORK_INIT_HARD(buffers_wake);
	else
		init_irq_work(&buffers->wake, buffers_wake);
	INIT_WORK(&buffers->rt_wake, buffers_wake_in_worker);
	buffers->reader = get_pid(task_tgid(current));
	/* Not to pages, so that a size means the same on every machine. */
	buffers->size = ALIGN(size, SZ_4K);

	err = buffers_open(buffers, id);
	if (err) {
		iotrace_buffers_destroy(buffers);
		return ERR_PTR(err);
	}
	return buffers;
}

void iotrace_buffers_finish(struct iotrace_buffers *buffers)
{
	/* Pairs with buffer_read(). */
	smp_store_release(&buffers->finished, true);
	wake_up_interruptible(&buffers->wait);
}

void iotrace_buffers_destroy(struct iotrace_buffers *buffers)
{
	irq_work_sync(&buffers->wake);
	cancel_work_sync(&buffers->rt_wake);
	if (buffers->relay)
		relay_close(buffers->relay);
	debugfs_remove(buffers->dir);
	kref_put(&buffers->ref, buffers_free);
}
