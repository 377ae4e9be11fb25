// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include <utlist.h>

#include "base/error.h"
#include "capture/file_ops.h"

/* The page cache reads whole pages, and none is smaller than this. */

struct open_op {
	u64 key; /* its ticket */
	UT_hash_handle hh;
	UT_hash_handle by_thread;    /* while it is its thread's innermost */
	struct open_op *outer;	     /* or NULL */
	struct open_op *prev, *next; /* among those of AIO and io_uring */
	struct iotrace_rec_file_op rec;
	struct call_place place;
	u64 io_bytes, wait_ns;
	u32 ios, id;
	u16 flags;    /* FILE_OP_* */
	bool entered; /* its ENTER has been put */
};

static bool is_async(const struct iotrace_rec_file_op *rec)
{
	return rec->way >= IOTRACE_WAY_AIO;
}

static struct open_op *file_ops_innermost(struct file_ops *ops, u32 tid)
{
	struct open_op *op;

	HASH_FIND(by_thread, ops->innermost, &tid, sizeof(tid), op);
	return op;
}

/* Either may be NULL. */
static int file_ops_replace_innermost(struct file_ops *ops, struct open_op *old,
				      struct open_op *new)
{
	if (old)
		HASH_DELETE(by_thread, ops->innermost, old);
	if (new)
		HASH_ADD(by_thread, ops->innermost, rec.tid, sizeof(new->rec.tid), new);
	return !new || new->by_thread.tbl ? 0 : fail_memory();
}

/* @text lasts, and is the same for each use of @ref. Leaves *@id alone if it is NULL. */
static int use_name(struct stream *stream, struct name_ref *ref, const char *text, __u64 *id)
{
	int err;

	if (!text)
		return 0;
	ref->text = text;
	err = stream_use_name(stream, ref);
	*id = ref->id;
	return err;
}

static int file_ops_name(struct file_ops *ops, const struct open_op *op, struct record_file_op *to)
{
	const struct submitted *origin = submissions_find(ops->submissions, op->key);
	struct name_ref *function = op->place.function;
	unsigned int syscall = (u16)op->rec.syscall;
	struct stream *stream = ops->stream;
	int err =
		containers_see_file(ops->containers, op->rec.cgroup, to->file, &to->container_file) ?:
			use_name(stream, &ops->scope, "file", &to->hit.scope);

	if (!err && to->op < ARRAY_SIZE(ops->names))
		err = use_name(stream, &ops->names[to->op], file_op_call_name(to->op),
			       &to->hit.name);
	if (!err && syscall < ARRAY_SIZE(ops->syscalls))
		err = use_name(stream, &ops->syscalls[syscall], syscall_name(syscall),
			       &to->syscall);
	if (!err && function)
		err = use_name(stream, function, function->text, &to->function);
	return err || !origin ? err : hit_stacks_name(stream, &to->hit, &origin->stacks);
}

static const char *file_ops_path(struct file_ops *ops, u64 file)
{
	return context_content(&ops->stream->context, IOTRACE_CONTENT_FILE, file, NULL) ?: "";
}

/* A file that has no disk and no mount point, as on NFS, goes by the path that last opened it. */
static int file_ops_learn_path(struct file_ops *ops, u64 file, u64 given)
{
	u64 ended_by_nul[2] = { given };

	if (strncmp(file_ops_path(ops, file), "[0:", 3) != 0 || *file_ops_path(ops, given) != '/')
		return 0;
	return names_set_bytes(&ops->opened_as, file, (const char *)ended_by_nul,
			       sizeof(ended_by_nul)) < 0 ?
		       ERR_FAILED :
		       0;
}

static u64 file_ops_shown_file(struct file_ops *ops, u64 file)
{
	const char *known = names_get(&ops->opened_as, file);
	u64 given;

	if (!known)
		return file;
	memcpy(&given, known, sizeof(given));
	return *file_ops_path(ops, given) ? given : file;
}

/* Puts its ENTER, or with any other @type its end. */
static int file_ops_put(struct file_ops *ops, const struct open_op *op, u16 type, u64 time_ns,
			enum call_end end)
{
	const struct iotrace_rec_file_op *rec = &op->rec;
	bool is_rename = rec->op == IOTRACE_FILE_RENAME;
	struct record_file_op to = {
		.stacked = { 0 },
		.op = rec->op,
		.way = rec->way,
		.flags = rec->flags | op->flags,
		.error = rec->error,
		.file = file_ops_shown_file(ops, rec->file),
		.target = is_rename ? rec->target : 0,
		.offset = is_rename ? 0 : rec->offset,
		.io_bytes = op->io_bytes,
		.wait_ns = op->wait_ns,
		.ios = op->ios,
		.id = op->id,
	};
	struct record_hit *hit = &to.hit;

