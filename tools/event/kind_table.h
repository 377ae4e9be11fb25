/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A row for each kind of record: KIND(name, type, class, members of struct kind_info). kinds.h
 * and kinds.c include this with their own KIND(). A new event goes after the last EVENT(), and
 * another kind that views are to get above KIND_BEGIN. Each switch that has to decide about it
 * then fails to compile.
 *
 * The filters, the totals, the table, CSV, JSON and a recording's names need nothing but the row.
 */

/* An event must have these members. */
#define EVENT(name, type, owner_, label_, json_, begin_flag_, noun_, total_key_, ...)        \
	KIND(name, type, CLASS_EVENT, .owner = (owner_), .label = (label_), .json = (json_), \
	     .begin_flag = (begin_flag_), .noun = (noun_), .total_key = (total_key_), __VA_ARGS__)

/* clang-format off */
EVENT(KIND_IO, IOTRACE_REC_IO, io_owner, "io", io_json, 0, "I/O", "ios",
	IO_LAYOUT, .span = io_span)
EVENT(KIND_USDT, RECORD_USDT, hit_owner, "usdt", usdt_json, BEGIN_USDT, "USDT hit", "usdt",
	HIT_LAYOUT)
EVENT(KIND_CALL, RECORD_CALL, hit_owner, "call", call_json, BEGIN_CALLS, "call", "calls",
	HIT_LAYOUT, .span = call_span)
EVENT(KIND_SPAN, RECORD_SPAN, hit_owner, "span", call_json, BEGIN_SPANS | BEGIN_PAIRS, "span",
	"spans", HIT_LAYOUT, .span = call_span)
EVENT(KIND_WAIT, RECORD_WAIT, wait_owner, "wait", wait_json, BEGIN_WAITS, "wait", "waits",
	WAIT_LAYOUT, .span = wait_span)
EVENT(KIND_FILE_OP, RECORD_FILE_OP, hit_owner, "file", file_op_json, BEGIN_FILE_OPS,
	"file operation", "file_ops", HIT_LAYOUT_WITH(file_op_field), .span = call_span)
#undef EVENT

KIND(KIND_SUBMIT, IOTRACE_REC_SUBMIT, CLASS_MOMENTARY, IO_LAYOUT, .owner = io_owner)
KIND(KIND_WAITING, IOTRACE_REC_WAITING, CLASS_MOMENTARY, IO_LAYOUT, .owner = io_owner,
	.span = io_span, .label = "stuck", .json = io_json)
KIND(KIND_STALL, RECORD_STALL, CLASS_MOMENTARY, WAIT_LAYOUT, .owner = wait_owner, .span = wait_span,
	.label = "waiting", .json = wait_json)
KIND(KIND_ENTER, RECORD_ENTER, CLASS_MOMENTARY, HIT_LAYOUT, .owner = hit_owner)
KIND(KIND_DROP, IOTRACE_REC_DROP, CLASS_MOMENTARY, FIXED(struct iotrace_rec_drop))
KIND(KIND_RESUME, RECORD_RESUME, CLASS_MOMENTARY, FIXED(struct record_resume))
KIND(KIND_OLDER, RECORD_OLDER, CLASS_MOMENTARY, FIXED(struct record_older),
	.uses = { ID(struct record_older, dev, IDS_DISK) }, .field = older_field, .label = "stuck",
	.json = older_json)
KIND(KIND_NOTE, IOTRACE_REC_NOTE, CLASS_MOMENTARY,
	TEXT(struct iotrace_rec_note, text, RECORD_SIZE_MAX), .field = note_field, .label = "note",
	.json = note_json)
KIND(KIND_LOST, RECORD_LOST, CLASS_BOOKKEEPING, FIXED(struct record_lost), .label = "lost",
	.json = lost_json)
KIND(KIND_RENAME, IOTRACE_REC_RENAME, CLASS_MOMENTARY, FIXED(struct iotrace_rec_rename),
	.uses = { ID(struct iotrace_rec_rename, from, IDS_FILE),
		  ID(struct iotrace_rec_rename, to, IDS_FILE) })
KIND(KIND_DIRTY, IOTRACE_REC_DIRTY, CLASS_MOMENTARY, FIXED(struct iotrace_rec_dirty),
	.uses = { ID(struct iotrace_rec_dirty, file, IDS_FILE) })
KIND(KIND_CANCEL, IOTRACE_REC_CANCEL, CLASS_MOMENTARY, FIXED(struct iotrace_rec_cancel),
	.measure = cancel_measure, .owner = cancel_owner,
	.uses = { ID(struct iotrace_rec_cancel, file, IDS_FILE),
		  ID(struct iotrace_rec_cancel, owner.cgroup, IDS_CGROUP) })
