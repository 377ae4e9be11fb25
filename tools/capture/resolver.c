// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/hot.h"
#include "capture/file_names.h"
#include "capture/resolver.h"
#include "capture/whence.h"
#include "luajit/trace/record.h"
#include "python/record.h"
#include "sys/paths.h"

#define LATEST_MAX (1U << 16)

static void submitted_deinit(void *item)
{
	struct submitted *origin = item;

	shared_name_drop(origin->stacks.user);
	shared_name_drop(origin->stacks.lua);
	free(origin->stacks.place.request);
}

static bool resolver_has_calls(const struct resolver *resolver)
{
	return resolver->stream->context.begin.flags & BEGIN_TIMED;
}

static inline int resolver_pass_io(struct resolver *resolver, const struct iotrace_rec_io *io)
{
	struct stream *stream = resolver->stream;
	u64 missed;
	int err;

	if (likely(!resolver->backlog.stream))
		return stream_put(stream, &io->rec);
	missed = stream->filter->missed_by_path;
	err = stream_put(stream, &io->rec);
	return err || missed == stream->filter->missed_by_path ?
		       err :
		       backlog_add(&resolver->backlog, io);
}

/* Totals would leave out an I/O beneath a device whose own rows are not shown. */
static void resolver_drop_strangers(struct resolver *resolver, struct iotrace_origin *origin)
{
	size_t kept = 0;

	for (size_t i = 0; i < IOTRACE_MAX_ABOVE; i++) {
		u32 dev = origin->above_devs[i];

		origin->above_devs[i] = 0;
		if (!disk_watch_is_stranger(&resolver->disks, dev))
			origin->above_devs[kept++] = dev;
		else if (!i)
			origin->above = 0;
	}
}

/* Names are put as late as this, so that an I/O which is filtered out leaves none. */
static int resolver_put_io(struct resolver *resolver, const struct iotrace_rec_io_detail *given,
			   const struct submitted *origin, u64 container_file)
{
	struct holder holder = origin ? origin->holder : (struct holder){ 0 };
	bool is_usual = given->io.rec.size == sizeof(struct iotrace_rec_io_origin) &&
			io_has_origin(&given->io);
	size_t size = is_usual ? given->io.rec.size : record_measure(&given->io.rec);
	union record_space space;
	struct iotrace_rec_io_origin *io = (void *)&space;
	int err;

	if (likely(is_usual))
		memcpy(io, given, sizeof(*io));
	else
		memcpy(io, given, size);
	io->io.rec.size = size;
	if (io_has_origin(&io->io))
		io->origin.container_file = container_file;
	if (resolver->disks.nr_strangers && io_has_origin(&io->io))
		resolver_drop_strangers(resolver, &io->origin);
	err = given->io.rec.type == IOTRACE_REC_SUBMIT || !resolver->file_ops.open ?
		      0 :
		      file_ops_hold_io(&resolver->file_ops, &io->io, &holder);
	io->detail.file_op = holder.id;
	io->detail.in_fault = holder.is_fault;
	err = err ?: whence_locate_io(resolver, io, origin);
	/* Without calls there is no SUBMIT in the stream for it to point to. */
	if (!resolver_has_calls(resolver))
		io->detail.ticket = 0;
	return err ?: resolver_pass_io(resolver, &io->io);
}

/* Finds or makes it. NULL for want of memory. */
static struct submitted *resolver_origin(struct resolver *resolver, u64 id)
{
	return submissions_get(&resolver->submissions, id, sizeof(struct submitted),
			       submitted_deinit);
}

/*
 * The ticket of the stacks that a thread had last, at a hit or in a call that slept. Not each such
 * call becomes a wait, nor is each hit written, so they are kept only until the thread's next.
 */
struct latest {
	u32 key;
	UT_hash_handle hh;
	u64 ticket, time_ns;
};

static void resolver_forget_latest(struct resolver *resolver, struct latest *latest)
{
	submissions_forget(&resolver->submissions, latest->ticket);
	table_remove(resolver->latest, latest);
	free(latest);
}

