// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include <iotrace/lua_layout.h>
#include "base/error.h"
#include "luajit/trace/record.h"

/* How much of a chunk that was loaded from a string stands for its name. */
#define SOURCE_SHOWN 40

void lua_items_init(struct lua_items *items, const struct iotrace_rec_lua *rec)
{
	items->rec = rec;
	items->at = (const char *)rec->items;
	items->taken = 0;
	items->file[0] = '\0';
}

static const struct iotrace_lua_item *lua_items_next(struct lua_items *items, unsigned int limit)
{
	size_t left = (const char *)items->rec + items->rec->rec.size - items->at;
	const struct iotrace_lua_item *item = (const void *)items->at;

	if (items->taken >= limit || left < sizeof(*item) || left - sizeof(*item) < item->length)
		return NULL;
	items->taken++;
	items->at += ALIGN_UP(sizeof(*item) + item->length, IOTRACE_REC_ALIGN);
	return item;
}

static void name_chunk(char file[LUA_FILE_SIZE], const struct iotrace_lua_item *frame)
{
	bool cut = frame->flags & IOTRACE_LUA_ITEM_CUT;
	int len = frame->length;

	if (!len)
		snprintf(file, LUA_FILE_SIZE, "?");
	else if (frame->text[0] == '@' || frame->text[0] == '=')
		snprintf(file, LUA_FILE_SIZE, "%s%.*s", cut && frame->text[0] == '@' ? "..." : "",
			 len - 1, frame->text + 1);
	else
		snprintf(file, LUA_FILE_SIZE, "[string \"%.*s%s\"]",
			 (int)min_u64(len, SOURCE_SHOWN), frame->text,
			 len > SOURCE_SHOWN ? "..." : "");
	/* A stack has a line for each frame. */
	for (char *at = file; (at = strchr(at, '\n'));)
		*at = ' ';
}

const struct iotrace_lua_item *lua_items_frame(struct lua_items *items)
{
	const struct iotrace_lua_item *frame =
		lua_items_next(items, min_u64(items->rec->nr_frames, IOTRACE_LUA_FRAMES));

	if (frame && !(frame->flags & IOTRACE_LUA_ITEM_SAME))
		name_chunk(items->file, frame);
	return frame;
}

const struct iotrace_lua_item *lua_items_value(struct lua_items *items)
{
	return lua_items_next(items, items->rec->nr_frames +
					     min_u64(items->rec->nr_values, IOTRACE_LUA_VALUES));
}

const char *lua_place(const struct lua_items *items, const struct iotrace_lua_item *frame,
		      char to[LUA_PLACE_SIZE])
{
	int len = snprintf(to, LUA_PLACE_SIZE, "%s:%u", items->file, frame->line);
	u32 other = frame->other_line ?: frame->line;

	if (frame->trace)
		snprintf(to + len, LUA_PLACE_SIZE - len,
			 " (approximate: trace %u, lines %llu-%llu)", frame->trace,
			 min_u64(other, frame->line), max_u64(other, frame->line));
	else if (frame->flags & IOTRACE_LUA_ITEM_APPROXIMATE)
		snprintf(to + len, LUA_PLACE_SIZE - len, " (approximate)");
	return to;
}

static u64 bits_of(double number)
{
	u64 bits;

	memcpy(&bits, &number, sizeof(bits));
	return bits;
}

u8 *lua_put_value(u8 *to, enum arg_role role, const struct iotrace_lua_item *value)
{
	static const char *const names[LUA_TYPES] = {
		[LUA_NIL] = "nil",	    [LUA_FALSE] = "false",   [LUA_TRUE] = "true",
		[LUA_LIGHTUD] = "userdata", [LUA_THREAD] = "thread", [LUA_FUNCTION] = "function",
		[LUA_CDATA] = "cdata",	    [LUA_TABLE] = "table",   [LUA_USERDATA] = "userdata",
	};
	enum lua_type type = lua_type_of(value->value);
	char text[IOTRACE_LUA_TEXT_SIZE + 8];
	int len;

	if (lua_is_integer(value->value))
		return arg_put_number(to, role, ARG_FLOAT, bits_of((int32_t)value->value));
	if (type == LUA_NUMBER)
		return arg_put_number(to, role, ARG_FLOAT, value->value);
	if (type == LUA_STRING) {
		len = snprintf(text, sizeof(text), "%.*s", value->length, value->text);
		if (len < value->length || (value->flags & IOTRACE_LUA_ITEM_CUT))
			snprintf(text + len, sizeof(text) - len, "...");
		return arg_put_text(to, role, ARG_STRING, text);
	}
	if (!names[type])
		return arg_put_unknown(to, role);
	/* The address of a light userdata is in a table of the VM's. */
	if (type <= LUA_LIGHTUD)
		return arg_put_text(to, role, ARG_WORD, names[type]);
	snprintf(text, sizeof(text), "%s: 0x%llx", names[type], value->value & LUA_ADDRESS_MASK);
	return arg_put_text(to, role, ARG_WORD, text);
}

int lua_stack_lines(const struct iotrace_rec_lua *rec, char **lines)
{
	char text[(IOTRACE_LUA_FRAMES + 1) * LUA_PLACE_SIZE], *at = text;
	const struct iotrace_lua_item *frame;
	struct lua_items items;

	lua_items_init(&items, rec);
	while ((frame = lua_items_frame(&items)))
		at = stpcpy(at + strlen(lua_place(&items, frame, at)), "\n");
	if (rec->flags & IOTRACE_LUA_CUT)
		at = stpcpy(at, "[cut short]\n");
	*lines = at > text ? strndup(text, at - text - 1) : NULL;
	return *lines || at == text ? 0 : fail_memory();
}
