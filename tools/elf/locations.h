/* SPDX-License-Identifier: GPL-2.0 */
/* Where DWARF says that a parameter is when its function begins. Only a worker runs this. */
#ifndef ELF_LOCATIONS_H
#define ELF_LOCATIONS_H

#include "elf/abi.h"
#include "elf/dwarf_job.h"

enum location_kind {
	LOCATION_NONE,
	LOCATION_AT_ENTRY, /* the place holds from the start; it may lack pieces */
	LOCATION_PASSED,   /* for the whole function, it is in the caller's frame, at the place */
	LOCATION_LATER,	   /* it is somewhere once the function has set up its frame */
};

struct location_question {
	Dwarf_Die *function;
	u64 address; /* at which the location must hold */
	u64 intact;  /* one that begins up to here will do, if it is in an argument's register */
	u64 site;    /* from which addresses in the file are reckoned */
	const struct split *split; /* that the function is in, or NULL */
};

/* @place begins as zeros. @size is that of the parameter's type. */
enum location_kind location_find(const struct location_question *question, Dwarf_Die *parameter,
				 u64 size, struct value_place *place);

#endif