	if (rec->rec.type == IOTRACE_REC_FILE_OP) {
		to.bytes = rec->bytes;
		to.cached = rec->cached;
	}
	hit->rec = (struct iotrace_rec){ type, sizeof(to), rec->rec.cpu, time_ns };
	hit->start_ns = min_u64(rec->start_ns, time_ns);
	hit->cgroup = rec->cgroup;
	hit->pid = rec->pid;
	hit->tid = rec->tid;
	memcpy(hit->comm, rec->comm, sizeof(hit->comm) - 1);
	memcpy(to.process, rec->process, sizeof(to.process) - 1);
	hit->depth = is_async(rec) ? 0 : min_u64(op->place.depth, UINT16_MAX);
	hit->end = end;
	hit->flags = HIT_FILE_OP | HIT_STACKS;
	hit->flags |= is_async(rec) ? HIT_KEYED : op->entered ? 0 : HIT_WHOLE;
	return file_ops_name(ops, op, &to) ?: stream_put(ops->stream, &hit->rec);
}

/* Puts the ENTERs that are still due, of @op, which may be NULL, and of those around it. */
static int file_ops_enter(struct file_ops *ops, struct open_op *op, u64 time_ns)
{
	int err = 0;

	while (!err && op && !op->entered && !is_async(&op->rec)) {
		struct open_op *due = op;

		while (due->outer && !due->outer->entered)
			due = due->outer;
		due->entered = true;
		err = file_ops_put(ops, due, RECORD_ENTER, time_ns, CALL_RETURN);
	}
	return err;
}

/* Nothing is inside @op. */
static int file_ops_remove(struct file_ops *ops, struct open_op *op)
{
	int err = 0;

	if (is_async(&op->rec))
		DL_DELETE(ops->async, op);
	else
		err = file_ops_replace_innermost(ops, op, op->outer);
	submissions_forget(ops->submissions, op->key);
	table_remove(ops->open, op);
	free(op);
	return err;
}

/* No end will come for @op, which has nothing inside it. An ENTER must still be closed. */
static int file_ops_give_up(struct file_ops *ops, struct open_op *op, u64 time_ns)
{
	int err = op->entered ? file_ops_put(ops, op, RECORD_FILE_OP, time_ns, CALL_OPEN) : 0;

	return file_ops_remove(ops, op) ?: err;
}

/* The module has counted the loss of their ends. */
static int file_ops_give_up_inside(struct file_ops *ops, const struct open_op *op, u64 time_ns)
{
	struct open_op *inner;
	int err = 0;

	while (!err && !is_async(&op->rec) && (inner = file_ops_innermost(ops, op->rec.tid)) &&
	       inner != op)
		err = file_ops_give_up(ops, inner, time_ns);
	return err;
}

static bool can_hold(const struct iotrace_rec_file_op *outer,
		     const struct iotrace_rec_file_op *inner)
{
	if (inner->way == IOTRACE_WAY_FAULT)
		return outer->way != IOTRACE_WAY_FAULT;
	return outer->way == IOTRACE_WAY_SPLICE && outer->op == IOTRACE_FILE_READ &&
	       inner->way == IOTRACE_WAY_SPLICE && inner->op == IOTRACE_FILE_WRITE;
}

/* Gives @op its place in its thread. What cannot be around it has ended unseen. */
static int file_ops_nest(struct file_ops *ops, struct open_op *op)
{
	struct open_op *outer;
	int err = 0;

	while (!err && (outer = file_ops_innermost(ops, op->rec.tid)) &&
	       !can_hold(&outer->rec, &op->rec))
		err = file_ops_give_up(ops, outer, op->rec.rec.time_ns);
	if (err)
		return err;
	op->outer = outer;
	if (outer) {
		op->place.depth = outer->place.depth + 1;
		op->flags |= FILE_OP_INNER;
	}
	return file_ops_replace_innermost(ops, outer, op);
}

static int file_ops_forget(struct file_ops *ops, struct open_op *op, u64 time_ns)
{
	return file_ops_give_up_inside(ops, op, time_ns) ?: file_ops_give_up(ops, op, time_ns);
}

