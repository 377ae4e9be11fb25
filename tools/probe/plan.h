/* SPDX-License-Identifier: GPL-2.0 */
/* Works out every site that a probe_spec asks for. Until plan_arm() it only reads files. */
#ifndef PROBE_PLAN_H
#define PROBE_PLAN_H

#include "event/args.h"
#include "probe/armed.h"
#include "probe/importers.h"
#include "probe/later.h"
#include "probe/site.h"
#include "probe/targets.h"

/* More are refused. */
#define PLAN_FUNCTIONS_MAX 10000

/* What has been read of one file. */
struct plan_file {
	struct plan_file *next;
	struct elf_file *file;
	struct name_ref name;
	bool has_functions, has_usdt, has_sites, has_goroutines;
	bool is_searched; /* as one of a target's own files */
	struct elf_functions functions;
	struct usdt_sites usdt;
	bool *function_chosen, *usdt_chosen;
	struct name_ref *providers;    /* one for each USDT site */
	struct signatures *signatures; /* or NULL */
};

/* Zeroed, it is empty. */
struct plan {
	const struct probe_spec *spec;
	struct targets targets;
	struct plan_file *files;
	struct formats *args, *retvals; /* one for each of the spec's */
	bool told_unknown;		/* of an operand that cannot be read */
	bool searched_libraries;	/* for USDT probes */

	struct point **points;
	size_t nr_points;
	size_t nr_functions, nr_usdt, nr_spans;
	bool has_keys;	     /* an argument matches the ends of some span */
	struct site **sites; /* by cookie */
	size_t nr_sites;
	struct site *by_place;
	size_t nr_armed; /* the first so many of the sites */
	bool with_stacks;
	struct timed_function *timed; /* by file and address, once the plan is made */
	size_t nr_timed;
	const struct elf_file *importers[IMPORTERS_MAX];
	size_t nr_importers;

	struct later later;
	struct plan_file *newcomer; /* while it is set, the only file that is searched */
};

/* @command may be NULL. Call plan_deinit() in either case. */
int plan_init(struct plan *plan, const struct probe_spec *spec, const u32 *pids, size_t nr_pids,
	      const char *command);
void plan_deinit(struct plan *plan);

/* Whether anything that @glob matches, or with NULL anything at all, shows a value at @place. */
bool plan_shows(const struct plan *plan, const char *glob, struct arg_place place);
/* Whether a site fetches with one of the IOTRACE_FETCH_ @flags. */
bool plan_fetches(const struct plan *plan, u32 flags);
/* Whether one reads a register from @first up. */
bool plan_fetches_from(const struct plan *plan, enum iotrace_reg first);

/* Arms the sites that have been added since the last time. */
int plan_arm(struct plan *plan, struct armed *armed, bool with_stacks);

/*
 * Adds the USDT sites of a file that has been loaded since the start. Unless it adds one, the plan
 * keeps nothing of @elf, even if this fails.
 */
int plan_add_later(struct plan *plan, struct elf_file *elf);

/* Between plan.c and plan_*.c. A pointer is NULL after a failure. */

struct pattern {
	const char *typed;
	char *glob;
	const char *file; /* or NULL */
};

/* Calls @each on every file that @pattern means. Without a file of its own, also on @libraries. */
int plan_each_file(struct plan *plan, const struct pattern *pattern, bool libraries,
		   int (*each)(struct plan *plan, struct plan_file *file, void *data), void *data);
/* Likewise on the programs and libraries of the targets, as far as those can be had. */
int plan_each_known_file(struct plan *plan,
			 int (*each)(struct plan *plan, struct plan_file *file, void *data),
			 void *data);
int plan_each_pattern(struct plan *plan, const struct strings *patterns,
		      int (*each)(struct plan *plan, const struct pattern *pattern));
struct point *plan_add_point(struct plan *plan, const char *name, struct name_ref *scope);
struct site *plan_site(struct plan *plan, struct plan_file *file, u64 offset);
/* Or NULL. */
const struct role *plan_find_role(const struct plan *plan, const struct elf_file *file, u64 offset,
				  enum role_kind kind);
/* Whether a process among the targets has already loaded @file. */
bool plan_is_loaded(const struct plan *plan, const struct plan_file *file);
int plan_read_functions(struct plan_file *file);
/* The same for a file that the user means, whose symbols are worth a download. */
int plan_read_named_functions(struct plan_file *file);

/* Cuts @pattern's text at its @. The caller frees the glob, in either case. */
int pattern_init(struct pattern *pattern, const char *typed);

/* Set the first four. */
struct usdt_search {
	/* NULL for usdt_site_matches(). */
	bool (*matches)(const struct plan_file *file, const struct usdt_site *usdt,
			const char *glob);
	/* Gets each site that matches and can be probed, perhaps more than once. */
	int (*take)(struct plan *plan, struct plan_file *file, size_t index, void *data);
	void *data;
	bool may_wait; /* for a file that is loaded later, if nothing matches */

	const char *glob;
	size_t matched, usable, sites;
	const char *unusable;
	const char *fragile; /* a file whose sites work only where it is loaded already */
	struct strings near;
	bool knows_provider; /* a file has the one that the glob names, or nearly */
};

/* Fails if no site is taken, unless the pattern is now awaited, or the file is a newcomer. */
int plan_search_usdt(struct plan *plan, const struct pattern *pattern, struct usdt_search *search);
struct site *plan_usdt_site(struct plan *plan, struct plan_file *file,
			    const struct usdt_site *usdt);
/*
 * These two give the fetch of an argument, or false if it cannot be had. Numbers are from 1.
 * Unless @length_number is 0, it is a string whose length that other argument has.
 */
bool site_usdt_argument(struct site *site, const struct usdt_site *usdt, unsigned int number,
			unsigned int length_number, struct iotrace_fetch *fetch);
bool site_argument(struct site *site, const struct elf_function *function,
		   const struct elf_site *entry, unsigned int number, unsigned int length_number,
		   struct iotrace_fetch *fetch);
/* @formats may be NULL. */
int site_show_usdt(struct plan *plan, struct site *site, struct role *role,
		   const struct usdt_site *usdt, const struct formats *formats);
void site_show_arguments(struct site *site, struct role *role, const struct elf_function *function,
			 const struct elf_site *entry, const struct formats *formats);

int plan_usdt(struct plan *plan);
int plan_spans(struct plan *plan);
int plan_funcs(struct plan *plan);
int plan_jumps(struct plan *plan);
int plan_types(struct plan *plan);

/* What the stack pointer is fetched with, @adjust bytes up. */
static inline struct iotrace_fetch fetch_stack(s64 adjust)
{
	return (struct iotrace_fetch){ .base = IOTRACE_REG_STACK, .offset = adjust, .size = 8 };
}

static inline struct iotrace_fetch fetch_address(void)
{
	return (struct iotrace_fetch){ .base = IOTRACE_REG_SITE, .size = 8 };
}

#endif
