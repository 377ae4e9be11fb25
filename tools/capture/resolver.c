// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/hot.h"
#include "base/table.h"
#include "capture/devices.h"
#include "capture/resolver.h"
#include "luajit/trace/record.h"

/* What an I/O's thread was doing when it submitted it. */
struct submitted {
	struct submission submission;
	u32 tid;
	struct name_ref *function; /* or NULL */
	u32 depth;		   /* how many calls of machine code a Lua function is inside */
	char *stack, *lua_stack;   /* likewise */
};

/* The module names a disk again and again, and sysfs is slow. */
struct surveyed {
	u32 key;
	UT_hash_handle hh;
	u64 time_ns;
};

static void submitted_deinit(void *item)
{
	struct submitted *origin = item;

	free(origin->stack);
	free(origin->lua_stack);
}

static bool resolver_has_calls(const struct resolver *resolver)
{
	return resolver->stream->context.begin.flags & BEGIN_CALLS;
}

/* Names are put as late as this, so that an I/O which is filtered out leaves none. */
static int resolver_put_io(struct resolver *resolver, const struct iotrace_rec_io_detail *given,
			   const struct submitted *origin)
{
	struct stream *stream = resolver->stream;
	union record_space space;
	struct iotrace_rec_io_detail *io = (void *)&space;
	int err = 0;

	memcpy(io, given, record_measure(&given->io.rec));
	io->io.rec.size = record_measure(&given->io.rec);
	if (origin && origin->function) {
		err = stream_use_name(stream, origin->function);
		io->detail.function = origin->function->id;
	}
	if (!err && origin && origin->stack)
		err = stream_put_name(stream, origin->stack, &io->detail.stack);
	if (!err && origin && origin->lua_stack)
		err = stream_put_name(stream, origin->lua_stack, &io->detail.lua_stack);
	/* Without calls there is no SUBMIT in the stream for it to point to. */
	if (!resolver_has_calls(resolver))
		io->detail.ticket = 0;
	return err ?: stream_put(stream, &io->io.rec);
}

/* Finds or makes it. NULL for want of memory. */
static struct submitted *resolver_origin(struct resolver *resolver, u64 id)
{
	return submissions_get(&resolver->submissions, id, sizeof(struct submitted),
			       submitted_deinit);
}

static int resolver_lua_stack(struct resolver *resolver, const struct iotrace_rec_lua *rec)
{
	struct submitted *origin = resolver_origin(resolver, rec->ticket);
	struct lua_whereabouts where = { 0 };
	int err;

	if (!origin)
		return fail_memory();
	err = resolver->lua_calls ? lua_calls_locate(resolver->lua_calls, rec, &where) : 0;
	origin->function = where.function;
	origin->depth = where.depth;
	if (err || origin->lua_stack || !(resolver->stream->context.begin.flags & BEGIN_LUA_STACKS))
		return err;
	return lua_stack_lines(rec, &origin->lua_stack);
}

static int resolver_lua(struct resolver *resolver, const struct iotrace_rec_lua *rec)
{
	if (rec->event == IOTRACE_LUA_NONE)
		return resolver_lua_stack(resolver, rec);
	resolver->delivered++;
	resolver->from_users++;
	if (!resolver->lua_calls)
		return 0;
	return lua_calls_put(resolver->lua_calls, rec,
			     calls_depth(&resolver->hits->calls, rec->tid));
}

