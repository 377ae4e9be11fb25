/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A row for each kind of record: KIND(name, type, class, members of struct kind_info). kinds.h and
 * kinds.c include this with their own KIND(). A new kind that views are to get goes above
 * KIND_DISK, and each switch that has to decide about it then fails to compile.
 */

KIND(KIND_IO, IOTRACE_REC_IO, CLASS_EVENT, IO_LAYOUT, .span = io_span, .label = "io",
     .json = io_record_json)
KIND(KIND_SUBMIT, IOTRACE_REC_SUBMIT, CLASS_MOMENTARY, IO_LAYOUT)
KIND(KIND_WAITING, IOTRACE_REC_WAITING, CLASS_MOMENTARY, IO_LAYOUT, .span = io_span,
     .label = "stuck", .json = waiting_json)
KIND(KIND_DROP, IOTRACE_REC_DROP, CLASS_MOMENTARY, FIXED(struct iotrace_rec_drop))
KIND(KIND_OLDER, RECORD_OLDER, CLASS_MOMENTARY, FIXED(struct record_older),
     .uses = { ID(struct record_older, dev, IDS_DISK) }, .field = older_field, .label = "stuck",
     .json = older_json)
KIND(KIND_USDT, RECORD_USDT, CLASS_EVENT, HIT_LAYOUT, .label = "usdt", .json = usdt_json,
     .begin_flag = BEGIN_USDT, .noun = "USDT hit", .total_key = "usdt")
KIND(KIND_ENTER, RECORD_ENTER, CLASS_MOMENTARY, HIT_LAYOUT)
KIND(KIND_CALL, RECORD_CALL, CLASS_EVENT, HIT_LAYOUT, .span = call_span, .label = "call",
     .json = call_json, .begin_flag = BEGIN_CALLS, .noun = "call", .total_key = "calls")
KIND(KIND_NOTE, IOTRACE_REC_NOTE, CLASS_MOMENTARY,
     TEXT(struct iotrace_rec_note, text, RECORD_SIZE_MAX), .field = note_field, .label = "note",
     .json = note_json)
KIND(KIND_LOST, RECORD_LOST, CLASS_BOOKKEEPING, FIXED(struct record_lost), .label = "lost",
     .json = lost_json)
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
KIND(KIND_FILE, IOTRACE_REC_FILE, CLASS_NAME,
     TEXT(struct iotrace_rec_file, path, FILE_PATH_MAX + 1),
     .names = ID(struct iotrace_rec_file, id, IDS_FILE))
KIND(KIND_NAME, RECORD_NAME, CLASS_NAME, TEXT(struct record_name, text, NAME_TEXT_MAX + 1),
     .names = ID(struct record_name, id, IDS_NAME))
KIND(KIND_FORK, IOTRACE_REC_FORK, CLASS_BOOKKEEPING, FIXED(struct iotrace_rec_fork))
KIND(KIND_FACT, RECORD_FACT, CLASS_BOOKKEEPING, TEXT(struct record_fact, text, FACT_TEXT_MAX + 1))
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
