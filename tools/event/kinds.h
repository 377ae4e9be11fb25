/* SPDX-License-Identifier: GPL-2.0 */
/* What can be asked of a record of any kind. kind_table.h has the answers. */
#ifndef EVENT_KINDS_H
#define EVENT_KINDS_H

#include "event/record.h"

/* A switch on a kind has no default, so that it cannot overlook a new one. */
#pragma GCC diagnostic error "-Wswitch"

enum record_kind {
#define KIND(name, type, ...) name,
#include "event/kind_table.h"
#undef KIND
	/* Types of later releases. */
	KIND_UNKNOWN_EVENT,
	KIND_UNKNOWN,
};

#define NR_RECORD_KINDS (KIND_UNKNOWN + 1)
/* Two runs of the table go on to its end: "case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:". */
#define KIND_FIRST_NOT_SHOWN KIND_DISK
#define KIND_FIRST_OPAQUE    KIND_STACK

enum record_class {
	CLASS_EVENT,	   /* momentary, and counted in END */
	CLASS_MOMENTARY,   /* says what happened at its time; no later record needs it */
	CLASS_NAME,	   /* gives an ID its meaning */
	CLASS_BOOKKEEPING, /* about the trace itself, or its processes */
	CLASS_OPAQUE,	   /* the stream cannot tell what it is about */
};

enum id_space {
	IDS_NONE,
	IDS_DISK, /* 32 bits wide; the others have 64 */
	IDS_CGROUP,
	IDS_FILE,
	IDS_NAME,
};

/* Where a record has an ID, and of what. */
struct id_field {
	u8 space;
	u16 offset;
};

#define KIND_USES_MAX 11
#define ITEM_USES_MAX 5

/* An array that ends a record: an I/O's shares, or a wait's parts. */
struct item_info {
	unsigned int (*count)(const struct iotrace_rec *rec);
	u16 offset, size;
	u16 nr_uses;
	struct id_field uses[ITEM_USES_MAX]; /* from the start of an item */
};

/* The task that an event is charged to. */
struct owner {
	u32 pid, tid;
	const char *comm; /* NULL if the task is not known; the cgroup may still be */
	u64 cgroup;	  /* or 0 */
};

struct columns;
struct context;
struct json;
struct short_text;
struct value;

/* @id is an enum field_id. Text may be put in @scratch. */
typedef struct value kind_field_fn(unsigned int id, struct context *context,
				   const struct iotrace_rec *rec, struct short_text *scratch);
typedef void kind_json_fn(struct json *json, const struct columns *columns, struct context *context,
			  const struct iotrace_rec *rec);

struct kind_info {
	enum record_class class;
	u16 size;     /* of the fields that it always has */
	u16 text_max; /* if text follows those: its limit, with the NUL */
	/* Else, if it may have more: how much of it is known, or 0 if it is not valid. */
	size_t (*measure)(const struct iotrace_rec *rec);
	struct owner (*owner)(const struct iotrace_rec *rec);
	bool (*span)(const struct iotrace_rec *rec, u64 *start_ns);
	struct stack_ids (*stacks)(const struct iotrace_rec *rec);
	struct id_field names;
	struct id_field uses[KIND_USES_MAX]; /* those beyond what is measured are absent */
	const struct item_info *items;	     /* or NULL */
	u16 begin_flag;			     /* of an event but I/O: the trace asked for it */
	kind_field_fn *field;		     /* NULL if it has only those of common_field() */
	const char *label; /* its "type" in JSON and CSV; NULL if it has no row there */
	kind_json_fn *json;
	/* For the totals of an event. */
	const char *noun;      /* in the singular */
	const char *total_key; /* in JSON */
};

extern const struct kind_info record_kinds[NR_RECORD_KINDS];

static inline enum record_kind record_kind(const struct iotrace_rec *rec)
{
	enum record_kind kind;

	switch (rec->type) {
#define KIND(name, type, ...)  \
	case type: {           \
		kind = (name); \
		break;         \
	}
#include "event/kind_table.h"
#undef KIND
	default:
		kind = rec->type & IOTRACE_REC_EVENT ? KIND_UNKNOWN_EVENT : KIND_UNKNOWN;
	}
	return kind;
}

