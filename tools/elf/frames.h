/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What .eh_frame says of code: its extent, whether a frame is set up at an address, and
 * where exceptions land. It survives stripping. Damage makes it say less, and is no failure.
 */
#ifndef ELF_FRAMES_H
#define ELF_FRAMES_H

#include "elf/file.h"

struct elf_frame {
	u64 start;
	u64 size;
	u64 handlers; /* the address of its exception table, or 0 */
	u32 first_row, row_count;
	bool is_signal;
};

struct elf_frame_row;

struct elf_frames {
	struct elf_frame *items; /* by start */
	size_t count;
	struct elf_frame_row *rows;
	size_t row_count;
};

/* Call elf_frames_deinit() in either case. */
int elf_frames_init(struct elf_frames *frames, const struct elf_file *file);
void elf_frames_deinit(struct elf_frames *frames);

const struct elf_frame *elf_frames_at(const struct elf_frames *frames, u64 address);

#define FRAME_UNKNOWN (-1)
#define FRAME_POINTER (-2) /* there is a frame, and another register keeps track of it */

/* How far the stack pointer at @address is below that at entry, or one of the above. */
s64 elf_frames_depth(const struct elf_frames *frames, u64 address);

/* Calls @each with every address where an exception may land. Returns the bytes read. */
size_t elf_frame_landings(const struct elf_frame *frame, const struct elf_file *file,
			  void (*each)(void *data, u64 address), void *data);

#endif
