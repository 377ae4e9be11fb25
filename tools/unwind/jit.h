/* SPDX-License-Identifier: GPL-2.0 */
/* Names and unwinds the frames of code that a process has made itself. */
#ifndef UNWIND_JIT_H
#define UNWIND_JIT_H

#include "unwind/binary.h"
#include "unwind/lines.h"

struct jit;

/* Zeroed, it is empty. */
struct jits {
	struct jit *table; /* by PID, the least recently used first */
	u64 batch;
	unsigned int told; /* how many messages there have been */
};

/* A frame for which no file has unwind data. */
struct jit_frame {
	struct mmap_events *self;
	const struct address_space *space;
	u32 tid;
	u64 time_ns;
	struct unwinding *state;
	bool at_call;
	/* These are NULL for code in no file. */
	const struct origin *origin;
	const struct binary *binary;
	const struct location *location;
};

/* Call before each batch of stacks, once the last of them has been taken. */
void jits_prepare(struct jits *jits);
/* Adds the frame to @lines, and moves to its caller if it can. */
int jits_step(struct jits *jits, const struct jit_frame *frame, struct lines *lines,
	      enum step *step);
void jits_deinit(struct jits *jits);

#endif
