// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "event/args.h"
#include "probe/spec.h"

void probe_spec_deinit(struct probe_spec *spec)
{
	strings_deinit(&spec->usdt);
	strings_deinit(&spec->funcs);
	strings_deinit(&spec->no_funcs);
	strings_deinit(&spec->spans);
	strings_deinit(&spec->args);
	strings_deinit(&spec->retvals);
}

/* @text follows "str:". */
static int formats_add_counted(struct formats *formats, const char *text)
{
	struct arg_place place;
	const char *rest = arg_place_parse(text, &place);

	if (!rest || *rest || place.role != ROLE_ARGUMENT || !place.number ||
	    place.number > USDT_MAX_ARGS || place.number == formats->count + 1)
		return fail_usage(
			"'str:%s' must name another argument, up to arg%u, that has the string's length, as in 'str:arg2'",
			text, USDT_MAX_ARGS);
	formats->lengths[formats->count] = place.number;
	formats->items[formats->count++] = SHOWN_AS_STRING;
	return 0;
}

static int formats_add(void *data, const char *word)
{
	static const char *const names[] = {
		[SHOWN_AS_INT] = "int",	  [SHOWN_AS_INT32] = "int32",	[SHOWN_AS_INT64] = "int64",
		[SHOWN_AS_UINT] = "uint", [SHOWN_AS_UINT32] = "uint32", [SHOWN_AS_HEX] = "hex",
		[SHOWN_AS_CHAR] = "char", [SHOWN_AS_STRING] = "str",	[SHOWN_AS_FILE] = "fd",
		[SHOWN_NOT] = "skip",
	};
	struct formats *formats = data;

	if (formats->count == ARRAY_SIZE(formats->items))
		return fail_usage("too many; give at most %zu formats", formats->count);
	word += strspn(word, " ");
	if (!strncasecmp(word, "str:", 4))
		return formats_add_counted(formats, word + 4);
	for (size_t i = SHOWN_AS_INT; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(word, names[i])) {
			formats->items[formats->count++] = i;
			return 0;
		}
	}
	return fail_usage(
		"no format '%s'; there are int, uint, hex, char, str, str:argN, fd, skip, int32, int64 and uint32",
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

static int span_spec_add(void *data, const char *word)
{
	struct span_spec *span = data;
	struct arg_place first, second;
	const char *rest = span->ends.count ? arg_place_parse(word, &first) : NULL;

	if (!*word || span->keys[0] || (span->ends.count == 2 && !rest))
		return fail_usage("give BEGIN,END, or BEGIN,END,arg1 to match them by an argument");
	if (!rest || (span->ends.count == 1 && *rest && *rest != '='))
		return strings_add(&span->ends, "%s", word);
	second = first;
	if (*rest == '=')
		rest = arg_place_parse(rest + 1, &second);
	if (!rest || *rest || first.role != ROLE_ARGUMENT || second.role != ROLE_ARGUMENT ||
	    !first.number || !second.number || max_u64(first.number, second.number) > USDT_MAX_ARGS)
		return fail_usage(
			"match its ends by one of arg1 to arg%u, or by one of each, as in arg1=arg2",
			USDT_MAX_ARGS);
	span->keys[0] = first.number;
	span->keys[1] = second.number;
	return 0;
}

int span_spec_parse(const char *text, struct span_spec *span)
{
	*span = (struct span_spec){ .typed = text };
	return split_commas(text, span_spec_add, span);
}

int span_spec_check(const char *text)
{
	struct span_spec span;
	int err = span_spec_parse(text, &span);

	strings_deinit(&span.ends);
	return err;
}