static int file_ops_add(struct file_ops *ops, const struct iotrace_rec_file_op *rec,
			struct call_place place, struct open_op **added)
{
	int err = HASH_COUNT(ops->open) == FILE_OPS_MAX ?
			  file_ops_forget(ops, ops->open, rec->rec.time_ns) :
			  0;
	struct open_op *op = err ? NULL : malloc(sizeof(*op));

	if (!op)
		return err ?: fail_memory();
	ops->last_id = ops->last_id + 1 ?: 1;
	*op = (struct open_op){ rec->ticket, .rec = *rec, .place = place, .id = ops->last_id };
	if (!table_add(ops->open, op)) {
		free(op);
		return fail_memory();
	}
	*added = op;
	if (!is_async(rec))
		return file_ops_nest(ops, op);
	DL_PREPEND(ops->async, op);
	return 0;
}

int file_ops_begin(struct file_ops *ops, const struct iotrace_rec_file_op *rec,
		   struct call_place place)
{
	struct open_op *op;

	return file_ops_add(ops, rec, place, &op);
}

/* Nothing is inside @op. */
static int file_ops_finish(struct file_ops *ops, struct open_op *op, u64 time_ns, enum call_end end)
{
	int err = file_ops_enter(ops, op->outer, time_ns) ?:
			  file_ops_put(ops, op, RECORD_FILE_OP, time_ns, end);

	return file_ops_remove(ops, op) ?: err;
}

int file_ops_end(struct file_ops *ops, const struct iotrace_rec_file_op *rec,
		 struct call_place place)
{
	struct open_op *op = table_find(ops->open, rec->ticket);
	bool has_begun = op;
	int err = op ? file_ops_give_up_inside(ops, op, rec->rec.time_ns) :
		       file_ops_add(ops, rec, place, &op);

	if (!err && rec->op == IOTRACE_FILE_OPEN)
		err = file_ops_learn_path(ops, rec->file, op->rec.file);
	if (err)
		return err;
	op->flags |= has_begun ? 0 : FILE_OP_NO_HOLDS;
	op->flags |= op->entered && !op->rec.file ? FILE_OP_NAMED_LATE : 0;
	op->rec = *rec;
	/* The blocks that a page had were enough only if the disk was not asked for more. */
	if ((rec->flags & IOTRACE_FILE_OP_PARTLY) && (op->ios || !has_begun))
		op->rec.flags |= IOTRACE_FILE_OP_NO_CACHED;
	return file_ops_finish(ops, op, rec->rec.time_ns, CALL_RETURN);
}

int file_ops_drop(struct file_ops *ops, const struct iotrace_rec_drop *drop)
{
	struct open_op *op = table_find(ops->open, drop->ticket);

	return op ? file_ops_forget(ops, op, drop->rec.time_ns) ?: 1 : 0;
}

/* The innermost that the thread was in at @time_ns, but one on @file rather than another. */
static struct open_op *file_ops_around(struct file_ops *ops, u32 tid, u64 time_ns, u64 file)
{
	struct open_op *innermost = file_ops_innermost(ops, tid);

	while (innermost && innermost->rec.start_ns > time_ns)
		innermost = innermost->outer;
	for (struct open_op *op = innermost; op && file; op = op->outer)
		if (op->rec.file == file)
			return op;
	return innermost;
}

static bool range_has(const struct iotrace_rec_file_op *op, u64 offset)
{
	u64 from =
		op->offset - (op->flags & IOTRACE_FILE_OP_DIRECT ? 0 : op->offset % getpagesize());

	return (op->flags & IOTRACE_FILE_OP_NO_OFFSET) ||
	       (offset >= from && offset < op->offset + max_u64(op->bytes, 1));
}

static bool async_covers(const struct iotrace_rec_file_op *op, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	bool same_file = op->file && op->file == detail->file;

	if (op->pid != io->pid || op->start_ns > io_submit_ns(io))
		return false;
	if (op->op == IOTRACE_FILE_SYNC)
		return io->op == IOTRACE_OP_FLUSH || io_via(io) == IOTRACE_VIA_JOURNAL ||
		       (io->op == IOTRACE_OP_WRITE && same_file);
	if (!file_op_moves_data(op->op) || io_via(io) == IOTRACE_VIA_WRITEBACK ||
	    (op->op == IOTRACE_FILE_READ && io->op != IOTRACE_OP_READ))
		return false;
	if (op->dev)
		return op->dev == io->dev && io->sector >= op->sector &&
		       range_has(op, (io->sector - op->sector) * 512);
	if (!(detail->flags & IOTRACE_DETAIL_OFFSET))
		return same_file;
	/* A ring's fixed file has no name until the operation ends, so there the range has to do. */
	return (same_file || (!op->file && !(op->flags & IOTRACE_FILE_OP_NO_OFFSET))) &&
	       range_has(op, detail->offset);
}

