// SPDX-License-Identifier: GPL-2.0
/* libdw splits the section up. Its interpreter allocates as the file bids, so is not used. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/array.h"
#include "elf/cpu.h"
#include "elf/frames.h"

#define MAX_FRAMES	  (1U << 22)
#define MAX_PROGRAM_SIZE  (1U << 16)
#define MAX_HANDLERS_SIZE (1U << 17)
#define MAX_REMEMBERED	  16
#define MAX_AUGMENTATION  8
#define NO_REGISTER	  UINT64_MAX

struct cursor {
	const u8 *at, *end;
	u64 bias; /* added to a pointer, gives its address in the file */
	bool bad;
};

static u64 take_fixed(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	if (cursor->end - cursor->at < (ptrdiff_t)size) {
		cursor->bad = true;
		return 0;
	}
	memcpy(&value, cursor->at, size);
	cursor->at += size;
	return value;
}

static u64 take_leb(struct cursor *cursor)
{
	u64 value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		u64 byte = take_fixed(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	cursor->bad = true;
	return 0;
}

static void skip_block(struct cursor *cursor)
{
	u64 size = take_leb(cursor);

	if (size > (u64)(cursor->end - cursor->at))
		cursor->bad = true;
	else
		cursor->at += size;
}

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

static bool parse_frame(struct elf_frame *frame, const Dwarf_CIE *cie, const Dwarf_FDE *fde,
			u64 bias)
{
	struct cursor own = { fde->start, fde->end, bias, false }, extra;
	u8 addresses = DW_EH_PE_absptr, handlers = DW_EH_PE_omit;
	const char *letter = cie->augmentation;

	*frame = (struct elf_frame){ .code_unit = cie->code_alignment_factor };
	if (!cie->augmentation_data || *letter != 'z' ||
	    strnlen(letter, MAX_AUGMENTATION) == MAX_AUGMENTATION)
		return false;
	extra = (struct cursor){ cie->augmentation_data, cie->initial_instructions_end, bias,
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
		else
			return false;
	}
	frame->start = take_encoded(&own, addresses);
	frame->size = take_encoded(&own, addresses & 0x0f);
	if (extra.bad)
		return false;
	extra = own;
	if (take_leb(&extra) && handlers != DW_EH_PE_omit)
		frame->handlers = take_encoded(&extra, handlers);
	skip_block(&own);
	frame->program[0][0] = cie->initial_instructions;
	frame->program[0][1] = cie->initial_instructions_end;
	frame->program[1][0] = own.at;
	frame->program[1][1] = own.end;
	return !own.bad && !extra.bad && frame->size;
}

int elf_frames_init(struct elf_frames *frames, const struct elf_file *file)
{
	Elf_Scn *section = elf_file_section(file, ".eh_frame");
	const u8 *ident = elf64_getehdr(file->elf)->e_ident;
	Dwarf_Off at = 0, next, unused, cie_at = UINT64_MAX;
	Elf_Data *data = elf_section_data(section);
	Dwarf_CFI_Entry entry, cie = { 0 };
	struct elf_frame frame;
	int err = 0;

	*frames = (struct elf_frames){ 0 };
	for (; data && !err && frames->count < MAX_FRAMES; at = next) {
		u64 bias = elf64_getshdr(section)->sh_addr - (uintptr_t)data->d_buf;

		if (dwarf_next_cfi(ident, data, true, at, &next, &entry) || next <= at)
			break;
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_at) {
			cie_at = entry.fde.CIE_pointer;
			if (cie_at >= at ||
			    dwarf_next_cfi(ident, data, true, cie_at, &unused, &cie) ||
			    !dwarf_cfi_cie_p(&cie) || unused - cie_at > ELF_MAX_NAME)
				break;
		}
		if (parse_frame(&frame, &cie.cie, &entry.fde, bias))
			err = array_add(&frames->items, &frames->count, &frame, sizeof(frame));
	}
	array_sort(frames->items, frames->count, sizeof(frame), compare_u64);
	return err;
}

void elf_frames_deinit(struct elf_frames *frames)
{
	free(frames->items);
	*frames = (struct elf_frames){ 0 };
}

const struct elf_frame *elf_frames_at(const struct elf_frames *frames, u64 address)
{
	size_t rank = array_rank(frames->items, frames->count, sizeof(*frames->items), address);
	const struct elf_frame *frame = rank ? &frames->items[rank - 1] : NULL;

	return frame && address - frame->start < frame->size ? frame : NULL;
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
		break;
	default:
		cursor->bad = true;
	}
}

s64 elf_frames_depth(const struct elf_frames *frames, u64 address)
{
	const struct elf_frame *frame = elf_frames_at(frames, address);
	struct machine machine = { .rules[0].reg = NO_REGISTER };
	u64 reg, offset;

	if (!frame)
		return FRAME_UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(frame->program); i++) {
		struct cursor cursor = { .at = frame->program[i][0], .end = frame->program[i][1] };

		cursor.bad = cursor.end - cursor.at > MAX_PROGRAM_SIZE;
		while (!cursor.bad && cursor.at < cursor.end &&
		       machine.advance * frame->code_unit <= address - frame->start)
			step(&machine, &cursor);
		if (cursor.bad)
			return FRAME_UNKNOWN;
	}
	reg = machine.rules[machine.top].reg;
	offset = machine.rules[machine.top].offset;
	if (reg == NO_REGISTER || offset < cpu.entry_frame || offset > INT32_MAX)
		return FRAME_UNKNOWN;
	return reg == cpu.stack_register ? (s64)(offset - cpu.entry_frame) : FRAME_POINTER;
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
