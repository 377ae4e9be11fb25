// SPDX-License-Identifier: GPL-2.0
#include <linux/buffer_head.h>
#include <linux/jbd2.h>
#include <linux/pagemap.h>
#include <linux/random.h>
#include <trace/events/block.h>
#include <trace/events/filemap.h>
#include <trace/events/jbd2.h>
#include <trace/events/writeback.h>

#include "compat/fs.h"
#include "core/owners.h"
#include "fs/cancel.h"
#include "fs/dirty.h"
#include "fs/journal.h"
#include "fs/path.h"
#include "fs/source.h"

/* These two run in any context but NMI, under the lock of the mapping's pages. */
static void fs_dirty_folio(void *trace, IOTRACE_DIRTIED, struct address_space *mapping)
{
	unsigned long flags;

	if (!iotrace_dirty_follows(trace, mapping))
		return;
	local_irq_save(flags);
	iotrace_dirty_note(trace, mapping, iotrace_dirtied(dirtied));
	local_irq_restore(flags);
}

static void fs_remove_folio(void *trace, IOTRACE_REMOVED)
{
	struct address_space *mapping = folio_mapping(iotrace_removed(removed));
	unsigned long flags;

	if (!mapping || !mapping_tagged(mapping, PAGECACHE_TAG_DIRTY) ||
	    !iotrace_dirty_follows(trace, mapping))
		return;
	local_irq_save(flags);
	iotrace_dirty_cancel(trace, mapping, iotrace_removed(removed));
	local_irq_restore(flags);
}

/* Likewise. Not all that is written back passes through a bio of its own. */
static void fs_end_writeback(void *trace, struct inode *inode)
{
	struct iotrace_dirty_walk walk;
	unsigned long flags;

	if (!iotrace_dirty_follows(trace, inode->i_mapping))
		return;
	local_irq_save(flags);
	iotrace_dirty_begin(trace, &walk, inode);
	local_irq_restore(flags);
}

/*
 * In the task that is about to mark @buffer dirty, and holds it. Its folio may have been
 * truncated, but an inode is freed only after a grace period.
 */
static void fs_dirty_buffer(void *trace, struct buffer_head *buffer)
{
	struct folio *folio = buffer_dirty(buffer) ? NULL : page_folio(buffer->b_page);
	struct address_space *mapping;

	if (!folio || folio_size(folio) == IOTRACE_DIRTY_BLOCK)
		return;
	rcu_read_lock();
	mapping = folio_mapping(folio);
	/* Where a file's data is journalled, it is the commit that gets here, and not the writer. */
	if (iotrace_dirty_follows(trace, mapping) &&
	    (S_ISBLK(mapping->host->i_mode) || !buffer_jbd(buffer)))
		iotrace_dirty_write(trace, mapping->host, folio_pos(folio) + bh_offset(buffer),
				    buffer->b_size);
	rcu_read_unlock();
}

/* These two run in the task that makes a change. Its handle keeps the transaction. */
static void fs_start_handle(void *data, dev_t dev, IOTRACE_JBD2_TID transaction, unsigned int type,
			    unsigned int line, int blocks)
{
	handle_t *handle = journal_current_handle();
	struct iotrace_trace *trace = data;
	unsigned long flags;

	if (!iotrace_trace_is_running(trace) || !handle || !handle->h_transaction)
		return;
	local_irq_save(flags);
	/* A commit is known by the device that it goes to, which for an external journal is not @dev. */
	iotrace_journal_join(trace, handle->h_transaction->t_journal->j_dev->bd_dev, transaction,
			     ktime_to_ns(handle->h_transaction->t_start_time) < trace->start_ns);
	local_irq_restore(flags);
}

struct xfs_trans;

/* Its header is private to XFS, so the prototype cannot be checked. */
static void fs_commit_xfs(void *data, struct xfs_trans *transaction, unsigned long caller)
{
	struct iotrace_trace *trace = data;
	unsigned long flags;

	if (!iotrace_trace_is_running(trace))
		return;
	local_irq_save(flags);
	iotrace_journal_join_xfs(trace, (void *)transaction);
	local_irq_restore(flags);
}

static_assert(__same_type(&d_move, void (*)(struct dentry *, struct dentry *)));
static_assert(__same_type(&d_exchange, &d_move));

/* In the task that renames, which holds both dentries and the locks of their folders. */
static int fs_rename(struct kprobe *kprobe, struct pt_regs *regs, bool swaps)
{
	struct iotrace_trace *trace = iotrace_kprobe_trace(kprobe);
	struct dentry *from = iotrace_kprobe_pointer(regs, 0);
	unsigned long flags;

	if (!iotrace_trace_is_running(trace) || current->tgid == trace->config->owner ||
	    !d_inode(from) || !iotrace_path_may_be_traced(trace, from->d_sb))
		return 0;
	local_irq_save(flags);
	iotrace_path_rename(trace, from, iotrace_kprobe_pointer(regs, 1), swaps);
	local_irq_restore(flags);
	return 0;
}

