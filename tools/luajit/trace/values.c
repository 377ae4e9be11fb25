// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>

#include <iotrace/lua_layout.h>
#include "event/event_text.h"
#include "luajit/trace/values.h"

/* How many tables deep a value is written. */
#define TABLE_DEPTH 3
/* A table takes no further entry past this, so that no string in it is left open. */
#define TABLE_TEXT_MAX (ARG_TEXT_MAX - 300)

struct value_text {
	const struct iotrace_rec_lua *rec;
	size_t len;
	char text[ARG_TEXT_MAX + 1];
};

static void text_add(struct value_text *to, const char *text, size_t len)
{
	len = min_u64(len, ARG_TEXT_MAX - to->len);
	*(char *)mempcpy(to->text + to->len, text, len) = '\0';
	to->len += len;
}

static void text_put(struct value_text *to, const char *text)
{
	text_add(to, text, strlen(text));
}

/* False if it is no number. */
static bool number_of(u64 value, struct arg *arg)
{
	double integer = (int32_t)value;

	*arg = (struct arg){ .kind = ARG_FLOAT, .number = value };
	if (lua_is_integer(value))
		memcpy(&arg->number, &integer, sizeof(integer));
	return lua_type_of(value) == LUA_NUMBER;
}

static void text_put_string(struct value_text *to, const struct iotrace_lua_item *value)
{
	size_t len = strnlen(value->text, value->length);

	text_add(to, value->text, len);
	text_put(to, len < value->length || (value->flags & IOTRACE_LUA_ITEM_CUT) ? "..." : "");
}

static bool is_name(const struct iotrace_lua_item *key)
{
	for (size_t i = 0; i < key->length; i++)
		if (key->text[i] != '_' &&
		    !(i ? isalnum((u8)key->text[i]) : isalpha((u8)key->text[i])))
			return false;
	return key->length && !(key->flags & IOTRACE_LUA_ITEM_CUT);
}

static void text_put_value(struct value_text *to, const struct iotrace_lua_item *value, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): TABLE_DEPTH bounds it. */
static void text_put_entries(struct value_text *to, struct lua_items *items,
			     const struct iotrace_lua_item *table, int depth)
{
	const struct iotrace_lua_item *key, *value;
	u32 count = 0, position = 1;
	struct arg index;

	text_put(to, "{");
	for (; count < table->count && to->len < TABLE_TEXT_MAX; count++) {
		key = lua_items_extra(items, IOTRACE_LUA_PART);
		value = lua_items_extra(items, IOTRACE_LUA_PART);
		if (!key || !value)
			break;
		text_put(to, count ? ", " : "");
		if (number_of(key->value, &index) && arg_double(&index) == position) {
			position++;
		} else if (is_name(key)) {
			text_put_string(to, key);
			text_put(to, " = ");
		} else {
			text_put(to, "[");
			text_put_value(to, key, TABLE_DEPTH);
			text_put(to, "] = ");
		}
		text_put_value(to, value, depth + 1);
	}
	if (count < table->count || (table->flags & IOTRACE_LUA_ITEM_CUT))
		text_put(to, count ? ", ..." : "...");
	text_put(to, "}");
}

/* NOLINTNEXTLINE(misc-no-recursion): as above. */
static void text_put_value(struct value_text *to, const struct iotrace_lua_item *value, int depth)
{
	static const char *const names[LUA_TYPES] = {
		[LUA_NIL] = "nil",	    [LUA_FALSE] = "false",   [LUA_TRUE] = "true",
		[LUA_LIGHTUD] = "userdata", [LUA_THREAD] = "thread", [LUA_FUNCTION] = "function",
		[LUA_CDATA] = "cdata",	    [LUA_TABLE] = "table",   [LUA_USERDATA] = "userdata",
	};
	enum lua_type type = lua_type_of(value->value);
	const struct iotrace_lua_item *table = NULL;
	struct short_text scratch;
	struct lua_items items;
	struct arg number;

	if (number_of(value->value, &number)) {
		text_put(to, arg_text(&number, &scratch));
		return;
	}
	if (type == LUA_STRING) {
		text_put(to, "\"");
		text_put_string(to, value);
		text_put(to, "\"");
		return;
	}
	lua_items_init(&items, to->rec);
	while (type == LUA_TABLE && depth < TABLE_DEPTH &&
	       (table = lua_items_extra(&items, IOTRACE_LUA_TABLE)) && table->value != value->value)
		;
	if (!table || !depth) {
		text_put(to, names[type] ?: "?");
		snprintf(scratch.text, sizeof(scratch.text), ": 0x%llx%s",
			 value->value & LUA_ADDRESS_MASK, table ? " " : "");
		/* The address of a light userdata is in a table of the VM's. */
		text_put(to, names[type] && type > LUA_LIGHTUD ? scratch.text : "");
	}
	if (table)
		text_put_entries(to, &items, table, depth);
}

static u8 *lua_put_value(u8 *to, enum arg_role role, const struct iotrace_rec_lua *rec,
			 const struct iotrace_lua_item *value)
{
	struct value_text text;
	struct arg number;

	if (number_of(value->value, &number))
		return arg_put_number(to, role, ARG_FLOAT, number.number);
	text.rec = rec;
	text.len = 0;
	if (lua_type_of(value->value) == LUA_STRING) {
		text_put_string(&text, value);
		return arg_put_text(to, role, ARG_STRING, text.text);
	}
	text_put_value(&text, value, 0);
	if (*text.text == '?')
		return arg_put_unknown(to, role);
	return arg_put_text(to, role, ARG_WORD, text.text);
}

u8 *lua_put_values(u8 *to, struct lua_items *items, enum arg_role role)
{
	const struct iotrace_lua_item *value;

	while ((value = lua_items_value(items)))
		to = lua_put_value(to, role, items->rec, value);
	return items->rec->flags & IOTRACE_LUA_CUT ? arg_put_text(to, role, ARG_WORD, "...") : to;
}

u8 *lua_put_locals(u8 *to, const struct iotrace_rec_lua *rec)
{
	const struct iotrace_lua_item *name, *value;
	unsigned int left = LUA_LOCALS_MAX;
	struct value_text text;
	struct lua_items items;

	text.rec = rec;
	lua_items_init(&items, rec);
	while ((name = lua_items_extra(&items, IOTRACE_LUA_LOCAL)) && left-- &&
	       (value = lua_items_extra(&items, IOTRACE_LUA_PART))) {
		text.len = 0;
		text_put_string(&text, name);
		text_put(&text, " = ");
		text_put_value(&text, value, 0);
		to = arg_put_text(to, ROLE_LOCAL, ARG_WORD, text.text);
	}
	if (name || (rec->flags & IOTRACE_LUA_MORE_LOCALS))
		to = arg_put_text(to, ROLE_LOCAL, ARG_WORD, "...");
	return to;
}
