// SPDX-License-Identifier: GPL-2.0
/*
 * A worker turns the section into tables of numbers. libdw splits it up; its interpreter
 * allocates as the file bids, and answers for only one address at a time, so is not used.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/mman.h>

#include "base/array.h"
#include "elf/cpu.h"
#include "elf/cursor.h"
#include "elf/frames.h"
#include "elf/worker.h"

#define MAX_FRAMES	  (1U << 22)
#define MAX_ROWS	  (1U << 24)
#define MAX_HANDLERS_SIZE (1U << 17)
#define MAX_REMEMBERED	  16
#define MAX_AUGMENTATION  8
#define NO_REGISTER	  UINT64_MAX

/* On arm64, the return address is signed from here on, or no longer is. */
#define CFA_SIGNED_WITH_PC 0x2c
#define CFA_SIGNED	   0x2d

/* The depth from this address on. */
struct elf_frame_row {
	u64 address;
	s64 depth;
};

/* What the worker is given. */
struct section {
	const u8 *ident;
	Elf_Data *data;
	u64 bias;
	size_t max_frames, max_rows;
};

/* What it gives back. The rows follow the room for frames. */
struct elf_frame_table {
	size_t frame_count, row_count;
	struct elf_frame frames[];
};

static u64 take_encoded(struct cursor *cursor, u8 encoding)
{
	u64 here = (uintptr_t)cursor->at + cursor->bias, value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_uleb128:
		value = take_leb(cursor);
		break;
	case DW_EH_PE_udata4:
		value = take_fixed(cursor, 4);
		break;
	case DW_EH_PE_sdata4:
		value = (int32_t)take_fixed(cursor, 4);
		break;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = take_fixed(cursor, 8);
		break;
	default:
		cursor->bad = true;
	}
	if ((encoding & 0x70) > DW_EH_PE_pcrel)
		cursor->bad = true;
	return value && (encoding & DW_EH_PE_pcrel) ? here + value : value;
}

/* Moves @own from the start of an FDE to its instructions. */
static bool parse_frame(struct elf_frame *frame, const Dwarf_CIE *cie, struct cursor *own)
{
	struct cursor extra;
	u8 addresses = DW_EH_PE_absptr, handlers = DW_EH_PE_omit;
	const char *letter = cie->augmentation;

	*frame = (struct elf_frame){ 0 };
	if (!cie->augmentation_data || *letter != 'z' ||
	    strnlen(letter, MAX_AUGMENTATION) == MAX_AUGMENTATION)
		return false;
	extra = (struct cursor){ cie->augmentation_data, cie->initial_instructions_end, own->bias,
				 false };
	while (*++letter) {
		if (*letter == 'R')
			addresses = take_fixed(&extra, 1);
		else if (*letter == 'L')
			handlers = take_fixed(&extra, 1);
		else if (*letter == 'P')
			take_encoded(&extra, take_fixed(&extra, 1));
		else if (*letter == 'S')
			frame->is_signal = true;
		/* These two say which key signs it, and that the stack has tags. */
		else if (*letter != 'B' && *letter != 'G')
			return false;
	}
	frame->start = take_encoded(own, addresses);
	frame->size = take_encoded(own, addresses & 0x0f);
	if (extra.bad)
		return false;
	extra = *own;
	if (take_leb(&extra) && handlers != DW_EH_PE_omit)
		frame->handlers = take_encoded(&extra, handlers);
	skip_block(own);
	return !own->bad && !extra.bad && frame->size;
}

struct machine {
	struct {
		u64 reg, offset;
	} rules[MAX_REMEMBERED]; /* for the frame's address; the top one holds */
	size_t top;
	u64 advance;
};

