/* SPDX-License-Identifier: GPL-2.0 */
/* The signature of one function. Only a worker runs this. */
#ifndef ELF_PARAMETERS_H
#define ELF_PARAMETERS_H

#include "elf/types.h"

/* @function is the DIE that has the code. @signature begins as zeros. */
void parameters_read(Dwarf_Die *function, struct types *types,
		     const struct signature_question *question, struct signature *signature);

#endif
