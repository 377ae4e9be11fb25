// SPDX-License-Identifier: GPL-2.0
#include "analysis/timeline.h"
#include "base/array.h"
#include "base/escape.h"
#include "event/asides.h"

#define FIRST_WIDTH_NS (125 * NSEC_PER_USEC / 8)
#define TEXT_SIZE      200
#define CALLERS_SIZE   500
/* Of a file's text. More than is shown, so that a long path can be followed too. */
#define FILE_SIZE    1024
#define SHARES_SHOWN 3

static void timeline_begin(struct timeline *timeline, u64 origin_ns)
{
	/* Round numbers that are nearly even on a logarithmic scale. */
	static const u64 steps[] = { 1000, 1250, 1600, 2000, 2500, 3200, 4000, 5000, 6300, 8000 };
	u64 scale = 1;

	timeline->origin_ns = origin_ns;
	timeline->width_ns = FIRST_WIDTH_NS;
	for (size_t row = 1; row < TIMELINE_ROWS; row++) {
		timeline->floors[row] = steps[(row - 1) % ARRAY_SIZE(steps)] * scale;
		if (!(row % ARRAY_SIZE(steps)))
			scale *= 10;
	}
}

static bool tally_wants(const struct tally *tally, u64 whole_ns)
{
	const struct slow_io *last = tally->slowest[TIMELINE_SLOWEST - 1];

	return !last || whole_ns > last->whole_ns;
}

static void slow_io_destroy(struct slow_io *slow)
{
	if (slow)
		free(slow->file);
	free(slow);
}

/* Takes over @slow, which may be NULL. */
static void tally_offer(struct tally *tally, struct slow_io *slow)
{
	for (size_t i = 0; slow && i < TIMELINE_SLOWEST; i++) {
		struct slow_io *here = tally->slowest[i];

		if (!here || slow->whole_ns > here->whole_ns) {
			tally->slowest[i] = slow;
			slow = here;
		}
	}
	slow_io_destroy(slow);
}

static void column_move(struct column *to, struct column *from)
{
	to->lost += from->lost;
	for (enum op_class kind = 0; kind < OP_CLASS_COUNT; kind++) {
		struct tally *tally = &to->kinds[kind], *more = &from->kinds[kind];

		tally->ios += more->ios;
		tally->bytes += more->bytes;
		tally->errors += more->errors;
		for (size_t row = 0; row < TIMELINE_ROWS; row++)
			tally->rows[row] += more->rows[row];
		for (size_t i = 0; i < TIMELINE_SLOWEST; i++)
			tally_offer(tally, more->slowest[i]);
	}
	memset(from, 0, sizeof(*from));
}

static struct column *timeline_column(struct timeline *timeline, u64 time_ns)
{
	u64 at;

	if (!timeline->width_ns)
		timeline_begin(timeline, time_ns);
	at = (time_ns - min_u64(time_ns, timeline->origin_ns)) / timeline->width_ns;
	for (; at >= TIMELINE_COLUMNS; at /= 2) {
		for (size_t i = 1; i < timeline->count; i++)
			column_move(&timeline->columns[i / 2], &timeline->columns[i]);
		timeline->count = (timeline->count + 1) / 2;
		timeline->width_ns *= 2;
	}
	timeline->count = max_u64(timeline->count, at + 1);
	return &timeline->columns[at];
}

static const char *event_text_callers(struct event_text *words, struct context *context,
				      const struct iotrace_detail *detail,
				      const struct call_node *call)
{
	const char *lua = context_name(context, detail->lua_stack);
	const char *stack = context_name(context, detail->stack);

	event_text_frames(words, lua ?: "");
	if (!stack && !call)
		stack = context_name(context, detail->function);
	if (stack) {
		event_text_add(words, words->len ? " < " : "");
		return event_text_frames(words, stack);
	}
	for (; call && words->len < CALLERS_SIZE; call = call->caller) {
		event_text_add(words, words->len ? " < " : "");
		event_text_add(words, context_name(context, call->name) ?: "?");
	}
	return words->text;
}

static void event_text_whose(struct event_text *words, struct context *context,
			     const struct iotrace_rec_io *io)
{
	const struct iotrace_origin *origin = io_origin(io);
	struct short_text scratch;
	struct value container = field_value(FIELD_CONTAINER, context, &io->rec, &scratch);

	if (!(io->flags & IOTRACE_IO_NO_OWNER)) {
		event_text_owner(words, io);
	} else if (io_has_origin(io)) {
		event_text_add(words, "unknown: ");
		event_text_add(words, unknown_words(origin->unknown));
	} else {
		event_text_add(words, "unknown");
	}
	if (origin->ns_pid) {
		event_text_number(words, " (PID ", origin->ns_pid);
		event_text_add(words, " in ");
		event_text_add(words,
			       container.kind == VALUE_TEXT ? container.text : "its namespace");
		event_text_add(words, ")");
	}
	event_text_add(words, io_via(io) ? ", via " : "");
	event_text_add(words, via_name(io_via(io)));
	if (io_nr_shares(io) > 1) {
		event_text_add(words, ", shared by ");
		event_text_shares(words, context, io, SHARES_SHOWN);
	}
}

/* Leaves @words empty for the next text. */
static char *put_text(char *to, size_t size, struct event_text *words)
{
	to += escape_fit(to, size, event_text_add(words, "")) + 1;
	words->len = 0;
	return to;
}

