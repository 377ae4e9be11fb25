// SPDX-License-Identifier: GPL-2.0
/* What each field is, for each kind of record. */
#include <stdio.h>

#include "event/culprit.h"
#include "event/event_text.h"
#include "event/notes.h"
#include "event/script.h"
#include "event/script_place.h"

/* Of a container's ID, as its runtime shows it. */
#define SHORT_ID_LEN 12

struct value error_value(int error, struct short_text *scratch)
{
	const char *name = error ? strerrorname_np(error) : NULL;

	if (name || !error)
		return optional_value(VALUE_TEXT, name);
	return scratch_value(scratch, put_decimal(stpcpy(scratch->text, "E"), error));
}

/* For a number that is 0 where it does not apply. */
static struct value optional_number(enum value_kind kind, u64 number)
{
	return number ? number_value(kind, number, false) : absent_value();
}

const char *container_label(struct context *context, u64 cgroup, struct short_text *scratch)
{
	struct container container;

	if (!context_container(context, cgroup, &container))
		return NULL;
	if (*container.name)
		return container.name;
	snprintf(scratch->text, sizeof(scratch->text), "%.*s", SHORT_ID_LEN, container.id);
	return *container.id ? scratch->text : NULL;
}

static struct value field_of_container(enum field_id id, struct context *context,
				       const struct iotrace_rec *rec, struct short_text *scratch)
{
	struct container container;

	if (!context->containers.table ||
	    !context_container(context, record_owner(rec).cgroup, &container))
		return absent_value();
	switch (id) {
	case FIELD_CONTAINER_ID:
		return optional_value(VALUE_TEXT, container.id);
	case FIELD_POD:
		return optional_value(VALUE_TEXT, container.pod);
	case FIELD_POD_NAMESPACE:
		return optional_value(VALUE_TEXT, container.pod_namespace);
	default:
		return optional_value(VALUE_TEXT,
				      container_label(context, record_owner(rec).cgroup, scratch));
	}
}

static struct value field_of_owner(enum field_id id, struct context *context,
				   const struct iotrace_rec *rec)
{
	struct owner owner = record_owner(rec);

	switch (id) {
	case FIELD_PID:
		return number_value(VALUE_NUMBER, owner.pid, !owner.comm);
	case FIELD_TID:
		return number_value(VALUE_NUMBER, owner.tid, !owner.comm);
	case FIELD_CGROUP:
		return owner.cgroup ? text_value(context_cgroup(context, owner.cgroup)) :
				      absent_value();
	default:
		return text_value(owner.comm);
	}
}

static struct value field_of_span(enum field_id id, const struct iotrace_rec *rec)
{
	u64 start_ns = 0;
	bool known = record_span(rec, &start_ns);

	return id == FIELD_START ? number_value(VALUE_MOMENT, start_ns, !known) :
				   number_value(VALUE_SPAN, rec->time_ns - start_ns, !known);
}

struct value common_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
			  struct short_text *scratch)
{
	const struct record_begin *begin = &context->begin;
	u64 elapsed_ns = rec->time_ns - begin->rec.time_ns;
	struct wall_time wall;

	switch (id) {
	case FIELD_TIME:
		return number_value(VALUE_MOMENT, rec->time_ns, false);
	case FIELD_ELAPSED:
		return number_value(VALUE_SPAN, elapsed_ns, rec->time_ns < begin->rec.time_ns);
	case FIELD_WALL:
		wall = context_wall(context, rec->time_ns);
		if (!wall.ns)
			return text_value(NULL);
		return scratch_value(scratch, put_wall(scratch->text, wall.ns, wall.utc_offset));
	case FIELD_CPU:
		return rec->cpu == RECORD_NO_CPU ? absent_value() :
						   number_value(VALUE_NUMBER, rec->cpu, false);
	case FIELD_TYPE:
		return optional_value(VALUE_TEXT, kind_info(rec)->label);
	case FIELD_TASK:
	case FIELD_COMM:
	case FIELD_PID:
	case FIELD_TID:
	case FIELD_CGROUP:
		return kind_info(rec)->owner ? field_of_owner(id, context, rec) : absent_value();
	case FIELD_CONTAINER ... FIELD_POD_NAMESPACE:
		return field_of_container(id, context, rec, scratch);
	case FIELD_START:
	case FIELD_DURATION:
		return kind_info(rec)->span ? field_of_span(id, rec) : absent_value();
	default:
		return absent_value();
	}
}

