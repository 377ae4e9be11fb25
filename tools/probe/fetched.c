// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "probe/fetched.h"
#include "probe/numbers.h"
#include "probe/typed.h"

bool values_init(struct values *values, const struct site *site,
		 const struct iotrace_rec_probe *probe)
{
	const char *at = (const char *)(probe->values + site->request.nr_fetches);
	const char *end = (const char *)probe + probe->rec.size;

	values->probe = probe;
	if (at > end)
		return false;
	for (unsigned int left = site->strings; left; left &= left - 1) {
		unsigned int i = __builtin_ctz(left);

		values->strings[i] = (probe->unread | probe->unread_string) >> i & 1 ? NULL : at;
		if (!values->strings[i])
			continue;
		at = memchr(at, '\0', end - at);
		if (!at)
			return false;
		at++;
	}
	return true;
}

/* A USDT argument that is a float, or has two halves. */
static noinline u8 *put_unusual(u8 *to, enum arg_role role, const struct shown *shown,
				const struct values *values, u64 low)
{
	const struct usdt_arg *declared = shown->declared;
	char scratch[NUMBER_TEXT_SIZE];
	u64 words[2] = { low };

	if ((declared->high.size && !values_get(values, shown->high, &words[1])) ||
	    (declared->is_float && number_may_be_quadruple(words)))
		return arg_put_unknown(to, role);
	return arg_put(to, role,
		       declared->is_float ? number_of_float(words, declared->size, scratch) :
					    number_of_wide(words, declared->is_signed, scratch));
}

static u64 sign_extend(u64 value, size_t size)
{
	return (u64)((s64)(value << (64 - 8 * size)) >> (64 - 8 * size));
}

static noinline u8 *put_formatted(u8 *to, enum arg_role role, const struct shown *shown,
				  const struct values *values)
{
	const struct usdt_arg *declared = shown->declared;
	size_t size = declared && declared->size ? min_u64(declared->size, sizeof(u64)) :
						   sizeof(u64);
	u64 value;

	if (shown->as == SHOWN_NOT)
		return arg_put_unknown(to, arg_skipped_role(role));
	if (shown->as == SHOWN_AS_TYPED)
		return typed_put(to, role, shown, values);
	if (shown->as == SHOWN_AS_MORE)
		return arg_put_text(to, role, ARG_WORD, "...");
	if (!values_get(values, shown->value, &value))
		return arg_put_unknown(to, role);
	if (declared)
		value = usdt_arg_value(declared, value);
	value &= UINT64_MAX >> (64 - 8 * size);
	switch (shown->as) {
	case SHOWN_AS_INT:
		size = declared || value >> 32 ? size : sizeof(u32);
		return arg_put_number(to, role, ARG_INT, sign_extend(value, size));
	case SHOWN_AS_FILE:
		if (values->strings[shown->value])
			return arg_put_text(to, role, ARG_STRING, values->strings[shown->value]);
		return arg_put_number(to, role, ARG_INT, sign_extend(value, sizeof(u32)));
	case SHOWN_AS_INT32:
		return arg_put_number(to, role, ARG_INT, sign_extend(value, min_u64(size, 4)));
	case SHOWN_AS_INT64:
		return arg_put_number(to, role, ARG_INT, sign_extend(value, size));
	case SHOWN_AS_UINT32:
		return arg_put_number(to, role, ARG_UINT, (u32)value);
	case SHOWN_AS_HEX:
		return arg_put_number(to, role, ARG_HEX, value);
	case SHOWN_AS_CHAR:
		return arg_put_number(to, role, ARG_CHAR, (u8)value);
	case SHOWN_AS_STRING:
		if (!values->strings[shown->value])
			return arg_put_unknown(to, role);
		return arg_put_text(to, role, ARG_STRING, values->strings[shown->value]);
	default:
		return arg_put_number(to, role, ARG_UINT, value);
	}
}

static inline u8 *put_shown(u8 *to, enum arg_role role, const struct shown *shown,
			    const struct values *values)
{
	const struct usdt_arg *declared = shown->declared;
	u64 value;

	if (!declared || shown->as != SHOWN_AS_DECLARED)
		return put_formatted(to, role, shown, values);
	if (!values_get(values, shown->value, &value))
		return arg_put_unknown(to, role);
	value = usdt_arg_value(declared, value);
	if (unlikely(declared->is_float || declared->high.size))
		return put_unusual(to, role, shown, values, value);
	return arg_put_number(to, role, declared->is_signed ? ARG_INT : ARG_UINT, value);
}

u8 *values_show(u8 to[MOMENT_VALUES_SIZE], const struct role *role, const struct values *values)
{
	bool ends = role->kind == ROLE_EXIT || role->kind == ROLE_PASSAGE ||
		    role->kind == ROLE_LANDING || role_ends_span(role);

	for (size_t i = 0; i < role->nr_shown; i++)
		to = put_shown(to, ends ? ROLE_RESULT : ROLE_ARGUMENT, &role->shown[i], values);
	return to;
}

/* The byte of a value's kind is left out, since one end's number may be signed and not the other's. */
struct span_key values_key(const struct role *role, const struct values *values)
{
	u8 shown[ARG_TEXT_MAX + 2], *end = put_shown(shown, ROLE_ARGUMENT, &role->key, values);
	struct span_key key = { .value = XXH3_64bits(shown + 1, end - shown - 1) };

	key.known = values_get(values, role->missed, &key.missed) && end > shown + 1;
	return key;
}
