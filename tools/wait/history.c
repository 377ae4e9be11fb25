// SPDX-License-Identifier: GPL-2.0
#include "wait/history.h"

#include "base/hot.h"

struct last_sleep {
	u32 key;
	UT_hash_handle hh;
	u64 number;
};

int history_init(struct history *history)
{
	history->first_sleep = history->next_sleep = 1;
	history->first_io = history->next_io = 1;
	history->sleeps = reallocarray(NULL, HISTORY_SLEEPS, sizeof(*history->sleeps));
	history->ios = reallocarray(NULL, HISTORY_IOS, sizeof(*history->ios));
	return history->sleeps && history->ios ? 0 : fail_memory();
}

void history_deinit(struct history *history)
{
	table_clear(history->last, free);
	free(history->sleeps);
	free(history->ios);
}

/* If the sleep @number was its thread's last, @instead now is. */
static void history_unlist(struct history *history, u64 number, u64 instead)
{
	struct last_sleep *last =
		table_find(history->last, history->sleeps[number % HISTORY_SLEEPS].rec.sleeper.tid);

	if (!last || last->number != number)
		return;
	last->number = instead;
	if (instead >= history->first_sleep)
		return;
	table_remove(history->last, last);
	free(last);
}

static struct party *history_writer(struct history *history, u64 file)
{
	return &history->writers[file % ARRAY_SIZE(history->writers)];
}

/*
 * Whether the I/O that its waker had last ended can be what @rec waited for. One that ended before
 * the sleep began can only be so by its pages. They are unlocked one by one, and a reader that
 * keeps up, as one does that preempts the waker, sleeps again for each.
 */
static bool history_is_woken_by_io(const struct history *history,
				   const struct iotrace_rec_sleep *rec, const struct place *place)
{
	const struct past_io *io;

	if (rec->woken.io_ns >= rec->start_ns)
		return true;
	if (place->kind != SLEEP_PAGE || rec->woken.time_ns - rec->woken.io_ns > IO_ENDING_MOST_NS)
		return false;
	io = history_cued_io(history, &rec->woken);
	return io && (!rec->file || io->owner.file == rec->file);
}

struct past_sleep *history_add_sleep(struct history *history, const struct iotrace_rec_sleep *rec,
				     struct place *place)
{
	struct past_sleep *sleep = &history->sleeps[history->next_sleep % HISTORY_SLEEPS];
	struct last_sleep *last;

	if (history->next_sleep - history->first_sleep == HISTORY_SLEEPS)
		history_unlist(history, history->first_sleep++, 0);
	last = table_get(history->last, rec->sleeper.tid);
	if (!last)
		return NULL;
	sleep->rec = *rec;
	if (!history_is_woken_by_io(history, rec, place))
		sleep->rec.woken.io_ns = 0;
	sleep->place = place;
	sleep->is_on_lock = false;
	sleep->was_wait = false;
	sleep->earlier = last->number;
	last->number = history->next_sleep++;
	if (place->kind == SLEEP_DIRTY && rec->file) {
		*history_writer(history, rec->file) = party_of(&rec->sleeper);
		history_writer(history, rec->file)->file = rec->file;
	}
	return sleep;
}

const struct past_sleep *history_last_sleep(const struct history *history, u32 tid)
{
	const struct last_sleep *last = table_find(history->last, tid);

	return last ? history_sleep(history, last->number) : NULL;
}

/* Sizes within a factor of four are of one kind. */
static u64 service_key(const struct past_io *io)
{
	return (u64)io->dev << 32 | io->op << 8 | (32 - __builtin_clz(io->bytes | 1)) / 2;
}

static size_t service_slot(const struct history *history, u64 key)
{
	return table_hash(&key, sizeof(key)) % ARRAY_SIZE(history->fastest);
}

u64 history_fastest(const struct history *history, const struct past_io *io)
{
	u64 key = service_key(io);
	size_t slot = service_slot(history, key);

	return history->fastest[slot].key == key ? history->fastest[slot].ns :
						   io->end_ns - io->issue_ns;
}

static void history_note_service(struct history *history, const struct past_io *io)
{
	u64 key = service_key(io), ns = io->end_ns - io->issue_ns;
	typeof(&history->fastest[0]) fastest = &history->fastest[service_slot(history, key)];

	if (fastest->key != key || ns < fastest->ns)
		*fastest = (typeof(*fastest)){ key, ns };
}

static void io_set_owner(struct past_io *past, const struct iotrace_rec_io *io)
{
	struct iotrace_share most = io_share(io, 0);

	for (unsigned int i = 1; i < io_nr_shares(io); i++)
		if (io_share(io, i).bytes > most.bytes)
			most = io_share(io, i);
	past->is_writeback = most.via == IOTRACE_VIA_WRITEBACK ||
			     (most.unknown && most.content == IOTRACE_CONTENT_FILE &&
			      io->op == IOTRACE_OP_WRITE);
	past->is_journal = most.via == IOTRACE_VIA_JOURNAL ||
			   most.content == IOTRACE_CONTENT_JOURNAL;
	past->owner = (struct party){ 0 };
	if (past->is_journal)
		return;
	past->owner = (struct party){ .cgroup = most.cgroup, .file = most.file, .pid = most.pid };
	memcpy(past->owner.comm, most.process, sizeof(past->owner.comm));
}