static struct value field_of_disk(enum field_id id, struct context *context,
				  const struct iotrace_rec *rec, u32 dev,
				  struct short_text *scratch)
{
	const struct device_facts *device;
	char *at;

	switch (id) {
	case FIELD_DISK:
		return text_value(context_disk(context, dev));
	case FIELD_ID:
		at = put_decimal(scratch->text, IOTRACE_DEV_MAJOR(dev));
		*at++ = ':';
		return scratch_value(scratch, put_decimal(at, IOTRACE_DEV_MINOR(dev)));
	case FIELD_MAJOR:
		return number_value(VALUE_NUMBER, IOTRACE_DEV_MAJOR(dev), false);
	case FIELD_MINOR:
		return number_value(VALUE_NUMBER, IOTRACE_DEV_MINOR(dev), false);
	case FIELD_ALIAS:
		device = context_device(context, dev);
		return optional_value(VALUE_TEXT, device ? device->alias : NULL);
	case FIELD_STACKED:
		device = context_device(context, dev);
		return flag_value(device && device->stacked);
	default:
		return common_field(id, context, rec, scratch);
	}
}

static struct value field_of_detail(enum field_id id, struct context *context,
				    const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	bool deleted;

	switch (id) {
	case FIELD_FILE:
		return optional_value(VALUE_TEXT, context_file(context, io, NULL));
	case FIELD_OFFSET:
		return detail->flags & IOTRACE_DETAIL_OFFSET ?
			       number_value(VALUE_NUMBER, detail->offset, false) :
			       absent_value();
	case FIELD_DELETED:
		context_file(context, io, &deleted);
		return flag_value(deleted);
	case FIELD_SPANS:
		return flag_value(detail->flags & IOTRACE_DETAIL_SPANS);
	case FIELD_VIA:
		return optional_value(VALUE_TEXT, via_name(io_via(io)));
	case FIELD_SUBMITTER:
		return io_has_submitter(io) ? (struct value){ .kind = VALUE_SUBMITTER } :
					      absent_value();
	case FIELD_FUNCTION:
		return optional_value(VALUE_TEXT, context_name(context, detail->function));
	case FIELD_STACK:
		return optional_value(VALUE_LINES, context_name(context, detail->stack));
	default:
		return script_value(id, context_name(context, detail->lua_stack));
	}
}

static struct value field_of_origin(enum field_id id, struct context *context,
				    const struct iotrace_rec_io *io, struct short_text *scratch)
{
	const struct iotrace_origin *origin = io_origin(io);
	const struct io_script *script = io_script(io);
	bool no_owner = io->flags & IOTRACE_IO_NO_OWNER;

	switch (id) {
	case FIELD_HELD:
		return optional_number(VALUE_SPAN, origin->held_ns);
	case FIELD_PROCESS:
		return text_value(no_owner || !*origin->process ? NULL : origin->process);
	case FIELD_OWNER_UNKNOWN:
		return no_owner ? text_value(unknown_name(origin->unknown)) : absent_value();
	case FIELD_SHARES:
		return origin->nr_shares ? (struct value){ .kind = VALUE_SHARES } : absent_value();
	case FIELD_COROUTINE:
		if (!script || !script->coroutine)
			return absent_value();
		return text_value(arg_text(
			&(struct arg){ .kind = ARG_HEX, .number = script->coroutine }, scratch));
	case FIELD_REQUEST:
		return script && *script->request ? text_value(script->request) : absent_value();
	case FIELD_IO_ID:
		return optional_number(VALUE_NUMBER, origin->id);
	case FIELD_ABOVE_ID:
		return optional_number(VALUE_NUMBER, origin->above);
	case FIELD_ABOVE_DISK:
		return io_is_beneath(io) ?
			       text_value(context_disk(context, origin->above_devs[0])) :
			       absent_value();
	case FIELD_CONTAINER_PID:
		return optional_number(VALUE_NUMBER, origin->ns_pid);
	default:
		return optional_value(VALUE_TEXT, context_name(context, origin->container_file));
	}
}