static int resolver_keep_latest(struct resolver *resolver, u32 tid, u64 ticket, u64 time_ns)
{
	struct latest *latest = table_find(resolver->latest, tid);
	struct submitted *origin;

	if (!ticket)
		return 0;
	if (latest || HASH_COUNT(resolver->latest) == LATEST_MAX)
		resolver_forget_latest(resolver, latest ?: resolver->latest);
	origin = resolver_origin(resolver, ticket);
	latest = origin ? malloc(sizeof(*latest)) : NULL;
	if (latest)
		*latest = (struct latest){ tid, .ticket = ticket, .time_ns = time_ns };
	if (!latest || !table_add(resolver->latest, latest)) {
		free(latest);
		return fail_memory();
	}
	origin->tid = tid;
	return 0;
}

/* NULL unless it is from @time_ns. */
static noinline struct submitted *resolver_latest(struct resolver *resolver, u32 tid, u64 time_ns)
{
	const struct latest *latest = table_find(resolver->latest, tid);

	return latest && latest->time_ns == time_ns ?
		       submissions_find(&resolver->submissions, latest->ticket) :
		       NULL;
}

/* NULL if it has none. */
static const struct hit_stacks *resolver_hit_stacks(struct resolver *resolver, u32 tid, u64 time_ns)
{
	const struct submitted *origin =
		resolver->latest ? resolver_latest(resolver, tid, time_ns) : NULL;

	return origin && (origin->stacks.user || origin->stacks.lua || origin->is_in_lua) ?
		       &origin->stacks :
		       NULL;
}

static int resolver_lua_stack(struct resolver *resolver, const struct iotrace_rec_lua *rec)
{
	struct submitted *origin = resolver_origin(resolver, rec->ticket);
	struct lua_whereabouts where = { .coroutine = lua_coroutine(rec) };
	char request[REQUEST_TEXT_SIZE];
	struct script_place place = lua_script_place(rec, request);
	int err;

	if (!origin)
		return fail_memory();
	err = resolver->lua_calls ?
		      lua_calls_locate(resolver->lua_calls, rec,
				       calls_depth(&resolver->hits->calls, rec->tid), &where) :
		      0;
	origin->function = where.function;
	origin->depth = where.depth;
	origin->coroutine = where.coroutine;
	origin->is_in_lua = true;
	free(origin->stacks.place.request);
	origin->stacks.place = (struct script_place){ place.coroutine,
						      place.request ? strdup(request) : NULL,
						      where.inner_depth };
	if (place.request && !origin->stacks.place.request)
		return fail_memory();
	if (err || origin->stacks.lua ||
	    !(resolver->stream->context.begin.flags & BEGIN_LUA_STACKS))
		return err;
	return script_texts_get(&resolver->scripts, rec, &origin->stacks.lua);
}

/* A thread that is in both languages keeps its Lua stack, which has come first. */
static int resolver_python_stack(struct resolver *resolver, const struct iotrace_rec_lua *rec)
{
	struct submitted *origin = resolver_origin(resolver, rec->ticket);

	if (!origin)
		return fail_memory();
	resolver->saw_python = true;
	return origin->stacks.lua ? 0 :
				    script_texts_get(&resolver->scripts, rec, &origin->stacks.lua);
}

static int resolver_lua(struct resolver *resolver, const struct iotrace_rec_lua *rec)
{
	if (python_is_stack(rec))
		return resolver_python_stack(resolver, rec);
	if (rec->event == IOTRACE_LUA_NONE)
		return resolver_lua_stack(resolver, rec);
	resolver->delivered++;
	resolver->from_users++;
	if (!resolver->lua_calls)
		return 0;
	return lua_calls_put(resolver->lua_calls, rec,
			     calls_depth(&resolver->hits->calls, rec->tid),
			     resolver_hit_stacks(resolver, rec->tid, rec->rec.time_ns));
}

