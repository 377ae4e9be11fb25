/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a function from end to end, and checks that against where control can go. */
#ifndef ELF_FLOW_H
#define ELF_FLOW_H

#include "elf/insn.h"
#include "elf/sites.h"

struct elf_flow {
	struct elf_functions *functions;
	struct elf_sites *sites; /* its parts are filled in */
	struct insn *insns;	 /* by address */
	size_t count;
	const char *doubt;  /* why the instructions cannot be trusted, or NULL */
	bool depth_is_sure; /* the unwind table follows the epilogues too */
	bool has_tables;
	bool all_is_code;
	bool is_go;
	bool checks_stack; /* of Go, as the search for sites finds */

	size_t *pending;
	size_t pending_count;
};

/* Call elf_flow_deinit() in either case. */
int elf_flow_init(struct elf_flow *flow, struct elf_functions *functions,
		  const struct elf_function *function, struct elf_sites *sites);
void elf_flow_deinit(struct elf_flow *flow);

static inline s64 elf_flow_depth(const struct elf_flow *flow, u64 address)
{
	return elf_frames_depth(&flow->functions->frames, address);
}

static inline bool has_frame(s64 depth)
{
	return depth > 0 || depth == FRAME_POINTER;
}

#endif
