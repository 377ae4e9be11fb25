// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/resource.h>

#include "base/error.h"
#include "probe/targets.h"

int targets_init(struct targets *targets, const u32 *pids, size_t nr_pids, const char *command)
{
	struct rlimit files;
	int err = 0;

	/* Each library of each target is held open. A COMMAND would inherit the limit. */
	if (nr_pids && !command && !getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	*targets = (struct targets){ .items = calloc(nr_pids + 1, sizeof(*targets->items)) };
	if (!targets->items)
		return fail_memory();
	for (size_t i = 0; i < nr_pids && !err; i++)
		err = elf_target_init(&targets->items[targets->count++], pids[i], NULL);
	/* Beside --pid, a COMMAND such as 'sleep 10' only says how long. */
	if (!nr_pids)
		err = elf_target_init(&targets->items[targets->count++], 0, command);
	return err;
}

void targets_deinit(struct targets *targets)
{
	for (size_t i = 0; i < targets->count; i++)
		elf_target_deinit(&targets->items[i]);
	free(targets->items);
}
