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
#define PYTHON_BUDGET	   8192
#define PYTHON_LINE_BUDGET SZ_32K
#define PYTHON_LINE_PIECE  128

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

struct python_walk {
	struct python_thread thread;
	struct python_code code;
	u64 code_type; /* once it has been checked */
	u64 last_file;
	int line_budget;
	bool is_own; /* the frames have been seen to run on this thread's stack */

	struct iotrace_rec_lua *rec;
	void *end; /* of its items */
};

static bool python_read_frame(struct python_walk *walk, u64 address, struct python_frame *frame)
{
	const struct python_layout *layout = walk->thread.layout;
	const u8 offsets[] = { layout->frame_code, layout->frame_previous, PYTHON_FRAME_INSTR,
			       layout->frame_tlbc_index, layout->frame_owner };
	u64 words[ARRAY_SIZE(offsets)];

	if (!iotrace_read_members(&walk->thread.reader, words, address,
				  layout->frame_owner + sizeof(u64), offsets, ARRAY_SIZE(offsets)))
		return false;
	*frame = (struct python_frame){
		.code = words[0] & ~(u64)PYTHON_FRAME_TAGS,
		.previous = words[1],
		.instruction = words[2],
		.tlbc_index = words[3],
		.owner = words[4],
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
		    !iotrace_read_words(reader, words, table, DIV_ROUND_UP(size, sizeof(u64))))
			return 0;
		memset((u8 *)words + size, 0, PYTHON_ENTRY_REACH);
		at = python_lines_take(&lines, at, piece + taken);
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
	if (!iotrace_read_words(reader, walk->end, data + (length - taken) * width,
				size / sizeof(u64)))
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
static void python_add_stack(struct python_walk *walk)
{
	struct python_thread *thread = &walk->thread;
	const struct python_layout *layout = thread->layout;
	u64 holder = thread->state, frame;

	if (layout->thread_cframe) {
		holder = iotrace_read_word(&thread->reader, holder + layout->thread_cframe);
		walk->is_own = python_thread_has_on_stack(thread, holder);
	}
	if (!iotrace_read_words(&thread->reader, &frame, holder + layout->current_frame, 1) ||
	    !python_add_frames(walk, frame))
		walk->rec->flags |= IOTRACE_LUA_CUT;
	if (walk->rec->nr_frames && !walk->is_own) {
		walk->rec->nr_frames = 0;
		walk->rec->flags |= IOTRACE_LUA_CUT;
		walk->end = walk->rec->items;
	}
}

static void python_add_refusal(struct python_walk *walk)
{
	struct iotrace_python_frame *item = python_add_item(walk);

	item->version = walk->thread.says.version;
	item->flags = IOTRACE_PYTHON_REFUSED |
		      (walk->thread.says.free_threaded ? IOTRACE_PYTHON_NO_GIL : 0);
}

static bool python_write_stack(struct iotrace_ring *ring, u64 id, u64 sp)
{
	struct iotrace_rec_lua *rec;
	struct python_walk walk;

	walk.thread.reader = (struct iotrace_reader){ .budget = PYTHON_BUDGET };
	if (!iotrace_python_thread_find(&walk.thread, sp))
		return walk.thread.reader.budget > 0;
	rec = iotrace_ring_reserve(ring, PYTHON_RECORD_SIZE, IOTRACE_RANK_BULK);
	if (!rec)
		return false;

	*rec = (struct iotrace_rec_lua){
		.ticket = id,
		.thread = walk.thread.state,
		.pid = current->tgid,
		.tid = current->pid,
		.flags = IOTRACE_LUA_PYTHON,
	};
	iotrace_names_current(rec->comm);
	walk.rec = rec;
	walk.end = rec->items;
	walk.code.address = walk.code_type = walk.last_file = 0;
	walk.line_budget = PYTHON_LINE_BUDGET;
	walk.is_own = false;
	if (walk.thread.layout)
		python_add_stack(&walk);
	else
		python_add_refusal(&walk);
	if (rec->nr_frames || (rec->flags & IOTRACE_LUA_CUT))
		iotrace_ring_commit(ring, IOTRACE_REC_LUA, walk.end - (void *)rec);
	return true;
}

bool iotrace_python_write_stack(struct iotrace_ring *ring, u64 id)
{
	struct pt_regs *regs = task_pt_regs(current);
	bool is_written;

	if (!iotrace_arch_has_user_stack(regs))
		return true;
	pagefault_disable();
	is_written = python_write_stack(ring, id, user_stack_pointer(regs));
	pagefault_enable();
	return is_written;
}
