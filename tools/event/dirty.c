// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "event/dirty.h"

int dirty_add(struct dirty *dirty, const char *path, u64 bytes)
{
	struct dirty_file *files = dirty->files, file = { .bytes = bytes };
	size_t at = 0;

	dirty->bytes += bytes;
	while (at < dirty->nr_files && strcmp(files[at].path ?: "", path ?: "") != 0)
		at++;
	if (at < dirty->nr_files) {
		file.path = files[at].path;
		file.bytes += files[at].bytes;
	} else {
		if (!bytes || (at == DIRTY_FILES_MAX && bytes <= files[at - 1].bytes))
			return 0;
		file.path = path ? strdup(path) : NULL;
		if (path && !file.path)
			return fail_memory();
		if (at == DIRTY_FILES_MAX)
			free(files[--at].path);
		else
			dirty->nr_files++;
	}
	for (; at && files[at - 1].bytes < file.bytes; at--)
		files[at] = files[at - 1];
	files[at] = file;
	return 0;
}

u64 dirty_beyond(const struct dirty *dirty, size_t count)
{
	u64 bytes = dirty->bytes;

	for (size_t i = 0; i < min_u64(count, dirty->nr_files); i++)
		bytes -= dirty->files[i].bytes;
	return bytes;
}

void dirty_deinit(struct dirty *dirty)
{
	for (size_t i = 0; i < dirty->nr_files; i++)
		free(dirty->files[i].path);
	dirty->nr_files = 0;
}