struct value io_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
		      struct short_text *scratch)
{
	const struct iotrace_rec_io *io = (const void *)rec;
	bool no_start = (io->flags & IOTRACE_IO_NO_START) || io_is_held(io);
	bool no_issue = no_start || (io->flags & IOTRACE_IO_NO_ISSUE);
	u64 end_ns = io->rec.time_ns;

	switch (id) {
	case FIELD_START:
		return number_value(VALUE_MOMENT, io->start_ns, no_start);
	case FIELD_PARTITION:
		return optional_value(VALUE_TEXT,
				      partition_name(scratch->text, context_disk(context, io->dev),
						     io->partition));
	case FIELD_DURATION: /* it has a latency instead */
		return absent_value();
	case FIELD_OP:
		return number_value(VALUE_OP, io->op, false);
	case FIELD_FLAGS:
		return number_value(VALUE_FLAGS, io->flags, false);
	case FIELD_SECTOR:
		if (io->flags & IOTRACE_IO_NO_SECTOR)
			return absent_value();
		return number_value(VALUE_NUMBER, io->sector, false);
	case FIELD_BYTES:
		return number_value(VALUE_NUMBER, io->bytes, false);
	case FIELD_QUE:
		if (io->flags & IOTRACE_IO_BIO)
			return absent_value();
		return number_value(VALUE_SPAN, io->issue_ns - io->start_ns, no_issue);
	case FIELD_DEV:
		if (io->flags & IOTRACE_IO_BIO)
			return absent_value();
		return number_value(VALUE_SPAN, end_ns - io->issue_ns, no_issue);
	case FIELD_LAT:
		return number_value(VALUE_SPAN, end_ns - io->start_ns, no_start);
	case FIELD_REQUEUES:
		return optional_number(VALUE_NUMBER, io->requeues);
	case FIELD_ERROR:
		return error_value(io->error, scratch);
	case FIELD_FILE_OP:
		return optional_number(VALUE_NUMBER, io_detail(io)->file_op);
	case FIELD_KERNEL:
		return flag_value(io->flags & IOTRACE_IO_KERNEL);
	case FIELD_FILE ... FIELD_PYTHON_STACK:
		return io->flags & IOTRACE_IO_DETAIL ? field_of_detail(id, context, io) :
						       absent_value();
	case FIELD_PROCESS ... FIELD_CONTAINER_FILE:
		return io_has_origin(io) ? field_of_origin(id, context, io, scratch) :
					   absent_value();
	default:
		return field_of_disk(id, context, &io->rec, io->dev, scratch);
	}
}

struct value hit_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
		       struct short_text *scratch)
{
	const struct record_hit *hit = (const void *)rec;
	bool is_call = record_ends_call(rec), is_usdt = hit->rec.type == RECORD_USDT;
	bool has_values = !(hit->flags & HIT_FILE_OP);
	struct args args = args_of(hit);
	struct arg arg;

	switch (id) {
	case FIELD_START:
		return is_usdt ?
			       absent_value() :
			       number_value(VALUE_MOMENT, hit->start_ns, hit->flags & HIT_NO_START);
	case FIELD_FUNCTION:
		return is_usdt ? absent_value() : text_value(context_name(context, hit->name));
	case FIELD_MODULE:
		return is_usdt ? absent_value() : text_value(context_name(context, hit->scope));
	case FIELD_TEXT:
		return (struct value){ .kind = VALUE_HIT };
	case FIELD_STACK:
		return optional_value(VALUE_LINES, context_name(context, hit_stack_ids(hit).user));
	case FIELD_LUA_STACK:
	case FIELD_PYTHON_STACK:
		return script_value(id, context_name(context, hit_stack_ids(hit).lua));
	case FIELD_COROUTINE:
		return has_values && hit_find_coroutine(hit, &arg) ?
			       text_value(arg_text(&arg, scratch)) :
			       absent_value();
	case FIELD_REQUEST:
		return has_values && args_next_in(&args, ROLE_REQUEST, &arg) ?
			       text_value(arg.text) :
			       absent_value();
	case FIELD_DEPTH:
		return number_value(VALUE_NUMBER, hit->depth, false);
	case FIELD_END:
		return is_call ? text_value(call_end_name(hit->end)) : absent_value();
	default:
		return common_field(id, context, &hit->rec, scratch);
	}
}

