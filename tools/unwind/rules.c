// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <string.h>

#include "base/array.h"
#include "unwind/rules.h"

#define DEPTH_MAX 16
/* What points further than this from the stack pointer is no frame pointer. */
#define FRAME_SIZE_MAX (8U << 20)

/* No operation here jumps, so every expression ends. */
struct machine {
	const struct unwinding *state;
	struct stack_inputs *inputs;
	u64 source;	/* the address of the word that was read last */
	bool is_loaded; /* that word is the result */
	u64 frame_address;
	u64 values[DEPTH_MAX];
	size_t depth;
	enum step outcome; /* the first failure */
};

static u64 machine_fail(struct machine *machine, enum step why)
{
	machine->outcome = machine->outcome ?: why;
	return 0;
}

static void push(struct machine *machine, u64 value)
{
	if (machine->depth == DEPTH_MAX)
		machine_fail(machine, STEP_INVALID);
	else
		machine->values[machine->depth++] = value;
}

static u64 pop(struct machine *machine)
{
	return machine->depth ? machine->values[--machine->depth] :
				machine_fail(machine, STEP_INVALID);
}

static void inputs_add(struct stack_inputs *inputs, u64 address, u64 value)
{
	if (inputs->count < STACK_INPUTS_MAX)
		inputs->words[inputs->count] = (struct stack_word){ address, value };
	inputs->count++;
}

/* All that follows may depend on the register @number, which has @value. */
static void inputs_use(struct stack_inputs *inputs, u8 number, u64 value)
{
	u64 bit = 1ULL << number;

	if (inputs->loaded & bit)
		inputs_add(inputs, inputs->sources[number], value);
	inputs->registers |= inputs->untouched & bit;
	inputs->loaded &= ~bit;
}

static u64 read_register(struct machine *machine, u64 number)
{
	if (number >= stack_cpu.registers || !(machine->state->known & 1ULL << number))
		return machine_fail(machine, STEP_INVALID);
	inputs_use(machine->inputs, number, machine->state->registers[number]);
	return machine->state->registers[number];
}

bool unwinding_read_parts(const struct unwinding *state, u64 address, u64 *value)
{
	size_t rank = array_rank(state->parts, state->nr_parts, sizeof(*state->parts), address);

	return rank && stack_copy_read(&state->parts[rank - 1], address, value);
}

static u64 read_memory(struct machine *machine, u64 address)
{
	u64 value;

	machine->source = address;
	return unwinding_read(machine->state, address, &value) ?
		       value :
		       machine_fail(machine, STEP_PAST_COPY);
}

static u64 use_memory(struct machine *machine, u64 address)
{
	u64 value = read_memory(machine, address);

	inputs_add(machine->inputs, address, value);
	return value;
}

static u64 combine(struct machine *machine, u8 code)
{
	u64 right = pop(machine), left = pop(machine);

	switch (code) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (s64)left >= (s64)right;
	case DW_OP_lt:
		return (s64)left < (s64)right;
	default:
		return machine_fail(machine, STEP_INVALID);
	}
}

static u64 operate(struct machine *machine, const struct rule_op *op)
{
	switch (op->code) {
	case DW_OP_call_frame_cfa:
		return machine->frame_address;
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->code - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->operands[0];
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, op->code - DW_OP_breg0) + op->operands[0];
	case DW_OP_bregx:
		return read_register(machine, op->operands[0]) + op->operands[1];
	case DW_OP_regx:
		return read_register(machine, op->operands[0]);
	case DW_OP_plus_uconst:
		return pop(machine) + op->operands[0];
	case DW_OP_deref:
		return use_memory(machine, pop(machine));
	case DW_OP_stack_value:
		return pop(machine);
	default:
		return combine(machine, op->code);
	}
}

static u64 evaluate(struct machine *machine, const struct rules *rules, const struct rule_op *ops,
		    const struct rule *rule)
{
	u8 last;

	machine->depth = 0;
	machine->is_loaded = false;
	machine->outcome = STEP_DONE;
	if (!rule->count || rule->first + rule->count > rules->nr_ops)
		return machine_fail(machine, STEP_INVALID);
	for (size_t i = 0; i < rule->count; i++)
		push(machine, operate(machine, &ops[rule->first + i]));
	last = ops[rule->first + rule->count - 1].code;
	if (rule == &rules->frame_address || last == DW_OP_stack_value || last == DW_OP_regx)
		return pop(machine);
	machine->is_loaded = true;
	return read_memory(machine, pop(machine));
}

void rules_of_signal(struct rules *rules, struct rule_op *ops)
{
	*rules = (struct rules){ .found = true,
				 .is_signal = true,
				 .return_register = stack_cpu.program_counter,
				 .frame_address = { cpu.stack_register, 1 },
				 .nr_ops = stack_cpu.registers };
	for (u8 i = 0; i < stack_cpu.registers; i++) {
		ops[i] = (struct rule_op){ { cpu.stack_register,
					     stack_cpu.signal_registers + i * sizeof(u64) },
					   DW_OP_bregx };
		rules->registers[i] = (struct rule){ i, 1 };
	}
}

