// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <xxhash.h>

#include "analysis/group.h"
#include "analysis/habits.h"
#include "base/error.h"

/* A read or a write of less than this is tiny. */
#define TINY_BYTES 512
/* A habit has at least one part in this many of the time in file operations, */
#define SHARE_PARTS 50
/* and of the time for which it went on. */
#define SPAN_PARTS 200

static const struct {
	const char *name, *noun, *remedy;
	u64 count_min;
} kinds[HABIT_KINDS] = {
	[HABIT_TINY_READS] = { "tiny_reads", " tiny reads of ", "read through a buffer", 100 },
	[HABIT_TINY_WRITES] = { "tiny_writes", " tiny writes to ", "write through a buffer", 100 },
	[HABIT_REOPENING] = { "reopening", " opens of ", "keep it open, or keep what it holds",
			      100 },
	[HABIT_FAILED_LOOKUPS] = { "failed_lookups", " failed lookups of ",
				   "shorten the search, or remember what is missing", 100 },
	[HABIT_EAGER_SYNCS] = { "sync_after_write", " syncs, each after a single write, of ",
				"sync once for several writes", 20 },
};

/* Counts a write, or takes a sync. Returns how many writes had come since the last sync. */
static u64 habits_follow_writes(struct habits *habits, const struct record_file_op *op)
{
	u64 key = XXH3_64bits_withSeed(&op->file, sizeof(op->file), op->hit.pid);
	struct write_trail *trail = &habits->trails[key % HABIT_TRAILS];
	u64 writes = trail->key == key ? trail->writes : 0;

	*trail = (struct write_trail){ key, op->op == IOTRACE_FILE_WRITE ? writes + 1 : 0 };
	return writes;
}

/* Takes a read, and returns whether the process's last of that file was not tiny. */
static bool habits_follow_reads(struct habits *habits, const struct record_file_op *op)
{
	u64 key = ~XXH3_64bits_withSeed(&op->file, sizeof(op->file), op->hit.pid);
	struct write_trail *trail = &habits->trails[key % HABIT_TRAILS];
	bool was_large = trail->key == key;

	if (op->bytes >= TINY_BYTES || was_large)
		*trail = (struct write_trail){ op->bytes >= TINY_BYTES ? key : 0, 0 };
	return was_large;
}

/* HABIT_KINDS if it is no part of any. */
static enum habit_kind habits_classify(struct habits *habits, const struct record_file_op *op)
{
	bool is_tiny = op->bytes && op->bytes < TINY_BYTES;

	if (op->error)
		return (op->op == IOTRACE_FILE_OPEN || op->op == IOTRACE_FILE_STAT) &&
				       (op->error == ENOENT || op->error == ENOTDIR) ?
			       HABIT_FAILED_LOOKUPS :
			       HABIT_KINDS;
	if (!op->file)
		return HABIT_KINDS;
	switch (op->op) {
	case IOTRACE_FILE_OPEN:
		return HABIT_REOPENING;
	case IOTRACE_FILE_READ:
		/* The first may be all of a small file, and one after a large one is its end. */
		return !habits_follow_reads(habits, op) && is_tiny && op->offset ?
			       HABIT_TINY_READS :
			       HABIT_KINDS;
	case IOTRACE_FILE_WRITE:
		habits_follow_writes(habits, op);
		return is_tiny ? HABIT_TINY_WRITES : HABIT_KINDS;
	case IOTRACE_FILE_SYNC:
		return habits_follow_writes(habits, op) == 1 ? HABIT_EAGER_SYNCS : HABIT_KINDS;
	default:
		return HABIT_KINDS;
	}
}

static void habit_clear(void *item)
{
	struct habit *habit = item;

	for (enum habit_text which = 0; which < HABIT_TEXTS; which++)
		free(habit->texts[which]);
}

static int habit_init(struct habit *habit, enum habit_kind kind, struct context *context,
		      const struct record_file_op *op, const char *path)
{
	struct stack_ids stacks = hit_stack_ids(&op->hit);
	const char *texts[HABIT_TEXTS] = {
		[HABIT_FILE] = path,
		[HABIT_FUNCTION] = context_name(context, op->function),
		[HABIT_STACK] = context_name(context, stacks.user),
		[HABIT_LUA_STACK] = context_name(context, stacks.lua),
	};

	habit->kind = kind;
	habit->stack_was_asked = context->begin.flags & BEGIN_STACKS;
	habit->first_ns = op->hit.start_ns;
	habit->pid = op->hit.pid;
	habit->tid = op->hit.tid;
	memcpy(habit->comm, op->hit.comm, sizeof(habit->comm));
	for (enum habit_text which = 0; which < HABIT_TEXTS; which++) {
		habit->texts[which] = texts[which] ? strdup(texts[which]) : NULL;
		if (texts[which] && !habit->texts[which])
			return fail_memory();
	}
	return 0;
}

