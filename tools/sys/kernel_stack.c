// SPDX-License-Identifier: GPL-2.0
#include "sys/kernel_stack.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "sys/errand.h"
#include "sys/root.h"

#define STACK_LIMIT (1U << 14)

struct stack_errand {
	struct errand errand;
	size_t count;
	atomic_size_t done;
	struct {
		u32 tid;
		char *frames; /* or NULL */
	} items[];
};

/* A line is "[<0>] function+0x1f/0x40 [module]". */
static void keep_functions(char *text)
{
	char *to = text, *rest;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *name = strchr(line, ' ');
		size_t len = name ? strcspn(++name, "+. ") : 0;

		/* Code that has no name is shown by its address. */
		if (!len || !strncmp(name, "0x", 2))
			continue;
		memmove(to, name, len);
		to += len;
		*to++ = '\n';
	}
	*to = '\0';
}

static void stacks_run(struct errand *errand)
{
	struct stack_errand *stacks = (void *)errand;
	char path[32];
	size_t size;

	for (size_t i = 0; i < stacks->count; stacks->done = ++i) {
		snprintf(path, sizeof(path), "/proc/%u/stack", stacks->items[i].tid);
		stacks->items[i].frames =
			read_and_close(open(path, O_RDONLY | O_CLOEXEC), STACK_LIMIT, &size);
		if (stacks->items[i].frames)
			keep_functions(stacks->items[i].frames);
	}
}

static void stacks_deinit(struct errand *errand)
{
	struct stack_errand *stacks = (void *)errand;

	for (size_t i = 0; i < stacks->count; i++)
		free(stacks->items[i].frames);
}

int kernel_stacks_each(const u32 *tids, size_t count,
		       int (*each)(void *data, size_t index, const char *frames), void *data)
{
	struct stack_errand *stacks;
	int err = 0;

	if (!count)
		return 0;
	stacks = errand_create(sizeof(*stacks) + count * sizeof(stacks->items[0]), stacks_run,
			       stacks_deinit);
	if (!stacks)
		return fail_memory();
	stacks->count = count;
	for (size_t i = 0; i < count; i++)
		stacks->items[i].tid = tids[i];
	errand_run(&stacks->errand);
	for (size_t i = 0; i < stacks->done && !err; i++)
		if (stacks->items[i].frames && *stacks->items[i].frames)
			err = each(data, i, stacks->items[i].frames);
	errand_drop(&stacks->errand);
	return err;
}
