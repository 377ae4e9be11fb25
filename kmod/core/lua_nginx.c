// SPDX-License-Identifier: GPL-2.0
/* nginx's Lua module keeps each coroutine's request in a word that OpenResty's LuaJIT adds to it. */
#include "core/lua_reader.h"

#define LUA_THREAD_EXTRA 96

#define NGINX_SIGNATURE	  0x50545448 /* "HTTP" */
#define NGINX_METHOD_SIZE 16
#define NGINX_URI_SIZE	  96

enum {
	REQUEST_CONNECTION = 8,
	/* Where the method is depends on the version and the modules. */
	REQUEST_METHOD_MIN = 256,
	REQUEST_METHOD_MAX = 2048,

	/* From the method. A text is a length and an address. */
	METHOD_START_MS = -8,
	METHOD_VERSION = 8,
	METHOD_URI = 32,
	METHOD_NAME = 96,

	CONNECTION_FD = 24,
	CONNECTION_LOG = 80,
	LOG_CONNECTION = 16,
};

/* Milliseconds, a method's bit, and one of HTTP's versions. */
static bool nginx_is_method(const struct lua_walk *walk, u64 at)
{
	u64 version = lua_peek(walk, at + METHOD_VERSION, 8);

	return (version == 9 || (version >= 1000 && version <= 3000 && version % 1000 <= 9)) &&
	       is_power_of_2(lua_peek(walk, at, 8)) &&
	       lua_peek(walk, at + METHOD_START_MS, 8) < MSEC_PER_SEC &&
	       lua_peek(walk, at + METHOD_NAME, 8) - 1 < NGINX_METHOD_SIZE;
}

static u64 nginx_find_method(struct lua_reader *reader, u64 request)
{
	u32 at;

	if (reader->method_at && nginx_is_method(&reader->walk, request + reader->method_at))
		return request + reader->method_at;
	for (at = REQUEST_METHOD_MIN; at < REQUEST_METHOD_MAX; at += sizeof(u64)) {
		if (nginx_is_method(&reader->walk, request + at)) {
			reader->method_at = at;
			return request + at;
		}
	}
	return 0;
}

static struct lua_name nginx_text(const struct lua_walk *walk, u64 at)
{
	return (struct lua_name){ .length = lua_peek(walk, at, 4),
				  .at = lua_peek(walk, at + 8, 8) };
}

void iotrace_lua_add_request(struct lua_reader *reader)
{
	const struct lua_walk *walk = &reader->walk;
	u64 request = lua_peek(walk, reader->rec->thread + LUA_THREAD_EXTRA, 8), connection, method;
	struct iotrace_lua_item *item;
	struct lua_name uri;

	if (!request || lua_peek(walk, request, 4) != NGINX_SIGNATURE)
		return;
	connection = lua_peek(walk, request + REQUEST_CONNECTION, 8);
	/* A timer has a request that is made up, with no socket. */
	if ((s32)lua_peek(walk, connection + CONNECTION_FD, 4) < 0)
		return;
	method = nginx_find_method(reader, request);
	if (!method)
		return;

	uri = nginx_text(walk, method + METHOD_URI);
	item = iotrace_lua_add_item(reader, 0, 0, 0);
	iotrace_lua_append(reader, item, nginx_text(walk, method + METHOD_NAME), NGINX_METHOD_SIZE);
	iotrace_lua_append(reader, item, (struct lua_name){ .word = " ", .length = 1 }, 1);
	iotrace_lua_append(reader, item, uri, NGINX_URI_SIZE);
	item->extra = IOTRACE_LUA_REQUEST;
	item->flags = uri.length > NGINX_URI_SIZE ? IOTRACE_LUA_ITEM_CUT : 0;
	item->value =
		lua_peek(walk, lua_peek(walk, connection + CONNECTION_LOG, 8) + LOG_CONNECTION, 8);
	item->count =
		iotrace_lua_key(item->value, request, lua_peek(walk, method + METHOD_START_MS, 8));
}
