// SPDX-License-Identifier: GPL-2.0
/* All that is read here is the traced program's to forge. It only ever goes into a record. */
#include <iotrace/python_lines.h>
#include <linux/iotrace_python.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "core/names.h"
#include "core/python.h"
#include "core/python_thread.h"

/* What one event may cost: reads, and bytes of the tables of lines. */
#define PYTHON_BUDGET	   14336
#define PYTHON_LINE_BUDGET SZ_32K
#define PYTHON_LINE_PIECE  128
#define PYTHON_FRAME_COST  12 /* besides its reads */
#define PYTHON_LINE_RATE   5  /* bytes that are decoded for one unit of the budget */

#define PYTHON_RECORD_SIZE SZ_16K
/* Two texts of four bytes to a character, and a word for what is cleared after them. */
#define PYTHON_FRAME_ROOM \
	(sizeof(struct iotrace_python_frame) + 2 * ALIGN(4 * IOTRACE_PYTHON_CHARACTERS, 8) + 8)

struct python_frame {
	u64 code, previous, instruction;
	u32 tlbc_index;
	u8 owner;
};

struct python_code {
	u64 address; /* or 0 */
	u64 type, file, name, lines, tlbc;
	s64 nr_units;
	s32 first_line, first_traceable;
};

/* Each CPU has one. */
struct python_walk {
	struct python_thread thread;
	struct python_code code;
	u64 code_type; /* once it has been checked */
	u64 last_file;
	int line_budget;
	bool is_own; /* the frames have been seen to run on this thread's stack */

	struct iotrace_rec_lua *rec;
	void *end; /* of its items */
	u64 draft[PYTHON_RECORD_SIZE / sizeof(u64)];
};

static bool python_read_frame(struct python_walk *walk, u64 address, struct python_frame *frame)
{
	const struct python_layout *layout = walk->thread.layout;
	/* The owner is the last byte of its word, since the variables that follow keep changing. */
	const u8 offsets[] = { layout->frame_code, layout->frame_previous, PYTHON_FRAME_INSTR,
			       layout->frame_tlbc_index ?: layout->frame_code,
			       layout->frame_owner + 1 - sizeof(u64) };
	u64 words[ARRAY_SIZE(offsets)];

	if (!iotrace_read_members(&walk->thread.reader, words, address,
				  layout->frame_owner + sizeof(u64), offsets, ARRAY_SIZE(offsets)))
		return false;
	*frame = (struct python_frame){
		.code = words[0] & ~(u64)PYTHON_FRAME_TAGS,
		.previous = words[1],
		.instruction = words[2],
		.tlbc_index = words[3],
		.owner = words[4] >> 56,
	};
	return true;
}

static bool python_read_code(struct python_walk *walk, u64 address, struct python_code *code)
{
	const struct python_layout *layout = walk->thread.layout;
	const u8 offsets[] = {
		layout->object_head + PYTHON_OBJECT_TYPE,
		layout->object_head + PYTHON_CODE_FILENAME,
		layout->object_head + PYTHON_CODE_QUALNAME,
		layout->object_head + PYTHON_CODE_LINETABLE,
		layout->code_tlbc,
		layout->object_head + PYTHON_OBJECT_SIZE,
		layout->code_firstlineno,
		layout->code_firsttraceable,
	};
	u64 words[ARRAY_SIZE(offsets)];

	if (!iotrace_read_members(&walk->thread.reader, words, address, layout->code_units, offsets,
				  ARRAY_SIZE(offsets)))
		return false;
	*code = (struct python_code){
		.type = words[0],
		.file = words[1],
		.name = words[2],
		.lines = words[3],
		.tlbc = words[4],
		.nr_units = words[5],
		.first_line = words[6],
		.first_traceable = words[7],
	};
	return true;
}

/* Makes walk->code the object at @address, if that is a code object of this layout. */
static bool python_find_code(struct python_walk *walk, u64 address)
{
	const struct python_layout *layout = walk->thread.layout;
	struct python_code *code = &walk->code;

	if (address && address == code->address)
		return true;
	code->address = 0;
	if (!python_read_code(walk, address, code) || !code->type)
		return false;
	if (code->type != walk->code_type &&
	    iotrace_read_word(&walk->thread.reader,
			      code->type + layout->object_head + PYTHON_TYPE_BASICSIZE) !=
		    layout->code_units)
		return false;
	walk->code_type = code->type;
	code->address = address;
	return true;
}

/* Gives the index of the frame's instruction, which is -1 before its first. */
static bool python_find_instruction(struct python_walk *walk, const struct python_frame *frame,
				    s64 *index)
{
	const struct python_layout *layout = walk->thread.layout;
	u64 units = walk->code.address + layout->code_units;

	if (layout->code_tlbc && frame->tlbc_index)
		units = iotrace_read_word(&walk->thread.reader,
					  walk->code.tlbc + PYTHON_TLBC_ENTRIES +
						  frame->tlbc_index * sizeof(u64));
	*index = (s64)(frame->instruction - units) / PYTHON_CODE_UNIT;
	return *index >= -1 && *index < walk->code.nr_units;
}