static struct value field_of_culprit(struct context *context, const struct wait_part *part,
				     struct short_text *scratch)
{
	struct culprit culprit = part_culprit(context, part, scratch);

	if (culprit.kind == CULPRIT_NOBODY)
		return absent_value();
	if (culprit.kind != CULPRIT_PROCESS)
		return text_value(culprit_place(&culprit));
	snprintf(scratch->text, sizeof(scratch->text), "%s[%u]", part->comm, part->pid);
	return text_value(scratch->text);
}

struct value wait_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
			struct short_text *scratch)
{
	const struct record_wait *wait = (const void *)rec;
	u32 dev;

	switch (id) {
	case FIELD_DURATION:
		return number_value(VALUE_SPAN, wait->duration_ns, false);
	case FIELD_PROCESS:
		return text_value(*wait->process ? wait->process : NULL);
	case FIELD_FILE:
		return optional_value(VALUE_TEXT, wait_path(context, wait->file));
	case FIELD_SYSCALL:
		return optional_value(VALUE_TEXT, context_name(context, wait->syscall));
	case FIELD_FUNCTION:
		return optional_value(VALUE_TEXT, context_name(context, wait->function));
	case FIELD_STACK:
		return optional_value(VALUE_LINES, context_name(context, wait->stack));
	case FIELD_LUA_STACK:
	case FIELD_PYTHON_STACK:
		return script_value(id, context_name(context, wait->lua_stack));
	case FIELD_TEXT:
		return (struct value){ .kind = VALUE_WAIT };
	case FIELD_END:
		return wait_has_ended(wait) ? absent_value() : text_value(call_end_name(CALL_OPEN));
	case FIELD_FILE_OP:
		return optional_number(VALUE_NUMBER, wait->file_op);
	case FIELD_CAUSE:
		return text_value(cause_name(wait_main_part(wait)->cause));
	case FIELD_CULPRIT:
		return field_of_culprit(context, wait_main_part(wait), scratch);
	default:
		dev = wait_main_part(wait)->dev;
		return dev ? field_of_disk(id, context, rec, dev, scratch) :
			     common_field(id, context, rec, scratch);
	}
}

struct value older_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
			 struct short_text *scratch)
{
	const struct record_older *older = (const void *)rec;

	if (id == FIELD_TEXT)
		return scratch_value(scratch, stpcpy(put_decimal(scratch->text, older->count),
						     " from before the trace"));
	return field_of_disk(id, context, rec, older->dev, scratch);
}

struct value note_field(unsigned int id, struct context *context, const struct iotrace_rec *rec,
			struct short_text *scratch)
{
	const struct iotrace_rec_note *note = (const void *)rec;

	if (id == FIELD_TEXT)
		return text_value(note_plain(note->text));
	if (id == FIELD_TID && note->tid)
		return number_value(VALUE_NUMBER, note->tid, false);
	return common_field(id, context, rec, scratch);
}

struct value field_value(enum field_id id, struct context *context, const struct iotrace_rec *rec,
			 struct short_text *scratch)
{
	return (kind_info(rec)->field ?: common_field)(id, context, rec, scratch);
}

const char *device_label(struct context *context, u32 dev, u8 partition, struct short_text *scratch)
{
	const struct device_facts *device = context->devices ? context_device(context, dev) : NULL;
	const char *disk = context_disk(context, dev);

	if (partition && disk)
		return partition_name(scratch->text, disk, partition);
	return device && *device->alias ? device->alias : disk;
}
