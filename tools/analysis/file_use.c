// SPDX-License-Identifier: GPL-2.0
#include "analysis/file_use.h"

#define SEVERAL UINT64_MAX
/* A hit ratio is given only if it leaves out at most one part in this many of what was read. */
#define UNJUDGED_PARTS 10

static void file_use_dirty(struct file_use *use, u64 file)
{
	use->unsynced = !use->unsynced || use->unsynced == file ? file : SEVERAL;
}

static void file_use_add_read(struct file_use *use, const struct record_file_op *op)
{
	use->read += op->bytes;
	if (!file_op_knows_cached(op)) {
		use->fetched_blindly |= op->ios;
		return;
	}
	use->judged += op->bytes;
	use->cached += op->cached;
	use->demanded += min_u64(op->bytes - op->cached, op->io_bytes);
	use->fetched_blindly |= op->flags & FILE_OP_NO_HOLDS;
}

void file_use_add(struct file_use *use, const struct record_file_op *op)
{
	use->ops++;
	use->failed += !!op->error;
	if (!file_op_has_ended(op) || op->error)
		return;
	if (op->op == IOTRACE_FILE_READ) {
		file_use_add_read(use, op);
	} else if (op->op == IOTRACE_FILE_WRITE) {
		use->written += op->bytes;
		if (op->bytes && !(op->flags & IOTRACE_FILE_OP_DIRECT))
			file_use_dirty(use, op->file ?: SEVERAL);
	} else if (op->op == IOTRACE_FILE_SYNC && use->unsynced == op->file) {
		use->unsynced = 0;
	}
}

void file_use_merge(struct file_use *use, const struct file_use *more)
{
	use->ops += more->ops;
	use->failed += more->failed;
	use->ns += more->ns;
	use->read += more->read;
	use->written += more->written;
	use->cancelled += more->cancelled;
	use->judged += more->judged;
	use->cached += more->cached;
	use->demanded += more->demanded;
	use->fetched += more->fetched;
	use->is_thinned |= more->is_thinned;
	use->fetched_blindly |= more->fetched_blindly;
	if (more->unsynced)
		file_use_dirty(use, more->unsynced);
}

static u64 ratio_of(u64 part, u64 whole)
{
	double ratio = whole ? (double)part * RATIO_ONE / (double)whole : 0;

	return ratio < 0x1p63 ? (u64)ratio : UINT64_MAX;
}

bool file_use_hit_ratio(const struct file_use *use, u64 *ratio)
{
	*ratio = ratio_of(use->cached, use->judged);
	return use->judged && use->read - use->judged <= use->read / UNJUDGED_PARTS;
}

bool file_use_readahead(const struct file_use *use, u64 read, u64 *bytes)
{
	*bytes = use->fetched - min_u64(use->fetched, use->demanded);
	return use->judged && !use->fetched_blindly && !use->is_thinned &&
	       file_use_knows_disk_read(use, read);
}

/* Less than was written is the whole story only if nothing can be dirty. */
bool file_use_amplification(const struct file_use *use, u64 written, u64 *ratio)
{
	*ratio = ratio_of(written, use->written);
	return use->written && !use->is_thinned &&
	       (written + use->cancelled >= use->written || (written && !use->unsynced));
}