/* As the member of struct kind_info, but the compiler can work it out for a constant. */
static inline enum record_class kind_class(enum record_kind kind)
{
	static const u8 classes[NR_RECORD_KINDS] = {
/* clang-format off */
#define KIND(name, type, class, ...) \
		[name] = (class),
/* clang-format on */
#include "event/kind_table.h"
#undef KIND
		[KIND_UNKNOWN_EVENT] = CLASS_EVENT,
		[KIND_UNKNOWN] = CLASS_OPAQUE,
	};

	return classes[kind];
}

/* Whether views get it. */
static inline bool kind_is_shown(enum record_kind kind)
{
	return kind < KIND_FIRST_NOT_SHOWN;
}

/* Whether more than its header means anything to a stream. */
static inline bool kind_is_readable(enum record_kind kind)
{
	return kind < KIND_FIRST_OPAQUE;
}

/* Whether it keeps its place in the order of time. Names and the like may overtake others. */
static inline bool kind_is_ordered(enum record_kind kind)
{
	return kind_class(kind) <= CLASS_MOMENTARY || kind == KIND_LOST;
}

static inline const struct kind_info *kind_info(const struct iotrace_rec *rec)
{
	return &record_kinds[record_kind(rec)];
}

static inline bool record_is_event(const struct iotrace_rec *rec)
{
	return kind_info(rec)->class == CLASS_EVENT;
}

static inline bool record_is_momentary(const struct iotrace_rec *rec)
{
	return kind_info(rec)->class <= CLASS_MOMENTARY;
}

/* All zero for a kind that has none. */
static inline struct owner record_owner(const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);

	return kind->owner ? kind->owner(rec) : (struct owner){ 0 };
}

/* Likewise. */
static inline struct stack_ids record_stack_ids(const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);

	return kind->stacks ? kind->stacks(rec) : (struct stack_ids){ 0 };
}

/* Whether it is known to have lasted from *@start_ns, which this then sets, to its time. */
static inline bool record_span(const struct iotrace_rec *rec, u64 *start_ns)
{
	const struct kind_info *kind = kind_info(rec);

	return kind->span && kind->span(rec, start_ns);
}

/* As record_span(), but an I/O's begins at its submission, and so includes the time held. */
static inline bool record_whole_span(const struct iotrace_rec *rec, u64 *start_ns)
{
	if (!record_span(rec, start_ns))
		return false;
	if (rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING)
		*start_ns = io_submit_ns((const void *)rec);
	return true;
}

/* How many of its bytes this release understands; 0 if it is not valid. */
size_t record_measure(const struct iotrace_rec *rec);

/* How many shares follow the origin of @rec, which may be of any kind. */
static inline unsigned int record_nr_shares(const struct iotrace_rec *rec)
{
	bool is_io = rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING ||
		     rec->type == IOTRACE_REC_SUBMIT;

	return is_io ? io_origin((const void *)rec)->nr_shares : 0;
}

/* The places at which @rec may use an ID are its kind's, and then those of each of its items. */
static inline size_t record_nr_uses(const struct iotrace_rec *rec)
{
	const struct item_info *items = kind_info(rec)->items;

	return KIND_USES_MAX + (items ? items->nr_uses * (size_t)items->count(rec) : 0);
}

static inline struct id_field record_use(const struct kind_info *kind, size_t index)
{
	const struct item_info *items = kind->items;
	struct id_field use;

	if (index < KIND_USES_MAX)
		return kind->uses[index];
	index -= KIND_USES_MAX;
	use = items->uses[index % items->nr_uses];
	use.offset += items->offset + index / items->nr_uses * items->size;
	return use;
}

/* The ID in @field, or 0 if @rec, of which @size bytes are understood, does not have it. */
static inline u64 record_id(const struct iotrace_rec *rec, size_t size, struct id_field field)
{
	const void *at = (const char *)rec + field.offset;

	if (field.space == IDS_NONE || field.offset >= size)
		return 0;
	return field.space == IDS_DISK ? *(const u32 *)at : *(const u64 *)at;
}

#endif