static int fs_move(struct kprobe *kprobe, struct pt_regs *regs)
{
	return fs_rename(kprobe, regs, false);
}

static int fs_exchange(struct kprobe *kprobe, struct pt_regs *regs)
{
	return fs_rename(kprobe, regs, true);
}

static const struct iotrace_hook_point dirty_point = {
	.name = IOTRACE_DIRTY_NAME,
	.tracepoint = fs_dirty_folio,
};

static const struct iotrace_hook_point remove_point = {
	.name = "mm_filemap_delete_from_page_cache",
	.tracepoint = fs_remove_folio,
};

static const struct iotrace_hook_point written_point = {
	.name = "sb_clear_inode_writeback",
	.tracepoint = fs_end_writeback,
};

static const struct iotrace_hook_point buffer_point = {
	.name = "block_dirty_buffer",
	.tracepoint = fs_dirty_buffer,
	.optional = true,
};

static const struct iotrace_hook_point xfs_point = {
	.name = "xfs_trans_commit",
	.module = "xfs",
	.is_built_in = IS_BUILTIN(CONFIG_XFS_FS),
	.tracepoint = fs_commit_xfs,
	.optional = true,
};

static const struct iotrace_hook_point handle_point = {
	.name = "jbd2_handle_start",
	.module = "jbd2",
	.is_built_in = IS_BUILTIN(CONFIG_JBD2),
	.tracepoint = fs_start_handle,
	.optional = true,
};

static const struct iotrace_hook_point move_point = {
	.name = "d_move",
	.kprobe = fs_move,
	.optional = true,
};

static const struct iotrace_hook_point exchange_point = {
	.name = "d_exchange",
	.kprobe = fs_exchange,
	.optional = true,
};

static u64 fs_memory(const struct iotrace_config *config)
{
	if (!iotrace_config_has_origins(config))
		return 0;
	return sizeof(struct iotrace_fs_cpu) * num_possible_cpus() + iotrace_owners_memory(config) +
	       iotrace_dirty_memory(config) + iotrace_journal_memory();
}

static int fs_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	bool counts_dirty = trace->config->flags & (IOTRACE_F_DIRTY | IOTRACE_F_FILE_OPS);
	const struct iotrace_hook_point *const points[] = {
		&dirty_point,
		&buffer_point,
		&handle_point,
		&xfs_point,
		&move_point,
		&exchange_point,
		counts_dirty ? &remove_point : NULL,
		&written_point,
		NULL,
	};
	struct iotrace_fs *fs = iotrace_fs(trace);

	if (!iotrace_config_has_origins(trace->config))
		return 0;
	get_random_bytes(&fs->secret, sizeof(fs->secret));
	fs->cpus = alloc_percpu(struct iotrace_fs_cpu);
	if (!fs->cpus || iotrace_owners_init(trace) || iotrace_dirty_init(trace) ||
	    iotrace_journal_init(trace))
		return -ENOMEM;

	check_trace_callback_type_writeback_dirty_folio(fs_dirty_folio);
	check_trace_callback_type_block_dirty_buffer(fs_dirty_buffer);
	check_trace_callback_type_mm_filemap_delete_from_page_cache(fs_remove_folio);
	check_trace_callback_type_sb_clear_inode_writeback(fs_end_writeback);
	check_trace_callback_type_jbd2_handle_start(fs_start_handle);
	return iotrace_hooks_refuse(extack, iotrace_hooks_attach(&trace->hooks, trace, points),
				    "this kernel lacks a tracepoint for files");
}

static void fs_settle(struct iotrace_trace *trace)
{
	if (trace->state == IOTRACE_STATE_RUNNING && (trace->config->flags & IOTRACE_F_DIRTY))
		iotrace_dirty_report(trace);
	if (trace->state == IOTRACE_STATE_RUNNING && (trace->config->flags & IOTRACE_F_FILE_OPS))
		iotrace_cancel_settle(trace);
}

static void fs_deinit(struct iotrace_trace *trace)
{
	iotrace_cache_deinit(&iotrace_fs(trace)->journals);
	iotrace_dirty_deinit(trace);
	iotrace_owners_deinit(trace);
	free_percpu(iotrace_fs(trace)->cpus);
}

const struct iotrace_source iotrace_fs_source = {
	.features = IOTRACE_FEATURE_ORIGINS |
		    (IS_ENABLED(CONFIG_TRACEPOINTS) ? IOTRACE_FEATURE_FILES : 0),
	.memory = fs_memory,
	.init = fs_init,
	.settle = fs_settle,
	.deinit = fs_deinit,
};