static int resolver_leave(struct resolver *resolver, const struct iotrace_rec_leave *leave)
{
	int err = resolver->lua_calls ?
			  lua_calls_leave(resolver->lua_calls, leave->tid, leave->rec.time_ns) :
			  0;

	return err || !resolver->hits ? err : hits_leave(resolver->hits, leave);
}

static int resolver_gap(struct resolver *resolver, const struct iotrace_rec_gap *gap)
{
	int err = resolver->lua_calls ? lua_calls_gap(resolver->lua_calls, gap) : 0;

	return err || !resolver->hits ? err : hits_gap(resolver->hits, gap);
}

/* The exits of open calls may never come, and later I/O must not seem to be inside those. */
static int resolver_changed(struct resolver *resolver, const struct iotrace_rec_changed *changed)
{
	u64 time_ns = changed->rec.time_ns;
	int err = 0;

	if (!resolver->hits)
		return 0;
	resolver->from_users++;
	if (changed->change == IOTRACE_CHANGE_WRITTEN) {
		err = resolver->lua_calls ? lua_calls_close(resolver->lua_calls, time_ns) : 0;
		err = err ?: calls_end(&resolver->hits->calls, time_ns);
	}
	return err ?: armed_tell(resolver->armed, resolver->stream, changed);
}

/* The innermost call is a Lua function's only if no call of machine code has come since. */
static int resolver_find_call(struct resolver *resolver, struct submitted *origin, u32 pid, u32 tid,
			      u64 time_ns)
{
	struct calls *calls = resolver->hits ? &resolver->hits->calls : NULL;

	if (!calls)
		return 0;
	if (!origin->function || calls_depth(calls, tid) > origin->depth) {
		origin->function = calls_innermost(calls, tid);
		origin->coroutine = calls_coroutine(calls, tid) ?: origin->coroutine;
	}
	return calls_tell_coroutine(calls, pid, tid, time_ns, origin->coroutine);
}

static int resolver_submit(struct resolver *resolver, const struct iotrace_rec_io_detail *io)
{
	struct submitted *origin = resolver_origin(resolver, io->detail.ticket);

	if (!origin)
		return fail_memory();
	origin->tid = io->io.tid;
	if (!resolver_has_calls(resolver) || disk_watch_is_stranger(&resolver->disks, io->io.dev))
		return 0;
	return resolver_find_call(resolver, origin, io->io.pid, io->io.tid, io->io.rec.time_ns) ?:
		       file_ops_hold_submit(&resolver->file_ops, &io->io, &origin->holder)	?:
		       resolver_put_io(resolver, io, origin, 0);
}

static noinline int resolver_begun(struct resolver *resolver,
				   const struct iotrace_rec_ticket *begun)
{
	struct submitted *origin = resolver_origin(resolver, begun->ticket);

	if (!origin)
		return fail_memory();
	origin->tid = begun->tid;
	return 0;
}

int resolver_locate_wait(void *data, struct record_wait *wait, u64 call_ns, const char *kernel)
{
	struct resolver *resolver = data;
	struct submitted none = { 0 },
			 *origin = resolver_latest(resolver, wait->tid, call_ns) ?: &none;
	struct whence whence = { .kernel = kernel };

	resolver->from_users++;
	if (resolver_has_calls(resolver) &&
	    resolver_find_call(resolver, origin, wait->pid, wait->tid, wait->rec.time_ns))
		return ERR_FAILED;
	whence.function = origin->function;
	whence.stacks = origin->stacks;
	return file_ops_hold_wait(&resolver->file_ops, wait) ?:
		       whence_name(resolver->stream, &whence, &wait->function, &wait->stack,
				   &wait->lua_stack);
}

static noinline int resolver_stack(struct resolver *resolver, const struct iotrace_rec *stack)
{
	struct submitted *origin = submissions_find(&resolver->submissions, stack_ticket(stack));

	if (!resolver->unwinder || (origin && origin->stacks.user))
		return 0;
	if (!origin)
		return whence_defer_stack(resolver, stack);
	return unwinder_unwind(resolver->unwinder, stack, origin->tid, &origin->stacks.user);
}