/* Follows the rule for the frame's address, and steps over those for registers. */
static void step(struct machine *machine, struct cursor *cursor)
{
	u8 op = take_fixed(cursor, 1);

	switch (op & 0xc0 ?: op) {
	case DW_CFA_advance_loc:
		machine->advance += op & 0x3f;
		break;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		machine->advance += take_fixed(cursor, 1U << (op - DW_CFA_advance_loc1));
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_register:
		machine->rules[machine->top].reg = take_leb(cursor);
		if (op == DW_CFA_def_cfa)
			machine->rules[machine->top].offset = take_leb(cursor);
		break;
	case DW_CFA_def_cfa_offset:
		machine->rules[machine->top].offset = take_leb(cursor);
		break;
	case DW_CFA_def_cfa_expression:
		machine->rules[machine->top].reg = NO_REGISTER;
		skip_block(cursor);
		break;
	case DW_CFA_remember_state:
		cursor->bad = machine->top + 1 == MAX_REMEMBERED;
		if (!cursor->bad) {
			machine->rules[machine->top + 1] = machine->rules[machine->top];
			machine->top++;
		}
		break;
	case DW_CFA_restore_state:
		cursor->bad = !machine->top;
		machine->top -= !cursor->bad;
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		take_leb(cursor);
		skip_block(cursor);
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		take_leb(cursor);
		take_leb(cursor);
		break;
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		take_leb(cursor);
		break;
	case DW_CFA_restore:
	case DW_CFA_nop:
	case CFA_SIGNED:
	case CFA_SIGNED_WITH_PC:
		break;
	default:
		cursor->bad = true;
	}
}

static s64 machine_depth(const struct machine *machine)
{
	u64 reg = machine->rules[machine->top].reg, offset = machine->rules[machine->top].offset;

	if (reg == NO_REGISTER || offset < cpu.entry_frame || offset > INT32_MAX)
		return FRAME_UNKNOWN;
	return reg == cpu.stack_register ? (s64)(offset - cpu.entry_frame) : FRAME_POINTER;
}

/* Writes a row for each change of depth, and returns how many. @room is at least 1. */
static size_t run_frame(const struct elf_frame *frame, const Dwarf_CIE *cie, struct cursor own,
			struct elf_frame_row *rows, size_t room)
{
	struct cursor common = { .at = cie->initial_instructions,
				 .end = cie->initial_instructions_end };
	struct machine machine = { .rules[0].reg = NO_REGISTER };
	size_t count = 0;

	for (;;) {
		struct cursor *cursor = common.at < common.end ? &common : &own;
		u64 before = machine.advance;
		struct elf_frame_row row = { .address = frame->start +
							before * cie->code_alignment_factor };
		bool is_last = cursor->at >= cursor->end, gives_up;

		if (!is_last)
			step(&machine, cursor);
		gives_up = cursor->bad || count + 1 == room;
		if (!is_last && !gives_up && machine.advance == before)
			continue;
		row.depth = gives_up ? FRAME_UNKNOWN : machine_depth(&machine);
		if (!count || rows[count - 1].depth != row.depth)
			rows[count++] = row;
		if (is_last || gives_up)
			return count;
	}
}

/* This runs in the worker. */
static void make_table(const void *input, void *result)
{
	const struct section *section = input;
	struct elf_frame_table *table = result;
	struct elf_frame_row *rows = (void *)(table->frames + section->max_frames);
	Dwarf_Off next, unused, cie_at = UINT64_MAX;
	Dwarf_CFI_Entry entry, cie = { 0 };

	for (Dwarf_Off at = 0;
	     table->frame_count < section->max_frames && table->row_count < section->max_rows;
	     at = next) {
		struct elf_frame *frame = &table->frames[table->frame_count];
		struct cursor own;

		if (dwarf_next_cfi(section->ident, section->data, true, at, &next, &entry) ||
		    next <= at)
			break;
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_at) {
			cie_at = entry.fde.CIE_pointer;
			if (cie_at >= at ||
			    dwarf_next_cfi(section->ident, section->data, true, cie_at, &unused,
					   &cie) ||
			    !dwarf_cfi_cie_p(&cie) || unused - cie_at > ELF_MAX_NAME)
				break;
		}
		own = (struct cursor){ entry.fde.start, entry.fde.end, section->bias, false };
		if (!parse_frame(frame, &cie.cie, &own))
			continue;
		frame->first_row = table->row_count;
		frame->row_count = run_frame(frame, &cie.cie, own, rows + table->row_count,
					     section->max_rows - table->row_count);
		table->row_count += frame->row_count;
		table->frame_count++;
	}
}

