/* SPDX-License-Identifier: GPL-2.0 */
/* How to get the registers of a caller from those of its callee, and doing so. */
#ifndef UNWIND_RULES_H
#define UNWIND_RULES_H

#include "unwind/cpu.h"

#define RULES_OPS_MAX 96
/* The caller's frame pointer, and then the return address. */
#define FRAME_RECORD_SIZE 16

/* One operation of a DWARF expression. */
struct rule_op {
	u64 operands[2];
	u8 code;
};

/* Some of the operations. With none, the register has no rule. */
struct rule {
	u8 first, count;
};

struct rules {
	bool found;
	bool is_signal; /* the caller was interrupted, and made no call */
	bool is_outermost;
	u8 return_register;
	struct rule frame_address, registers[STACK_REGISTERS_MAX];
	u8 nr_ops;
};

struct stack_copy {
	u64 start, size;
	const u8 *data;
};

struct unwinding {
	u64 registers[STACK_REGISTERS_MAX];
	u64 known;     /* a bit for each */
	u64 code_mask; /* takes the signature off a return address */
	struct stack_copy first;
	const struct stack_copy *parts; /* the rest of the stack, by address */
	size_t nr_parts;
	/* It was guessed from a frame record, which need not be at the top of its frame. */
	bool stack_pointer_may_be_low;
};

enum step {
	STEP_DONE,
	STEP_OUTERMOST,
	STEP_NO_RULES,
	STEP_PAST_COPY,
	STEP_INVALID,
	STEP_NO_CODE,
	STEP_NO_POINTER,
	STEP_TOO_DEEP,
};

/* Those of stack_cpu.signal_return. @ops has room for RULES_OPS_MAX. */
void rules_of_signal(struct rules *rules, struct rule_op *ops);

/* Moves to the caller. Neither @rules, with its nr_ops @ops, nor the stack is trusted. */
enum step rules_step(const struct rules *rules, const struct rule_op *ops, struct unwinding *state);

/* False if that word of the stack was not copied. */
bool unwinding_read(const struct unwinding *state, u64 address, u64 *value);
/* These move to the caller of code that has no rules: by a frame record, or by the frame pointer's. */
enum step unwinding_return(struct unwinding *state, u64 record, u64 caller_sp);
enum step unwinding_follow_pointer(struct unwinding *state);

#endif
