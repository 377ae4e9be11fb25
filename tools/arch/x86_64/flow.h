/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a function from end to end, and checks that against where control can go. */
#ifndef ARCH_X86_64_FLOW_H
#define ARCH_X86_64_FLOW_H

#include "arch/x86_64/insn.h"
#include "elf/sites.h"

struct x86_flow {
	struct elf_functions *functions;
	struct elf_sites *sites; /* its parts are filled in */
	struct x86_insn *insns;	 /* by address */
	size_t count;
	const char *doubt;  /* why the instructions cannot be trusted, or NULL */
	bool depth_is_sure; /* the unwind table follows the epilogues too */
	bool has_tables;

	size_t *pending;
	size_t pending_count;
};

/* Call x86_flow_deinit() in either case. */
int x86_flow_init(struct x86_flow *flow, struct elf_functions *functions,
		  const struct elf_function *function, struct elf_sites *sites);
void x86_flow_deinit(struct x86_flow *flow);

static inline s64 x86_flow_depth(const struct x86_flow *flow, u64 address)
{
	return elf_frames_depth(&flow->functions->frames, address);
}

static inline bool has_frame(s64 depth)
{
	return depth > 0 || depth == FRAME_POINTER;
}

#endif