/* Whether a register is saved at a fixed @offset from the frame's address. */
static bool saved_at(const struct rules *rules, const struct rule_op *ops, u8 number, u64 *offset)
{
	const struct rule *rule = &rules->registers[number];

	if (rule->count != 2 || rule->first + 2 > rules->nr_ops ||
	    ops[rule->first].code != DW_OP_call_frame_cfa ||
	    ops[rule->first + 1].code != DW_OP_plus_uconst)
		return false;
	*offset = ops[rule->first + 1].operands[0];
	return true;
}

/* Corrects a frame's @address that is too low, by where the rules put its frame record. */
static u64 address_by_record(const struct rules *rules, const struct rule_op *ops,
			     const struct unwinding *state, u64 address)
{
	u64 record, link, found;

	if (!saved_at(rules, ops, stack_cpu.frame_pointer, &record) ||
	    !saved_at(rules, ops, rules->return_register, &link) || link != record + sizeof(u64))
		return address;
	found = state->registers[stack_cpu.frame_pointer] - record;
	return found - address <= FRAME_SIZE_MAX ? found : address;
}

enum step rules_step(const struct rules *rules, const struct rule_op *ops, struct unwinding *state,
		     struct stack_inputs *inputs)
{
	u8 sp = cpu.stack_register, pc = stack_cpu.program_counter;
	struct machine machine = { .state = state, .inputs = inputs };
	u64 sources[STACK_REGISTERS_MAX], replaced = 1ULL << sp, loaded = 0;
	struct unwinding caller = *state;

	if (!rules->found || rules->return_register >= stack_cpu.registers)
		return STEP_NO_RULES;
	if (rules->is_outermost)
		return STEP_OUTERMOST;
	machine.frame_address = evaluate(&machine, rules, ops, &rules->frame_address);
	if (machine.outcome)
		return machine.outcome;
	if (state->stack_pointer_may_be_low)
		machine.frame_address = address_by_record(rules, ops, state, machine.frame_address);
	caller.stack_pointer_may_be_low = false;
	caller.registers[sp] = machine.frame_address;
	caller.known = (state->known & stack_cpu.preserved) | 1ULL << sp;

	for (u8 i = 0; i < stack_cpu.registers; i++) {
		if (!rules->registers[i].count)
			continue;
		caller.registers[i] = evaluate(&machine, rules, ops, &rules->registers[i]);
		if (machine.outcome && (i == rules->return_register || i == sp))
			return machine.outcome;
		caller.known = (caller.known & ~(1ULL << i)) | (u64)!machine.outcome << i;
		replaced |= 1ULL << i;
		loaded |= (u64)(machine.is_loaded && !machine.outcome) << i;
		sources[i] = machine.source;
	}
	/* Only now, as every rule reads the registers of the callee. */
	inputs->untouched &= ~replaced;
	inputs->loaded = (inputs->loaded & ~replaced) | loaded;
	for (; loaded; loaded &= loaded - 1)
		inputs->sources[__builtin_ctzll(loaded)] = sources[__builtin_ctzll(loaded)];
	if (!(caller.known & 1ULL << rules->return_register))
		return STEP_INVALID;
	inputs_use(inputs, sp, caller.registers[sp]);
	inputs_use(inputs, rules->return_register, caller.registers[rules->return_register]);
	caller.registers[pc] = caller.registers[rules->return_register] & state->code_mask;
	inputs->untouched &= ~(1ULL << pc);
	inputs->loaded &= ~(1ULL << pc);
	/* A call leaves nothing of what its caller had in a link register. */
	caller.known = (caller.known & ~(1ULL << rules->return_register)) | 1ULL << pc;
	if (!caller.registers[pc] && !rules->is_signal)
		return STEP_OUTERMOST;
	if (caller.registers[sp] == state->registers[sp] &&
	    caller.registers[pc] == state->registers[pc])
		return STEP_INVALID;
	*state = caller;
	return STEP_DONE;
}

enum step unwinding_return(struct unwinding *state, u64 record, u64 caller_sp)
{
	u8 sp = cpu.stack_register, fp = stack_cpu.frame_pointer, pc = stack_cpu.program_counter;
	u64 caller_fp, caller_pc;

	if (record < state->registers[sp] || caller_sp <= record)
		return STEP_INVALID;
	if (!unwinding_read(state, record, &caller_fp) ||
	    !unwinding_read(state, record + sizeof(u64), &caller_pc))
		return STEP_PAST_COPY;
	state->registers[sp] = caller_sp;
	state->registers[fp] = caller_fp;
	state->registers[pc] = caller_pc & state->code_mask;
	state->known = 1ULL << sp | 1ULL << fp | 1ULL << pc;
	state->stack_pointer_may_be_low = false;
	return STEP_DONE;
}

enum step unwinding_follow_pointer(struct unwinding *state)
{
	u64 record = state->registers[stack_cpu.frame_pointer];
	enum step step;

	if (!(state->known & 1ULL << stack_cpu.frame_pointer) || record % sizeof(u64) ||
	    record - state->registers[cpu.stack_register] > FRAME_SIZE_MAX)
		return STEP_NO_POINTER;
	step = unwinding_return(state, record, record + FRAME_RECORD_SIZE);
	/* Where a call pushes its return address, the record is always at the top. */
	state->stack_pointer_may_be_low = stack_cpu.link_register;
	return step;
}