/* Returns 0 if it is not known. */
static noinline u32 python_find_line(struct python_walk *walk, s64 index)
{
	struct iotrace_reader *reader = &walk->thread.reader;
	u64 table = walk->code.lines + walk->thread.layout->object_head;
	u64 left = iotrace_read_word(reader, table + PYTHON_OBJECT_SIZE);
	u64 words[(PYTHON_LINE_PIECE + 2 * PYTHON_ENTRY_REACH) / sizeof(u64)];
	struct python_lines lines = { index, walk->code.first_line };
	const u8 *piece = (u8 *)words, *at = piece;

	for (table += PYTHON_BYTES_DATA; lines.units >= 0; at -= PYTHON_LINE_PIECE) {
		u32 size = min_t(u64, left, PYTHON_LINE_PIECE + PYTHON_ENTRY_REACH);
		u32 taken = min_t(u32, size, PYTHON_LINE_PIECE);

		if (!size || walk->line_budget <= 0 ||
		    !iotrace_read_padded(reader, words, table, size))
			return 0;
		memset((u8 *)words + size, 0, PYTHON_ENTRY_REACH);
		at = python_lines_take(&lines, at, piece + taken);
		iotrace_reader_spend(reader, taken / PYTHON_LINE_RATE);
		walk->line_budget -= taken;
		table += taken;
		left -= taken;
	}
	return lines.line <= S32_MAX ? lines.line : 0;
}

/* Adds the characters of @string to the record. Returns whether only the last ones had room. */
static bool python_add_text(struct python_walk *walk, u64 string, struct iotrace_python_text *text)
{
	const struct python_layout *layout = walk->thread.layout;
	struct iotrace_reader *reader = &walk->thread.reader;
	u64 head[PYTHON_STRING_STATE / sizeof(u64) + 1], length, data;
	u32 state, width, taken, size;

	if (!iotrace_read_words(reader, head, string + layout->object_head, ARRAY_SIZE(head)))
		return false;
	length = head[PYTHON_OBJECT_SIZE / sizeof(u64)];
	state = head[PYTHON_STRING_STATE / sizeof(u64)] >> layout->string_state_shift;
	width = state & PYTHON_STRING_KIND;
	taken = min_t(u64, length, IOTRACE_PYTHON_CHARACTERS);
	if (!taken || !is_power_of_2(width))
		return false;
	if (!(state & PYTHON_STRING_COMPACT))
		data = iotrace_read_word(reader, string + layout->string_compact_size);
	else if (state & PYTHON_STRING_ASCII)
		data = string + layout->string_ascii_size;
	else
		data = string + layout->string_compact_size;
	size = ALIGN(taken * width, sizeof(u64));
	iotrace_reader_spend(reader, size / 64);
	if (!iotrace_read_padded(reader, walk->end, data + (length - taken) * width, taken * width))
		return false;
	memset(walk->end + taken * width, 0, sizeof(u64));
	*text = (struct iotrace_python_text){ taken, width };
	walk->end += size;
	return taken < length;
}

/* With nothing filled in, it stands for a frame that could not be read. */
static struct iotrace_python_frame *python_add_item(struct python_walk *walk)
{
	struct iotrace_python_frame *item = walk->end;

	*item = (struct iotrace_python_frame){};
	walk->end = item->text;
	walk->rec->nr_frames++;
	return item;
}

static void python_add_names(struct python_walk *walk, struct iotrace_python_frame *item)
{
	if (walk->code.file && walk->code.file == walk->last_file)
		item->flags |= IOTRACE_PYTHON_SAME_FILE;
	else if (python_add_text(walk, walk->code.file, &item->file))
		item->flags |= IOTRACE_PYTHON_FILE_CUT;
	walk->last_file = walk->code.file;
	if (python_add_text(walk, walk->code.name, &item->name))
		item->flags |= IOTRACE_PYTHON_NAME_CUT;
}

/* Adds @frame, unless Python's own traceback would leave it out. False if there is no room. */
static bool python_add_frame(struct python_walk *walk, const struct python_frame *frame)
{
	bool has_code = python_find_code(walk, frame->code), has_index;
	struct iotrace_python_frame *item;
	s64 index = 0;

	iotrace_reader_spend(&walk->thread.reader, PYTHON_FRAME_COST);
	has_index = has_code && python_find_instruction(walk, frame, &index);
	/* It has not begun, or is one that the interpreter has made for itself. */
	if (has_index && frame->owner != PYTHON_OWNER_GENERATOR &&
	    index < walk->code.first_traceable)
		return true;
	if (walk->rec->nr_frames == IOTRACE_PYTHON_FRAMES ||
	    walk->end + PYTHON_FRAME_ROOM > (void *)walk->rec + PYTHON_RECORD_SIZE)
		return false;
	item = python_add_item(walk);
	if (has_code)
		python_add_names(walk, item);
	if (has_index)
		item->line = python_find_line(walk, index);
	return true;
}

