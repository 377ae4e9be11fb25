/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's LUA records, and puts what they hold into words. */
#ifndef LUAJIT_TRACE_RECORD_H
#define LUAJIT_TRACE_RECORD_H

#include "event/args.h"

/* Room for a chunk's name, and for that with a line and any remark. */
#define LUA_FILE_SIZE  (IOTRACE_LUA_TEXT_SIZE + 16)
#define LUA_PLACE_SIZE (LUA_FILE_SIZE + 80)

struct lua_items {
	const struct iotrace_rec_lua *rec;
	const char *at;
	unsigned int taken;
	char file[LUA_FILE_SIZE]; /* of the last frame */
};

void lua_items_init(struct lua_items *items, const struct iotrace_rec_lua *rec);
/* These return NULL after the last. The values come only once all frames have been taken. */
const struct iotrace_lua_item *lua_items_frame(struct lua_items *items);
const struct iotrace_lua_item *lua_items_value(struct lua_items *items);

/* FILE:LINE of the frame just taken, with a remark if it is not certain. */
const char *lua_place(const struct lua_items *items, const struct iotrace_lua_item *frame,
		      char to[LUA_PLACE_SIZE]);
u8 *lua_put_value(u8 *to, enum arg_role role, const struct iotrace_lua_item *value);

/* Sets *@lines, which the caller frees, to a line for each frame; or to NULL if there is none. */
int lua_stack_lines(const struct iotrace_rec_lua *rec, char **lines);

#endif
