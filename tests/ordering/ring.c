// SPDX-License-Identifier: GPL-2.0
/* Writers on every CPU and a reader, on the module's own buffers: all arrives, whole and in time. */

/* What is not the buffers' own does nothing here. */
struct kref {
};
struct irq_work {
};
struct work_struct {
};
struct rcu_head {
};

#define wait_queue_head_t struct kref
#define poll_table	  void

struct inode {
	void *i_private;
};

struct file {
	void *private_data;
};

struct file_operations {
	void *owner, *open, *release, *read, *poll;
};

struct rchan {
	void *private_data;
};

struct rchan_buf {
	struct rchan *chan;
	void *start;
};

struct dentry;

struct rchan_callbacks {
	struct dentry *(*create_buf_file)(const char *name, struct dentry *parent, umode_t mode,
					  struct rchan_buf *buf, int *is_global);
	void *remove_buf_file;
};

static struct rchan *relay_open(const char *prefix, struct dentry *parent, size_t size,
				size_t count, struct rchan_callbacks *callbacks, void *data)
{
	static struct rchan relay;
	char name[16];

	relay.private_data = data;
	for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
		snprintf(name, sizeof(name), "%s%u", prefix, cpu);
		callbacks->create_buf_file(name, parent, 0,
					   &(struct rchan_buf){ &relay, zeroed(size) }, NULL);
	}
	return &relay;
}

#define NOTHING(...) 0
#define IOTRACE_RELAY_CONST
#define THIS_MODULE		      NULL
#define ERESTARTSYS		      512
#define ERR_PTR(...)		      NULL
#define IRQ_WORK_INIT_HARD(...)	      ((struct irq_work){})
#define capable(...)		      true
#define copy_to_user(to, from, size)  (!memcpy(to, from, size))
#define kstrtouint(text, base, value) (*(value) = strtoul(text, NULL, base), 0)

#define IS_ERR		      NOTHING
#define PTR_ERR		      NOTHING
#define PTR_ERR_OR_ZERO	      NOTHING
#define INIT_WORK	      NOTHING
#define cancel_work_sync      NOTHING
#define cpus_read_lock	      NOTHING
#define cpus_read_unlock      NOTHING
#define debugfs_create_dir    NOTHING
#define debugfs_create_file   NOTHING
#define debugfs_remove	      NOTHING
#define free_percpu	      NOTHING
#define get_pid		      NOTHING
#define init_irq_work	      NOTHING
#define init_waitqueue_head   NOTHING
#define irq_work_queue	      NOTHING
#define irq_work_sync	      NOTHING
#define kfree_rcu	      NOTHING
#define kref_get	      NOTHING
#define kref_init	      NOTHING
#define kref_put	      NOTHING
#define nonseekable_open      NOTHING
#define poll_wait	      NOTHING
#define put_pid		      NOTHING
#define queue_work	      NOTHING
#define relay_close	      NOTHING
#define task_tgid	      NOTHING
#define wake_up_interruptible NOTHING

#include "core/buffer.c"

#define RECORDS	  50000
#define RING_SIZE 4096

_Thread_local unsigned int this_cpu;
static struct iotrace_buffers *buffers;

static u32 size_of(u32 number)
{
	return sizeof(struct iotrace_rec) + IOTRACE_REC_ALIGN * (1 + number % 23);
}

static void *write_records(void *cpu)
{
	this_cpu = (unsigned long)cpu;
	for (u32 number = 0; number < RECORDS;) {
		struct iotrace_ring *ring = iotrace_ring_begin(buffers);
		void *to = iotrace_ring_reserve(ring, size_of(number), IOTRACE_RANK_EVENT);

		if (to) {
			for (u32 at = 0; at < size_of(number); at++)
				((u8 *)to)[at] = number;
			iotrace_ring_commit(ring, IOTRACE_REC_NOTE, size_of(number++));
		}
		iotrace_ring_end(ring);
		if (!to)
			sched_yield();
	}
	return NULL;
}

/* Takes what @cpu has after record *@number. An earlier look had the watermark @passed_ns. */
static void read_records(unsigned int cpu, u32 *number, u64 passed_ns)
{
	static u64 words[RING_SIZE / sizeof(u64)];
	struct file file = { per_cpu_ptr(buffers->rings, cpu) };
	ssize_t size = buffer_read(&file, (char *)words, sizeof(words), NULL);

	for (ssize_t at = 0; at < size; at += size_of((*number)++)) {
		const struct iotrace_rec *rec = (void *)words + at;

		assert(rec->size == size_of(*number) && rec->cpu == cpu);
		assert(rec->time_ns >= passed_ns);
		for (size_t i = sizeof(*rec); i < rec->size; i++)
			assert(((const u8 *)rec)[i] == (u8)*number);
	}
}

int main(void)
{
	u32 numbers[CPUS] = { 0 }, done;
	pthread_t writers[CPUS];
	u64 passed_ns = 0;

	buffers = iotrace_buffers_create(1, RING_SIZE);
	for (unsigned long cpu = 0; cpu < CPUS; cpu++)
		pthread_create(&writers[cpu], NULL, write_records, (void *)cpu);
	do {
		u64 watermark = iotrace_buffers_watermark(buffers);

		done = 0;
		for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
			read_records(cpu, &numbers[cpu], passed_ns);
			done += numbers[cpu] == RECORDS;
		}
		passed_ns = watermark;
		sched_yield();
	} while (done < CPUS);
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		pthread_join(writers[cpu], NULL);
	return 0;
}