static int resolver_leave(struct resolver *resolver, const struct iotrace_rec_leave *leave)
{
	int err = resolver->lua_calls ?
			  lua_calls_leave(resolver->lua_calls, leave->tid, leave->rec.time_ns) :
			  0;

	return err || !resolver->hits ? err : hits_leave(resolver->hits, leave);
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

static int resolver_submit(struct resolver *resolver, const struct iotrace_rec_io_detail *io)
{
	struct submitted *origin = resolver_origin(resolver, io->detail.ticket);
	struct calls *calls;

	if (!origin)
		return fail_memory();
	origin->tid = io->io.tid;
	if (!resolver_has_calls(resolver))
		return 0;
	calls = &resolver->hits->calls;
	if (!origin->function || calls_depth(calls, io->io.tid) > origin->depth)
		origin->function = calls_innermost(calls, io->io.tid);
	return resolver_put_io(resolver, io, origin);
}

static int resolver_stack(struct resolver *resolver, const struct iotrace_rec_stack *stack)
{
	struct submitted *origin = submissions_find(&resolver->submissions, stack->ticket);

	if (!origin || origin->stack || !resolver->unwinder)
		return 0;
	return unwinder_unwind(resolver->unwinder, stack, origin->tid, &origin->stack);
}

static noinline int resolver_io(struct resolver *resolver, const struct iotrace_rec_io_detail *io)
{
	struct submitted *origin = submissions_find(&resolver->submissions, io->detail.ticket);
	int err = resolver_put_io(resolver, io, origin);

	submissions_forget(&resolver->submissions, submission_ended_by(&io->io.rec));
	return err;
}

static int resolver_drop(struct resolver *resolver, const struct iotrace_rec_drop *drop)
{
	submissions_forget(&resolver->submissions, drop->ticket);
	return resolver_has_calls(resolver) ? stream_put(resolver->stream, &drop->rec) : 0;
}

static int resolver_file(struct resolver *resolver, const struct iotrace_rec_file *given)
{
	u64 space[(sizeof(*given) + FILE_PATH_MAX + 1) / sizeof(u64)];
	struct iotrace_rec_file *file = (void *)space;

	*file = *given;
	paths_resolve(&resolver->paths, given, file->path);
	record_close(&file->rec, file->path + strlen(file->path) + 1);
	return stream_put(resolver->stream, &file->rec);
}

static int resolver_disk(struct resolver *resolver, const struct iotrace_rec_disk *named)
{
	struct surveyed *surveyed = table_find(resolver->surveyed, named->dev);
	struct disk disk;

	if (!surveyed) {
		surveyed = calloc(1, sizeof(*surveyed));
		if (surveyed)
			surveyed->key = named->dev;
		if (!surveyed || !table_add(resolver->surveyed, surveyed)) {
			free(surveyed);
			return fail_memory();
		}
	}
	if (named->rec.time_ns - surveyed->time_ns < 100 * NSEC_PER_MSEC ||
	    !disk_read(&disk, named->name) || disk.dev != named->dev)
		return stream_put(resolver->stream, &named->rec);
	surveyed->time_ns = named->rec.time_ns;
	return devices_put(resolver->stream, resolver->info, &disk, named->rec.time_ns);
}

int resolver_prepare(struct resolver *resolver)
{
	int err = resolver->info->flags & IOTRACE_F_FILES ? paths_refresh(&resolver->paths) : 0;

	return err || !resolver->unwinder ? err : unwinder_prepare(resolver->unwinder);
}

int resolver_advance(struct resolver *resolver, u64 time_ns)
{
	return resolver->unwinder ? unwinder_advance(resolver->unwinder, time_ns) : 0;
}

static noinline int resolver_put_other(struct resolver *resolver, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;

	switch (rec->type) {
	case IOTRACE_REC_LEAVE:
		return resolver_leave(resolver, (const void *)rec);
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
	case IOTRACE_REC_STACK:
		return resolver_stack(resolver, (const void *)rec);
	case IOTRACE_REC_DROP:
		return resolver_drop(resolver, (const void *)rec);
	case IOTRACE_REC_FILE:
		return resolver_file(resolver, (const void *)rec);
	case IOTRACE_REC_DISK:
		return resolver_disk(resolver, (const void *)rec);
	case IOTRACE_REC_NOTE:
		resolver->from_users++;
		return stream_put(resolver->stream, rec);
	case IOTRACE_REC_RENAME:
	case IOTRACE_REC_DIRTY:
	case IOTRACE_REC_CGROUP:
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

int resolver_put(void *data, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	struct resolver *resolver = data;

	if (rec->type == IOTRACE_REC_IO) {
		resolver->delivered++;
		resolver->from_users += !(io->flags & (IOTRACE_IO_KERNEL | IOTRACE_IO_NO_OWNER));
		if (!(io->flags & IOTRACE_IO_DETAIL))
			return stream_put(resolver->stream, rec);
		return resolver_io(resolver, (const void *)rec);
	}
	if (rec->type == IOTRACE_REC_PROBE) {
		resolver->delivered++;
		resolver->from_users++;
		return resolver->hits ? hits_put(resolver->hits, (const void *)rec) : 0;
	}
	return resolver_put_other(resolver, rec);
}

int resolver_end(struct resolver *resolver, u64 time_ns)
{
	int err = resolver->lua_calls ? lua_calls_end(resolver->lua_calls, time_ns) : 0;

	return err || !resolver->hits ? err : hits_end(resolver->hits, time_ns);
}

void resolver_deinit(struct resolver *resolver)
{
	unwinder_destroy(resolver->unwinder);
	paths_deinit(&resolver->paths);
	submissions_deinit(&resolver->submissions);
	table_clear(resolver->surveyed, free);
}
