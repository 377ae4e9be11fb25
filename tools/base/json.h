/* SPDX-License-Identifier: GPL-2.0 */
/* Writes JSON objects, one to a line. Keys are the tool's own; in an array, pass NULL. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/out.h"
#include "base/text.h"

struct json {
	struct out *out;
	bool comma; /* the next member follows another */
};

struct json json_begin_line(struct out *out, const char *type);
void json_end_line(struct json *json);

void json_u64(struct json *json, const char *key, u64 value);
void json_bool(struct json *json, const char *key, bool value);
/* @text is already JSON, and the tool's own. */
void json_literal(struct json *json, const char *key, const char *text);
void json_bytes(struct json *json, const char *key, const char *text, size_t len);
/* Leaves the key out if @text is NULL. */
void json_string(struct json *json, const char *key, const char *text);
void json_string_or_null(struct json *json, const char *key, const char *text);
/* @part of @whole, from 0 to 1. */
void json_share(struct json *json, const char *key, u64 part, u64 whole);
void json_strings(struct json *json, const char *key, const struct strings *list);

/* @bracket is [ or {, and then its partner. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

#endif