static noinline int resolver_add_to_io(struct resolver *resolver,
				       const struct iotrace_rec_io_detail *io, u64 container_file)
{
	struct submitted *origin = submissions_find(&resolver->submissions, io->detail.ticket);
	int err = resolver_put_io(resolver, io, origin, container_file);

	submissions_forget(&resolver->submissions, submission_ended_by(&io->io.rec));
	return err;
}

/* Whether the module's record is the stream's as it is, once its disk and its cgroup have been seen. */
static inline bool resolver_adds_nothing(const struct resolver *resolver,
					 const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = &((const struct iotrace_rec_io_detail *)io)->detail;

	return io->rec.size == sizeof(struct iotrace_rec_io_origin) && io_has_origin(io) &&
	       !(detail->ticket | detail->deferred | detail->place |
		 resolver->disks.nr_strangers) &&
	       !resolver->file_ops.open;
}

/* Takes an IO or a WAITING. */
static noinline int resolver_io(struct resolver *resolver, const struct iotrace_rec_io *io)
{
	int err = disk_watch_see(&resolver->disks, io);
	u64 container_file;

	if (unlikely(err)) {
		submissions_forget(&resolver->submissions, submission_ended_by(&io->rec));
		return err < 0 ? err : 0;
	}
	err = containers_see(&resolver->containers, io, &container_file);
	if (unlikely(err))
		return err;
	if (!(io->flags & IOTRACE_IO_DETAIL) ||
	    (!container_file && resolver_adds_nothing(resolver, io)))
		return resolver_pass_io(resolver, io);
	return resolver_add_to_io(resolver, (const void *)io, container_file);
}

static int resolver_drop(struct resolver *resolver, const struct iotrace_rec_drop *drop)
{
	int was_op = file_ops_drop(&resolver->file_ops, drop);

	if (was_op)
		return was_op < 0 ? was_op : 0;
	submissions_forget(&resolver->submissions, drop->ticket);
	return resolver_has_calls(resolver) ? stream_put(resolver->stream, &drop->rec) : 0;
}

static int resolver_file_op(struct resolver *resolver, const struct iotrace_rec_file_op *op)
{
	struct submitted none = { 0 }, *origin = &none;
	struct call_place place;

	/* To the table of kinds a FILE_OP is an unknown event, of any size. */
	if (op->rec.size < sizeof(*op))
		return 0;
	if (resolver->stream->context.begin.flags & BEGIN_STACKS)
		origin = resolver_origin(resolver, op->ticket);
	else
		origin = submissions_find(&resolver->submissions, op->ticket) ?: origin;
	if (!origin)
		return fail_memory();
	origin->tid = op->tid;
	if (resolver_find_call(resolver, origin, op->pid, op->tid, op->rec.time_ns))
		return ERR_FAILED;
	place.function = origin->function;
	place.depth = max_u64(origin->stacks.place.depth,
			      resolver->hits ? calls_depth(&resolver->hits->calls, op->tid) : 0);
	if (op->rec.type == IOTRACE_REC_FILE_BEGIN)
		return file_ops_begin(&resolver->file_ops, op, place);
	resolver->delivered++;
	resolver->from_users++;
	return file_ops_end(&resolver->file_ops, op, place);
}

static int resolver_cgroup(struct resolver *resolver, const struct iotrace_rec_cgroup *cgroup)
{
	return stream_put(resolver->stream, &cgroup->rec) ?:
		       containers_put(&resolver->containers, cgroup->id);
}

static int resolver_rename(struct resolver *resolver, const struct iotrace_rec_rename *rename)
{
	int err = resolver->backlog.stream ? backlog_rename(&resolver->backlog, rename) : 0;

	return err ?: stream_put(resolver->stream, &rename->rec);
}