/* Threads with one name count as one piece of code, so that a script's many commands add up. */
static u64 habit_key(const struct record_file_op *op, const char *path)
{
	struct stack_ids stacks = hit_stack_ids(&op->hit);
	u64 parts[] = { text_key(path), text_key(op->hit.comm), op->function, stacks.user,
			stacks.lua };

	return XXH3_64bits(parts, sizeof(parts)) ?: 1;
}

int habits_put(struct habits *habits, struct context *context, const struct record_file_op *op)
{
	enum habit_kind kind;
	struct habit *habit;
	const char *path;

	/* A thread does not wait for one of AIO or io_uring, and an inner one's time is its outer's. */
	if (!file_op_has_ended(op) || (op->hit.flags & HIT_KEYED) || (op->flags & FILE_OP_INNER))
		return 0;
	habits->ns += file_op_ns(op);
	kind = habits_classify(habits, op);
	if (kind == HABIT_KINDS || (kind == HABIT_EAGER_SYNCS && context->has_some_ops))
		return 0;
	path = context_content(context, IOTRACE_CONTENT_FILE, op->file, NULL);
	if (!path && kind != HABIT_FAILED_LOOKUPS)
		return 0;
	habit = heavy_add(habits->seen[kind],
			  habit_key(op, kind == HABIT_FAILED_LOOKUPS ? NULL : path), file_op_ns(op),
			  habit_clear);
	if (!habit->count++ && habit_init(habit, kind, context, op, path))
		return ERR_FAILED;
	habit->bytes += op->bytes;
	habit->last_ns = op->hit.rec.time_ns;
	habit->pid = habit->pid == op->hit.pid ? habit->pid : 0;
	habit->tid = habit->tid == op->hit.tid ? habit->tid : 0;
	habit->has_other_files |= strcmp(path ?: "", habit->texts[HABIT_FILE] ?: "") != 0;
	return 0;
}

static bool habit_costs_time(const struct habit *habit, u64 all_ns)
{
	return habit->count >= kinds[habit->kind].count_min &&
	       habit->heavy.weight >= all_ns / SHARE_PARTS &&
	       habit->heavy.weight >= (habit->last_ns - habit->first_ns) / SPAN_PARTS;
}

void habits_finish(struct habits *habits)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits->found); i++) {
		const struct habit *habit = &habits->seen[i / HABIT_PLACES][i % HABIT_PLACES];
		size_t at = habits->count;

		if (!habit_costs_time(habit, habits->ns))
			continue;
		for (; at && habits->found[at - 1]->heavy.weight < habit->heavy.weight; at--)
			habits->found[at] = habits->found[at - 1];
		habits->found[at] = habit;
		habits->count++;
	}
}

void habits_deinit(struct habits *habits)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits->found); i++)
		habit_clear(&habits->seen[i / HABIT_PLACES][i % HABIT_PLACES]);
}

const char *habit_name(const struct habit *habit)
{
	return kinds[habit->kind].name;
}

const char *habit_remedy(const struct habit *habit)
{
	return kinds[habit->kind].remedy;
}

const char *habit_text(struct event_text *words, const struct habit *habit)
{
	words->len = 0;
	event_text_number(words, "", habit->count);
	event_text_add(words, kinds[habit->kind].noun);
	event_text_add(words, habit->texts[HABIT_FILE] ?: "[unknown]");
	event_text_add(words, habit->has_other_files ? " and others" : "");
	if (!habit->bytes)
		return words->text;
	event_text_number(words, ", ", (habit->bytes + habit->count / 2) / habit->count);
	return event_text_add(words, " B on average");
}

const char *habit_culprit_text(struct event_text *words, const struct habit *habit)
{
	words->len = 0;
	event_text_add(words, habit->tid ? "by " : "by threads named ");
	if (habit->tid)
		event_text_task(words, habit->comm, habit->tid);
	else
		event_text_add(words, habit->comm);
	if (habit->pid && habit->pid != habit->tid)
		event_text_number(words, " of ", habit->pid);
	event_text_add(words, habit->texts[HABIT_FUNCTION] ? ", in " : "");
	event_text_add(words, habit->texts[HABIT_FUNCTION] ?: "");
	if (!habit->texts[HABIT_STACK] && !habit->texts[HABIT_LUA_STACK] &&
	    !habit->texts[HABIT_FUNCTION])
		event_text_add(words, habit->stack_was_asked ?
					      "; its stack is not known" :
					      "; record with --stack to see the code");
	return words->text;
}