static int copy_table(struct elf_frames *frames, const struct section *section,
		      const struct elf_frame_table *table)
{
	size_t count = min_u64(table->frame_count, section->max_frames);
	size_t row_count = min_u64(table->row_count, section->max_rows);

	if (!count || !row_count)
		return 0;
	frames->items = calloc(count, sizeof(*frames->items));
	frames->rows = calloc(row_count, sizeof(*frames->rows));
	if (!frames->items || !frames->rows)
		return fail_memory();
	frames->count = count;
	frames->row_count = row_count;
	memcpy(frames->items, table->frames, count * sizeof(*frames->items));
	memcpy(frames->rows, table->frames + section->max_frames,
	       row_count * sizeof(*frames->rows));
	array_sort(frames->items, count, sizeof(*frames->items), compare_u64);
	return 0;
}

int elf_frames_init(struct elf_frames *frames, const struct elf_file *file)
{
	Elf_Scn *header = elf_file_section(file, ".eh_frame");
	struct section section = { .data = elf_section_data(header) };
	void *table;
	size_t size;
	int err;

	*frames = (struct elf_frames){ 0 };
	if (!section.data)
		return 0;
	section.ident = elf64_getehdr(file->elf)->e_ident;
	section.bias = elf64_getshdr(header)->sh_addr - (uintptr_t)section.data->d_buf;
	/* An FDE begins with two words, and a row takes an advance and a rule. */
	section.max_frames = min_u64(section.data->d_size / 8, MAX_FRAMES);
	section.max_rows = min_u64(section.data->d_size / 2, MAX_ROWS);
	size = sizeof(struct elf_frame_table) + section.max_frames * sizeof(*frames->items) +
	       section.max_rows * sizeof(*frames->rows);
	err = worker_run(file->name, make_table, &section, size, &table);
	if (err)
		return err;
	err = copy_table(frames, &section, table);
	munmap(table, size);
	return err;
}

void elf_frames_deinit(struct elf_frames *frames)
{
	free(frames->items);
	free(frames->rows);
	*frames = (struct elf_frames){ 0 };
}

const struct elf_frame *elf_frames_at(const struct elf_frames *frames, u64 address)
{
	size_t rank = array_rank(frames->items, frames->count, sizeof(*frames->items), address);
	const struct elf_frame *frame = rank ? &frames->items[rank - 1] : NULL;

	return frame && address - frame->start < frame->size ? frame : NULL;
}

s64 elf_frames_depth(const struct elf_frames *frames, u64 address)
{
	const struct elf_frame *frame = elf_frames_at(frames, address);
	const struct elf_frame_row *rows;
	size_t rank;

	if (!frame || (u64)frame->first_row + frame->row_count > frames->row_count)
		return FRAME_UNKNOWN;
	rows = frames->rows + frame->first_row;
	rank = array_rank(rows, frame->row_count, sizeof(*rows), address);
	return rank ? rows[rank - 1].depth : FRAME_UNKNOWN;
}

size_t elf_frame_landings(const struct elf_frame *frame, const struct elf_file *file,
			  void (*each)(void *data, u64 address), void *data)
{
	/* The head is read first, since it gives the size of the rest. */
	static u8 table[MAX_HANDLERS_SIZE];
	struct cursor cursor = { table, table, frame->handlers - (uintptr_t)table, false };
	u64 base = frame->start, size;
	u8 encoding;

	if (!frame->handlers)
		return 0;
	cursor.end += elf_file_read(file, frame->handlers, table, 32);
	encoding = take_fixed(&cursor, 1);
	if (encoding != DW_EH_PE_omit)
		base = take_encoded(&cursor, encoding);
	if (take_fixed(&cursor, 1) != DW_EH_PE_omit)
		take_leb(&cursor);
	encoding = take_fixed(&cursor, 1);
	size = min_u64(take_leb(&cursor), sizeof(table));
	size = min_u64(size + (cursor.at - table), sizeof(table));
	cursor.end = table + elf_file_read(file, frame->handlers, table, size);
	while (!cursor.bad && cursor.at < cursor.end) {
		u64 landing;

		take_encoded(&cursor, encoding);
		take_encoded(&cursor, encoding);
		landing = take_encoded(&cursor, encoding);
		take_leb(&cursor);
		if (landing && !cursor.bad)
			each(data, base + landing);
	}
	return size;
}
