// SPDX-License-Identifier: GPL-2.0
/* Dentries and their names are freed through RCU, which interrupts being off holds off. */
#include <linux/fs.h>
#include <linux/uaccess.h>

#include "compat/fs.h"
#include "core/peek.h"
#include "fs/path.h"
#include "fs/source.h"

#define PATH_TRIES 3
/* A program's string is read in pieces of this size, each of which lies in one page. */
#define PATH_PIECE 128

/* The inner counter: on RT, reading the outer one can take its lock. */
#define path_sequence(count) (&(count)->seqcount)

/* Puts one name before @end, and returns its start and *@dentry's parent; NULL on failure. */
static char *path_prepend(const char *buffer, char *end, struct dentry **dentry)
{
	const seqcount_t *sequence = path_sequence(&(*dentry)->d_seq);
	unsigned int before = raw_read_seqcount(sequence);
	const unsigned char *name = READ_ONCE((*dentry)->d_name.name);
	u32 len = READ_ONCE((*dentry)->d_name.len);
	struct dentry *parent = READ_ONCE((*dentry)->d_parent);

	/* A name and its length must be of one moment before the one is read by the other. */
	if ((before & 1) || read_seqcount_retry(sequence, before) || len >= end - buffer)
		return NULL;
	end -= len;
	if (copy_from_kernel_nofault(end, name, len) || read_seqcount_retry(sequence, before))
		return NULL;
	*--end = '/';
	*dentry = parent;
	return end;
}

/*
 * The list of an inode's dentries shares its memory with the RCU head that frees the inode,
 * so its first entry is trusted only if it points back.
 */
static struct dentry *path_alias(struct inode *inode)
{
	struct hlist_node *alias = READ_ONCE(inode->i_dentry.first);
	struct dentry *dentry = hlist_entry_safe(alias, struct dentry, IOTRACE_DENTRY_ALIAS);
	struct inode *named;

	return dentry && !get_kernel_nofault(named, &dentry->d_inode) && named == inode ? dentry :
											  NULL;
}

/* Builds the path at the end of @buffer. Each step takes a byte, which bounds the walk. */
static char *path_build(char *buffer, struct inode *inode, struct dentry *named, u32 *flags)
{
	char *at = buffer + IOTRACE_FILE_PATH_SIZE - 1;
	struct dentry *dentry = named ?: path_alias(inode);

	if (!dentry)
		return NULL;
	/* This name can be gone while the file has others. */
	*flags = !named && d_unlinked(dentry) ? IOTRACE_FILE_DELETED : 0;
	while (at && dentry != READ_ONCE(dentry->d_parent))
		at = path_prepend(buffer, at, &dentry);
	if (at == buffer + IOTRACE_FILE_PATH_SIZE - 1)
		*--at = '/';
	/* A file that was opened by its handle may hang from no root. NFS has roots beside its own. */
	if (dentry == READ_ONCE(inode->i_sb->s_root))
		return at;
	return d_is_dir(dentry) && !(READ_ONCE(dentry->d_flags) & DCACHE_DISCONNECTED) ? at : NULL;
}

/* @named may be NULL, for any of the inode's names. */
static u64 path_write(struct iotrace_trace *trace, struct iotrace_ring *ring, struct inode *inode,
		      struct dentry *named, enum iotrace_rank rank)
{
	char *buffer = this_cpu_ptr(iotrace_fs(trace)->cpus)->path, *path = NULL;
	u32 flags = 0, len, size;
	struct iotrace_rec_file *rec;
	unsigned int tries;
	u64 id;

	for (tries = 0; tries < PATH_TRIES && !path; tries++)
		path = path_build(buffer, inode, named, &flags);
	len = path ? buffer + IOTRACE_FILE_PATH_SIZE - 1 - path : 0;
	size = ALIGN(sizeof(*rec) + len + 1, IOTRACE_REC_ALIGN);
	rec = iotrace_ring_reserve(ring, size, rank);
	if (!rec)
		return 0;
	memset(rec, 0, size);
	rec->inode = inode->i_ino;
	rec->dev = inode->i_sb->s_dev;
	rec->flags = READ_ONCE(inode->i_nlink) ? flags : IOTRACE_FILE_DELETED;
	memcpy(rec->path, path ?: "", len);
	/* An inode's number is reused, but not with the same generation. */
	rec->id = inode->i_generation;
	id = siphash(rec, size, &iotrace_fs(trace)->secret) ?: 1;
	rec->id = id;
	iotrace_ring_commit(ring, IOTRACE_REC_FILE, size);
	return id;
}

