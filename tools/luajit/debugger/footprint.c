// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "luajit/debugger/footprint.h"

/* A mapping's first line has its range, rights, offset, device and inode, and then any name. */
static enum mapping_kind kind_of(const char *line)
{
	char rights[5] = "";
	int name = 0;

	if (sscanf(line, "%*s %4s %*s %*s %*s %n", rights, &name) != 1)
		return MAPPING_OTHER;
	line += name;
	if (rights[3] == 's')
		return MAPPING_SHARED;
	if (*line == '/')
		return MAPPING_FILE;
	if (!strcmp(line, "[heap]\n"))
		return MAPPING_MALLOC;
	if (*line && strncmp(line, "[anon:", 6) != 0)
		return MAPPING_OTHER;
	return rights[2] == 'x' ? MAPPING_CODE : MAPPING_ANONYMOUS;
}

static u64 bytes_of(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) ? 0 : strtoull(line + strlen(key), NULL, 10) << 10;
}

int footprint_read(pid_t pid, struct footprint kinds[MAPPING_KINDS])
{
	struct footprint *kind = NULL;
	char path[64], *line = NULL;
	size_t size;
	FILE *file;
	int err = 0;

	memset(kinds, 0, MAPPING_KINDS * sizeof(*kinds));
	snprintf(path, sizeof(path), "/proc/%d/smaps", pid);
	file = fopen(path, "re");
	if (!file)
		return fail("cannot open %s: %m; run as root, or with CAP_SYS_PTRACE", path);
	while (getline(&line, &size, file) > 0) {
		if (line[strspn(line, "0123456789abcdef")] == '-') {
			kind = &kinds[kind_of(line)];
		} else if (kind) {
			kind->resident += bytes_of(line, "Rss:");
			kind->proportional += bytes_of(line, "Pss:");
			kind->swapped += bytes_of(line, "Swap:");
		}
	}
	if (!kind || ferror(file))
		err = fail("cannot read %s to its end; the process may have exited", path);
	free(line);
	fclose(file);
	return err;
}
