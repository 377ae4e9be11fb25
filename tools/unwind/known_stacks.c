// SPDX-License-Identifier: GPL-2.0
#include "unwind/known_stacks.h"

#include "base/error.h"
#include "base/hot.h"
#include "base/table.h"

#define KNOWN_BYTES_MAX (16U << 20)

struct known_stack {
	struct stack_start start;
	struct shared_name *text;
	u32 nr_registers, count;
	struct stack_word inputs[]; /* the registers by number, then the words */
};

static size_t stack_bytes(size_t count, const struct shared_name *text)
{
	return sizeof(struct known_stack) + count * sizeof(struct stack_word) +
	       shared_name_bytes(text);
}

static inline struct known_stack **known_set(struct known_stacks *known,
					     const struct stack_start *start)
{
	u64 key = (start->space << 24) + (start->ip << 12) + start->sp;

	return known->sets[table_hash(&key, sizeof(key)) % KNOWN_STACKS_SETS];
}

/* For those from the first that lies in a further part of the copy. */
static noinline bool words_are(const struct stack_word *word, const struct stack_word *end,
			       const struct unwinding *state)
{
	u64 value;

	for (; word < end; word++)
		if (!unwinding_read(state, word->at, &value) || value != word->value)
			return false;
	return true;
}

static bool stack_is(const struct known_stack *stack, const struct unwinding *state)
{
	const struct stack_word *input = stack->inputs, *end = input + stack->count;
	const struct stack_copy first = state->first;
	u64 value;

	for (; input < stack->inputs + stack->nr_registers; input++)
		if (state->registers[input->at] != input->value)
			return false;
	for (; input < end && stack_copy_read(&first, input->at, &value); input++)
		if (value != input->value)
			return false;
	return input == end || words_are(input, end, state);
}

/* Overwrites what is at @way. */
static void set_put_first(struct known_stack **set, size_t way, struct known_stack *stack)
{
	for (; way; way--)
		set[way] = set[way - 1];
	set[0] = stack;
}

struct shared_name *known_stacks_find(struct known_stacks *known, const struct stack_start *start,
				      const struct unwinding *state)
{
	struct known_stack **set = known_set(known, start);

	for (size_t way = 0; way < KNOWN_STACKS_WAYS && set[way]; way++) {
		struct known_stack *stack = set[way];

		if (memcmp(&stack->start, start, sizeof(*start)) != 0 || !stack_is(stack, state))
			continue;
		set_put_first(set, way, stack);
		return stack->text;
	}
	return NULL;
}

static void known_drop(struct known_stacks *known, struct known_stack **way)
{
	if (!*way)
		return;
	known->bytes -= stack_bytes((*way)->count, (*way)->text);
	shared_name_drop((*way)->text);
	free(*way);
	*way = NULL;
}

int known_stacks_add(struct known_stacks *known, const struct stack_start *start,
		     const u64 *registers, const struct stack_inputs *inputs,
		     struct shared_name *text)
{
	size_t nr_registers = __builtin_popcountll(inputs->registers);
	size_t count = nr_registers + inputs->count;
	struct known_stack **set = known_set(known, start), *stack;
	struct stack_word *input;

	if (inputs->count > STACK_INPUTS_MAX)
		return 0;
	if (known->bytes > KNOWN_BYTES_MAX)
		known_stacks_clear(known);
	stack = malloc(stack_bytes(count, NULL));
	if (!stack)
		return fail_memory();
	*stack = (struct known_stack){ *start, shared_name_hold(text), nr_registers, count };
	input = stack->inputs;
	for (u64 i = 0; i < stack_cpu.registers; i++)
		if (inputs->registers >> i & 1)
			*input++ = (struct stack_word){ i, registers[i] };
	memcpy(input, inputs->words, inputs->count * sizeof(*input));
	known->bytes += stack_bytes(count, text);
	known_drop(known, &set[KNOWN_STACKS_WAYS - 1]);
	set_put_first(set, KNOWN_STACKS_WAYS - 1, stack);
	return 0;
}

void known_stacks_clear(struct known_stacks *known)
{
	for (size_t set = 0; set < KNOWN_STACKS_SETS && known->bytes; set++)
		for (size_t way = 0; way < KNOWN_STACKS_WAYS && known->sets[set][way]; way++)
			known_drop(known, &known->sets[set][way]);
}
