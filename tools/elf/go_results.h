/* SPDX-License-Identifier: GPL-2.0 */
/* Where a Go function leaves its results, which DWARF lists but does not place. In a worker. */
#ifndef ELF_GO_RESULTS_H
#define ELF_GO_RESULTS_H

#include "elf/parameters.h"

/* For a function that has Go's convention with registers. A result on the stack is left unknown. */
void go_results_read(struct types *types, struct found_function found, struct signature *signature);

#endif
