// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hot.h"
#include "unwind/binary.h"
#include "unwind/jit.h"
#include "unwind/known_stacks.h"
#include "unwind/locate.h"
#include "unwind/mirrors.h"
#include "unwind/stack_parts.h"
#include "unwind/rescue.h"
#include "unwind/unwinder.h"

#define FRAMES_MAX	   256
#define BINARIES_MAX	   128
#define BINARIES_BYTES_MAX (1U << 30)

struct unwinder {
	struct address_spaces spaces;
	struct mmap_events self;
	struct worker worker;
	struct rescue *rescue;
	struct binary *binaries; /* the least recently used first */
	u64 loads;
	struct jits jits;
	struct stack_parts parts;
	struct mirrors mirrors;
	struct lines lines;
	struct stack_inputs inputs;
	struct known_stacks known;
	u64 epoch; /* of those */
};

/* One stack, on its way. */
struct walk {
	struct mmap_events *self;
	const struct address_space *space;
	u32 tid;
	u64 time_ns;
	struct unwinding *state;
	bool at_call;	       /* the program counter is a return address */
	struct origin *origin; /* of the last frame */
	struct binary *binary;
	bool ended;
	bool is_unsure; /* another unwinding of the same words might give another text */
};

int unwinder_create(struct unwinder **result)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
	int err;

	if (!unwinder)
		return fail_memory();
	/* Events would have to wait while it opens its library. */
	downloads_are_on();
	err = address_spaces_init(&unwinder->spaces);
	if (!err && !mmap_events_open_self(&unwinder->self))
		err = fail("cannot open a perf event, for --stack: %m; run this as root");
	err = err ?: rescue_start(&unwinder->rescue);
	if (err)
		unwinder_destroy(unwinder);
	else
		*result = unwinder;
	return err;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rescue_stop(unwinder->rescue);
	worker_stop(&unwinder->worker);
	table_clear(unwinder->binaries, binary_destroy);
	jits_deinit(&unwinder->jits);
	known_stacks_clear(&unwinder->known);
	mirrors_deinit(&unwinder->mirrors);
	stack_parts_deinit(&unwinder->parts);
	mmap_events_close(&unwinder->self);
	address_spaces_deinit(&unwinder->spaces);
	free(unwinder);
}

int unwinder_prepare(struct unwinder *unwinder)
{
	jits_prepare(&unwinder->jits);
	return changes_read(&unwinder->spaces.changes);
}

static void unwinder_trim(struct unwinder *unwinder, size_t most)
{
	size_t bytes = 0;

	for (const struct binary *at = unwinder->binaries; at; at = at->hh.next)
		bytes += at->bytes;
	while (unwinder->binaries &&
	       (bytes > BINARIES_BYTES_MAX || HASH_COUNT(unwinder->binaries) > most)) {
		struct binary *oldest = unwinder->binaries;

		bytes -= oldest->bytes;
		table_remove(unwinder->binaries, oldest);
		binary_destroy(oldest);
	}
}

int unwinder_advance(struct unwinder *unwinder, u64 time_ns)
{
	/* A binary grows with each new address. */
	unwinder_trim(unwinder, BINARIES_MAX);
	for (const struct binary *at = unwinder->binaries; at; at = at->hh.next)
		unwinder->epoch += binary_is_outdated(at);
	return address_spaces_advance(&unwinder->spaces, time_ns);
}

static struct binary *unwinder_take(struct unwinder *unwinder, const struct binary_key *key)
{
	struct binary *binary = table_find(unwinder->binaries, *key);

	if (binary)
		table_remove(unwinder->binaries, binary);
	return binary;
}

static int walk_locate(const void *data, struct fs_root *root)
{
	const struct walk *walk = data;

	return locate_file(walk->self, walk->space, walk->tid, walk->origin, root);
}

/* As locate_file(), but a copy will do. @status stays zeroed for the vDSO, which has only its name. */
static int unwinder_locate(struct unwinder *unwinder, const struct walk *walk, struct fs_root *root,
			   struct stat *status)
{
	int fd = walk_locate(walk, root);

	if (fd < 0) {
		fs_root_init(root, 0);
		return copies_open(rescue_copies(unwinder->rescue), walk->origin, status);
	}
	if (walk->origin->map.id.inode)
		fstat(fd, status);
	return fd;
}

