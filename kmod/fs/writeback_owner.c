// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/log2.h>
#include <linux/sizes.h>

#include "compat/task.h"
#include "core/filter.h"
#include "core/names.h"
#include "fs/path.h"
#include "fs/source.h"
#include "fs/writeback_owner.h"

#define OWNER_WAYS 8
/* A writer holds an entry for a few stores, with interrupts off. */
#define OWNER_TRIES 64

/* Eight files for each request of the table, but many CPUs do not make for many more files. */
static u32 owner_sets(const struct iotrace_config *config)
{
	u32 files = min_t(u32, config->table_size * 8, SZ_256K);

	return roundup_pow_of_two(max(files, config->table_size)) / OWNER_WAYS;
}

size_t iotrace_writeback_owner_memory(const struct iotrace_config *config)
{
	return sizeof(struct iotrace_writeback_owner) * OWNER_WAYS * owner_sets(config);
}

/* An inode's memory and its number are both reused, but not with the same generation. */
static u64 owner_file(struct iotrace_trace *trace, struct inode *inode)
{
	u64 key = siphash_3u64((unsigned long)inode, inode->i_ino, inode->i_generation,
			       &iotrace_fs(trace)->secret);

	return key ?: 1;
}

/* Returns @file's entry, or else the one of its set that is best forgotten. */
static struct iotrace_writeback_owner *owner_seek(struct iotrace_trace *trace, u64 file)
{
	struct iotrace_writeback_owner *set = iotrace_fs(trace)->writeback_owners +
					      (file & (owner_sets(trace->config) - 1)) * OWNER_WAYS;
	struct iotrace_writeback_owner *victim = set;
	u64 best = 0;
	unsigned int way;

	for (way = 0; way < OWNER_WAYS; way++) {
		u64 held = READ_ONCE(set[way].file);
		u64 score = (u64)!held << 63 | (u64)!READ_ONCE(set[way].pending) << 62 |
			    (u32)(jiffies - READ_ONCE(set[way].when));

		if (held == file)
			return &set[way];
		if (score > best) {
			best = score;
			victim = &set[way];
		}
	}
	return victim;
}

static bool owner_read(const struct iotrace_writeback_owner *entry,
		       struct iotrace_writeback_owner *copy)
{
	unsigned int tries;

	for (tries = 0; tries < OWNER_TRIES; tries++) {
		/* Pairs with owner_write(). */
		u32 sequence = smp_load_acquire(&entry->sequence);

		data_race(*copy = *entry); /* a torn copy is not used */
		/* The copy is made before the sequence is read again. */
		smp_rmb();
		if (!(sequence & 1) && READ_ONCE(entry->sequence) == sequence)
			return true;
		cpu_relax();
	}
	return false;
}

/* Returns false if the writer of a dirty file has been forgotten. */
static bool owner_write(struct iotrace_writeback_owner *entry, struct iotrace_writeback_owner *new)
{
	u32 sequence = READ_ONCE(entry->sequence) & ~1U;
	bool kept;

	if (cmpxchg(&entry->sequence, sequence, sequence + 1) != sequence)
		return READ_ONCE(entry->file) == new->file;
	kept = !entry->pending || entry->file == new->file;
	new->sequence = sequence + 1;
	data_race(*entry = *new); /* readers see the odd sequence */
	/* Pairs with owner_read(). */
	smp_store_release(&entry->sequence, sequence + 2);
	return kept;
}

/* Whether @inode's writeback may reach a traced disk. The names of other files are left out. */
static bool owner_may_be_traced(struct iotrace_trace *trace, struct inode *inode)
{
	struct gendisk *disk;

	if (!S_ISREG(inode->i_mode))
		return false;
	disk = inode->i_sb->s_bdev->bd_disk;
	return !queue_is_mq(disk->queue) || iotrace_filter_disk(trace, disk_devt(disk));
}

static void owner_note(struct iotrace_trace *trace, struct inode *inode)
{
	struct iotrace_writeback_owner new = { .file = owner_file(trace, inode), .when = jiffies };
	struct iotrace_writeback_owner *entry = owner_seek(trace, new.file);
	struct iotrace_rec_io owner = { .pid = current->tgid, .tid = current->pid };
	struct cgroup *cgroup;

	/* A run of writes by one thread leaves the entry alone. */
	if (new.file == READ_ONCE(entry->file) && owner.tid == READ_ONCE(entry->tid) &&
	    new.when == READ_ONCE(entry->when) && READ_ONCE(entry->pending))
		return;
	cgroup = iotrace_io_cgroup(NULL, current);
	iotrace_names_current(owner.comm);
	new.pid = owner.pid;
	new.tid = owner.tid;
	memcpy(new.comm, owner.comm, sizeof(new.comm));
	new.is_kernel = !!(current->flags & PF_KTHREAD);
	new.pending = true;
	new.filter_result = iotrace_filter_owner(trace, &owner, cgroup);
	if (cgroup && new.filter_result == IOTRACE_KEEP) {
		new.cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
	if (new.filter_result == IOTRACE_KEEP && owner_may_be_traced(trace, inode))
		new.name = iotrace_path_name(trace, inode);
	if (!owner_write(entry, &new))
		__this_cpu_inc(iotrace_fs(trace)->cpus->owners_lost);
}

/*
 * Writeback and reclaim dirty again a page that they cannot write yet, and the flusher
 * works under a plug. Other kernel threads, as of loop and nfsd, write files for real.
 */
static bool owner_is_writing(void)
{
	return in_task() && !(current->flags & PF_MEMALLOC) &&
	       !((current->flags & PF_KTHREAD) && current->plug);
}

void iotrace_writeback_owner_note(struct iotrace_trace *trace, struct address_space *mapping)
{
	struct inode *inode = mapping ? mapping->host : NULL;
	unsigned long flags;

	if (!inode || !READ_ONCE(trace->running) || !owner_is_writing() ||
	    !(S_ISBLK(inode->i_mode) || (S_ISREG(inode->i_mode) && inode->i_sb->s_bdev)))
		return;
	local_irq_save(flags);
	owner_note(trace, inode);
	local_irq_restore(flags);
}

/* Returns @inode's entry, and a @copy that is of one moment; or NULL. */
static struct iotrace_writeback_owner *owner_find(struct iotrace_trace *trace, struct inode *inode,
						  struct iotrace_writeback_owner *copy)
{
	u64 file = owner_file(trace, inode);
	struct iotrace_writeback_owner *entry = owner_seek(trace, file);

	return owner_read(entry, copy) && copy->file == file ? entry : NULL;
}

u64 iotrace_writeback_owner_name(struct iotrace_trace *trace, struct inode *inode)
{
	struct iotrace_writeback_owner owner;

	return owner_find(trace, inode, &owner) ? owner.name : 0;
}

bool iotrace_writeback_owner_find(struct iotrace_trace *trace, struct inode *inode,
				  struct iotrace_writeback_owner *owner)
{
	struct iotrace_writeback_owner *entry = owner_find(trace, inode, owner);

	if (entry && owner->pending && !mapping_tagged(&inode->i_data, PAGECACHE_TAG_DIRTY))
		WRITE_ONCE(entry->pending, false);
	return entry;
}
