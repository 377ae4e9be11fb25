/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sites of a probe on a function, which see it begin and end without changing what it does.
 * Every site is the start of an instruction that control can reach, and one that the
 * kernel runs correctly under a breakpoint.
 *
 * Sites can coincide. An entry may also be an exit: handle the entry first. Functions that
 * overlap or share a cold part have exits in common. Exceptions and longjmp pass no site.
 */
#ifndef ELF_SITES_H
#define ELF_SITES_H

#include <linux/iotrace_probe.h>

#include "elf/functions.h"

/* Beyond any of these, a function gets its entry only. */
#define ELF_MAX_FUNCTION_SIZE (4U << 20)
#define ELF_MAX_PARTS	      16
/* Work on one struct elf_functions is bounded, at about this many passes over its file. */
#define ELF_DECODE_PASSES 16

enum elf_site_kind {
	ELF_SITE_ENTRY,
	ELF_SITE_RETURN,
	ELF_SITE_TAIL,	   /* a jump out */
	ELF_SITE_TAIL_IF,  /* a jump out, if elf_site_taken() */
	ELF_SITE_INDIRECT, /* a jump to wherever elf_sites_destination() says */
	ELF_SITE_LOOP,	   /* a jump back: the entry site is hit next, and it is no new call */
	ELF_SITE_LOOP_IF,  /* the same, if elf_site_taken() */
};

struct elf_site {
	u64 address;
	u64 offset; /* in the file */
	u64 target; /* of a direct jump; else 0 */
	enum elf_site_kind kind;
	s64 sp_adjust;	 /* added to the stack pointer here, gives its value at entry */
	bool has_args;	 /* the argument registers are as the caller left them */
	bool has_retval; /* the return value can be had */
	u8 condition;	 /* for elf_site_taken() */
	/* What to fetch: what an _IF tests, the target for _INDIRECT. Else its size is 0. */
	struct iotrace_fetch fetch;
	struct iotrace_fetch retval; /* with has_retval */
};

struct elf_range {
	u64 start;
	u64 size;
};

enum elf_coverage {
	ELF_COVER_NONE,	 /* it can have no site */
	ELF_COVER_ENTRY, /* show it as an event; a loop may hit the entry again */
	ELF_COVER_SOME,	 /* it has exits that cannot be sites */
	ELF_COVER_ALL,	 /* even so, one that never returns has no exits */
};

struct elf_sites {
	enum elf_coverage coverage;
	enum elf_abi abi;
	/* Other functions may jump into its midst, as mempcpy does into memcpy. */
	bool is_shared;
	const char *reason;	/* for less than ELF_COVER_ALL: static text, to follow "it" */
	struct elf_site entry;	/* past any first instructions that are unsafe, such as a call */
	struct elf_site *exits; /* by address */
	size_t exit_count;
	u64 start;
	struct elf_range parts[ELF_MAX_PARTS]; /* the body, and then its cold parts */
	size_t part_count;
};

/* Fails only for want of memory, and then leaves nothing to free. The result stands alone. */
int elf_sites_init(struct elf_sites *sites, struct elf_functions *functions,
		   const struct elf_function *function);
void elf_sites_deinit(struct elf_sites *sites);

/* Whether the jump at an _IF site is taken, given what its fetch gave. */
bool elf_site_taken(const struct elf_site *site, u64 tested);

enum elf_destination {
	ELF_GOES_INSIDE,
	ELF_GOES_OUTSIDE,  /* as ELF_SITE_TAIL */
	ELF_GOES_TO_ENTRY, /* as ELF_SITE_LOOP */
};

/* @distance is what the fetch of an indirect jump gave, less the site's address in memory. */
enum elf_destination elf_sites_destination(const struct elf_sites *sites,
					   const struct elf_site *site, s64 distance);

/* Where a jump to @target goes, and whether one of the parts holds @address. */
enum elf_destination elf_sites_classify(const struct elf_sites *sites, u64 target);
bool elf_sites_contain(const struct elf_sites *sites, u64 address);
/* Why @function can have no site at all, to follow "it"; or NULL. */
const char *elf_sites_refusal(const struct elf_functions *functions,
			      const struct elf_function *function);

/* Integer argument @n, from 0, at @entry. False if it is no longer there. */
bool elf_fetch_argument(const struct elf_function *function, const struct elf_site *entry,
			unsigned int n, struct iotrace_fetch *fetch);

#endif
