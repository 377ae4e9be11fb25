/* SPDX-License-Identifier: GPL-2.0 */
/* One question about a file's DWARF, which a worker answers. See elf/worker.h. */
#ifndef ELF_DWARF_JOB_H
#define ELF_DWARF_JOB_H

#include <elfutils/libdw.h>

#include "elf/split.h"

typedef void (*dwarf_job_fn)(struct Dwarf *dwarf, const void *input, void *result);

/* As worker_run(). If no DWARF is found for @file, that is no failure, and *@result is NULL. */
int dwarf_job_run(struct elf_file *file, dwarf_job_fn run, const void *input, size_t size,
		  void **result);

/* The rest is for the worker. */

/*
 * Makes @unit the other half of itself if it is a skeleton, and gives what that needs to be read.
 * NULL if it is whole, or if the half is not found. What it gives lasts as long as the worker.
 */
const struct split *die_join_unit(Dwarf_Die *unit);

/* Calls @each on all that is inside @die, at any depth. */
void die_each_inside(Dwarf_Die *die, void (*each)(Dwarf_Die *die, void *data), void *data);

/* These look at what @die is an instance or the definition of, too. */
bool die_flag(Dwarf_Die *die, unsigned int name);
u64 die_number(Dwarf_Die *die, unsigned int name, u64 otherwise);
/* The DW_LANG_ of its unit, or -1. */
int die_language(Dwarf_Die *die);
/* Or "". */
const char *die_string(Dwarf_Die *die, unsigned int name);
/* Or NULL. @to may be @die. */
Dwarf_Die *die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *to);

/* Ends a loop if @status, of a step to @die, says that there is none. */
static inline void die_stepped(Dwarf_Die *die, int status)
{
	if (status)
		die->addr = NULL;
}

#define die_for_each_child(child, die)                                   \
	for (die_stepped(child, dwarf_child(die, child)); (child)->addr; \
	     die_stepped(child, dwarf_siblingof(child, child)))

#endif
