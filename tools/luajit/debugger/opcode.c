// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "luajit/debugger/bytecode.h"
#include "luajit/debugger/opcode.h"

#define CLASSIC_OPS 97

/* The numbering that LuaJIT 2.1 has had from the start, for a target without jit/vmdef.lua. */
static const char classic_ops[] =
	"ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF\n"
	"ISTYPE ISNUM MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV\n"
	"ADDVV SUBVV MULVV DIVVV MODVV POW CAT KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS\n"
	"USETN USETP UCLO FNEW TNEW TDUP GGET GSET TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM\n"
	"TSETR CALLM CALL CALLMT CALLT ITERC ITERN VARG ISNEXT RETM RET RET0 RET1 FORI JFORI FORL\n"
	"IFORL JFORL ITERL IITERL JITERL LOOP ILOOP JLOOP JMP FUNCF IFUNCF JFUNCF FUNCV IFUNCV\n"
	"JFUNCV FUNCC FUNCCW";

/* A bytecode with none of these has the plain operands A and D. */
static const char *const traits[TRAITS] = {
	[NO_A] = "IST ISF",
	[A_UPVALUE] = "USETV USETS USETN USETP",
	[HAS_B] =
		("ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV\n"
		 "DIVVV MODVV POW CAT TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETR CALLM CALL\n"
		 "ITERC ITERN VARG BAND BOR BXOR BSHL BSHR BSAR"),
	[NO_D] = "FUNCF IFUNCF FUNCV IFUNCV FUNCC FUNCCW",
	[D_JUMP] = "UCLO ISNEXT FORI JFORI FORL IFORL ITERL IITERL LOOP ILOOP JMP",
	[D_SIGNED] = "KSHORT",
	[D_STRING] = "ISEQS ISNES KSTR USETS GGET GSET TGETS TSETS",
	[D_NUMBER] =
		("ISEQN ISNEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV KNUM\n"
		 "USETN TSETM"),
	[D_PROTO] = "FNEW",
	[D_UPVALUE] = "UGET",
};

struct op op_describe(const struct vm *vm, const struct vmdef *vmdef, u8 number)
{
	const char *name = vmdef_name(vmdef, VMDEF_BYTECODES, number);
	struct lua_text classic = word_at(classic_ops, number);
	struct op op;

	if (!name && vm->op_count == CLASSIC_OPS && *classic.text)
		name = classic.text;
	if (name)
		snprintf(op.name, sizeof(op.name), "%.6s", name);
	else
		snprintf(op.name, sizeof(op.name), "#%u", number);
	for (int trait = 0; trait < TRAITS; trait++)
		op.is[trait] = word_index(traits[trait], op.name) >= 0;
	return op;
}
