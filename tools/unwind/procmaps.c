// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "unwind/procmaps.h"

/* Reads a number, and steps over the separator after it. */
static u64 take_number(char **at, int base)
{
	u64 number = strtoull(*at, at, base);

	*at += !!**at;
	return number;
}

static bool parse_line(char *at, bool only_code, struct change *change)
{
	at[strcspn(at, "\n")] = '\0';
	change->start = take_number(&at, 16);
	change->end = take_number(&at, 16);
	if (strlen(at) < strlen("r-xp") || (only_code && at[2] != 'x'))
		return false;
	at += strlen("r-xp");
	change->offset = take_number(&at, 16);
	change->id.major = take_number(&at, 16);
	change->id.minor = take_number(&at, 16);
	change->id.inode = take_number(&at, 10);
	change->path = at + strspn(at, " ");
	return true;
}

int procmaps_read(u32 pid, u32 tid, bool only_code, change_fn each, void *data)
{
	struct change change = {
		.time_ns = clock_ns(CLOCK_MONOTONIC),
		.kind = CHANGE_MAP,
		.pid = pid,
		.from_proc = true,
	};
	char path[64], *line = NULL;
	size_t size = 0;
	int err = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
	maps = fopen(path, "re");
	if (!maps)
		return 0;
	while (!err && getline(&line, &size, maps) > 0)
		if (parse_line(line, only_code, &change))
			err = each(data, &change);
	free(line);
	fclose(maps);
	return err;
}
