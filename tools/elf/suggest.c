// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "elf/suggest.h"

#define MAX_SUGGESTIONS 5
#define MIN_STEM	3
#define STEM_SIZE	128

bool looks_like(const char *glob, const char *name, enum likeness how)
{
	char stem[STEM_SIZE], start[STEM_SIZE];
	size_t len;

	glob += strspn(glob, "*?");
	len = min_u64(strcspn(glob, "*?["), STEM_SIZE - 1);
	if (len < MIN_STEM)
		return false;
	snprintf(stem, sizeof(stem), "%.*s", (int)len, glob);
	if (how == LIKE_PART)
		return strcasestr(name, stem);
	/* Before a wildcard, only the start of the name was meant. */
	snprintf(start, sizeof(start), "%.*s", glob[len] ? (int)len : STEM_SIZE - 1, name);
	return strlen(start) + 2 >= len && strlen(start) <= len + 2 && is_near(stem, start);
}

int suggest(struct strings *near, const char *name)
{
	if (near->count >= MAX_SUGGESTIONS || strings_has(near, name))
		return 0;
	return strings_add(near, "%s", name);
}
