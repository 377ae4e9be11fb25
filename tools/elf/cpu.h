/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What elf/, and the layers above it, need to know of the processor. A folder of arch/ supplies
 * this, insn.h, and elf_site_taken().
 */
#ifndef ELF_CPU_H
#define ELF_CPU_H

#include <linux/iotrace_probe.h>

#include "base/base.h"

struct cpu {
	const char *name;
	u16 machine;		  /* EM_ */
	u32 got_relocation;	  /* fills a slot with a symbol's address */
	u32 plt_relocation;	  /* likewise, for a stub in the PLT */
	u32 cache_flags;	  /* mark its libraries in ld.so.cache */
	const char *library_path; /* the loader's last resort */
	const char *lib_token;	  /* what $LIB may be, between colons */
	const char *platform;	  /* $PLATFORM */
	char operand_brackets[3]; /* between which a space does not end a USDT operand */
	u8 stack_register;	  /* in DWARF */
	u8 general_registers;	  /* how many come first there, the stack pointer among them */
	u8 first_vector;	  /* in DWARF */
	u8 vector_registers;	  /* from IOTRACE_REG_VECTOR on */
	u8 entry_frame;		  /* a frame's address, less the stack pointer, at an entry */
	u16 context_stack;	  /* where a ucontext_t has its stack pointer */
	u16 jump_stack;		  /* likewise glibc's jmp_buf, which scrambles it */
	struct iotrace_fetch jump_guard; /* with this word */
	/* These are numbered as for a fetch, and each list ends with 0. */
	u8 c_arguments[9], go_arguments[17];
	u8 result;
	u8 go_register;			     /* points to the goroutine */
	struct iotrace_fetch return_address; /* at an entry */
	bool steps_warn; /* the kernel warns when a debugger steps a thread that has hit a uprobe */
	u8 go_condition; /* of the jump that Go takes when it must grow the stack */
};

extern const struct cpu cpu;

u64 cpu_unscramble(u64 pointer, u64 guard);

struct elf_file;
struct namesakes;
struct usdt_arg;

/* Whether the instruction that @code begins with does nothing, and can be a site. */
bool cpu_is_nop(const u8 *code, size_t size);
/* Whether the one instruction that @code is may change a vector or floating-point register. */
bool cpu_may_change_vectors(const u8 *code, size_t size);

/*
 * Sets the fetch and shift of @arg, whose size is set and at most 8, from an operand in the
 * assembler's syntax. False if the value cannot be known with certainty.
 */
bool cpu_parse_operand(struct namesakes *names, const char *text, struct usdt_arg *arg);

/* A call or a jump to wherever a word of the GOT points. */
struct import_use {
	u64 slot;
	u64 address; /* of the site */
	s64 sp_adjust;
};

/* The most bytes that one spans. */
#define CPU_IMPORT_SIZE 128

/*
 * Looks for a use that begins from *@at to before @end in @code, which has @size bytes and lies at
 * @address. It moves *@at past the start of the one that it finds. Data may seem to be one.
 */
bool cpu_find_import(const u8 *code, size_t size, u64 address, size_t *at, size_t end,
		     struct import_use *use);

#endif