/* Whoever dirtied a file before the trace is taken to be who, in that cgroup, still does. */
static void history_match_writer(struct history *history, struct party *owner)
{
	struct party *writer = history_writer(history, owner->file);

	if (owner->pid)
		*writer = *owner;
	else if (writer->file == owner->file && writer->cgroup == owner->cgroup)
		*owner = *writer;
}

__flatten struct past_io *history_add_io(struct history *history, const struct iotrace_rec_io *io,
					 u64 since_ns)
{
	struct past_io *past = &history->ios[history->next_io++ % HISTORY_IOS];
	bool has_start = !(io->flags & IOTRACE_IO_NO_START);
	bool has_issue = !(io->flags & IOTRACE_IO_NO_ISSUE);
	bool is_queued = io->rec.type == IOTRACE_REC_WAITING && !(io->flags & IOTRACE_IO_BIO);

	history->first_io += history->next_io - history->first_io > HISTORY_IOS;
	past->end_ns = io->rec.time_ns;
	past->start_ns = min_u64(has_start ? io->start_ns : since_ns, past->end_ns);
	past->submit_ns = min_u64(has_start ? io_submit_ns(io) : since_ns, past->start_ns);
	past->issue_ns = has_issue		? min_u64(io->issue_ns, past->end_ns) :
			 is_queued && has_start ? past->end_ns :
						  past->start_ns;
	past->id = io_origin(io)->id;
	past->above = io_origin(io)->above;
	past->dev = io->dev;
	past->cpu = io->rec.cpu;
	past->submitter = io_has_submitter(io) ? io_detail(io)->submitter_tid : io->tid;
	past->is_open = io->rec.type == IOTRACE_REC_WAITING;
	past->bytes = io->bytes;
	past->op = io->op;
	past->is_beneath = io_is_beneath(io);
	past->was_throttled = io_detail(io)->flags & IOTRACE_DETAIL_THROTTLED;
	io_set_owner(past, io);
	if (past->is_writeback && past->owner.file)
		history_match_writer(history, &past->owner);
	if (io->rec.type == IOTRACE_REC_IO && has_start && !io->error)
		history_note_service(history, past);
	return past;
}

void history_rewind(struct history *history, u64 sleep, u64 io)
{
	while (history->next_sleep > max_u64(sleep, history->first_sleep)) {
		history->next_sleep--;
		history_unlist(history, history->next_sleep,
			       history->sleeps[history->next_sleep % HISTORY_SLEEPS].earlier);
	}
	history->next_io = max_u64(io, history->first_io);
}

/* Most searches are for something recent, so this begins with steps that double. */
u64 history_io_after(const struct history *history, u64 time_ns)
{
	u64 high = history->next_io, low = high;

	for (u64 step = 1; low > history->first_io; step *= 2) {
		if (history->ios[(low - 1) % HISTORY_IOS].end_ns <= time_ns)
			break;
		high = low - 1;
		low -= min_u64(step, low - history->first_io);
	}
	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (history->ios[middle % HISTORY_IOS].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct past_io *history_cued_io(const struct history *history, const struct iotrace_cue *cue)
{
	u64 number = cue->io_ns ? history_io_after(history, cue->io_ns) : 0;
	const struct past_io *io;

	while (number && (io = history_io(history, --number)) && io->end_ns == cue->io_ns)
		if (io->cpu == cue->cpu)
			return io;
	return NULL;
}

void history_add_freeze(struct history *history, const struct iotrace_rec_freeze *rec)
{
	bool is_device = rec->flags & IOTRACE_FREEZE_DEVICE;

	for (size_t i = 0; i < min_u64(history->nr_freezes, HISTORY_FREEZES); i++) {
		struct past_freeze *freeze = &history->freezes[i];

		if (freeze->dev == rec->dev && freeze->is_device == is_device)
			freeze->end_ns = min_u64(freeze->end_ns, rec->rec.time_ns);
	}
	if (!(rec->flags & IOTRACE_FREEZE_ENDS))
		history->freezes[history->nr_freezes++ % HISTORY_FREEZES] =
			(struct past_freeze){ rec->rec.time_ns, UINT64_MAX, party_of(&rec->actor),
					      rec->dev, is_device };
}

const struct past_freeze *history_freeze(const struct history *history, u32 dev, bool is_device,
					 u64 time_ns)
{
	const struct past_freeze *found = NULL;

	for (size_t i = 0; i < min_u64(history->nr_freezes, HISTORY_FREEZES); i++) {
		const struct past_freeze *freeze = &history->freezes[i];

		if (freeze->is_device != is_device || (dev && freeze->dev != dev) ||
		    time_ns < freeze->start_ns || time_ns >= freeze->end_ns)
			continue;
		if (found && found->freezer.pid != freeze->freezer.pid)
			return NULL;
		found = freeze;
	}
	return found;
}