int resolver_prepare(struct resolver *resolver)
{
	struct stream *stream = resolver->stream;
	int err;

	if (resolver->info->flags & IOTRACE_F_FILE_OPS)
		paths_take_all_mounts();
	err = resolver->info->flags & IOTRACE_F_FILES ? paths_refresh() : 0;
	/* 'doctor' makes traces that it never reads. */
	if (!stream)
		return err;
	resolver->disks.stream = resolver->containers.stream = resolver->file_ops.stream = stream;
	resolver->file_ops.containers = &resolver->containers;
	resolver->file_ops.submissions = &resolver->submissions;
	resolver->disks.info = resolver->info;
	if (!err && stream->filter)
		err = aliases_refresh(&stream->filter->paths.aliases);
	err = err ?: disk_watch_prepare(&resolver->disks);
	if (!err && (resolver->info->flags & IOTRACE_F_FILES))
		err = containers_discover(&resolver->containers);
	err = err ?: containers_prepare(&resolver->containers);
	return err || !resolver->unwinder ? err : unwinder_prepare(resolver->unwinder);
}

int resolver_advance(struct resolver *resolver, u64 time_ns)
{
	int err = backlog_advance(&resolver->backlog, time_ns) ?:
			  file_ops_advance(&resolver->file_ops, time_ns);

	return err || !resolver->unwinder ? err : unwinder_advance(resolver->unwinder, time_ns);
}

static noinline int resolver_put_other(struct resolver *resolver, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_asleep *asleep = (const void *)rec;
	const struct iotrace_rec_ticket *ticket = (const void *)rec;
	const struct iotrace_rec_io *io = (const void *)rec;

	switch (rec->type) {
	case IOTRACE_REC_LEAVE:
		return resolver_leave(resolver, (const void *)rec);
	case IOTRACE_REC_GAP:
		return resolver_gap(resolver, (const void *)rec);
	case IOTRACE_REC_CHANGED:
		return resolver_changed(resolver, (const void *)rec);
	case IOTRACE_REC_LUA:
		return resolver_lua(resolver, (const void *)rec);
	case IOTRACE_REC_WAITING:
		resolver->from_users++;
		return resolver_io(resolver, (const void *)rec);
	case IOTRACE_REC_SUBMIT:
		return io->flags & IOTRACE_IO_DETAIL ?
			       resolver_submit(resolver, (const void *)rec) :
			       0;
	case IOTRACE_REC_ASLEEP:
		return resolver_keep_latest(resolver, asleep->tid, asleep->ticket, asleep->call_ns);
	case IOTRACE_REC_TICKET:
		return resolver_keep_latest(resolver, ticket->tid, ticket->ticket, rec->time_ns);
	case IOTRACE_REC_DEFERRED:
		return whence_defer(resolver, ticket);
	case IOTRACE_REC_STACK:
		return resolver_stack(resolver, rec);
	case IOTRACE_REC_STACK_PART:
	case IOTRACE_REC_MIRROR:
		return resolver->unwinder ? unwinder_keep(resolver->unwinder, rec) : 0;
	case IOTRACE_REC_DROP:
		return resolver_drop(resolver, (const void *)rec);
	case IOTRACE_REC_FILE:
		return file_names_put_file(resolver->stream, (const void *)rec);
	case IOTRACE_REC_PATH:
		return file_names_put_path(resolver->stream, (const void *)rec);
	case IOTRACE_REC_FILE_BEGIN:
	case IOTRACE_REC_FILE_OP:
		return resolver_file_op(resolver, (const void *)rec);
	case IOTRACE_REC_DISK:
		return disk_watch_put(&resolver->disks, (const void *)rec);
	case IOTRACE_REC_NOTE:
		resolver->from_users++;
		return stream_put(resolver->stream, rec);
	case IOTRACE_REC_CGROUP:
		return resolver_cgroup(resolver, (const void *)rec);
	case IOTRACE_REC_RENAME:
		return resolver_rename(resolver, (const void *)rec);
	case IOTRACE_REC_CANCEL:
		return file_ops_put_cancel(&resolver->file_ops,
					   *(const struct iotrace_rec_cancel *)rec);
	case IOTRACE_REC_DIRTY:
	case IOTRACE_REC_FORK:
		return stream_put(resolver->stream, rec);
	default:
		/* Nothing says that what a newer module writes is fit to be stored. */
		if (!record_is_event(rec) || !kind_is_readable(record_kind(rec)))
			return 0;
		resolver->delivered++;
		return stream_put(resolver->stream, rec);
	}
}