/* A name is written again each second, so the reader need keep none for long. */
u64 iotrace_path_name(struct iotrace_trace *trace, struct inode *inode)
{
	struct iotrace_fs_cpu *cpu = this_cpu_ptr(iotrace_fs(trace)->cpus);
	u64 renames = raw_read_seqcount(path_sequence(&rename_lock.seqcount));
	struct iotrace_named_file *named =
		&cpu->named_files[hash_ptr(inode, ilog2(ARRAY_SIZE(cpu->named_files)))];
	u64 changes = renames << 32 | inode->i_generation;
	u64 age = get_jiffies_64() / HZ << 32 | READ_ONCE(inode->i_nlink);
	struct iotrace_ring *ring;

	if (named->inode == inode && named->number == inode->i_ino && named->changes == changes &&
	    named->age == age && named->id)
		return named->id;
	ring = iotrace_ring_begin(trace->buffers);
	*named = (struct iotrace_named_file){ inode, inode->i_ino, changes, age };
	named->id = path_write(trace, ring, inode, NULL, IOTRACE_RANK_NAME);
	if (!named->id)
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
	return named->id;
}

/* Returns its length, or 0 if it is too long or not in memory. */
static u32 path_read_typed(char *buffer, unsigned long address)
{
	u32 len, piece, text;

	for (len = 0; len < IOTRACE_FILE_PATH_SIZE; len += piece) {
		piece = min_t(u32, PATH_PIECE - (address + len) % PATH_PIECE,
			      IOTRACE_FILE_PATH_SIZE - len);
		if (iotrace_peek(buffer + len, address + len, piece))
			break;
		text = strnlen(buffer + len, piece);
		if (text < piece)
			return len + text;
	}
	return 0;
}

u64 iotrace_path_name_typed(struct iotrace_trace *trace, u64 folder, unsigned long address)
{
	char *buffer = this_cpu_ptr(iotrace_fs(trace)->cpus)->path;
	u32 len = path_read_typed(buffer, address), size;
	struct iotrace_rec_path *rec;
	struct iotrace_ring *ring;
	u64 id = 0;

	if (!len)
		return 0;
	size = ALIGN(sizeof(*rec) + len + 1, IOTRACE_REC_ALIGN);
	ring = iotrace_ring_begin(trace->buffers);
	/* Only one operation depends on it. */
	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_EVENT);
	if (rec) {
		memset(rec, 0, size);
		rec->folder = folder;
		memcpy(rec->path, buffer, len);
		id = siphash(rec, size, &iotrace_fs(trace)->secret) ?: 1;
		rec->id = id;
		iotrace_ring_commit(ring, IOTRACE_REC_PATH, size);
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
	return id;
}

/* Anybody's renames are written, so they must leave room for the events. */
static void path_write_rename(struct iotrace_trace *trace, struct iotrace_ring *ring,
			      struct dentry *from, struct dentry *to)
{
	u64 old = path_write(trace, ring, d_inode(from), from, IOTRACE_RANK_BULK);
	u64 new = path_write(trace, ring, d_inode(from), to, IOTRACE_RANK_BULK);
	struct iotrace_rec_rename *rec = NULL;

	if (old && new)
		rec = iotrace_ring_reserve(ring, sizeof(*rec), IOTRACE_RANK_BULK);
	if (rec) {
		rec->from = old;
		rec->to = new;
		iotrace_ring_commit(ring, IOTRACE_REC_RENAME, sizeof(*rec));
	} else {
		iotrace_count(trace, context_lost);
	}
}

void iotrace_path_rename(struct iotrace_trace *trace, struct dentry *from, struct dentry *to,
			 bool swaps)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);

	path_write_rename(trace, ring, from, to);
	if (swaps && d_inode(to))
		path_write_rename(trace, ring, to, from);
	iotrace_ring_end(ring);
}
