// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "unwind/go_frames.h"

#define NESTING_MAX 256

/* With a link register, the runtime saves that in so much stack before it feigns a call. */
#define FEIGNED_FRAME_SIZE 16

static struct rule above_stack_pointer(struct answer *answer, u64 offset)
{
	answer->ops[answer->rules.nr_ops] =
		(struct rule_op){ { cpu.stack_register, offset }, DW_OP_bregx };
	return (struct rule){ answer->rules.nr_ops++, 1 };
}

/* A signal's handler makes it seem that the interrupted instruction called one of these. */
static bool is_feigned(const struct go_function *function)
{
	return !strcmp(function->name, "runtime.sigpanic") ||
	       !strcmp(function->name, "runtime.asyncPreempt");
}

static void find_rules(const struct go_table *table, const struct go_function *function, u64 offset,
		       struct answer *answer)
{
	s64 depth = go_function_value(table, function, function->depths, offset);
	u8 link = stack_cpu.link_register, pc = stack_cpu.program_counter;
	struct rules *rules = &answer->rules;

	*rules = (struct rules){ .is_outermost = function->flags & GO_OUTERMOST,
				 .return_register = link ?: pc };
	rules->found = rules->is_outermost ||
		       (depth >= 0 && !(function->flags & GO_SWITCHES_STACK));
	if (!rules->found || rules->is_outermost)
		return;
	rules->is_signal = is_feigned(function) && (depth || !link);
	if (link && rules->is_signal) {
		rules->return_register = pc;
		rules->registers[link] = above_stack_pointer(answer, depth);
		depth += FEIGNED_FRAME_SIZE;
	}
	rules->frame_address = above_stack_pointer(answer, depth + cpu.entry_frame);
	/* A link register is saved at the bottom of the frame, as that is made. */
	if (!link || depth)
		rules->registers[rules->return_register] =
			above_stack_pointer(answer, link ? 0 : depth);
}

static void set_line(struct place *place, const struct go_table *table,
		     const struct go_function *function, u64 offset)
{
	int file = go_function_value(table, function, function->files, offset);
	int line = go_function_value(table, function, function->lines, offset);
	struct cursor entry = go_table_cursor(table, GO_UNITS, ((u64)function->unit + file) * 4);
	const char *path = go_table_string(table, GO_FILES, take_fixed(&entry, 4));

	if (file >= 0 && line > 0 && !entry.bad)
		place_set_line(place, path, line);
}

/* An inlined call names an instruction that has the place of the call, and so leads to the next. */
static void find_places(const struct go_table *table, const struct go_function *function,
			u64 offset, struct answer *answer)
{
	u64 call_size = table->is_before_1_20 ? 20 : 16, name_at = table->is_before_1_20 ? 12 : 4;

	set_line(answer->places, table, function, offset);
	for (int i = 0; i < NESTING_MAX && function->tree != UINT32_MAX; i++) {
		int index = go_function_value(table, function, function->calls, offset);
		struct cursor call;
		const char *name;

		if (index < 0)
			return;
		call = go_table_cursor(table, GO_DATA,
				       function->tree + index * call_size + name_at);
		name = go_table_string(table, GO_NAMES, take_fixed(&call, 4));
		offset = take_fixed(&call, 4);
		if (call.bad) {
			answer_leave_inlined(answer, NULL);
			return;
		}
		set_line(answer_leave_inlined(answer, name), table, function, offset);
	}
}

void go_frames_ask(const struct go_table *table, u64 address, struct answer *answer)
{
	struct go_function function;

	if (!go_table_function_at(table, address, &function))
		return;
	/* For a function that switches stacks, .debug_frame would lead to rubbish on the new one. */
	if (!answer->rules.found || (function.flags & GO_SWITCHES_STACK))
		find_rules(table, &function, address - function.address, answer);
	if (!answer->nr_inlined && !answer->places->line)
		find_places(table, &function, address - function.address, answer);
}