static noinline int resolver_probe_with_stacks(struct resolver *resolver,
					       const struct iotrace_rec_probe *probe)
{
	return hits_put(resolver->hits, probe,
			resolver_hit_stacks(resolver, probe->tid, probe->rec.time_ns));
}

static inline int resolver_probe(struct resolver *resolver, const struct iotrace_rec_probe *probe)
{
	resolver->delivered++;
	resolver->from_users++;
	if (unlikely(!resolver->hits))
		return 0;
	return resolver->latest ? resolver_probe_with_stacks(resolver, probe) :
				  hits_put(resolver->hits, probe, NULL);
}

/* For the records that come by the million, each way through here ends in a jump. */
int resolver_put(void *data, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct resolver *resolver = data;

	if (rec->type == IOTRACE_REC_IO) {
		resolver->delivered++;
		resolver->from_users += !(io->flags & (IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER));
		if (unlikely(!disk_watch_knows(&resolver->disks, io->dev) ||
			     !containers_know(&resolver->containers, io) ||
			     resolver->backlog.stream))
			return resolver_io(resolver, io);
		if (resolver_adds_nothing(resolver, io))
			return stream_put(resolver->stream, rec);
		return io->flags & IOTRACE_IO_DETAIL ?
			       resolver_add_to_io(resolver, (const void *)io, 0) :
			       resolver_io(resolver, io);
	}
	if (rec->type == IOTRACE_REC_PROBE)
		return resolver_probe(resolver, (const void *)rec);
	if (rec->type == IOTRACE_REC_BEGUN)
		return resolver_begun(resolver, (const void *)rec);
	if (rec->type == IOTRACE_REC_MIRRORED)
		return resolver_stack(resolver, rec);
	return resolver_put_other(resolver, rec);
}

int resolver_put_tally(void *data, struct iotrace_tally *tally)
{
	struct resolver *resolver = data;
	int err = disk_watch_see(&resolver->disks, &tally->io);

	resolver->delivered += tally->count;
	if (err)
		return err < 0 ? err : 0;
	if (resolver->disks.nr_strangers)
		resolver_drop_strangers(resolver, &tally->origin);
	return containers_see(&resolver->containers, &tally->io, &tally->origin.container_file) ?:
		       stream_put_tally(resolver->stream, tally);
}

int resolver_end(struct resolver *resolver, u64 time_ns)
{
	int err = file_ops_close(&resolver->file_ops, time_ns);

	if (!err && resolver->lua_calls)
		err = lua_calls_end(resolver->lua_calls, time_ns);
	if ((resolver->info->flags & IOTRACE_F_PYTHON) && resolver->from_users &&
	    !resolver->saw_python)
		say("saw no Python stack: only a thread that is in CPython 3.11 to 3.15 has one; for buffered writes that have not been written back, add --file-ops");
	backlog_detach(&resolver->backlog);
	return err || !resolver->hits ? err : hits_end(resolver->hits, time_ns);
}

void resolver_deinit(struct resolver *resolver)
{
	unwinder_destroy(resolver->unwinder);
	file_ops_deinit(&resolver->file_ops);
	containers_deinit(&resolver->containers);
	table_clear(resolver->latest, free);
	submissions_deinit(&resolver->submissions);
	script_texts_deinit(&resolver->scripts);
	deferred_deinit(&resolver->deferred);
	places_deinit(&resolver->places);
	disk_watch_deinit(&resolver->disks);
}
