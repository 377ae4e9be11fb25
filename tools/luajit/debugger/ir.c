// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/cpu.h"
#include "luajit/debugger/ctype.h"
#include "luajit/debugger/ir.h"
#include "luajit/debugger/proto.h"

/* For a target without jit/vmdef.lua. */
static const char usual_ops[] =
	"LT GE LE GT ULT UGE ULE UGT EQ NE ABC RETF NOP BASE PVAL GCSTEP HIOP LOOP USE PHI RENAME\n"
	"PROF KPRI KINT KGC KPTR KKPTR KNULL KNUM KINT64 KSLOT BNOT BSWAP BAND BOR BXOR BSHL BSHR\n"
	"BSAR BROL BROR ADD SUB MUL DIV MOD POW NEG ABS LDEXP MIN MAX FPMATH ADDOV SUBOV MULOV AREF\n"
	"HREFK HREF NEWREF UREFO UREFC FREF TMPREF STRREF LREF ALOAD HLOAD ULOAD FLOAD XLOAD SLOAD\n"
	"VLOAD ALEN ASTORE HSTORE USTORE FSTORE XSTORE SNEW XSNEW TNEW TDUP CNEW CNEWI BUFHDR BUFPUT\n"
	"BUFSTR TBAR OBAR XBAR CONV TOBIT TOSTR STRTO CALLN CALLA CALLL CALLS CALLXS CARG";

/* Any other instruction has two references as operands. */
static const char no_operands[] = "GCSTEP PROF LREF XBAR";
static const char one_operand[] = "PVAL USE BNOT BSWAP ALOAD HLOAD ULOAD TDUP TBAR STRTO";
static const char literal_first[] = "BASE PVAL SLOAD TNEW";
static const char literal_second[] =
	"BASE RENAME FPMATH UREFO UREFC FREF TMPREF FLOAD XLOAD SLOAD\n"
	"VLOAD TNEW BUFHDR CONV TOSTR";

/* The first 13 are those of enum lua_type. */
static const char type_names[] = "nil fal tru lud str p32 thr pro fun p64 cdt tab udt flt num i8\n"
				 "u8 i16 u16 int u32 i64 u64 sfp";

enum {
	OP_KPRI = 22,
	OP_KINT,
	OP_KGC,
	OP_KPTR,
	OP_KKPTR,
	OP_KNULL,
	OP_KNUM,
	OP_KINT64,
	OP_KSLOT,

	TYPE_MASK = 0x1f,
	TYPE_PHI = 0x40,
	TYPE_GUARD = 0x80,

	REGISTER_SUNK = 253,
	REGISTER_SINK = 254,

	REF_NIL = LUA_IR_BIAS - 1,

	ENTRY_FRAME = 0x10000,
	ENTRY_CONTINUATION = 0x20000,
	/* The link of the trace's own frame, which stays as it is. */
	ENTRY_FIRST_LINK = 0x1057fff,

	STRING_MAX = 20,
	ARGUMENTS_MAX = 256,
};

#define TOBIT_BIAS 6755399441055744.0

struct ins {
	u16 first, second;
	u8 type, op, reg, spill;
};

struct listing {
	const struct vm *vm;
	struct naming *naming;
	u64 trace, ir;
	size_t len;
	char line[16384];
};

static struct ins ins_at(const struct vm *vm, u64 ir, u64 ref)
{
	u64 bytes = vm_u64(vm, ir + 8 * ref);
	struct ins ins;

	memcpy(&ins, &bytes, sizeof(ins));
	return ins;
}

u64 ir_next_object(const struct vm *vm, u64 trace, u32 *ref)
{
	u64 ir = vm_u64(vm, trace + LUA_TRACE_IR);

	*ref = *ref ?: vm_u32(vm, trace + LUA_TRACE_IR_START);
	while (*ref < LUA_IR_BIAS && !vm->target->faulted) {
		u8 op = ins_at(vm, ir, (*ref)++).op;

		/* A wide constant has its value in the next place. */
		*ref += op >= OP_KGC && op <= OP_KINT64 && op != OP_KNULL;
		if (op == OP_KGC)
			return vm_u64(vm, ir + 8ULL * (*ref - 1));
	}
	return 0;
}

static __printf(2, 3) void put(struct listing *listing, const char *format, ...)
{
	size_t room = sizeof(listing->line) - listing->len;
	va_list args;

	va_start(args, format);
	listing->len +=
		min_u64(vsnprintf(listing->line + listing->len, room, format, args), room - 1);
	va_end(args);
}

