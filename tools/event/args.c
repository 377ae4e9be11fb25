// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "event/args.h"

_Static_assert(sizeof(struct record_stacked_hit) + (size_t)ARGS_MAX * (ARG_TEXT_MAX + 2) <
		       RECORD_SIZE_MAX,
	       "a hit must fit in a record");

/* Returns 1 with a value, 0 at the end, or -1 if the value is cut. An unknown kind is the end. */
static int args_read(struct args *args, struct arg *arg)
{
	const u8 *at = args->at + 1, *nul;

	if (args->at == args->end)
		return 0;
	*arg = (struct arg){ .role = *args->at >> ARG_ROLE_SHIFT,
			     .kind = *args->at % (1U << ARG_ROLE_SHIFT) };
	if (arg->kind < ARG_UNKNOWN || arg->kind > ARG_WORD)
		return 0;
	if (arg->kind >= ARG_STRING) {
		nul = memchr(at, '\0', min_u64(args->end - at, ARG_TEXT_MAX + 1));
		if (!nul)
			return -1;
		arg->text = (const char *)at;
		at = nul + 1;
	} else if (arg->kind != ARG_UNKNOWN) {
		if (args->end - at < (ptrdiff_t)sizeof(arg->number))
			return -1;
		memcpy(&arg->number, at, sizeof(arg->number));
		at += sizeof(arg->number);
	}
	args->at = at;
	return 1;
}

bool args_next(struct args *args, struct arg *arg)
{
	return args_read(args, arg) > 0;
}

bool args_next_in(struct args *args, enum arg_role role, struct arg *arg)
{
	while (args_read(args, arg) > 0)
		if (arg->role == role)
			return true;
	return false;
}

bool args_are_valid(const struct record_hit *hit)
{
	struct args args = args_of(hit);
	struct arg arg;

	for (size_t count = 0; count <= ARGS_MAX; count++) {
		int ret = args_read(&args, &arg);

		if (ret <= 0)
			return !ret;
	}
	return false;
}

const char *arg_place_parse(const char *text, struct arg_place *place)
{
	bool is_result = !strncmp(text, "ret", 3);
	unsigned long number = 1;
	char *end;

	if (!is_result && (strncmp(text, "arg", 3) != 0 || !isdigit((u8)text[3])))
		return NULL;
	end = (char *)text + 3;
	if (isdigit((u8)*end))
		number = strtoul(end, &end, 10);
	*place = (struct arg_place){ is_result ? ROLE_RESULT : ROLE_ARGUMENT,
				     number <= ARGS_MAX ? number : 0 };
	return end;
}

bool args_at(const struct record_hit *hit, struct arg_place place, struct arg *arg)
{
	struct args args = args_of(hit);

	while (args_next(&args, arg))
		if ((arg->role == place.role || arg->role == arg_skipped_role(place.role)) &&
		    !--place.number)
			return arg->kind != ARG_UNKNOWN;
	return false;
}

bool hit_name_matches(const char *glob, const char *name)
{
	const char *colon = strchr(name, ':');

	return !fnmatch(glob, name, 0) ||
	       (colon && colon[1] != ':' && !fnmatch(glob, colon + 1, 0));
}

u8 *arg_put_text(u8 *to, enum arg_role role, enum arg_kind kind, const char *text)
{
	*to++ = role << ARG_ROLE_SHIFT | kind;
	to = mempcpy(to, text, strnlen(text, ARG_TEXT_MAX));
	*to = '\0';
	return to + 1;
}
