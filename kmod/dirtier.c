// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "dirtier.h"
#include "files.h"
#include "filter.h"
#include "names.h"

#define DIRTIER_SET_BITS 14
#define DIRTIER_WAYS	 4
/* A writer holds an entry for a few stores, with interrupts off. */
#define DIRTIER_TRIES 64

struct iotrace_dirtier {
	u32 sequence; /* odd while a writer, which made it so with cmpxchg, has the entry */
	u32 pid;
	u32 tid;
	u8 verdict;
	bool pending; /* nothing has been written back since; only a hint */
	u64 file;     /* 0 if the entry is free */
	u64 cgroup;
	unsigned long when; /* jiffies */
	char comm[IOTRACE_COMM_SIZE];
} ____cacheline_aligned;

size_t iotrace_dirtiers_memory(const struct iotrace_config *config)
{
	if (!(config->flags & IOTRACE_F_FILES))
		return 0;
	return sizeof(struct iotrace_dirtier) * DIRTIER_WAYS << DIRTIER_SET_BITS;
}

int iotrace_dirtiers_init(struct iotrace_trace *trace)
{
	size_t size = iotrace_dirtiers_memory(trace->config);

	trace->dirtiers = size ? vzalloc(size) : NULL;
	return size && !trace->dirtiers ? -ENOMEM : 0;
}

void iotrace_dirtiers_deinit(struct iotrace_trace *trace)
{
	vfree(trace->dirtiers);
}

/* An inode's memory and its number are both reused, but not with the same generation. */
static u64 dirtier_file(struct iotrace_trace *trace, struct inode *inode)
{
	return siphash_3u64((unsigned long)inode, inode->i_ino, inode->i_generation, &trace->secret) ?:
		       1;
}

/* Returns @file's entry, or else the one of its set that is best forgotten. */
static struct iotrace_dirtier *dirtier_seek(struct iotrace_trace *trace, u64 file)
{
	struct iotrace_dirtier *set =
		trace->dirtiers + hash_64(file, DIRTIER_SET_BITS) * DIRTIER_WAYS;
	struct iotrace_dirtier *victim = set;
	u64 best = 0;
	unsigned int way;

	for (way = 0; way < DIRTIER_WAYS; way++) {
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

static bool dirtier_read(const struct iotrace_dirtier *entry, struct iotrace_dirtier *copy)
{
	unsigned int tries;

	for (tries = 0; tries < DIRTIER_TRIES; tries++) {
		/* Pairs with dirtier_write(). */
		u32 sequence = smp_load_acquire(&entry->sequence);

		data_race(*copy = *entry);
		/* The copy is made before the sequence is read again. */
		smp_rmb();
		if (!(sequence & 1) && READ_ONCE(entry->sequence) == sequence)
			return true;
		cpu_relax();
	}
	return false;
}

/* Returns false if the writer of a dirty file has been forgotten. */
static bool dirtier_write(struct iotrace_dirtier *entry, struct iotrace_dirtier *new)
{
	u32 sequence = READ_ONCE(entry->sequence) & ~1U;
	bool kept;

	if (cmpxchg(&entry->sequence, sequence, sequence + 1) != sequence)
		return READ_ONCE(entry->file) == new->file;
	kept = !entry->pending || entry->file == new->file;
	new->sequence = sequence + 1;
	data_race(*entry = *new);
	/* Pairs with dirtier_read(). */
	smp_store_release(&entry->sequence, sequence + 2);
	return kept;
}

static void dirtier_note(struct iotrace_trace *trace, struct inode *inode)
{
	struct iotrace_dirtier new = { .file = dirtier_file(trace, inode), .when = jiffies };
	struct iotrace_dirtier *entry = dirtier_seek(trace, new.file);
	struct iotrace_rec_io owner = { .pid = current->tgid, .tid = current->pid };
	struct cgroup *cgroup;

	/* A run of writes by one thread leaves the entry alone. */
	if (READ_ONCE(entry->file) == new.file &&
	    READ_ONCE(entry->tid) == owner.tid &&READ_ONCE(entry->pending) &&
	    READ_ONCE(entry->when) == new.when)
		return;
	cgroup = iotrace_io_cgroup(NULL, current);
	iotrace_names_current(owner.comm);
	new.pid = owner.pid;
	new.tid = owner.tid;
	memcpy(new.comm, owner.comm, sizeof(new.comm));
	new.pending = true;
	new.verdict = iotrace_filter_owner(trace, &owner, cgroup);
	if (cgroup && new.verdict == IOTRACE_KEEP) {
		new.cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
	if (!dirtier_write(entry, &new))
		iotrace_count(trace, dirtiers_lost);
}

void iotrace_dirtiers_note(struct iotrace_trace *trace, struct address_space *mapping)
{
	struct inode *inode = mapping ? mapping->host : NULL;
	unsigned long flags;

	/* The flusher dirties pages again, and so does the end of a direct read. */
	if (!inode || !READ_ONCE(trace->running) || !in_task() || (current->flags & PF_KTHREAD) ||
	    !(S_ISBLK(inode->i_mode) || (S_ISREG(inode->i_mode) && inode->i_sb->s_bdev)))
		return;
	local_irq_save(flags);
	dirtier_note(trace, inode);
	local_irq_restore(flags);
}

bool iotrace_dirtiers_take_over(struct iotrace_trace *trace, struct iotrace_slot *slot,
				struct bio *bio)
{
	struct iotrace_dirtier *entry, dirtier;
	struct iotrace_rec_io *io = &slot->io;
	struct inode *inode;
	u64 file, offset;

	inode = io->op == IOTRACE_OP_WRITE ? iotrace_files_cached(bio, &offset) : NULL;
	if (!inode)
		return false;
	file = dirtier_file(trace, inode);
	entry = dirtier_seek(trace, file);
	if (!dirtier_read(entry, &dirtier) || dirtier.file != file)
		return false;
	if (dirtier.pending)
		WRITE_ONCE(entry->pending, false);
	if (dirtier.pid == io->pid)
		return false;

	slot->detail.flags |= IOTRACE_DETAIL_WRITEBACK;
	slot->detail.submitter_pid = io->pid;
	slot->detail.submitter_tid = io->tid;
	memcpy(slot->detail.submitter_comm, io->comm, sizeof(io->comm));
	io->flags &= ~(IOTRACE_IO_NO_OWNER | IOTRACE_IO_KERNEL);
	io->pid = dirtier.pid;
	io->tid = dirtier.tid;
	io->cgroup = dirtier.cgroup;
	memcpy(io->comm, dirtier.comm, sizeof(io->comm));
	slot->verdict = dirtier.verdict;
	return true;
}