/* Each new origin is looked at, as a file that was seen before may have been rewritten. */
static int unwinder_open(struct unwinder *unwinder, struct walk *walk)
{
	struct origin *origin = walk->origin;
	const char *name = basename(origin->path);
	struct fs_root root;
	struct stat status = { 0 };
	int fd = unwinder_locate(unwinder, walk, &root, &status), err = 0;

	if (fd < 0) {
		origin->missed_by = walk->space->key;
		return 0;
	}
	origin->key = binary_key_of(&status);
	origin->key.name_hash = table_hash(name, strlen(name)) + 1ULL;
	walk->binary = unwinder_take(unwinder, &origin->key);
	if (walk->binary) {
		close(fd);
	} else {
		unwinder_trim(unwinder, BINARIES_MAX - 1);
		err = binary_create(&root, fd, name, &walk->binary);
		if (!err) {
			walk->binary->key = origin->key;
			walk->binary->images.id = ++unwinder->loads;
			/* A known stack uses no binary, and so would let its own grow old. */
			unwinder->epoch++;
		}
	}
	fs_root_deinit(&root);
	return err;
}

/* What is known of the file still serves, if this process no longer leads to it. */
static int unwinder_renew(struct unwinder *unwinder, struct walk *walk)
{
	struct binary *old = walk->binary;
	int err;

	walk->binary = NULL;
	err = unwinder_open(unwinder, walk);
	if (walk->binary)
		binary_destroy(old);
	else
		walk->binary = old;
	return err;
}

/* Leaves no binary in @walk if the file cannot be had. */
static int unwinder_enter(struct unwinder *unwinder, struct walk *walk, struct origin *origin)
{
	int err = 0;

	walk->origin = origin;
	walk->binary = unwinder_take(unwinder, &origin->key);
	if (!walk->binary && origin->missed_by != walk->space->key)
		err = unwinder_open(unwinder, walk);
	if (walk->binary && binary_is_outdated(walk->binary) &&
	    origin->missed_by != walk->space->key)
		err = unwinder_renew(unwinder, walk);
	if (walk->binary && !table_add(unwinder->binaries, walk->binary)) {
		binary_destroy(walk->binary);
		walk->binary = NULL;
		return fail_memory();
	}
	return err;
}

static int cut_short(struct unwinder *unwinder, struct walk *walk, const char *why)
{
	lines_add(&unwinder->lines, "[cut short: %s]", why);
	walk->ended = walk->is_unsure = true;
	return 0;
}

static int unwinder_end_step(struct unwinder *unwinder, struct walk *walk, enum step step)
{
	static const char *const reasons[] = {
		[STEP_NO_RULES] = "no unwind data",
		[STEP_PAST_COPY] = "end of the copied stack",
		[STEP_INVALID] = "bad unwind data",
		[STEP_NO_CODE] = "code in no file",
		[STEP_NO_POINTER] = "no frame pointer",
		[STEP_TOO_DEEP] = "too deep",
	};

	walk->ended = step != STEP_DONE;
	return reasons[step] ? cut_short(unwinder, walk, reasons[step]) : 0;
}

/* @location is NULL for code in no file. */
static int unwinder_step_jit(struct unwinder *unwinder, struct walk *walk,
			     const struct location *location)
{
	const struct jit_frame frame = {
		.self = walk->self,
		.space = walk->space,
		.tid = walk->tid,
		.time_ns = walk->time_ns,
		.state = walk->state,
		.at_call = walk->at_call,
		.origin = location ? walk->origin : NULL,
		.binary = location ? walk->binary : NULL,
		.location = location,
	};
	enum step step;

	walk->at_call = walk->is_unsure = true;
	return jits_step(&unwinder->jits, &frame, &unwinder->lines, &step) ?:
		       unwinder_end_step(unwinder, walk, step);
}

static int unwinder_step(struct unwinder *unwinder, struct walk *walk)
{
	/* A call may be the last instruction of its function, or of its line. */
	u64 address = walk->state->registers[stack_cpu.program_counter] - walk->at_call, offset;
	struct origin *origin = address_space_origin_at(walk->space, address);
	const struct binary_locator locator = { walk_locate, walk };
	const struct location *location;
	int err;

	if (!origin)
		return unwinder_step_jit(unwinder, walk, NULL);
	err = origin == walk->origin ? 0 : unwinder_enter(unwinder, walk, origin);
	if (err)
		return err;
	offset = address - origin->map.start + origin->map.offset;
	if (!walk->binary) {
		lines_add(&unwinder->lines, "%.*s+0x%llx", NAME_MAX, basename(origin->path),
			  offset);
		return cut_short(unwinder, walk, "file gone or changed");
	}
	err = binary_location(walk->binary, &unwinder->worker, &locator, offset, &location);
	if (err)
		return err;
	if (!location->rules.found)
		return unwinder_step_jit(unwinder, walk, location);
	if (!lines_append(&unwinder->lines, location->text, location->len))
		return unwinder_end_step(unwinder, walk, STEP_TOO_DEEP);
	walk->at_call = !location->rules.is_signal;
	return unwinder_end_step(unwinder, walk,
				 rules_step(&location->rules, location->ops, walk->state,
					    &unwinder->inputs));
}