static struct lua_text op_name(struct listing *listing, u8 op)
{
	const char *name = vmdef_name(naming_vmdef(listing->naming), VMDEF_IR_OPS, op);

	return name ? lua_format("%s", name) : word_at(usual_ops, op);
}

static struct lua_text function_constant(struct listing *listing, u64 function)
{
	const struct vm *vm = listing->vm;
	u64 proto = function_proto(vm, function);

	if (proto)
		return proto_listed_place(vm, proto, 0);
	if (vm_u8(vm, function + LUA_FUNC_ID) == LUA_ID_C)
		return lua_format("C:%llx", vm_u64(vm, function + LUA_FUNC_C));
	return naming_function(listing->naming, function);
}

/* As tostring() writes it, though without calling a __tostring. */
static struct lua_text cdata_constant(const struct vm *vm, u64 object)
{
	struct cdata cdata;
	bool points;

	cdata_describe(vm, object, &cdata);
	if (cdata.is_type)
		return cdata.type;
	if (word_index("int64_t uint64_t", cdata.type.text) >= 0)
		return lua_format("%s%s", cdata.contents.text,
				  *cdata.type.text == 'u' ? "ULL" : "LL");
	points = word_index("pointer function", cdata.kind) >= 0;
	return lua_format("cdata<%s>: %s", cdata.type.text,
			  pointer_text(points ? cdata.pointer : object + LUA_CDATA_DATA).text);
}

static struct lua_text object_constant(struct listing *listing, enum lua_type type, u64 object)
{
	switch (type) {
	case LUA_STRING:
		return listed_string(listing->vm, object, STRING_MAX);
	case LUA_FUNCTION:
		return function_constant(listing, object);
	case LUA_TABLE:
		return lua_format("{%s}", pointer_text(object).text);
	case LUA_USERDATA:
		return lua_format("userdata:%s", pointer_text(object + LUA_USERDATA_DATA).text);
	case LUA_CDATA:
		return cdata_constant(listing->vm, object);
	default:
		return lua_format("%s: %s", type < LUA_TYPES ? lua_types[type].name : "?",
				  pointer_text(object).text);
	}
}

/* @entry is the snapshot's entry that names the constant, or 0. */
static struct lua_text number_constant(double number, u32 entry)
{
	u64 bits = lua_value_of_number(number);
	struct lua_text whole;

	if (entry & (ENTRY_FRAME | ENTRY_CONTINUATION))
		return lua_format(entry & ENTRY_CONTINUATION ? "contpc" : "ftsz");
	if (number == TOBIT_BIAS)
		return lua_format("bias");
	if (!(number > 0 && number < 0x1p-1026))
		return listed_number(number, true);
	/* These are addresses in disguise. C would write them with a leading zero. */
	whole = lua_format("%a", (double)bits);
	return lua_format("+%.*sp%d", (int)strcspn(whole.text, "p"), whole.text,
			  63 - __builtin_clzll(bits) - 1074);
}

static struct lua_text constant(struct listing *listing, u32 ref, u32 entry)
{
	struct ins ins = ins_at(listing->vm, listing->ir, ref);
	u64 wide = vm_peek(listing->vm, listing->ir + 8 * (ref + 1ULL), 8);
	unsigned int type = ins.type & TYPE_MASK;

	switch (ins.op) {
	case OP_KPRI:
		return word_at("nil false true", type);
	case OP_KINT:
		return number_constant((int32_t)((u32)ins.second << 16 | ins.first), entry);
	case OP_KGC:
		return object_constant(listing, type, wide);
	case OP_KPTR:
	case OP_KKPTR:
		return wide ? lua_format("[0x%08llx]", wide) : lua_format("NULL");
	case OP_KNULL:
		return lua_format(type < LUA_USERDATA ? "NULL" : "+0");
	case OP_KNUM:
		return number_constant(lua_number_of(wide), entry);
	case OP_KINT64:
		return lua_format("%+lld", (s64)wide);
	default:
		target_fault(listing->vm->target, listing->ir + 8ULL * ref);
		return lua_format("?");
	}
}

static void put_ref(struct listing *listing, u32 ref, u32 entry)
{
	struct ins ins = ins_at(listing->vm, listing->ir, ref);

	if (ref >= LUA_IR_BIAS)
		put(listing, "%04u", ref - LUA_IR_BIAS);
	else if (entry == ENTRY_FIRST_LINK)
		put(listing, "----");
	else if (ins.op == OP_KSLOT)
		put(listing, "%-4s @%u", constant(listing, ins.first, entry).text, ins.second);
	else
		put(listing, "%-4s", constant(listing, ref, entry).text);
}

