// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sys/threads.h"

bool thread_has_memory(u32 tid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	return readlink(path, &first, 1) > 0;
}

u32 thread_standing_for(u32 pid)
{
	const struct dirent *entry = NULL;
	char path[32];
	DIR *threads;
	u32 tid = 0;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	threads = pid && !thread_has_memory(pid) ? opendir(path) : NULL;
	if (!threads)
		return pid;
	while (!(tid && thread_has_memory(tid)) && (entry = readdir(threads)))
		tid = strtoul(entry->d_name, NULL, 10);
	closedir(threads);
	return entry ? tid : pid;
}
