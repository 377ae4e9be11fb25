// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/error.h"
#include "event/file_op_values.h"
#include "event/where.h"

#define BELOW	  (1U << 0)
#define EQUAL	  (1U << 1)
#define ABOVE	  (1U << 2)
#define UNORDERED (1U << 3) /* text that does not match, or a NaN */

/* Reads all but the glob, from @text on. */
static bool condition_read(struct condition *condition, const char *text)
{
	static const struct {
		const char *text;
		u8 orders;
	} operators[] = {
		{ "<=", BELOW | EQUAL },
		{ ">=", ABOVE | EQUAL },
		{ "!=", BELOW | ABOVE | UNORDERED },
		{ "==", EQUAL },
		{ "<", BELOW },
		{ ">", ABOVE },
		{ "=", EQUAL },
	};

	text = arg_place_parse(text, &condition->place);
	for (size_t i = 0; text && i < ARRAY_SIZE(operators); i++) {
		size_t len = strlen(operators[i].text);

		text += strspn(text, " ");
		if (!strncmp(text, operators[i].text, len)) {
			condition->orders = operators[i].orders;
			condition->operand = text + len + strspn(text + len, " ");
			return true;
		}
	}
	return false;
}

static bool parse_number(const char *text, long double *number)
{
	char *end;
	u64 size;

	if (!isdigit((u8)text[*text == '-']))
		return false;
	*number = strtold(text, &end);
	if (!*end)
		return true;
	if (!parse_size(text, &size))
		return false;
	*number = size;
	return true;
}

/* A result of ENOENT is -2. */
static bool parse_errno(const char *text, long double *number)
{
	for (int error = 1; error <= EHWPOISON; error++) {
		const char *name = strerrorname_np(error);

		*number = -error;
		if (name && !strcmp(text, name))
			return true;
	}
	return false;
}

int where_add(struct where *where, const char *typed)
{
	struct condition condition = { .typed = typed };
	const char *at = typed;

	if (where->count == WHERE_MAX)
		return fail_usage("too many; give at most %u", WHERE_MAX);
	/* A name may have colons, and an operand anything. */
	while (!condition_read(&condition, at)) {
		at = strchr(at, ':');
		if (!at)
			return fail_usage(
				"give a value, an operator and a number or a glob, as in 'arg2>=4096', 'ret<0' or 'open:arg1=/etc/*'");
		at++;
	}
	if (!condition.place.number)
		return fail_usage("values are counted from 1 to %u", ARGS_MAX);
	condition.is_number = parse_number(condition.operand, &condition.number) ||
			      (condition.place.role == ROLE_RESULT &&
			       parse_errno(condition.operand, &condition.number));
	if (!condition.is_number && condition.orders != EQUAL && !(condition.orders & UNORDERED))
		return fail_usage("'%s' is not a number; compare text with = or !=",
				  condition.operand);
	if (at - typed > 1) {
		condition.glob = strndup(typed, at - typed - 1);
		if (!condition.glob)
			return fail_memory();
	}
	where->has_results |= condition.place.role == ROLE_RESULT;
	where->has_others |= condition.place.role == ROLE_RESULT || condition.place.number > 1;
	where->items[where->count++] = condition;
	return 0;
}

void where_deinit(struct where *where)
{
	while (where->count)
		free(where->items[--where->count].glob);
}

static bool condition_applies(const struct condition *condition, struct context *context,
			      const struct record_hit *hit)
{
	struct event_text name;

	name.len = 0;
	return !condition->glob ||
	       hit_name_matches(condition->glob, event_text_hit_name(&name, context, hit));
}

static unsigned int condition_order(const struct condition *condition, const struct arg *arg)
{
	long double value;
	struct short_text scratch;

	if (arg->text || arg->kind == ARG_CHAR || !condition->is_number) {
		bool matches = !fnmatch(condition->operand, arg_text(arg, &scratch), 0);
		bool is_ordering = condition->orders != EQUAL && !(condition->orders & UNORDERED);

		return matches && !is_ordering ? EQUAL : UNORDERED;
	}
	/* The operand is rounded as the value was, so that 0.1 equals 0.1. */
	if (arg->kind == ARG_FLOAT)
		value = (long double)arg_double(arg) - (double)condition->number;
	else if (arg->kind == ARG_INT)
		value = (long double)(s64)arg->number - condition->number;
	else
		value = (long double)arg->number - condition->number;
	return value < 0 ? BELOW : value > 0 ? ABOVE : value == 0 ? EQUAL : UNORDERED;
}

bool where_keeps(struct where *where, struct context *context, const struct record_hit *hit)
{
	bool keeps = true;

	for (struct condition *at = where->items; at < where->items + where->count; at++) {
		struct arg arg;
		bool found;

		if ((hit->rec.type == RECORD_ENTER && at->place.role == ROLE_RESULT) ||
		    !condition_applies(at, context, hit))
			continue;
		found = hit_value(context, hit, at->place, &arg);
		at->applied = true;
		at->found |= found;
		keeps = keeps && found && (condition_order(at, &arg) & at->orders);
	}
	return keeps;
}

bool where_awaits(const struct where *where, struct context *context, const struct record_hit *hit)
{
	for (size_t i = 0; where->has_results && i < where->count; i++)
		if (where->items[i].place.role == ROLE_RESULT &&
		    condition_applies(&where->items[i], context, hit))
			return true;
	return false;
}

void where_doubt(const struct where *where)
{
	for (const struct condition *at = where->items; at < where->items + where->count; at++) {
		if (!at->applied && at->glob)
			say("--where '%s' applied to nothing, since no hit, call or span had that name",
			    at->typed);
		else if (at->applied && !at->found)
			say("--where '%s' kept nothing, since no event had that value; trace with --args or --retval",
			    at->typed);
	}
}
