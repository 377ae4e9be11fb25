/* SPDX-License-Identifier: GPL-2.0 */
/* How to get the registers of a caller from those of its callee, and doing so. */
#ifndef UNWIND_RULES_H
#define UNWIND_RULES_H

#include <string.h>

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

#define STACK_INPUTS_MAX 1024

struct stack_word {
	u64 at, value;
};

/* What rules_step() has depended on. A value that was only carried along is not among it. */
struct stack_inputs {
	u64 registers; /* a bit for each whose first value it has used */
	size_t count;  /* of words; those beyond the most are only counted */
	struct stack_word words[STACK_INPUTS_MAX];
	u64 untouched; /* a bit for each register that has its first value, unused */
	u64 loaded;    /* likewise for one that has a word of the stack */
	u64 sources[STACK_REGISTERS_MAX]; /* where that word is */
};

static inline void stack_inputs_init(struct stack_inputs *inputs)
{
	inputs->registers = inputs->loaded = inputs->count = 0;
	inputs->untouched = UINT64_MAX;
}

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
enum step rules_step(const struct rules *rules, const struct rule_op *ops, struct unwinding *state,
		     struct stack_inputs *inputs);

static inline bool stack_copy_read(const struct stack_copy *copy, u64 address, u64 *value)
{
	u64 at = address - copy->start;

	if (at > copy->size || copy->size - at < sizeof(*value))
		return false;
	memcpy(value, copy->data + at, sizeof(*value));
	return true;
}

bool unwinding_read_parts(const struct unwinding *state, u64 address, u64 *value);

/* False if that word of the stack was not copied. */
static inline bool unwinding_read(const struct unwinding *state, u64 address, u64 *value)
{
	return stack_copy_read(&state->first, address, value) ||
	       unwinding_read_parts(state, address, value);
}

/* These move to the caller of code that has no rules: by a frame record, or by the frame pointer's. */
enum step unwinding_return(struct unwinding *state, u64 record, u64 caller_sp);
enum step unwinding_follow_pointer(struct unwinding *state);

#endif
