/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's LUA records, and puts what they hold into words. */
#ifndef LUAJIT_TRACE_RECORD_H
#define LUAJIT_TRACE_RECORD_H

#include "event/script_place.h"

/* Room for a chunk's name, and for that with a line and any remark. */
#define LUA_FILE_SIZE  (IOTRACE_LUA_TEXT_SIZE + 16)
#define LUA_PLACE_SIZE (LUA_FILE_SIZE + 80)
#define LUA_NAME_SIZE  64

struct lua_items {
	const struct iotrace_rec_lua *rec;
	const char *at;
	unsigned int taken;
	char file[LUA_FILE_SIZE]; /* these two are of the last frame */
	char name[LUA_NAME_SIZE]; /* its function's, or empty */
};

void lua_items_init(struct lua_items *items, const struct iotrace_rec_lua *rec);
/* These return NULL after the last. The values come only once all frames have been taken. */
const struct iotrace_lua_item *lua_items_frame(struct lua_items *items);
const struct iotrace_lua_item *lua_items_value(struct lua_items *items);
/* The next of this kind. It passes over all else. */
const struct iotrace_lua_item *lua_items_extra(struct lua_items *items,
					       enum iotrace_lua_extra kind);
/* The first, or NULL. */
const struct iotrace_lua_item *lua_extra(const struct iotrace_rec_lua *rec,
					 enum iotrace_lua_extra kind);

/* 0 for the main thread, whose calls are those of the task that runs it. */
static inline u64 lua_coroutine(const struct iotrace_rec_lua *rec)
{
	return rec->flags & IOTRACE_LUA_MAIN ? 0 : rec->thread;
}

/* FILE:LINE of the frame just taken, with a remark if it is not certain. */
const char *lua_place(const struct lua_items *items, const struct iotrace_lua_item *frame,
		      char to[LUA_PLACE_SIZE]);
/* All but the depth. Its request, if it has one, is put in @text. */
struct script_place lua_script_place(const struct iotrace_rec_lua *rec,
				     char text[REQUEST_TEXT_SIZE]);

/* Sets *@lines, which the caller frees, to a line for each frame; or to NULL if there is none. */
int lua_stack_lines(const struct iotrace_rec_lua *rec, char **lines);

#endif
