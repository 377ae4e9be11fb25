// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/textfile.h"
#include "recording/log_fields.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-@"
#define REPLACEMENT	0xfffd

/* clang-format off */
static const char *const time_names[] = {
	"time", "ts", "timestamp", "@timestamp", "t", "@t", "date", "datetime", "asctime",
	"timeMillis", "time_local", "time_iso8601", "start_time", "__REALTIME_TIMESTAMP", NULL
};

static const char *const message_names[] = { "msg", "message", "@message", "@m", "log", "event", NULL };
/* clang-format on */

/* Its value has its quotes. In logfmt a word may have no name. */
struct log_field {
	const char *name, *value, *end;
	size_t name_len;
};

struct field_walk {
	const char *at;
	bool is_json;
};

bool log_has_fields(const char *line)
{
	size_t len = strspn(line, NAME_CHARACTERS);

	return *line == '{' ? *skip_blanks(line + 1) == '"' : len && line[len] == '=';
}

static struct field_walk field_walk(const char *line)
{
	return (struct field_walk){ line + (*line == '{'), *line == '{' };
}

static const char *skip_string(const char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return at + !!*at;
}

static const char *skip_json_value(const char *at)
{
	size_t depth = 0;

	while (*at && (depth || !strchr(",}] \t", *at))) {
		depth += *at == '{' || *at == '[';
		depth -= *at == '}' || *at == ']';
		at = *at == '"' ? skip_string(at) : at + 1;
	}
	return at;
}

static bool take_json_field(const char *at, struct log_field *field)
{
	const char *end = *at == '"' ? skip_string(at) : "";

	if (*skip_blanks(end) != ':')
		return false;
	field->name = at + 1;
	field->name_len = end - at - 2;
	field->value = skip_blanks(skip_blanks(end) + 1);
	field->end = skip_json_value(field->value);
	return true;
}

static bool take_logfmt_field(const char *at, struct log_field *field)
{
	size_t len = strspn(at, NAME_CHARACTERS);

	field->name = at;
	field->name_len = at[len] == '=' ? len : 0;
	field->value = at + (field->name_len ? len + 1 : 0);
	field->end = *field->value == '"' ? skip_string(field->value) :
					    field->value + strcspn(field->value, " \t");
	return *at;
}

static bool field_walk_next(struct field_walk *walk, struct log_field *field)
{
	const char *at = skip_blanks(walk->at);

	if (walk->is_json ? !take_json_field(skip_blanks(at + (*at == ',')), field) :
			    !take_logfmt_field(at, field))
		return false;
	walk->at = field->end;
	return true;
}

static bool field_is(const struct log_field *field, const char *const *names)
{
	for (; *names; names++)
		if (strlen(*names) == field->name_len &&
		    !strncasecmp(*names, field->name, field->name_len))
			return true;
	return false;
}

bool log_fields_find_time(const struct log_clock *clock, const char *line, struct log_time *time)
{
	struct field_walk walk = field_walk(line);
	struct log_field field;

	while (field_walk_next(&walk, &field)) {
		if (!field_is(&field, time_names))
			continue;
		/* MongoDB has "t":{"$date":"..."}. */
		if (!strncmp(field.value, "{\"$date\"", strlen("{\"$date\"")))
			take_json_field(field.value + 1, &field);
		if (log_time_parse(clock, field.value + (*field.value == '"'), LOG_IN_FIELD, time))
			return true;
	}
	return false;
}

/* The value of the \uXXXX at @at, or -1. */
static int code_unit(const char *at)
{
	char digits[5] = "";

	if (strncmp(at, "\\u", 2) != 0 || strspn(at + 2, "0123456789abcdefABCDEF") < 4)
		return -1;
	return (int)strtol(memcpy(digits, at + 2, 4), NULL, 16);
}

/* Adds what the backslash at @at begins, and returns what follows that. */
static const char *draft_escape(struct note_draft *draft, const char *at)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
	int code = code_unit(at), low;
	u8 bytes[4];

	if (code < 0) {
		note_draft_add(draft, letter ? &meanings[letter - letters] : at, 1);
		return at + 1 + !!letter;
	}
	at += strlen("\\uXXXX");
	low = code_unit(at);
	if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
		at += strlen("\\uXXXX");
	}
	if (!code || !utf8proc_codepoint_valid(code))
		code = REPLACEMENT;
	note_draft_add(draft, (char *)bytes, utf8proc_encode_char(code, bytes));
	return at;
}

static void draft_string(struct note_draft *draft, const char *at)
{
	for (at++; *at && *at != '"';) {
		size_t len = strcspn(at, "\\\"");

		note_draft_add(draft, at, len);
		at = at[len] == '\\' ? draft_escape(draft, at + len) : at + len;
	}
}

static void draft_field(struct note_draft *draft, const struct log_field *field)
{
	size_t len = field->end - field->value;
	bool is_quoted = len <= 2 || memchr(field->value, ' ', len);

	note_draft_add(draft, " ", !!draft->len);
	note_draft_add(draft, field->name, field->name_len);
	note_draft_add(draft, "=", !!field->name_len);
	if (*field->value != '"') {
		note_draft_add(draft, field->value, len);
		return;
	}
	note_draft_add(draft, "\"", is_quoted);
	draft_string(draft, field->value);
	note_draft_add(draft, "\"", is_quoted);
}

/* Returns where the value that it has added is, or NULL. */
static const char *draft_message(struct note_draft *draft, const char *line)
{
	struct field_walk walk = field_walk(line);
	struct log_field field;

	while (field_walk_next(&walk, &field)) {
		if (!field_is(&field, message_names) || (walk.is_json && *field.value != '"'))
			continue;
		if (*field.value == '"')
			draft_string(draft, field.value);
		else
			note_draft_add(draft, field.value, field.end - field.value);
		while (draft->len && isspace((u8)draft->text[draft->len - 1]))
			draft->text[--draft->len] = '\0';
		return field.value;
	}
	return NULL;
}

void log_fields_draft(const char *line, const struct log_time *time, struct note_draft *draft)
{
	const char *message = draft_message(draft, line);
	struct field_walk walk = field_walk(line);
	struct log_field field;

	while (field_walk_next(&walk, &field)) {
		bool is_time = field.end > time->start && field.value < time->end &&
			       (field.value >= time->start - 1 || field_is(&field, time_names));

		if (field.value != message && !is_time)
			draft_field(draft, &field);
	}
	/* What is not well formed is kept as it is. */
	walk.at = skip_blanks(walk.at);
	walk.at += *walk.at == '}';
	note_draft_add(draft, walk.at, strlen(walk.at));
}
