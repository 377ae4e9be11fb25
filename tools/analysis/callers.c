// SPDX-License-Identifier: GPL-2.0
#include "analysis/callers.h"
#include "base/array.h"
#include "event/frames.h"

/* Deeper forks, which only a forged recording has, are left out. */
#define FORKS_MAX 512

struct stack {
	char *functions; /* outermost first, each with a newline */
	const struct group *row;
	bool is_shown;
};

/* Stacks that begin with the same functions. */
struct branch {
	u64 rank;
	const struct stack *first, *end;
};

/* Puts the functions from @lines to @end, or to the last, before @start. Returns the new start. */
static char *put_reversed(char *start, const char *lines, const char *end)
{
	struct frame_text frame;

	while (lines != end && frames_next(&lines, &frame)) {
		*--start = '\n';
		start = memcpy(start - frame.function_len, frame.text, frame.function_len);
	}
	return start;
}

/* NULL for want of memory. */
static char *stack_functions(const struct part *part)
{
	const char *lua = part->texts[PART_ALIAS] ?: "", *native = part->texts[PART_NAME] ?: "";
	const char *program = frames_of_program(native);
	size_t size = strlen(lua) + strlen(native) + 3;
	char *text, *start;

	if (!*lua && !*native)
		return strdup("[unknown]\n");
	text = calloc(1, size);
	if (!text)
		return NULL;
	start = put_reversed(text + size - 1, native, program);
	start = put_reversed(put_reversed(start, lua, NULL), program, NULL);
	return memmove(text, start, text + size - start);
}

static int compare_stacks(const void *a, const void *b)
{
	return strcmp(((const struct stack *)a)->functions, ((const struct stack *)b)->functions);
}

/* The heaviest first, and equals by name. */
static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return compare_u64(b, a) ?: (a->first > b->first) - (a->first < b->first);
}

static int branch_sum(const struct branch *branch, struct group *sum, size_t *bytes)
{
	int err = 0;

	for (const struct stack *stack = branch->first; stack < branch->end && !err; stack++) {
		sum->partial |= stack->row->partial;
		err = group_merge(sum, stack->row, bytes);
	}
	return err;
}

/* Adds those that are shown of the branches into which @whole forks, @depth bytes into its names. */
static int branch_fork(const struct branch *whole, size_t depth, enum measure_id sort,
		       struct branch **branches, size_t *count)
{
	struct branch branch = { .end = whole->first };
	int err = 0;

	while (!err && branch.end < whole->end) {
		const char *name = branch.end->functions + depth;
		size_t len = strcspn(name, "\n") + 1, bytes = 0;
		struct group sum = { 0 };
		bool is_shown = false;

		for (branch.first = branch.end;
		     branch.end < whole->end && !strncmp(branch.end->functions + depth, name, len);
		     branch.end++)
			is_shown |= branch.end->is_shown;
		if (!*name || !is_shown)
			continue;
		err = branch_sum(&branch, &sum, &bytes);
		group_measure(&sum, sort, &branch.rank);
		group_deinit(&sum, &bytes);
		err = err ?: array_add(branches, count, &branch, sizeof(branch));
	}
	array_sort(*branches, *count, sizeof(branch), compare_branches);
	return err;
}

/* The length of the functions that all of its stacks begin with. They are sorted. */
static size_t branch_length(const struct branch *branch)
{
	const char *first = branch->first->functions, *last = branch->end[-1].functions;
	size_t len = 0;

	for (size_t at = 0; first[at] && first[at] == last[at]; at++)
		len = first[at] == '\n' ? at + 1 : len;
	return len;
}

static int callers_add_row(struct groups *tree, const struct branch *branch, size_t from, size_t to,
			   u32 forks)
{
	struct group *row = groups_get(tree, (struct group_key){ { { groups_count(tree), 0 } } });
	char *name = strndup(branch->first->functions + from, to - from - 1);
	int err = row && name ? 0 : fail_memory();

	err = err ?: groups_name(tree, row, &(struct part){ .texts = { name }, .number = forks });
	free(name);
	return err ?: branch_sum(branch, row, &tree->bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): FORKS_MAX bounds it. */
static int callers_add(struct groups *tree, const struct branch *whole, size_t depth, u32 forks)
{
	struct branch *branches = NULL;
	size_t count = 0;
	int err = forks < FORKS_MAX ? branch_fork(whole, depth, tree->sort, &branches, &count) : 0;

	for (size_t i = 0; i < count && !err; i++) {
		size_t len = branch_length(&branches[i]);

		err = callers_add_row(tree, &branches[i], depth, len, forks) ?:
			      callers_add(tree, &branches[i], len, forks + 1);
	}
	free(branches);
	return err;
}

int callers_fill(struct groups *tree, const struct groups *stacks, u64 limit)
{
	struct stack *all = calloc(groups_count(stacks) + 1, sizeof(*all));
	int err = all ? 0 : fail_memory();
	size_t count = 0;

	tree->by = stacks->by;
	tree->waits = stacks->waits;
	tree->sort = stacks->sort;
	for (const struct group *row = stacks->table; row && !err; row = row->hh.next, count++) {
		all[count] = (struct stack){ stack_functions(&row->parts[0]), row, count < limit };
		err = all[count].functions ? 0 : fail_memory();
	}
	if (!err) {
		array_sort(all, count, sizeof(*all), compare_stacks);
		err = callers_add(tree, &(struct branch){ .first = all, .end = all + count }, 0, 0);
	}
	while (count)
		free(all[--count].functions);
	free(all);
	return err;
}
