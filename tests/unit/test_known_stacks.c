// SPDX-License-Identifier: GPL-2.0
/* A stack that is known again must be the one that unwinding would give. And damaged mirrors. */
#include <dwarf.h>
#include <kselftest_harness.h>

#include "unwind/known_stacks.h"
#include "unwind/mirrors.h"

#define WORDS	  48
#define FUNCTIONS 8
#define BASE	  0x10000

static struct rules rules[FUNCTIONS];
static struct rule_op ops[FUNCTIONS][RULES_OPS_MAX];
static struct stack_inputs inputs;
static struct known_stacks known;
static u64 memory[WORDS];

/* A function's number, or a pointer into the stack. */
static u64 any_word(void)
{
	return random() % 2 ? (u64)random() % FUNCTIONS : BASE + random() % WORDS * sizeof(u64);
}

static u8 any_preserved(void)
{
	u8 number;

	do
		number = random() % stack_cpu.registers;
	while (!(stack_cpu.preserved >> number & 1));
	return number;
}

static struct rule add_rule(size_t function, struct rule_op first, u8 then)
{
	struct rule rule = { rules[function].nr_ops, 1 + !!then };

	ops[function][rule.first] = first;
	ops[function][rule.first + 1] = (struct rule_op){ .code = then };
	rules[function].nr_ops += rule.count;
	return rule;
}

static struct rule_op any_place(u8 number)
{
	return (struct rule_op){ { number, (1 + random() % 6) * sizeof(u64) }, DW_OP_bregx };
}

static void make_function(size_t function)
{
	u8 sp = cpu.stack_register, pc = stack_cpu.program_counter;
	struct rules *own = &rules[function];

	*own = (struct rules){ .found = true, .return_register = pc };
	own->frame_address = add_rule(function, any_place(random() % 2 ? sp : any_preserved()),
				      random() % 4 ? 0 : DW_OP_deref);
	own->registers[pc] = add_rule(function, any_place(sp), 0);
	for (int i = 0; i < 3; i++)
		own->registers[any_preserved()] =
			add_rule(function, any_place(random() % 4 ? sp : any_preserved()),
				 random() % 4 ? 0 : DW_OP_stack_value);
}

/* Gives a digit for each function, and returns whether it came to the end. */
static bool unwind(struct unwinding state, char *text)
{
	enum step step = STEP_DONE;

	stack_inputs_init(&inputs);
	for (int i = 0; i < 16 && step == STEP_DONE; i++) {
		u64 function = state.registers[stack_cpu.program_counter];

		if (function >= FUNCTIONS)
			return false;
		*text++ = (char)('0' + function);
		step = rules_step(&rules[function], ops[function], &state, &inputs);
	}
	*text = '\0';
	return step == STEP_OUTERMOST;
}

TEST(is_never_another_than_unwinding_gives)
{
	struct unwinding state = { .known = (1ULL << stack_cpu.registers) - 1,
				   .code_mask = UINT64_MAX,
				   .first = { BASE, sizeof(memory), (u8 *)memory } };
	struct stack_start start = { 0 };
	size_t deep_hits = 0;
	char text[32];

	srandom(1);
	for (int round = 0; round < 400000; round++) {
		struct shared_name *found;
		bool is_whole;

		for (size_t i = 0; i < FUNCTIONS && round % 1000 == 0; i++, start.epoch++)
			make_function(i);
		memory[random() % WORDS] = any_word();
		state.registers[any_preserved()] = any_word();
		state.registers[cpu.stack_register] = BASE;
		state.registers[stack_cpu.program_counter] = 1;
		found = known_stacks_find(&known, &start, &state);
		is_whole = unwind(state, text);
		if (found) {
			ASSERT_TRUE(is_whole);
			ASSERT_STREQ(text, found->text);
			deep_hits += found->len > 2;
		} else if (is_whole) {
			found = shared_name_create(text);
			ASSERT_EQ(0, known_stacks_add(&known, &start, state.registers, &inputs,
						      found));
			shared_name_drop(found);
		}
	}
	EXPECT_LT(100, deep_hits);
	known_stacks_clear(&known);
	EXPECT_EQ(0, known.bytes);
}

#define SIZE (4 * IOTRACE_MIRROR_BLOCK)

static struct mirrors mirrors;

static int change(u32 changes, u32 at, u32 bytes, u64 word)
{
	u64 space[5] = { [4] = word };
	struct iotrace_rec_mirror *rec = (void *)space;

	*rec = (typeof(*rec)){ { IOTRACE_REC_MIRROR, sizeof(space), 3, 0 }, { SIZE, changes } };
	memcpy(rec->runs, &(struct iotrace_mirror_run){ at, bytes }, sizeof(u64));
	return mirrors_change(&mirrors, rec);
}

TEST(a_mirror_wraps_has_holes_and_misses_no_record)
{
	u64 space[8 + STACK_REGISTERS_MAX] = { 0 }, value;
	struct iotrace_rec_mirrored *rec = (void *)space;
	struct unwinding state = { .stack_pointer_may_be_low = true };

	ASSERT_EQ(0, change(0, SIZE - 8, 8, 11));
	ASSERT_EQ(0, change(1, 0, 8, 22));
	ASSERT_EQ(0, change(2, 2 * IOTRACE_MIRROR_BLOCK, 8, 33));
	EXPECT_NE(0, change(4, 0, 8, 44));
	EXPECT_NE(0, change(3, SIZE, 8, 44));
	EXPECT_NE(0, change(3, 0, 16, 44));

	*rec = (typeof(*rec)){ { IOTRACE_REC_MIRRORED, sizeof(space), 3, 0 },
			       { SIZE, 3 },
			       .at = SIZE - 8,
			       .bytes = 2 * IOTRACE_MIRROR_BLOCK + 16,
			       .nr_regs = stack_cpu.registers };
	rec->words[cpu.stack_register] = BASE - 8;
	rec->words[rec->nr_regs] = 1 << 2;
	ASSERT_EQ(0, mirrors_find(&mirrors, rec, &state));
	EXPECT_FALSE(state.stack_pointer_may_be_low);
	EXPECT_TRUE(unwinding_read(&state, BASE - 8, &value) && value == 11);
	EXPECT_TRUE(unwinding_read(&state, BASE, &value) && value == 22);
	EXPECT_FALSE(unwinding_read(&state, BASE + IOTRACE_MIRROR_BLOCK, &value));
	EXPECT_TRUE(unwinding_read(&state, BASE + 2 * IOTRACE_MIRROR_BLOCK, &value) && value == 33);
	EXPECT_FALSE(unwinding_read(&state, BASE + 2 * IOTRACE_MIRROR_BLOCK + 8, &value));
	rec->mirror.changes++;
	EXPECT_NE(0, mirrors_find(&mirrors, rec, &state));
	mirrors_deinit(&mirrors);
}

TEST_HARNESS_MAIN