static char *put_texts(char *to, struct context *context, const struct iotrace_rec_io *io,
		       const struct call_node *call)
{
	struct short_text scratch;
	struct event_text words;

	words.len = 0;
	event_text_add(&words, device_label(context, io->dev, io->partition, &scratch) ?: "?");
	event_text_add(&words, " ");
	event_text_add(&words, op_name(io->op));
	if (io->error) {
		event_text_add(&words, ", ");
		event_text_add(&words, field_value(FIELD_ERROR, context, &io->rec, &scratch).text);
	}
	to = put_text(to, TEXT_SIZE, &words);

	event_text_whose(&words, context, io);
	to = put_text(to, TEXT_SIZE, &words);

	event_text_callers(&words, context, io_detail(io), call);
	return put_text(to, CALLERS_SIZE, &words);
}

/* @text is a path of @path_len bytes, and then remarks. */
static int slow_io_set_file(struct slow_io *slow, const char *text, size_t path_len)
{
	char *file = strndup(text, min_u64(strlen(text), FILE_SIZE));

	if (!file)
		return fail_memory();
	free(slow->file);
	slow->file = file;
	slow->path_len = min_u64(path_len, strlen(file));
	return 0;
}

int timeline_add_io(struct timeline *timeline, struct context *context,
		    const struct iotrace_rec_io *io, const struct call_node *call)
{
	enum op_class kind = io->op == IOTRACE_OP_READ ? OP_CLASS_READ : OP_CLASS_OTHER;
	char texts[(SLOW_TEXTS - 1) * TEXT_SIZE + CALLERS_SIZE];
	u64 whole_ns = io->rec.time_ns - io_submit_ns(io);
	bool has_queue = !(io->flags & (IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO));
	struct event_text words;
	struct slow_io *slow;
	struct tally *tally;
	size_t size;
	int err;

	if (io->op == IOTRACE_OP_WRITE)
		kind = OP_CLASS_WRITE;
	tally = &timeline_column(timeline, io->rec.time_ns)->kinds[kind];
	tally->ios++;
	tally->bytes += io->bytes;
	tally->errors += !!io->error;
	if (io->flags & IOTRACE_IO_NO_START)
		return 0;
	tally->rows[array_rank(timeline->floors + 1, TIMELINE_ROWS - 1, sizeof(u64), whole_ns)]++;
	if (!tally_wants(tally, whole_ns))
		return 0;

	size = put_texts(texts, context, io, call) - texts;
	slow = malloc(sizeof(*slow) + size);
	if (!slow)
		return fail_memory();
	*slow = (struct slow_io){
		.whole_ns = whole_ns,
		.held_ns = io_origin(io)->held_ns,
		.end_ns = io->rec.time_ns,
		.queue_ns = has_queue ? io->issue_ns - io->start_ns : UINT64_MAX,
		.sector = io->flags & IOTRACE_IO_NO_SECTOR ? UINT64_MAX : io->sector,
		.bytes = io->bytes,
		.kind = kind,
		.named_ns = io_submit_ns(io),
	};
	memcpy(slow->texts, texts, size);
	words.len = 0;
	err = slow_io_set_file(slow, event_text_file(&words, context, io),
			       strlen(context_file(context, io, NULL) ?: ""));
	if (err)
		slow_io_destroy(slow);
	else
		tally_offer(tally, slow);
	return err;
}

static int slow_io_follow(struct slow_io *slow, const void *renames)
{
	char path[FILE_PATH_MAX + 1];
	struct event_text words;
	size_t len;

	*(char *)mempcpy(path, slow->file, slow->path_len) = '\0';
	words.len = 0;
	event_text_add(&words, renames_follow(renames, path, path, slow->named_ns));
	len = words.len;
	slow->named_ns = max_u64(slow->named_ns, renames_last_ns(renames));
	return slow_io_set_file(slow, event_text_add(&words, slow->file + slow->path_len), len);
}

static int slow_io_finish(struct slow_io *slow, const void *unused)
{
	char fitted[TEXT_SIZE];

	escape_fit(fitted, sizeof(fitted), slow->file);
	return slow_io_set_file(slow, fitted, 0);
}

static int timeline_each_slow(struct timeline *timeline,
			      int (*each)(struct slow_io *slow, const void *data), const void *data)
{
	int err = 0;

	for (size_t at = 0; at < timeline->count; at++) {
		for (enum op_class kind = 0; kind < OP_CLASS_COUNT; kind++) {
			struct slow_io **slowest = timeline->columns[at].kinds[kind].slowest;

			for (size_t i = 0; i < TIMELINE_SLOWEST && slowest[i] && !err; i++)
				err = each(slowest[i], data);
		}
	}
	return err;
}

int timeline_follow(struct timeline *timeline, const struct renames *renames)
{
	return timeline_each_slow(timeline, slow_io_follow, renames);
}

int timeline_finish(struct timeline *timeline)
{
	return timeline_each_slow(timeline, slow_io_finish, NULL);
}

/* These two are only counted at the end, so their time says nothing. */
void timeline_add_lost(struct timeline *timeline, const struct record_lost *lost)
{
	if (lost->cause != LOSS_UNREAD && lost->cause != LOSS_DAMAGED)
		timeline_column(timeline, lost->rec.time_ns)->lost += lost->count;
}

void timeline_deinit(struct timeline *timeline)
{
	for (size_t at = 0; at < timeline->count; at++)
		for (enum op_class kind = 0; kind < OP_CLASS_COUNT; kind++)
			for (size_t i = 0; i < TIMELINE_SLOWEST; i++)
				slow_io_destroy(timeline->columns[at].kinds[kind].slowest[i]);
	memset(timeline, 0, sizeof(*timeline));
}
