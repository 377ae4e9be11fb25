// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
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

/* A stack has a line for each frame. */
static void lua_one_line(char *text)
{
	while ((text = strchr(text, '\n')))
		*text = ' ';
}

static void name_chunk(char file[LUA_FILE_SIZE], const struct iotrace_lua_item *frame)
{
	bool cut = frame->flags & IOTRACE_LUA_ITEM_CUT;
	int len = (int)strnlen(frame->text, frame->length);

	if (!len)
		snprintf(file, LUA_FILE_SIZE, "?");
	else if (frame->text[0] == '@' || frame->text[0] == '=')
		*(char *)mempcpy(stpcpy(file, cut && frame->text[0] == '@' ? "..." : ""),
				 frame->text + 1, len - 1) = '\0';
	else
		snprintf(file, LUA_FILE_SIZE, "[string \"%.*s%s\"]",
			 (int)min_u64(len, SOURCE_SHOWN), frame->text,
			 len > SOURCE_SHOWN ? "..." : "");
	lua_one_line(file);
}

const struct iotrace_lua_item *lua_items_frame(struct lua_items *items)
{
	const struct iotrace_lua_item *frame =
		lua_items_next(items, min_u64(items->rec->nr_frames, IOTRACE_LUA_FRAMES));
	size_t at, len;

	if (!frame)
		return NULL;
	if (!(frame->flags & IOTRACE_LUA_ITEM_SAME))
		name_chunk(items->file, frame);
	at = min_u64(strnlen(frame->text, frame->length) + 1, frame->length);
	len = min_u64(frame->length - at, LUA_NAME_SIZE - 1);
	*(char *)mempcpy(items->name, frame->text + at, len) = '\0';
	lua_one_line(items->name);
	return frame;
}

const struct iotrace_lua_item *lua_items_value(struct lua_items *items)
{
	return lua_items_next(items, items->rec->nr_frames +
					     min_u64(items->rec->nr_values, IOTRACE_LUA_VALUES));
}

const struct iotrace_lua_item *lua_items_extra(struct lua_items *items, enum iotrace_lua_extra kind)
{
	const struct iotrace_lua_item *item;

	while ((item = lua_items_next(items, UINT_MAX)))
		if (items->taken > (unsigned int)items->rec->nr_frames + items->rec->nr_values &&
		    item->extra == kind)
			break;
	return item;
}

const struct iotrace_lua_item *lua_extra(const struct iotrace_rec_lua *rec,
					 enum iotrace_lua_extra kind)
{
	struct lua_items items;

	lua_items_init(&items, rec);
	return lua_items_extra(&items, kind);
}

static char *put_place(char *to, const char *file, u32 line)
{
	return put_decimal(stpcpy(stpcpy(to, file), ":"), line);
}

/* The trace is left out, or one line would have a row for each trace that runs it. */
static char *put_doubt(char *to, const struct iotrace_lua_item *frame)
{
	u32 other = frame->other_line ?: frame->line;

	if (other != frame->line)
		return to + sprintf(to, " (approximate: lines %llu-%llu)",
				    min_u64(other, frame->line), max_u64(other, frame->line));
	return stpcpy(to, frame->flags & IOTRACE_LUA_ITEM_APPROXIMATE ? " (approximate)" : "");
}

const char *lua_place(const struct lua_items *items, const struct iotrace_lua_item *frame,
		      char to[LUA_PLACE_SIZE])
{
	put_doubt(put_place(to, items->file, frame->line), frame);
	return to;
}

/* In the words of debug.traceback(), but it does not repeat a path or a source. */
static char *put_function(char *to, const struct lua_items *items,
			  const struct iotrace_lua_item *frame)
{
	if (*items->name)
		return stpcpy(stpcpy(stpcpy(to, " in function '"), items->name), "'");
	if (!frame->first_line && frame->line)
		return stpcpy(to, " in main chunk");
	return stpcpy(put_place(stpcpy(to, " in function <"),
				strchr(items->file, '"') ? "string" : basename(items->file),
				frame->first_line),
		      ">");
}

struct script_place lua_script_place(const struct iotrace_rec_lua *rec,
				     char text[REQUEST_TEXT_SIZE])
{
	const struct iotrace_lua_item *request = lua_extra(rec, IOTRACE_LUA_REQUEST);

	if (request)
		snprintf(text, REQUEST_TEXT_SIZE, "*%llu %.*s%s", request->value, request->length,
			 request->text, request->flags & IOTRACE_LUA_ITEM_CUT ? "..." : "");
	return (struct script_place){ .coroutine = lua_coroutine(rec),
				      .request = request ? text : NULL };
}

int lua_stack_lines(const struct iotrace_rec_lua *rec, char **lines)
{
	char text[(IOTRACE_LUA_FRAMES + 1) * 2 * LUA_PLACE_SIZE], *at = text;
	const struct iotrace_lua_item *frame;
	struct lua_items items;

	lua_items_init(&items, rec);
	while ((frame = lua_items_frame(&items))) {
		at = put_function(put_place(at, items.file, frame->line), &items, frame);
		at = stpcpy(put_doubt(at, frame), "\n");
	}
	if (rec->flags & IOTRACE_LUA_CUT)
		at = stpcpy(at, "[cut short]\n");
	*lines = at > text ? strndup(text, at - text - 1) : NULL;
	return *lines || at == text ? 0 : fail_memory();
}
