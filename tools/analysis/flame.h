/* SPDX-License-Identifier: GPL-2.0 */
/* Sums weights by stack, for flame graphs. Zeroed, it is empty. */
#ifndef ANALYSIS_FLAME_H
#define ANALYSIS_FLAME_H

#include "analysis/calltree.h"
#include "analysis/renames.h"
#include "event/context.h"
#include "event/wait.h"

struct flame_stack {
	u64 key;
	u64 weight;
	u64 count;
	const char *path; /* of its file, whose frame is the last but one; or NULL */
	u64 named_ns;	  /* that is the name which it had then */
	UT_hash_handle hh;
	/* Frames from the process inwards, escaped for a terminal, with semicolons between. */
	char text[];
};

/* Two stacks may have one text. The user keeps bytes in bounds, by removing stacks. */
struct flame {
	struct flame_stack *stacks;
	size_t bytes;
};

/* @call submitted it, or is NULL. Its shares divide @weight by their bytes. */
int flame_add_io(struct flame *flame, struct context *context, const struct iotrace_rec_io *io,
		 const struct call_node *call, u64 weight, bool with_file);
/* Each part weighs its nanoseconds. @tree has the calls that were open when it ended. */
int flame_add_wait(struct flame *flame, struct context *context, struct calltree *tree,
		   const struct record_wait *wait);
/* For the thread's innermost slice. */
int flame_add_call(struct flame *flame, struct context *context, const struct thread_node *thread,
		   u64 weight);

/* Gives the files the names that they have after @renames. */
int flame_follow(struct flame *flame, const struct renames *renames);

/*
 * Takes out of the frames what differs between two runs or two builds of a program: PIDs, source
 * lines and libraries. Stacks that then read alike become one. Nothing can be added afterwards.
 */
int flame_keep_names(struct flame *flame);

void flame_sort_by_text(struct flame *flame);
void flame_sort_lightest_first(struct flame *flame);
void flame_remove_first(struct flame *flame);
void flame_deinit(struct flame *flame);

#endif
