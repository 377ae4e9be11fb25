// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "unwind/line_table.h"

struct row {
	u64 address;
	u32 file, line;
};

struct line_program {
	struct cursor code;
	struct cursor operand_counts; /* of the standard opcodes */
	u8 address_step, line_range, first_special;
	int line_base;

	struct row row, last;
	bool has_last, is_dropped; /* of this sequence */
	u64 code_start;
	struct extents *rows;
};

static bool read_header(struct line_program *program, struct cursor *cursor)
{
	u64 length = take_fixed(cursor, 4), version;
	size_t offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	struct cursor *code = &program->code, header;

	*code = take_part(cursor, offset_size == 8 ? take_fixed(cursor, 8) : length);
	version = take_fixed(code, 2);
	/* The sizes of an address and a segment. */
	take_part(code, version >= 5 ? 2 : 0);
	header = take_part(code, take_fixed(code, offset_size));
	program->address_step = take_fixed(&header, 1);
	/* The operations in an instruction, and whether rows begin as statements. */
	take_part(&header, version >= 4 ? 2 : 1);
	program->line_base = (int)(take_fixed(&header, 1) ^ 0x80) - 0x80;
	program->line_range = take_fixed(&header, 1);
	program->first_special = take_fixed(&header, 1);
	program->operand_counts = take_part(&header, program->first_special - 1);
	return !header.bad && version >= 2 && version <= 5 && program->line_range;
}

static void begin_sequence(struct line_program *program)
{
	program->row = (struct row){ .file = 1, .line = 1 };
	program->has_last = false;
}

/* A row lasts until the next. */
static void add_row(struct line_program *program)
{
	const struct row *last = &program->last;

	/* Some linkers mark dropped code with an address of -1 or -2, which then wraps around. */
	if (!program->has_last)
		program->is_dropped = program->row.address < program->code_start ||
				      (s64)program->row.address < 0;
	else if (!program->is_dropped)
		program->code.bad |= !extents_add(program->rows, last->address,
						  program->row.address,
						  (u64)last->file << 32 | last->line);
	program->last = program->row;
	program->has_last = true;
}

static void run_extended(struct line_program *program)
{
	struct cursor operands = take_part(&program->code, take_leb(&program->code));

	switch (take_fixed(&operands, 1)) {
	case DW_LNE_end_sequence:
		add_row(program);
		begin_sequence(program);
		break;
	case DW_LNE_set_address:
		program->row.address = take_fixed(&operands, sizeof(u64));
		break;
	}
	program->code.bad |= operands.bad;
}

static void advance(struct line_program *program, u64 steps)
{
	program->row.address += steps * program->address_step;
}

static void run_standard(struct line_program *program, u8 opcode)
{
	struct cursor *code = &program->code;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		advance(program, take_leb(code));
		break;
	case DW_LNS_advance_line:
		program->row.line += take_signed_leb(code);
		break;
	case DW_LNS_set_file:
		program->row.file = take_leb(code);
		break;
	case DW_LNS_const_add_pc:
		advance(program, (UINT8_MAX - program->first_special) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		program->row.address += take_fixed(code, 2);
		break;
	default:
		for (u8 left = program->operand_counts.at[opcode - 1]; left; left--)
			take_leb(code);
	}
}

static void run_special(struct line_program *program, u8 number)
{
	advance(program, number / program->line_range);
	program->row.line += program->line_base + number % program->line_range;
	add_row(program);
}

void line_table_read(struct cursor cursor, u64 code_start, struct extents *rows)
{
	struct line_program program = { .code_start = code_start, .rows = rows };

	if (!read_header(&program, &cursor))
		return;
	begin_sequence(&program);
	while (!program.code.bad && program.code.at < program.code.end) {
		u8 opcode = take_fixed(&program.code, 1);

		if (opcode >= program.first_special)
			run_special(&program, opcode - program.first_special);
		else if (opcode)
			run_standard(&program, opcode);
		else
			run_extended(&program);
	}
}
