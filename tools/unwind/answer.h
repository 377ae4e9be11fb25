/* SPDX-License-Identifier: GPL-2.0 */
/* What a worker says of an address. */
#ifndef UNWIND_ANSWER_H
#define UNWIND_ANSWER_H

#include "elf/split_files.h"
#include "unwind/rules.h"

#define PLACES_MAX 16

struct place {
	char function[256]; /* demangled, or "" */
	char file[128];	    /* without its folder, or "" */
	u32 line;
};

struct answer {
	struct rules rules;
	struct rule_op ops[RULES_OPS_MAX];
	/* The inlined functions, innermost first, and then the one that holds them, unnamed. */
	struct place places[PLACES_MAX];
	u32 nr_inlined;
	/* The places need this file. That is said once, and again only in reply to a wrong one. */
	struct split_path wanted;
};

/* Does nothing if @path is NULL or @line is 0. */
void place_set_line(struct place *place, const char *path, u32 line);
/* Says that the last place is in the inlined @function, which may be NULL. Gives its caller's. */
struct place *answer_leave_inlined(struct answer *answer, const char *function);

/* Whether its counts are in range and its strings end. */
bool answer_is_valid(const struct answer *answer);

#endif