static void put_letters(struct listing *listing, const char *letters, unsigned int bits)
{
	for (; *letters; letters++, bits >>= 1)
		if (bits & 1)
			put(listing, "%c", *letters);
}

static void put_literal(struct listing *listing, const char *op, unsigned int value)
{
	static const char *const checks[] = { "", " none", " index", " check" };
	const struct vmdef *vmdef = naming_vmdef(listing->naming);
	struct lua_text name = { "" };

	if (!strcmp(op, "SLOAD") || !strcmp(op, "XLOAD")) {
		put_letters(listing, *op == 'S' ? "PFTCRIK" : "RVU", value);
		return;
	}
	if (!strcmp(op, "CONV"))
		name = lua_format("%-3s.%-3s%s%s", word_at(type_names, value >> 5 & TYPE_MASK).text,
				  word_at(type_names, value & TYPE_MASK).text,
				  value & 0x800 ? " sext" : "", checks[value >> 12 & 3]);
	else if (!strcmp(op, "FLOAD") || !strcmp(op, "FREF"))
		name = lua_format("%s", vmdef_name(vmdef, VMDEF_IR_FIELDS, value) ?: "");
	else if (!strcmp(op, "FPMATH"))
		name = lua_format("%s", vmdef_name(vmdef, VMDEF_IR_MATH, value) ?: "");
	else if (!strcmp(op, "BUFHDR"))
		name = word_at("RESET APPEND WRITE", value);
	else if (!strcmp(op, "TOSTR"))
		name = word_at("INT NUM CHAR", value);
	else if (!strcmp(op, "TMPREF"))
		name = word_at(" IN OUT INOUT   OUT2 INOUT2", value);

	if (*name.text || !strcmp(op, "TMPREF"))
		put(listing, "%s", name.text);
	else
		put(listing, "#%-3u", strncmp(op, "UREF", 4) ? value : value >> 8);
}

/* The arguments hang from a chain of CARG, with the last on top. */
static void put_arguments(struct listing *listing, u32 ref)
{
	u16 later[ARGUMENTS_MAX];
	size_t count = 0;

	while (ref >= LUA_IR_BIAS && count < ARGUMENTS_MAX) {
		struct ins ins = ins_at(listing->vm, listing->ir, ref);

		if (strcmp(op_name(listing, ins.op).text, "CARG") != 0)
			break;
		later[count++] = ins.second;
		ref = ins.first;
	}
	put_ref(listing, ref, 0);
	while (count--) {
		put(listing, " ");
		put_ref(listing, later[count], 0);
	}
}

/* An FFI call's function is a constant: a number, or a cdata that holds the address. */
static u64 called_address(struct listing *listing, u32 ref)
{
	struct ins ins = ins_at(listing->vm, listing->ir, ref);
	u64 wide = vm_u64(listing->vm, listing->ir + 8 * (ref + 1ULL));

	if (ins.op == OP_KINT)
		return (u32)ins.second << 16 | ins.first;
	return ins.op == OP_KGC ? vm_u64(listing->vm, wide + LUA_CDATA_DATA) : wide;
}

static void put_call(struct listing *listing, const char *op, struct ins ins)
{
	const char *name = vmdef_name(naming_vmdef(listing->naming), VMDEF_IR_CALLS, ins.second);
	u32 function = ins.second, ctype = 0;

	if (strcmp(op, "CALLXS") != 0) {
		put(listing, "%-10s  (", name ?: lua_format("#%u", function).text);
	} else {
		struct ins pair = ins_at(listing->vm, listing->ir, function);

		/* A vararg function comes paired with its type. */
		if (function > LUA_IR_BIAS && (pair.type & TYPE_MASK) == LUA_NIL) {
			function = pair.first;
			ctype = pair.second;
		}
		if (function < LUA_IR_BIAS)
			put(listing, "[0x%llx](", called_address(listing, function));
		else
			put(listing, "%04u (", function - LUA_IR_BIAS);
	}
	if (ins.first != REF_NIL)
		put_arguments(listing, ins.first);
	put(listing, ctype ? ") ctype " : ")");
	if (ctype)
		put_ref(listing, ctype, 0);
}

static void put_operands(struct listing *listing, const char *op, struct ins ins)
{
	if (word_index(no_operands, op) >= 0)
		return;
	if (word_index(literal_first, op) >= 0)
		put(listing, "#%-3u", ins.first);
	else
		put_ref(listing, ins.first, 0);
	if (word_index(one_operand, op) >= 0 || (!strcmp(op, "CNEW") && ins.second == REF_NIL))
		return;
	put(listing, "  ");
	if (word_index(literal_second, op) >= 0)
		put_literal(listing, op, ins.second);
	else
		put_ref(listing, ins.second, 0);
}