KIND(KIND_BEGIN, RECORD_BEGIN, CLASS_BOOKKEEPING, FIXED(struct record_begin))

/* No view gets the rest. */
KIND(KIND_DISK, IOTRACE_REC_DISK, CLASS_NAME,
	TEXT(struct iotrace_rec_disk, name, IOTRACE_DISK_NAME_SIZE),
	.names = ID(struct iotrace_rec_disk, dev, IDS_DISK))
KIND(KIND_DEVICE, RECORD_DEVICE, CLASS_NAME, FIXED(struct record_device), .measure = device_measure,
	.names = ID(struct record_device, dev, IDS_DISK))
KIND(KIND_CGROUP, IOTRACE_REC_CGROUP, CLASS_NAME,
	TEXT(struct iotrace_rec_cgroup, path, IOTRACE_CGROUP_PATH_SIZE),
	.names = ID(struct iotrace_rec_cgroup, id, IDS_CGROUP))
KIND(KIND_CONTAINER, RECORD_CONTAINER, CLASS_NAME, FIXED(struct record_container),
	.measure = container_measure, .names = ID(struct record_container, cgroup, IDS_CGROUP))
KIND(KIND_FILE, IOTRACE_REC_FILE, CLASS_NAME,
	TEXT(struct iotrace_rec_file, path, FILE_PATH_MAX + 1),
	.names = ID(struct iotrace_rec_file, id, IDS_FILE))
KIND(KIND_NAME, RECORD_NAME, CLASS_NAME, TEXT(struct record_name, text, NAME_TEXT_MAX + 1),
	.names = ID(struct record_name, id, IDS_NAME))
KIND(KIND_FORK, IOTRACE_REC_FORK, CLASS_BOOKKEEPING, FIXED(struct iotrace_rec_fork))
KIND(KIND_CLOCK, RECORD_CLOCK, CLASS_BOOKKEEPING, FIXED(struct record_clock))
KIND(KIND_FACT, RECORD_FACT, CLASS_BOOKKEEPING, TEXT(struct record_fact, text, FACT_TEXT_MAX + 1))
KIND(KIND_TRIGGER, RECORD_TRIGGER, CLASS_BOOKKEEPING, FIXED(struct record_trigger),
	.measure = trigger_measure)
KIND(KIND_SINCE, RECORD_SINCE, CLASS_BOOKKEEPING, FIXED(struct record_since))
KIND(KIND_END, RECORD_END, CLASS_BOOKKEEPING, .size = offsetof(struct record_end, files_changed),
	.measure = end_measure)

/* A live trace turns these into records of the kinds above. */
KIND(KIND_STACK, IOTRACE_REC_STACK, CLASS_OPAQUE, FIXED(struct iotrace_rec_stack),
	.measure = stack_measure)
KIND(KIND_PROBE, IOTRACE_REC_PROBE, CLASS_OPAQUE, FIXED(struct iotrace_rec_probe))
KIND(KIND_LUA, IOTRACE_REC_LUA, CLASS_OPAQUE, FIXED(struct iotrace_rec_lua))
KIND(KIND_LEAVE, IOTRACE_REC_LEAVE, CLASS_OPAQUE, FIXED(struct iotrace_rec_leave))
KIND(KIND_CHANGED, IOTRACE_REC_CHANGED, CLASS_OPAQUE, FIXED(struct iotrace_rec_changed))
KIND(KIND_SLEEP, IOTRACE_REC_SLEEP, CLASS_OPAQUE, FIXED(struct iotrace_rec_sleep))
KIND(KIND_ASLEEP, IOTRACE_REC_ASLEEP, CLASS_OPAQUE, FIXED(struct iotrace_rec_asleep))
KIND(KIND_FREEZE, IOTRACE_REC_FREEZE, CLASS_OPAQUE, FIXED(struct iotrace_rec_freeze))
KIND(KIND_DEFERRED, IOTRACE_REC_DEFERRED, CLASS_OPAQUE, FIXED(struct iotrace_rec_ticket))
KIND(KIND_BEGUN, IOTRACE_REC_BEGUN, CLASS_OPAQUE, FIXED(struct iotrace_rec_ticket))
KIND(KIND_TICKET, IOTRACE_REC_TICKET, CLASS_OPAQUE, FIXED(struct iotrace_rec_ticket))
KIND(KIND_PATH, IOTRACE_REC_PATH, CLASS_OPAQUE,
	TEXT(struct iotrace_rec_path, path, IOTRACE_FILE_PATH_SIZE))
KIND(KIND_FILE_BEGIN, IOTRACE_REC_FILE_BEGIN, CLASS_OPAQUE, FIXED(struct iotrace_rec_file_op))
/* clang-format on */
