// SPDX-License-Identifier: GPL-2.0
#include "wait/waits.h"

#include <stdio.h>

#include "wait/chain.h"
#include "wait/lookahead.h"

/* Past this many, the oldest is put as it is. */
#define DRAFTS_MAX (1U << 14)

struct draft {
	u32 key;
	UT_hash_handle hh;
	struct iotrace_rec_sleep first; /* that was for storage */
	u64 duration_ns;
	u64 longest_ns;		   /* of its sleeps */
	const struct place *place; /* of that one */
	struct draft_parts parts;
};

int waits_init(struct waits *waits)
{
	for (unsigned int i = 0; i < SYSCALLS_MAX; i++)
		waits->syscalls[i].text = syscall_name(i);
	return history_init(&waits->history);
}

void waits_deinit(struct waits *waits)
{
	table_clear(waits->drafts, free);
	settings_deinit(&waits->settings);
	history_deinit(&waits->history);
	places_deinit(&waits->places);
}

static int waits_name_syscall(struct waits *waits, int number, u64 *id)
{
	char text[32];
	int err;

	if (number == IOTRACE_SYSCALL_FAULT || number == IOTRACE_SYSCALL_UNKNOWN)
		return 0;
	if (!syscall_name(number)) {
		snprintf(text, sizeof(text), "syscall_%d", number);
		return stream_put_name(waits->stream, text, id);
	}
	err = stream_use_name(waits->stream, &waits->syscalls[number]);
	*id = waits->syscalls[number].id;
	return err;
}

static noinline int name_long_chain(struct stream *stream, const struct draft_part *part, u64 *id)
{
	char text[CHAIN_MAX * (PLACE_FUNCTION_SIZE + 2 * IOTRACE_COMM_SIZE)], *at = text;

	for (const struct chain_link *link = part->links; link < part->links + part->nr_links;
	     link++) {
		if (link > part->links) {
			*at++ = '\n';
			/* A thread chooses its name, and a newline in it would forge a link. */
			for (const char *from = link->comm; *from; from++)
				*at++ = (char)(*from == '\n' ? '?' : *from);
			at += sprintf(at, "[%u] ", link->pid);
		}
		at = stpcpy(at, *link->place->function ? link->place->function : "?");
	}
	return stream_put_name(stream, text, id);
}

static int name_chain(struct stream *stream, const struct draft_part *part, u64 *id)
{
	struct place *place = part->links[0].place;
	int err;

	if (part->nr_links > 1 || !*place->function)
		return name_long_chain(stream, part, id);
	err = stream_use_name(stream, &place->name);
	*id = place->name.id;
	return err;
}

static int waits_fill_part(struct waits *waits, const struct record_wait *wait,
			   const struct draft_part *part, struct wait_part *to)
{
	*to = (struct wait_part){
		.ns = part->ns,
		.cgroup = part->culprit.cgroup,
		.file = part->culprit.file,
		.pid = part->culprit.pid,
		.waker_tid = part->nr_links > 1 ? part->links[1].tid : 0,
		.cause = part->cause,
		.root = part->root,
	};
	memcpy(to->comm, part->culprit.comm, sizeof(to->comm) - 1);
	return name_chain(waits->stream, part, &to->chain) ?:
		       settings_apply(&waits->settings, waits->stream, wait, part, to);
}

/* Keeps the part after the last, unless it has turned out the same as an earlier one. */
static void wait_keep_part(struct record_wait *wait)
{
	const struct wait_part *new = &wait->parts[wait->nr_parts];

	for (struct wait_part *part = wait->parts; part < new; part++) {
		if (part->cause == new->cause && part->root == new->root && part->dev == new->dev &&
		    part->pid == new->pid && part->cgroup == new->cgroup &&
		    part->file == new->file) {
			part->ns += new->ns;
			return;
		}
	}
	wait->nr_parts++;
	wait->rec.size += sizeof(*new);
}

static int waits_write(struct waits *waits, const struct draft *draft, enum record_type type,
		       u64 time_ns, u16 flags)
{
	u64 space[(sizeof(struct record_wait) + WAIT_PARTS_MAX * sizeof(struct wait_part)) /
		  sizeof(u64)];
	const struct iotrace_rec_sleep *first = &draft->first;
	struct record_wait *wait = (void *)space;
	int err;

	flags |= first->flags & IOTRACE_SLEEP_OLDER ? WAIT_OLDER : 0;
	flags |= first->syscall == IOTRACE_SYSCALL_FAULT ? WAIT_FAULT : 0;
	*wait = (struct record_wait){
		.rec = RECORD_HEADER(type, *wait, time_ns),
		.start_ns = first->start_ns,
		.duration_ns = draft->duration_ns,
		.cgroup = first->sleeper.cgroup,
		.file = first->file,
		.pid = first->sleeper.pid,
		.tid = first->sleeper.tid,
		.flags = flags,
	};
	memcpy(wait->comm, first->comm, sizeof(wait->comm) - 1);
	memcpy(wait->process, first->sleeper.process, sizeof(wait->process) - 1);
	err = waits_name_syscall(waits, first->syscall, &wait->syscall);
	for (size_t i = 0; i < draft->parts.count && !err; i++) {
		err = waits_fill_part(waits, wait, &draft->parts.items[i],
				      &wait->parts[wait->nr_parts]);
		wait_keep_part(wait);
	}
	err = err   ?:
		      waits->locate(waits->data, wait, first->call_ns,
				    waits->places.keeps_frames ?
					    place_frames(draft->place ?: &waits->places.unknown) :
					    NULL);
	if (!err && (wait->start_ns > time_ns || wait->duration_ns > time_ns - wait->start_ns))
		waits->lost++;
	else if (!err)
		err = stream_put(waits->stream, &wait->rec);
	return err;
}

