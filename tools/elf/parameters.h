/* SPDX-License-Identifier: GPL-2.0 */
/* The signature of one function. Only a worker runs this. */
#ifndef ELF_PARAMETERS_H
#define ELF_PARAMETERS_H

#include "elf/types.h"

struct found_function {
	const struct signature_question *question;
	Dwarf_Die *die;		   /* the one that has the code */
	const struct split *split; /* that it is in, or NULL */
};

/* @signature begins as zeros. */
void parameters_read(struct types *types, struct found_function found, struct signature *signature);

#endif
