/* SPDX-License-Identifier: GPL-2.0 */
/* Every flag: its spelling, its help, and how its value is read. */
#ifndef CMD_FLAGS_H
#define CMD_FLAGS_H

#include "cmd/options.h"

#define FLAGS_MAX 96

struct flag {
	const char *name;
	char letter; /* or 0 */
	unsigned int groups;
	const char *value; /* what its help calls it, or NULL if it takes none */
	/* A failure's text is put after the flag and its value. */
	int (*set)(void *to, const char *value);
	const char *help;
	size_t at;	  /* where in struct options @to points */
	choice_fn choice; /* or NULL, if its values are not of a list */
};

/* Those of flags_filter.c. @filter is a struct filter_spec. */
int add_unique(struct strings *list, const char *text, size_t limit);
int set_disk(void *filter, const char *value);
int set_pid(void *filter, const char *value);
int set_tid(void *filter, const char *value);
int set_comm(void *filter, const char *value);
int set_cgroup(void *filter, const char *value);
int set_container(void *filter, const char *value);
int set_op(void *filter, const char *value);
int set_path(void *filter, const char *value);
int set_where(void *filter, const char *value);
int set_depth(void *filter, const char *value);

/* Ends with a flag that has no name. */
extern const struct flag flags[];

#endif
