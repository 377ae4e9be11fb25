/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A unit's source lines, from .debug_line. A linker leaves the lines of code that it has dropped,
 * as if that began at address 0. libdw sorts them in among the rest, so this does without it.
 */
#ifndef UNWIND_LINE_TABLE_H
#define UNWIND_LINE_TABLE_H

#include "elf/cursor.h"
#include "unwind/extents.h"

/*
 * Adds to @rows the table at @cursor, as far as that is whole, but no sequence that begins below
 * @code_start. A row's number has its file's index in the upper half, and its line in the lower.
 */
void line_table_read(struct cursor cursor, u64 code_start, struct extents *rows);

#endif