static struct open_op *file_ops_find_async(struct file_ops *ops, const struct iotrace_rec_io *io)
{
	struct open_op *op = ops->async;

	for (size_t left = FILE_OPS_SEARCHED; op && left; op = op->next, left--)
		if (async_covers(&op->rec, io))
			return op;
	return NULL;
}

/*
 * An I/O that another task has submitted is the operation's only if that asked for it. Writeback
 * and commits go on whatever their owner does, so only a sync can be said to.
 */
static struct open_op *file_ops_find_asker(struct file_ops *ops, const struct iotrace_rec_io *io)
{
	u64 file = io_detail(io)->file;
	struct open_op *op = file_ops_around(ops, io->tid, io_submit_ns(io), file);

	if (!op)
		return NULL;
	if (op->rec.op != IOTRACE_FILE_SYNC)
		return io_via(io) == IOTRACE_VIA_WORKER && file && op->rec.file == file ? op : NULL;
	return io_via(io) != IOTRACE_VIA_WRITEBACK || !op->rec.file || op->rec.file == file ? op :
											      NULL;
}

int file_ops_hold_submit(struct file_ops *ops, const struct iotrace_rec_io *io,
			 struct holder *holder)
{
	struct open_op *op = file_ops_around(ops, io->tid, io->rec.time_ns, io_detail(io)->file);

	if (op)
		*holder = (struct holder){ op->key, op->id, op->rec.way == IOTRACE_WAY_FAULT };
	return file_ops_enter(ops, op, io->rec.time_ns);
}

int file_ops_hold_io(struct file_ops *ops, const struct iotrace_rec_io *io, struct holder *holder)
{
	struct open_op *op = holder->id ? table_find(ops->open, holder->ticket) : NULL;

	if (!holder->id && !(io->flags & (IOTRACE_IO_NO_OWNER | IOTRACE_IO_NO_START))) {
		op = io_via(io) ? file_ops_find_asker(ops, io) : NULL;
		op = op ?: file_ops_find_async(ops, io);
	}
	if (!op)
		return 0;
	*holder = (struct holder){ op->key, op->id, op->rec.way == IOTRACE_WAY_FAULT };
	if (io->rec.type == IOTRACE_REC_IO && !io_is_beneath(io)) {
		op->ios++;
		op->io_bytes += io->bytes;
	}
	return file_ops_enter(ops, op, io->rec.time_ns);
}

int file_ops_hold_wait(struct file_ops *ops, struct record_wait *wait)
{
	struct open_op *op = file_ops_around(ops, wait->tid, wait->start_ns, wait->file);

	wait->file = file_ops_shown_file(ops, wait->file);
	for (size_t i = 0; i < wait->nr_parts; i++)
		wait->parts[i].file = file_ops_shown_file(ops, wait->parts[i].file);
	if (!op)
		return 0;
	wait->file_op = op->id;
	op->wait_ns += wait->rec.type == RECORD_WAIT ? wait->duration_ns : 0;
	return file_ops_enter(ops, op, wait->rec.time_ns);
}

int file_ops_put_cancel(struct file_ops *ops, struct iotrace_rec_cancel cancel)
{
	cancel.rec.size = sizeof(cancel);
	cancel.file = file_ops_shown_file(ops, cancel.file);
	return stream_put(ops->stream, &cancel.rec);
}

int file_ops_advance(struct file_ops *ops, u64 time_ns)
{
	int err = 0;

	for (struct open_op *op = ops->innermost;
	     op && !err && op->rec.start_ns + FILE_OPS_SHOW_NS <= time_ns; op = op->by_thread.next)
		err = file_ops_enter(ops, op, max_u64(time_ns, ops->stream->totals.end_ns));
	return err;
}

int file_ops_close(struct file_ops *ops, u64 time_ns)
{
	int err = 0;

	while (!err && (ops->innermost || ops->async))
		err = file_ops_finish(ops, ops->innermost ?: ops->async, time_ns, CALL_OPEN);
	return err;
}

void file_ops_deinit(struct file_ops *ops)
{
	HASH_CLEAR(by_thread, ops->innermost);
	table_clear(ops->open, free);
	names_deinit(&ops->opened_as);
}