/* Returns NULL if the module is older than that. */
static const struct iotrace_stack_tail *tail_of(const struct iotrace_rec_stack *stack)
{
	size_t at = ALIGN_UP(sizeof(*stack) + stack->bytes, IOTRACE_REC_ALIGN);

	return at + sizeof(struct iotrace_stack_tail) <= stack->rec.size ?
		       (const void *)stack + at :
		       NULL;
}

int unwinder_keep(struct unwinder *unwinder, const struct iotrace_rec *rec)
{
	return rec->type == IOTRACE_REC_MIRROR ?
		       mirrors_change(&unwinder->mirrors, (const void *)rec) :
		       stack_parts_add(&unwinder->parts, (const void *)rec);
}

/* As mirrors_find(). */
static void unwinder_find_copy(struct unwinder *unwinder, const struct iotrace_rec_stack *stack,
			       struct unwinding *state)
{
	const struct iotrace_stack_tail *tail = tail_of(stack);

	*state = (struct unwinding){
		.code_mask = tail ? tail->code_mask : UINT64_MAX,
		.first = { stack->regs[cpu.stack_register], stack->bytes, stack->data },
		.parts = unwinder->parts.copies,
		.nr_parts = unwinder->parts.ticket == stack->ticket ? unwinder->parts.count : 0,
	};
	memcpy(state->registers, stack->regs, sizeof(stack->regs));
	if (tail)
		state->registers[stack_cpu.program_counter] = tail->ip;
}

static noinline int unwinder_walk(struct unwinder *unwinder, struct walk *walk,
				  struct stack_start *start, struct shared_name **text)
{
	const struct unwinding first = *walk->state;
	int err = 0;

	unwinder->lines.len = 0;
	stack_inputs_init(&unwinder->inputs);
	if (!walk->space)
		cut_short(unwinder, walk, "mappings not known");
	for (int frames = 0; !err && !walk->ended; frames++)
		err = frames < FRAMES_MAX ? unwinder_step(unwinder, walk) :
					    unwinder_end_step(unwinder, walk, STEP_TOO_DEEP);
	if (err)
		return err;
	*text = shared_name_create(unwinder->lines.text);
	if (!*text)
		return fail_memory();
	if (walk->is_unsure)
		return 0;
	start->epoch = unwinder->epoch;
	return known_stacks_add(&unwinder->known, start, first.registers, &unwinder->inputs, *text);
}

static int unwinder_describe(struct unwinder *unwinder, struct walk *walk,
			     struct shared_name **text)
{
	struct stack_start start = {
		.space = walk->space ? walk->space->serial : 0,
		.version = walk->space ? walk->space->version : 0,
		.epoch = unwinder->epoch,
		.ip = walk->state->registers[stack_cpu.program_counter],
		.sp = walk->state->registers[cpu.stack_register],
		.code_mask = walk->state->code_mask,
	};

	*text = shared_name_hold(known_stacks_find(&unwinder->known, &start, walk->state));
	return *text ? 0 : unwinder_walk(unwinder, walk, &start, text);
}

int unwinder_unwind(struct unwinder *unwinder, const struct iotrace_rec *rec, u32 tid,
		    struct shared_name **text)
{
	const struct iotrace_rec_mirrored *mirrored = (const void *)rec;
	const struct iotrace_rec_stack *stack = (const void *)rec;
	bool is_mirrored = rec->type == IOTRACE_REC_MIRRORED;
	struct unwinding state;
	struct walk walk = {
		.self = &unwinder->self, .tid = tid, .time_ns = rec->time_ns, .state = &state
	};
	int err = 0;

	if (is_mirrored)
		err = mirrors_find(&unwinder->mirrors, mirrored, &state);
	else
		unwinder_find_copy(unwinder, stack, &state);
	state.known = (1ULL << stack_cpu.registers) - 1;
	err = err   ?:
		      address_spaces_find(&unwinder->spaces,
					  is_mirrored ? mirrored->pid : stack->pid, tid,
					  rec->time_ns, &walk.space);
	return err ?: unwinder_describe(unwinder, &walk, text);
}