static struct lua_text location(struct ins ins, u32 number)
{
	if (ins.reg == REGISTER_SUNK || ins.reg == REGISTER_SINK)
		return ins.spill && ins.spill != UINT8_MAX ?
			       lua_format(" {%04u", number - ins.spill) :
			       lua_format(" {sink");
	if (ins.spill)
		return lua_format("[%x]", ins.spill * 4);
	return word_at(lua_cpu.registers, ins.reg);
}

static void print_line(struct printer *print, struct listing *listing, u32 number, const char *op)
{
	print_begin(print, op ? "ir" : "snapshot");
	print_number(print, "number", NULL, number);
	if (op)
		print_text(print, "op", NULL, op);
	print_listing(print, listing->line);
	print_end(print);
	listing->len = 0;
}

static void print_instruction(struct printer *print, struct listing *listing, u32 number)
{
	struct ins ins = ins_at(listing->vm, listing->ir, LUA_IR_BIAS + number);
	bool sunk = ins.reg == REGISTER_SUNK || ins.reg == REGISTER_SINK;
	struct lua_text op = op_name(listing, ins.op);

	if (word_index("NOP CARG", op.text) >= 0)
		return;
	if (!strcmp(op.text, "LOOP")) {
		put(listing, "%04u ------------ LOOP ------------", number);
	} else {
		put(listing, "%04u %-6s%c%c %-3s %-6s ", number, location(ins, number).text,
		    sunk		  ? '}' :
		    ins.type & TYPE_GUARD ? '>' :
					    ' ',
		    ins.type & TYPE_PHI ? '+' : ' ', word_at(type_names, ins.type & TYPE_MASK).text,
		    op.text);
		if (!strncmp(op.text, "CALL", 4))
			put_call(listing, op.text, ins);
		else
			put_operands(listing, op.text, ins);
	}
	print_line(print, listing, number, op.text);
}

static void print_snapshot(struct printer *print, struct listing *listing, u64 snap, u32 number)
{
	const struct vm *vm = listing->vm;
	u64 at = vm_u64(vm, listing->trace + LUA_TRACE_ENTRIES) +
		 4ULL * vm_u32(vm, snap + LUA_SNAP_FIRST_ENTRY);
	u64 end = at + 4ULL * vm_u8(vm, snap + LUA_SNAP_ENTRY_COUNT);

	put(listing, "....              SNAP   #%-3u [ ", number);
	for (u32 slot = 0; slot < vm_u8(vm, snap + LUA_SNAP_SLOTS); slot++) {
		u32 entry = at < end ? vm_u32(vm, at) : 0;

		if (at == end || entry >> 24 != slot) {
			put(listing, "---- ");
			continue;
		}
		put_ref(listing, entry & UINT16_MAX, entry);
		put(listing, entry & ENTRY_FRAME ? "|" : " ");
		at += 4;
	}
	put(listing, "]");
	print_line(print, listing, number, NULL);
}

int ir_print(struct printer *print, struct naming *naming, u64 trace)
{
	const struct vm *vm = naming->vm;
	struct listing listing = {
		.vm = vm,
		.naming = naming,
		.trace = trace,
		.ir = vm_u64(vm, trace + LUA_TRACE_IR),
	};
	u32 end = min_u64(vm_u32(vm, trace + LUA_TRACE_IR_END), UINT16_MAX + 1);
	u32 snap_count = vm_u16(vm, trace + LUA_TRACE_SNAP_COUNT), printed = 0;
	u64 snap = vm_u64(vm, trace + LUA_TRACE_SNAPS);

	for (u32 ref = LUA_IR_BIAS + 1; ref <= end && !vm->target->faulted; ref++) {
		if (printed < snap_count &&
		    (ref == end || ref >= vm_u16(vm, snap + LUA_SNAP_REF))) {
			print_snapshot(print, &listing, snap, printed++);
			snap += LUA_SNAP_SIZE;
		}
		if (ref < end)
			print_instruction(print, &listing, ref - LUA_IR_BIAS);
	}
	if (vmdef_name(naming_vmdef(naming), VMDEF_IR_CALLS, 0))
		return 0;
	return strings_add(
		&vm->target->notes,
		"fields and calls are shown as numbers; install this build's jit/vmdef.lua");
}
