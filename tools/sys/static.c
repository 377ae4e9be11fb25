// SPDX-License-Identifier: GPL-2.0
/*
 * Only 'make static' links this, in place of the functions that would open a shared library. The
 * host's would not fit the C library that is linked in.
 */
#include <jansson.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/base.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define LINKED(function)            \
	{                           \
#function, function \
	}

static struct {
	const char *name;
	void *function;
} jansson[] = {
	LINKED(json_set_alloc_funcs), LINKED(json_loadb),     LINKED(json_delete),
	LINKED(json_object_get),      LINKED(json_array_get), LINKED(json_string_value),
};

void *__wrap_dlopen(const char *soname, int flags)
{
	return strcmp(soname, "libjansson.so.4") ? NULL : jansson;
}

void *__wrap_dlsym(void *library, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(jansson); i++)
		if (!strcmp(jansson[i].name, name))
			return jansson[i].function;
	return NULL;
}

int __wrap_getpwuid_r(uid_t uid, struct passwd *user, char *scratch, size_t size,
		      struct passwd **found)
{
	FILE *users = fopen("/etc/passwd", "re");

	*found = NULL;
	if (!users)
		return 0;
	while (!fgetpwent_r(users, user, scratch, size, found) && user->pw_uid != uid)
		continue;
	fclose(users);
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier) */
