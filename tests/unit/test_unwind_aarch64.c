// SPDX-License-Identifier: GPL-2.0
/* Steps out of a JIT's frames on arm64, on any machine. Each stack is laid out as its ABI has it. */
#include <dwarf.h>
#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
/* The first takes the place of this machine's own. The second is for a JVM that cannot be read. */
#include "arch/aarch64/cpu.c"
#include "unwind/hotspot.c"

#define STACK	    0x7000
#define INTERPRETER 0x100000

#define SP (A64_SP)
#define FP (A64_LINK - 1)

static u64 words[64];

static void put(u64 address, u64 value)
{
	words[(address - STACK) / sizeof(u64)] = value;
}

static void put_record(u64 address, u64 caller_fp, u64 caller_pc)
{
	put(address, caller_fp);
	put(address + sizeof(u64), caller_pc);
}

static struct unwinding unwinding_at(u64 pc, u64 fp)
{
	return (struct unwinding){
		.registers = { [SP] = STACK, [FP] = fp, [A64_PC] = pc },
		.known = 1ULL << SP | 1ULL << FP | 1ULL << A64_PC,
		.code_mask = UINT64_MAX,
		.first = { STACK, sizeof(words), (const u8 *)words },
	};
}

/* A function of C that began with stp x29, x30, [sp, #-48]! and mov x29, sp. */
static enum step step_out_of_c(struct unwinding *state)
{
	static const struct rule_op ops[] = {
		{ { SP, 48 }, DW_OP_bregx },	   { .code = DW_OP_call_frame_cfa },
		{ { -48ULL }, DW_OP_plus_uconst }, { .code = DW_OP_call_frame_cfa },
		{ { -40ULL }, DW_OP_plus_uconst },
	};
	static const struct rules rules = {
		.found = true,
		.return_register = A64_LINK,
		.frame_address = { 0, 1 },
		.registers = { [FP] = { 1, 2 }, [A64_LINK] = { 3, 2 } },
		.nr_ops = ARRAY_SIZE(ops),
	};
	static struct stack_inputs inputs;

	stack_inputs_init(&inputs);
	return rules_step(&rules, ops, state, &inputs);
}

/* As V8's entry does, the JIT's frame has saved registers above its record. */
TEST(c_that_called_a_jit)
{
	const u64 jit = STACK + 16, first = jit + 160, second = first + 48;
	struct unwinding state = unwinding_at(0x1000, jit);

	put_record(jit, first, 0x2000);
	/* Its frame pointer is not yet set, so only the first step may go by that. */
	put_record(first, second + 16, 0x3000);
	put_record(second, 0, 0x4000);
	ASSERT_EQ(STEP_DONE, unwinding_follow_pointer(&state));
	EXPECT_EQ(0x2000, state.registers[A64_PC]);
	ASSERT_EQ(STEP_DONE, step_out_of_c(&state));
	EXPECT_EQ(0x3000, state.registers[A64_PC]);
	EXPECT_EQ(second, state.registers[SP]);
	ASSERT_EQ(STEP_DONE, step_out_of_c(&state));
	EXPECT_EQ(0x4000, state.registers[A64_PC]);
}

/* The caller's stack pointer is below all the room that it has for operands, and so below this frame. */
TEST(an_interpreted_method_in_the_unused_room_of_its_caller)
{
	static struct hotspot hotspot = { .interpreter = INTERPRETER, .interpreter_size = 4096 };
	const u64 inner = STACK + 128, outer = STACK + 256;
	struct unwinding state = unwinding_at(INTERPRETER, inner);
	static struct lines lines;

	put_record(inner, outer, INTERPRETER + 8);
	put(inner - SLOT_CALLER_SP * sizeof(u64), inner - 32);
	put_record(outer, 0, 0x2000);
	put(outer - SLOT_CALLER_SP * sizeof(u64), outer + 64);
	ASSERT_EQ(STEP_DONE, hotspot_step(&hotspot, &state, true, &lines));
	EXPECT_EQ(INTERPRETER + 8, state.registers[A64_PC]);
	/* A compiled caller needs the very stack pointer that it had. */
	ASSERT_EQ(STEP_DONE, hotspot_step(&hotspot, &state, true, &lines));
	EXPECT_EQ(0x2000, state.registers[A64_PC]);
	EXPECT_EQ(outer + 64, state.registers[SP]);
}

TEST_HARNESS_MAIN
