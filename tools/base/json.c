// SPDX-License-Identifier: GPL-2.0
#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"

#define KEY_ROOM 64

/* Starts a member, and returns room for @size bytes of its value. */
static char *json_member(struct json *json, const char *key, size_t size)
{
	char *to = out_begin(json->out, KEY_ROOM + size);

	if (json->comma)
		*to++ = ',';
	json->comma = true;
	if (key) {
		*to++ = '"';
		to = stpcpy(to, key);
		*to++ = '"';
		*to++ = ':';
	}
	return to;
}

struct json json_begin_line(struct out *out, const char *type)
{
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_string(&json, "type", type);
	return json;
}

void json_end_line(struct json *json)
{
	out_string(json->out, "}\n");
}

void json_u64(struct json *json, const char *key, u64 value)
{
	out_end(json->out, put_decimal(json_member(json, key, NUMBER_SIZE), value));
}

void json_literal(struct json *json, const char *key, const char *text)
{
	out_end(json->out, stpcpy(json_member(json, key, strlen(text) + 1), text));
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}

void json_bytes(struct json *json, const char *key, const char *text, size_t len)
{
	char *to;

	len = min_u64(len, OUT_TEXT_MAX);
	to = json_member(json, key, len * ESCAPE_GROWTH + ESCAPE_EXTRA);
	out_end(json->out, escape_json(to, text, len));
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		json_bytes(json, key, text, strnlen(text, OUT_TEXT_MAX));
}

void json_string_or_null(struct json *json, const char *key, const char *text)
{
	if (text)
		json_string(json, key, text);
	else
		json_literal(json, key, "null");
}

void json_share(struct json *json, const char *key, u64 part, u64 whole)
{
	json_literal(json, key, fraction_text(part, whole).text);
}

void json_open(struct json *json, const char *key, char bracket)
{
	char *to = json_member(json, key, 1);

	*to = bracket;
	out_end(json->out, to + 1);
	json->comma = false;
}

void json_close(struct json *json, char bracket)
{
	out_bytes(json->out, &bracket, 1);
	json->comma = true;
}

void json_strings(struct json *json, const char *key, const struct strings *list)
{
	json_open(json, key, '[');
	for (size_t i = 0; i < list->count; i++)
		json_string(json, NULL, list->items[i]);
	json_close(json, ']');
}
