// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "analysis/flame.h"
#include "analysis/shares.h"
#include "base/error.h"
#include "base/escape.h"
#include "event/fields.h"
#include "event/frames.h"
#include "event/wait_text.h"
#include "event/frames.h"

#define FRAME_SIZE 1024
#define LINE_SIZE  (1U << 16)
/* Of each kind. A deeper stack keeps its innermost. */
#define FRAMES_MAX 1024

/* Frames are put in front, since stacks are recorded from the inside. */
struct line {
	char *start;
	char space[LINE_SIZE];
};

/* flamegraph.pl would take the 12 of "step 12" for a second weight. */
static const char *space_before_number(const char *frame)
{
	const char *space = strrchr(frame, ' ');

	return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

/* Leaves room for the process, unless this is it. */
static void line_add(struct line *line, const char *text, size_t len, bool is_process)
{
	char raw[FRAME_SIZE + 4], fitted[FRAME_SIZE], frame[4 * FRAME_SIZE + 1], *end = frame;
	const char *space;

	*(char *)mempcpy(raw, text, min_u64(len, sizeof(raw) - 1)) = '\0';
	escape_fit(fitted, sizeof(fitted), len ? raw : "?");
	space = *line->start ? NULL : space_before_number(fitted);
	for (const char *at = fitted; *at; at++) {
		if (*at == ';' || at == space)
			end = stpcpy(end, *at == ';' ? "\\x3b" : "\\x20");
		else
			*end++ = *at;
	}
	if (*line->start)
		*end++ = ';';
	if (line->start - line->space < end - frame + (is_process ? 0 : FRAME_SIZE))
		return;
	line->start -= end - frame;
	memcpy(line->start, frame, end - frame);
}

static void line_add_frame(struct line *line, const char *text)
{
	if (text)
		line_add(line, text, strlen(text), false);
}

/* Stops at @end, if that is one of them. */
static void line_add_lines(struct line *line, const char *lines, const char *end)
{
	struct frame_text frame;

	for (int i = 0; lines != end && i < FRAMES_MAX && frames_next(&lines, &frame); i++)
		line_add(line, frame.text, frame.len, false);
}

static void line_add_calls(struct line *line, struct context *context, const struct call_node *call)
{
	for (int i = 0; call && i < FRAMES_MAX; i++, call = call->caller)
		line_add_frame(line, context_name(context, call->name) ?: "?");
}

/* A chain is recorded from the outside. */
static void line_add_chain(struct line *line, const char *lines)
{
	size_t len = lines ? strlen(lines) : 0;

	for (int i = 0; len && i < FRAMES_MAX; i++) {
		const char *gap = memrchr(lines, '\n', len), *start = gap ? gap + 1 : lines;

		line_add(line, start, lines + len - start, false);
		len = gap ? gap - lines : 0;
	}
}

/* The IDs are of NAMEs. Of the user stack, @call and @function, the first that is known serves. */
static void line_add_callers(struct line *line, struct context *context, u64 lua_stack, u64 stack,
			     const struct call_node *call, u64 function)
{
	const char *frames = context_name(context, stack), *program = frames_of_program(frames);

	line_add_lines(line, frames, program);
	line_add_lines(line, context_name(context, lua_stack), NULL);
	if (program && *program)
		line_add_lines(line, program, NULL);
	else if (call)
		line_add_calls(line, context, call);
	else
		line_add_frame(line, context_name(context, function));
}

static void line_init(struct line *line)
{
	line->start = line->space + LINE_SIZE - 1;
	*line->start = '\0';
}

static bool flame_add_known(struct flame *flame, u64 key, u64 weight, u64 count)
{
	struct flame_stack *stack = table_find(flame->stacks, key);

	if (stack) {
		stack->weight += weight;
		stack->count += count;
	}
	return stack;
}

static size_t stack_size(const char *text, const char *path)
{
	return sizeof(struct flame_stack) + strlen(text) + 1 + (path ? strlen(path) + 1 : 0);
}

/* Adds a copy of @model, and of its path, that has @text. */
static int flame_insert(struct flame *flame, const struct flame_stack *model, const char *text)
{
	size_t size = stack_size(text, model->path);
	struct flame_stack *stack = malloc(size);
	char *end;

	if (!stack)
		return fail_memory();
	*stack = *model;
	end = stpcpy(stack->text, text) + 1;
	if (model->path)
		stack->path = memcpy(end, model->path, strlen(model->path) + 1);
	if (!table_add(flame->stacks, stack)) {
		free(stack);
		return fail_memory();
	}
	flame->bytes += size;
	return 0;
}

static void flame_remove(struct flame *flame, struct flame_stack *stack)
{
	table_remove(flame->stacks, stack);
	flame->bytes -= stack_size(stack->text, stack->path);
	free(stack);
}

static int flame_add_new(struct flame *flame, const struct flame_stack *model, struct line *line,
			 const char *comm)
{
	line_add(line, comm, strlen(comm), true);
	return flame_insert(flame, model, line->start);
}

static u64 stack_key(const u64 *parts, size_t size, const char *comm)
{
	return XXH3_64bits_withSeed(comm, strlen(comm), XXH3_64bits(parts, size));
}

static int flame_add_share(struct flame *flame, struct context *context,
			   const struct iotrace_rec_io *io, const struct iotrace_share *share,
			   const struct call_node *call, u64 weight, bool with_file, bool is_own)
{
	const char *process = *share->process ? share->process : share->comm;
	const char *comm = share->flags & IOTRACE_IO_NO_OWNER ? "[unknown]" : process;
	static const struct iotrace_detail strangers;
	const struct iotrace_detail *detail = share_has_stacks(io, share) ? io_detail(io) :
									    &strangers;
	bool writeback = share->via == IOTRACE_VIA_WRITEBACK;
	u64 file = with_file ? share->file * 8 + share->content : 0;
	u64 path = call ? call->path : detail->function;
	u64 parts[] = { detail->stack, detail->lua_stack, path, file, writeback, io->dev, io->op };
	u64 key = stack_key(parts, sizeof(parts), comm);
	struct flame_stack model = { key, weight, is_own, .named_ns = io_submit_ns(io) };
	struct short_text scratch;
	static struct line line;
	struct event_text leaf;

	if (flame_add_known(flame, key, weight, is_own))
		return 0;
	line_init(&line);
	leaf.len = 0;
	event_text_add(&leaf, device_label(context, io->dev, 0, &scratch) ?: "?");
	event_text_add(&leaf, " ");
	line_add_frame(&line, event_text_add(&leaf, op_name(io->op)));
	model.path = file ? context_content(context, share->content, share->file, NULL) : NULL;
	line_add_frame(&line, model.path);
	line_add_frame(&line, writeback ? "[writeback]" : NULL);
	line_add_callers(&line, context, detail->lua_stack, detail->stack, call, detail->function);
	return flame_add_new(flame, &model, &line, comm);
}

int flame_add_io(struct flame *flame, struct context *context, const struct iotrace_rec_io *io,
		 const struct call_node *call, u64 weight, bool with_file)
{
	unsigned int own = io_own_share(io);
	int err = 0;

	for (unsigned int at = 0; at < io_nr_shares(io) && !err; at++) {
		struct iotrace_share share = io_share(io, at);
		u64 part = io_share_of(io, at, own, weight);

		if (part || at == own)
			err = flame_add_share(flame, context, io, &share, call, part, with_file,
					      at == own);
	}
	return err;
}

static int flame_add_part(struct flame *flame, struct context *context,
			  const struct record_wait *wait, const struct wait_part *part,
			  const struct call_node *call)
{
	const char *comm = *wait->process ? wait->process : wait->comm;
	bool is_main = part == wait_main_part(wait), is_fault = wait->flags & WAIT_FAULT;
	u64 path = call ? call->path : wait->function;
	u64 culprit_ids[] = { part_culprit_key(part), part->cgroup };
	u64 blamed = stack_key(culprit_ids, sizeof(culprit_ids), part->comm);
	u64 parts[] = { wait->stack, wait->lua_stack, path,	   wait->syscall,
			is_fault,    part->cause,     part->chain, blamed };
	u64 key = stack_key(parts, sizeof(parts), comm);
	struct short_text scratch;
	static struct line line;
	struct event_text leaf;
	struct culprit culprit;

	if (flame_add_known(flame, key, part->ns, is_main))
		return 0;
	line_init(&line);
	leaf.len = 0;
	event_text_add(&leaf, "by ");
	culprit = part_culprit(context, part, &scratch);
	if (culprit.kind != CULPRIT_NOBODY)
		line_add_frame(&line, event_text_culprit(&leaf, &culprit));
	line_add_chain(&line, context_name(context, part->chain));
	line_add_frame(&line, cause_name(part->cause));
	line_add_frame(&line, is_fault				   ? "[page fault]" :
			      context_name(context, wait->syscall) ?:
								     "[unknown]");
	line_add_callers(&line, context, wait->lua_stack, wait->stack, call, wait->function);
	return flame_add_new(flame, &(struct flame_stack){ key, part->ns, .count = is_main }, &line,
			     comm);
}

int flame_add_wait(struct flame *flame, struct context *context, struct calltree *tree,
		   const struct record_wait *wait)
{
	const struct thread_node *thread = calltree_running(tree, wait->tid);
	const struct call_node *call = thread ? thread->newest : NULL;
	int err = 0;

	/* A newer call may be that of a coroutine which was not running. */
	while (call && call->name != wait->function)
		call = call->older;
	for (size_t i = 0; i < wait->nr_parts && !err; i++)
		if (wait->parts[i].ns)
			err = flame_add_part(flame, context, wait, &wait->parts[i], call);
	return err;
}

int flame_add_call(struct flame *flame, struct context *context, const struct thread_node *thread,
		   u64 weight)
{
	u64 key = stack_key(&thread->top->path, sizeof(u64), thread->comm);
	static struct line line;

	if (flame_add_known(flame, key, weight, 1))
		return 0;
	line_init(&line);
	line_add_calls(&line, context, thread->top);
	return flame_add_new(flame, &(struct flame_stack){ key, weight, .count = 1 }, &line,
			     thread->comm);
}

/* Puts a stack that has the frame @path in the place of @stack. */
static int flame_move(struct flame *flame, struct flame_stack *stack, const char *path)
{
	const char *leaf = strrchr(stack->text, ';');
	const char *file = (char *)memrchr(stack->text, ';', leaf - stack->text) + 1;
	size_t callers = file - stack->text;
	struct flame_stack model = *stack;
	static struct line line;

	line_init(&line);
	line.start -= strlen(leaf + 1);
	memcpy(line.start, leaf + 1, strlen(leaf + 1));
	line_add_frame(&line, path);
	if (callers > (size_t)(line.start - line.space))
		return 0;
	line.start = memcpy(line.start - callers, stack->text, callers);
	flame_remove(flame, stack);
	model.path = path;
	return flame_insert(flame, &model, line.start);
}

int flame_follow(struct flame *flame, const struct renames *renames)
{
	char space[FILE_PATH_MAX + 1];
	int err = 0;

	for (struct flame_stack *stack = flame->stacks, *next; stack && !err; stack = next) {
		const char *path =
			stack->path ? renames_follow(renames, space, stack->path, stack->named_ns) :
				      NULL;

		next = stack->hh.next;
		stack->named_ns = max_u64(stack->named_ns, renames_last_ns(renames));
		if (path != stack->path)
			err = flame_move(flame, stack, path);
	}
	return err;
}

/* Copies a frame without the [238] of dd[238], and returns the end of the copy. */
static char *put_without_pids(char *to, const char *frame, size_t len)
{
	for (size_t at = 0; at < len; at++) {
		size_t digits = frame[at] == '[' ? strspn(frame + at + 1, "0123456789") : 0;

		if (at && digits && frame[at + 1 + digits] == ']')
			at += 1 + digits;
		else
			*to++ = frame[at];
	}
	return to;
}

static int flame_add_names(struct flame *flame, const struct flame_stack *stack)
{
	struct flame_stack model = { .weight = stack->weight, .count = stack->count };
	static char text[LINE_SIZE];
	char *to = text;

	for (const char *frame = stack->text, *end; *frame; frame = end + !!*end) {
		end = strchrnul(frame, ';');
		to = put_without_pids(to, frame, frame_function_len(frame, end));
		*to = *end;
		to += !!*end;
	}
	*to = '\0';
	model.key = XXH3_64bits(text, to - text);
	return flame_add_known(flame, model.key, model.weight, model.count) ?
		       0 :
		       flame_insert(flame, &model, text);
}

int flame_keep_names(struct flame *flame)
{
	struct flame named = { 0 };
	int err = 0;

	for (struct flame_stack *stack = flame->stacks; stack && !err; stack = stack->hh.next)
		err = flame_add_names(&named, stack);
	flame_deinit(flame);
	*flame = named;
	flame_sort_lightest_first(flame);
	return err;
}

static int compare_texts(const struct flame_stack *a, const struct flame_stack *b)
{
	return strcmp(a->text, b->text);
}

static int compare_weights(const struct flame_stack *a, const struct flame_stack *b)
{
	return (a->weight > b->weight) - (a->weight < b->weight);
}

static void flame_sort(struct flame *flame,
		       int (*compare)(const struct flame_stack *, const struct flame_stack *))
{
	HASH_SORT(flame->stacks, compare);
}

void flame_sort_by_text(struct flame *flame)
{
	flame_sort(flame, compare_texts);
}

void flame_sort_lightest_first(struct flame *flame)
{
	flame_sort(flame, compare_weights);
}

void flame_remove_first(struct flame *flame)
{
	flame_remove(flame, flame->stacks);
}

void flame_deinit(struct flame *flame)
{
	table_clear(flame->stacks, free);
	flame->bytes = 0;
}
