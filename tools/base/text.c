// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define SUMMARY_ITEMS 24

int strings_add(struct strings *list, const char *format, ...)
{
	va_list args;
	char *text;
	int len, err;

	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	if (len < 0)
		return fail_memory();
	err = array_add(&list->items, &list->count, &text, sizeof(text));
	if (err)
		free(text);
	return err;
}

bool strings_has(const struct strings *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (!strcmp(list->items[i], text))
			return true;
	return false;
}

void strings_deinit(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){ 0 };
}

const char *strings_summary(const struct strings *list)
{
	static char summary[SUMMARY_ITEMS * 64];
	char *at = summary;
	size_t i;

	if (!list->count)
		return "none";
	for (i = 0; i < list->count && i < SUMMARY_ITEMS; i++)
		at += sprintf(at, "%s%.56s", i ? ", " : "", list->items[i]);
	if (i < list->count)
		sprintf(at, " and %zu more", list->count - i);
	return summary;
}

int split_commas(const char *text, int (*each)(void *data, const char *part), void *data)
{
	char *copy = strdup(text), *rest = copy;
	int err = copy ? 0 : fail_memory();

	while (rest && !err)
		err = each(data, strsep(&rest, ","));
	free(copy);
	return err;
}

bool is_near(const char *typed, const char *known)
{
	size_t a = strlen(typed), b = strlen(known), same = 0;

	/* Set aside what they begin and end with: a slip leaves little between. */
	for (; a && b && *typed == *known; typed++, known++, a--, b--)
		same++;
	if (!a || !b)
		return same >= 3;
	for (; a && b && typed[a - 1] == known[b - 1]; a--, b--)
		same++;
	return a <= 2 && b <= 2 && same >= max_u64(2, max_u64(a, b));
}

bool read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	size_t len;
	FILE *file;
	bool ok;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	line[0] = '\0';
	file = fopen(path, "re");
	if (!file)
		return false;
	ok = fgets(line, (int)size, file);
	fclose(file);
	for (len = ok ? strcspn(line, "\n") : 0; len && line[len - 1] == ' '; len--)
		;
	line[len] = '\0';
	return ok;
}
