// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow_event.h"
#include "base/error.h"
#include "base/escape.h"
#include "event/asides.h"
#include "event/wait_text.h"

#define TEXT_SIZE    200
#define CALLERS_SIZE 500
/* Of a file's text. More than is shown, so that a long path can be followed too. */
#define FILE_SIZE    1024
#define SHARES_SHOWN 3

static const char *event_text_callers(struct event_text *words, struct context *context,
				      const struct iotrace_rec *rec, u64 function,
				      const struct call_node *call)
{
	const char *lua = context_name(context, record_stack_ids(rec).lua);
	const char *stack = context_name(context, record_stack_ids(rec).user);

	event_text_frames(words, lua ?: "");
	if (!stack && !call)
		stack = context_name(context, function);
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

static char *put_io_texts(char *to, const struct lasting *event)
{
	const struct iotrace_rec_io *io = (const void *)event->rec;
	struct context *context = event->context;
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

	event_text_callers(&words, context, &io->rec, io_detail(io)->function, event->call);
	return put_text(to, CALLERS_SIZE, &words);
}

static char *put_older_texts(char *to, const struct lasting *event)
{
	const struct record_older *older = (const void *)event->rec;
	struct short_text scratch;
	struct event_text words;

	words.len = 0;
	event_text_add(&words, device_label(event->context, older->dev, 0, &scratch) ?: "?");
	event_text_number(&words, ", ", older->count);
	event_text_add(&words, " in flight");
	to = put_text(to, TEXT_SIZE, &words);

	event_text_add(&words, "unknown");
	to = put_text(to, TEXT_SIZE, &words);
	return put_text(to, CALLERS_SIZE, &words);
}

static char *put_wait_texts(char *to, const struct lasting *event)
{
	const struct record_wait *wait = wait_of(event->rec);
	const struct wait_part *part = wait_main_part(wait);
	const char *call = context_name(event->context, wait->syscall);
	struct short_text scratch;
	struct culprit culprit = part_culprit(event->context, part, &scratch);
	struct event_text words;

	words.len = 0;
	event_text_add(&words, wait->flags & WAIT_FAULT ? "page fault" : call ?: "sleep");
	event_text_add(&words, wait->nr_parts > 1 ? ": mainly " : ": ");
	event_text_add(&words, cause_name(part->cause));
	event_text_add(&words, culprit.kind ? " by " : "");
	event_text_culprit(&words, &culprit);
	to = put_text(to, TEXT_SIZE, &words);

	event_text_waiter(&words, wait);
	to = put_text(to, TEXT_SIZE, &words);

	event_text_callers(&words, event->context, event->rec, wait->function, NULL);
	return put_text(to, CALLERS_SIZE, &words);
}

/* @text is a path of @path_len bytes, and then remarks. */
static int slow_event_set_file(struct slow_event *slow, const char *text, size_t path_len)
{
	char *file = strndup(text, min_u64(strlen(text), FILE_SIZE));

	if (!file)
		return fail_memory();
	free(slow->file);
	slow->file = file;
	slow->path_len = min_u64(path_len, strlen(file));
	return 0;
}

static int slow_event_take_io(struct slow_event *slow, struct context *context,
			      const struct iotrace_rec_io *io)
{
	const u16 no_queue = IOTRACE_IO_NO_START | IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO;
	struct event_text words;

	slow->held_ns = io_origin(io)->held_ns;
	slow->bytes = io->bytes;
	if (!(io->flags & no_queue))
		slow->queue_ns = io->issue_ns - io->start_ns;
	if (!(io->flags & IOTRACE_IO_NO_SECTOR))
		slow->sector = io->sector;
	words.len = 0;
	return slow_event_set_file(slow, event_text_file(&words, context, io),
				   strlen(context_file(context, io, NULL) ?: ""));
}

int slow_event_create(const struct lasting *event, struct slow_event **result)
{
	const struct record_wait *wait = wait_of(event->rec);
	const char *path = wait ? wait_path(event->context, wait->file) ?: "" : "";
	char texts[(SLOW_TEXTS - 1) * TEXT_SIZE + CALLERS_SIZE], *end;
	bool is_io = !wait && event->rec->type != RECORD_OLDER;
	struct slow_event *slow;
	int err;

	if (is_io)
		end = put_io_texts(texts, event);
	else
		end = wait ? put_wait_texts(texts, event) : put_older_texts(texts, event);
	slow = malloc(sizeof(*slow) + (end - texts));
	if (!slow)
		return fail_memory();
	*slow = (struct slow_event){
		.whole_ns = lasting_ns(event),
		.end_ns = event->rec->time_ns,
		.queue_ns = UINT64_MAX,
		.sector = UINT64_MAX,
		.kind = event->kind,
		.doubts = event->doubts,
		.named_ns = event->named_ns,
	};
	memcpy(slow->texts, texts, end - texts);
	err = is_io ? slow_event_take_io(slow, event->context, (const void *)event->rec) :
		      slow_event_set_file(slow, path, strlen(path));
	if (err)
		slow_event_destroy(slow);
	else
		*result = slow;
	return err;
}

void slow_event_destroy(struct slow_event *slow)
{
	if (slow)
		free(slow->file);
	free(slow);
}

int slow_event_follow(struct slow_event *slow, const void *renames)
{
	char path[FILE_PATH_MAX + 1];
	struct event_text words;
	size_t len;

	*(char *)mempcpy(path, slow->file, slow->path_len) = '\0';
	words.len = 0;
	event_text_add(&words, renames_follow(renames, path, path, slow->named_ns));
	len = words.len;
	slow->named_ns = max_u64(slow->named_ns, renames_last_ns(renames));
	return slow_event_set_file(slow, event_text_add(&words, slow->file + slow->path_len), len);
}

int slow_event_finish(struct slow_event *slow, const void *unused)
{
	char fitted[TEXT_SIZE];

	escape_fit(fitted, sizeof(fitted), slow->file);
	return slow_event_set_file(slow, fitted, 0);
}
