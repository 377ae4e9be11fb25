// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "probe/spec.h"

void probe_spec_deinit(struct probe_spec *spec)
{
	strings_deinit(&spec->usdt);
	strings_deinit(&spec->funcs);
	strings_deinit(&spec->no_funcs);
	strings_deinit(&spec->args);
	strings_deinit(&spec->retvals);
}

static int formats_add(void *data, const char *word)
{
	static const char *const names[] = {
		[SHOWN_AS_INT] = "int",	  [SHOWN_AS_INT32] = "int32",	[SHOWN_AS_INT64] = "int64",
		[SHOWN_AS_UINT] = "uint", [SHOWN_AS_UINT32] = "uint32", [SHOWN_AS_HEX] = "hex",
		[SHOWN_AS_CHAR] = "char", [SHOWN_AS_STRING] = "str",	[SHOWN_NOT] = "skip",
	};
	struct formats *formats = data;

	if (formats->count == ARRAY_SIZE(formats->items))
		return fail_usage("too many; give at most %zu formats", formats->count);
	for (size_t i = SHOWN_AS_INT; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(word + strspn(word, " "), names[i])) {
			formats->items[formats->count++] = i;
			return 0;
		}
	}
	return fail_usage(
		"no format '%s'; there are int, uint, hex, char, str, skip, int32, int64 and uint32",
		word);
}

int probe_formats_parse(const char *text, struct formats *formats)
{
	/* The name may be C++'s operator=. */
	const char *sign = strrchr(text, '=');
	int err;

	*formats = (struct formats){ 0 };
	if (!sign || sign == text)
		return fail_usage("give a name and its formats, such as 'open=str,hex'");
	err = split_commas(sign + 1, formats_add, formats);
	if (err)
		return err;
	formats->glob = strndup(text, sign - text);
	return formats->glob ? 0 : fail_memory();
}

int probe_formats_check(const char *text)
{
	struct formats formats;
	int err = probe_formats_parse(text, &formats);

	free(formats.glob);
	return err;
}