static int waits_close(struct waits *waits, struct draft *draft, u64 time_ns, u16 flags)
{
	int err = waits_write(waits, draft, RECORD_WAIT, time_ns, flags);

	table_remove(waits->drafts, draft);
	free(draft);
	return err;
}

/* Returns whether any of @sleep was for storage. */
static bool draft_add(struct waits *waits, struct draft *draft, const struct past_sleep *sleep)
{
	u64 ns = chain_explain(&waits->history, &waits->stream->context, sleep, &draft->parts);

	if (!draft->duration_ns)
		draft->first = sleep->rec;
	draft->duration_ns += ns;
	if (ns > draft->longest_ns) {
		draft->longest_ns = ns;
		draft->place = sleep->place;
	}
	return ns;
}

static int waits_keep(struct waits *waits, const struct draft *draft, u64 time_ns)
{
	struct draft *kept = malloc(sizeof(*kept));

	if (kept)
		*kept = *draft;
	if (!kept || !table_add(waits->drafts, kept)) {
		free(kept);
		return fail_memory();
	}
	return HASH_COUNT(waits->drafts) > DRAFTS_MAX ?
		       waits_close(waits, waits->drafts, time_ns, 0) :
		       0;
}

static int waits_take(struct waits *waits, struct past_sleep *sleep)
{
	const struct iotrace_rec_sleep *rec = &sleep->rec;
	struct draft *draft = table_find(waits->drafts, rec->sleeper.tid), first;
	bool has_next = rec->flags & SLEEP_HAS_NEXT;
	u64 time_ns = rec->rec.time_ns;
	int err = 0;

	if (draft && draft->first.call_ns == rec->call_ns) {
		sleep->was_wait = draft_add(waits, draft, sleep);
		return has_next ? 0 : waits_close(waits, draft, time_ns, 0);
	}
	/* The record of its last sleep was lost, and the module has counted that. */
	if (draft)
		err = waits_close(waits, draft, time_ns, 0);
	first.key = rec->sleeper.tid;
	first.duration_ns = 0;
	first.longest_ns = 0;
	first.place = NULL;
	first.parts.count = 0;
	sleep->was_wait = draft_add(waits, &first, sleep);
	if (err || !first.duration_ns)
		return err;
	return has_next ? waits_keep(waits, &first, time_ns) :
			  waits_write(waits, &first, RECORD_WAIT, time_ns, 0);
}

static int waits_put_sleep(struct waits *waits, const struct iotrace_rec_sleep *rec)
{
	struct place *place;
	int err = places_get(&waits->places, waits->module, waits->id, rec->place, &place);
	struct past_sleep *sleep;

	if (err)
		return err;
	sleep = history_add_sleep(&waits->history, rec, place);
	if (!sleep)
		return fail_memory();
	return rec->flags & IOTRACE_SLEEP_WATCHED ? waits_take(waits, sleep) : 0;
}

int waits_put(struct waits *waits, const struct iotrace_rec *rec)
{
	if (rec->type == IOTRACE_REC_SLEEP)
		return waits_put_sleep(waits, (const void *)rec);
	if (rec->type == IOTRACE_REC_IO)
		history_add_io(&waits->history, (const void *)rec,
			       waits->stream->context.begin.rec.time_ns);
	else if (rec->type == IOTRACE_REC_FREEZE)
		history_add_freeze(&waits->history, (const void *)rec);
	return 0;
}

int waits_put_open(struct waits *waits, const struct past_sleep *sleep, enum record_type type)
{
	struct draft *draft = table_find(waits->drafts, sleep->rec.sleeper.tid), whole = { 0 };

	if (draft && draft->first.call_ns == sleep->rec.call_ns) {
		whole = *draft;
		if (type == RECORD_WAIT) {
			table_remove(waits->drafts, draft);
			free(draft);
		}
	}
	draft_add(waits, &whole, sleep);
	if (!whole.duration_ns)
		return 0;
	return waits_write(waits, &whole, type, sleep->rec.rec.time_ns, WAIT_OPEN) ?: 1;
}

int waits_end(struct waits *waits, u64 time_ns)
{
	int err = 0;

	while (!err && waits->drafts)
		err = waits_close(waits, waits->drafts, time_ns, WAIT_OPEN);
	return err;
}