/* Returns whether it came to the end. Each step reads, so the budget bounds it. */
static bool python_add_frames(struct python_walk *walk, u64 address)
{
	struct python_frame frame;
	bool has_room = true;

	for (; address && (has_room || !walk->is_own); address = frame.previous) {
		if (!python_read_frame(walk, address, &frame))
			return false;
		if (frame.owner < PYTHON_OWNER_ENTRY)
			has_room = has_room && python_add_frame(walk, &frame);
		else if (python_thread_has_on_stack(&walk->thread, address))
			walk->is_own = true;
		else if (!walk->is_own)
			return !walk->rec->nr_frames;
	}
	return has_room;
}

/* A program may hand a thread's state to another thread, so only the C stack tells who runs it. */
static void python_add_stack(struct python_walk *walk, u64 frame)
{
	if (!python_add_frames(walk, frame))
		walk->rec->flags |= IOTRACE_LUA_CUT;
	if (walk->rec->nr_frames && !walk->is_own) {
		walk->rec->nr_frames = 0;
		walk->rec->flags |= IOTRACE_LUA_CUT;
		walk->end = walk->rec->items;
	}
}

/* That fills in the record from its height on, and depends on nothing but these and its reads. */
struct python_inputs {
	const struct python_layout *layout;
	u64 frame, stack, stack_end;
	u64 instruction; /* it only tells stacks apart sooner */
	u32 pid, is_own;
};

static void python_recall_stack(struct python_walk *walk, struct iotrace_memo *memo)
{
	void *result = (void *)walk->rec + offsetof(struct iotrace_rec_lua, height), *end;
	struct python_thread *thread = &walk->thread;
	struct iotrace_reader *reader = &thread->reader;
	struct python_inputs inputs = { .layout = thread->layout,
					.stack = thread->stack,
					.stack_end = thread->stack_end,
					.pid = current->tgid };
	u64 holder = thread->state;

	if (thread->layout->thread_cframe) {
		holder = iotrace_read_word(reader, holder + thread->layout->thread_cframe);
		walk->is_own = python_thread_has_on_stack(thread, holder);
	}
	if (!iotrace_read_words(reader, &inputs.frame, holder + thread->layout->current_frame, 1)) {
		walk->rec->flags |= IOTRACE_LUA_CUT;
		return;
	}
	inputs.instruction = iotrace_read_word(reader, inputs.frame + PYTHON_FRAME_INSTR);
	inputs.is_own = walk->is_own;
	end = iotrace_memo_begin(memo, reader, &inputs, sizeof(inputs), result,
				 (void *)walk->rec + PYTHON_RECORD_SIZE - result);
	if (end) {
		walk->end = end;
		return;
	}
	python_add_stack(walk, inputs.frame);
	iotrace_memo_end(reader, result, walk->end);
}

static void python_add_refusal(struct python_walk *walk)
{
	struct iotrace_python_frame *item = python_add_item(walk);

	item->version = walk->thread.says.version;
	item->flags = IOTRACE_PYTHON_REFUSED |
		      (walk->thread.says.free_threaded ? IOTRACE_PYTHON_NO_GIL : 0);
}

bool iotrace_python_write_stack(struct python_walk __percpu *walks, struct iotrace_memo *memo,
				struct iotrace_ring *ring, u64 id, bool may_pause)
{
	struct python_walk *walk = this_cpu_ptr(walks);
	struct iotrace_reader *reader = &walk->thread.reader;
	struct iotrace_rec_lua *rec = (void *)walk->draft;

	iotrace_reader_begin(reader, PYTHON_BUDGET, may_pause ? ring : NULL);
	if (!iotrace_python_thread_find(&walk->thread, user_stack_pointer(task_pt_regs(current))))
		return iotrace_reader_budget(reader) > 0;

	*rec = (struct iotrace_rec_lua){
		.ticket = id,
		.thread = walk->thread.state,
		.pid = current->tgid,
		.tid = current->pid,
		.flags = IOTRACE_LUA_PYTHON,
	};
	iotrace_names_current(rec->comm);
	walk->rec = rec;
	walk->end = rec->items;
	walk->code.address = walk->code_type = walk->last_file = 0;
	walk->line_budget = PYTHON_LINE_BUDGET;
	walk->is_own = false;
	if (walk->thread.layout)
		python_recall_stack(walk, memo);
	else
		python_add_refusal(walk);
	return (!rec->nr_frames && !(rec->flags & IOTRACE_LUA_CUT)) ||
	       iotrace_reader_publish(reader, ring, IOTRACE_REC_LUA, rec, walk->end);
}

u64 iotrace_python_memory(void)
{
	return (u64)sizeof(struct python_walk) * num_possible_cpus();
}

struct python_walk __percpu *iotrace_python_create(void)
{
	BUILD_BUG_ON(sizeof(struct python_walk) > PCPU_MIN_UNIT_SIZE);
	return alloc_percpu(struct python_walk);
}
