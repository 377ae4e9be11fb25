// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>

#include "base/textfile.h"
#include "recording/log_fields.h"
#include "recording/log_line.h"

#define DIGITS "0123456789"
/* How far into a line's text its level or tag may be. */
#define LABEL_REACH 80

static const char *skip_colors(const char *at)
{
	const char *codes;

	while (*at == '\033' && note_color(at, &codes))
		at += note_color(at, &codes);
	return at;
}

/* Of the level at @at, or 0. Only in brackets can it be in lower case. */
static size_t level_length(const char *at, bool in_brackets)
{
	static const char *const levels[] = { "TRACE", "DEBUG", "INFO",	   "NOTICE",   "NOTE",
					      "LOG",   "WARN",	"WARNING", "ERROR",    "SEVERE",
					      "CRIT",  "FATAL", "PANIC",   "CRITICAL", "DETAIL" };
	size_t len = 0;

	while (isalpha((u8)at[len]))
		len++;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (strlen(levels[i]) == len &&
		    !(in_brackets ? strncasecmp : strncmp)(at, levels[i], len))
			return len;
	return 0;
}

bool log_line_has_label(const char *text)
{
	for (size_t i = 0; text[i] && i < LABEL_REACH; i++) {
		const char *at = skip_colors(text + i);
		bool follows_letter = i && isalpha((u8)text[i - 1]);
		size_t digits = *at == '[' ? strspn(at + 1, DIGITS) : 0;

		if (!follows_letter || at > text + i ? level_length(at, i && text[i - 1] == '[') :
						       digits && !strncmp(at + 1 + digits, "]:", 2))
			return true;
	}
	return false;
}

/* Each after_ function returns where the time would be in a line of its kind, or NULL. */
static const char *after_nothing(const char *line)
{
	return line;
}

/* "<13>" in RFC 3164, and "<13>1 " in RFC 5424 */
static const char *after_priority(const char *line)
{
	const char *at = *line == '<' ? line + 1 + strspn(line + 1, DIGITS) : "";

	if (*at++ != '>')
		return NULL;
	return *at == '1' && blank_length(at + 1) ? skip_blanks(at + 1) : at;
}

/* Redis's "310:M " */
static const char *after_role(const char *line)
{
	const char *at = line + strspn(line, DIGITS);

	if (at == line || *at != ':' || !isupper((u8)at[1]) || !blank_length(at + 2))
		return NULL;
	return skip_blanks(at + 2);
}

static const char *after_letter(const char *line)
{
	return *line && strchr("IWEF", *line) && isdigit((u8)line[1]) ? line + 1 : NULL;
}

/* "INFO ", "[info] ", or Ruby's "I, " */
static const char *after_level(const char *line)
{
	const char *at = line + (*line == '[');
	size_t len = level_length(at, at > line) ?: isupper((u8)*at) && at[1] == ',';

	if (!len)
		return NULL;
	at = skip_colors(at + len);
	return skip_blanks(at + strspn(at, " ]:,|-"));
}

/* Cassandra's "INFO [main] " */
static const char *after_thread(const char *line)
{
	const char *at = after_level(line);

	at = at && *at == '[' ? strchr(at, ']') : NULL;
	return at ? skip_blanks(at + 1) : NULL;
}

/* The JVM's "[0.024s]", which it puts before timemillis */
static const char *after_uptime(const char *line)
{
	const char *at = *line == '[' ? line + 1 + strspn(line + 1, DIGITS ".,") : "";

	return strncmp(at, "s][", 3) ? NULL : at + 2;
}

/* "10.0.0.1 - alice " */
static const char *after_client(const char *line)
{
	const char *at = strchr(line, '[');

	while (at && !(isdigit((u8)at[1]) && isdigit((u8)at[2]) && at[3] == '/'))
		at = strchr(at + 1, '[');
	return at;
}

static const struct {
	const char *(*after)(const char *line);
	enum log_place place;
} log_prefixes[] = {
	{ after_nothing, LOG_AT_START },    { after_priority, LOG_AFTER_PREFIX },
	{ after_role, LOG_AFTER_PREFIX },   { after_letter, LOG_AFTER_LETTER },
	{ after_level, LOG_AFTER_PREFIX },  { after_thread, LOG_AFTER_PREFIX },
	{ after_uptime, LOG_AFTER_PREFIX }, { after_client, LOG_AFTER_CLIENT },
};

/* Whether it begins the line, and stands apart from the text, as in a note that is typed. */
static bool stands_first(const char *line, const struct log_time *time)
{
	bool has_bracket = *line == '[';
	const char *end = time->end;

	if (skip_blanks(line + has_bracket) != time->start || (has_bracket && *end++ != ']'))
		return false;
	return !*end || blank_length(end) || (strchr(":,;", *end) && !isdigit((u8)end[1]));
}

static bool find_after_prefix(const struct log_clock *clock, const char *line,
			      struct log_time *time)
{
	for (size_t i = 0; i < ARRAY_SIZE(log_prefixes); i++) {
		const char *at = log_prefixes[i].after(line);
		unsigned int places = log_prefixes[i].place;

		if (at && *at == '[') {
			at = skip_blanks(at + 1);
			places |= places == LOG_AFTER_CLIENT ? 0 : LOG_IN_BRACKETS;
		}
		if (at && log_time_parse(clock, skip_colors(at), places, time))
			return true;
	}
	return false;
}

bool log_line_find_time(const struct log_clock *clock, const char *line, struct log_time *time)
{
	if (clock->format && log_time_search(clock, line, time))
		return true;
	if (log_has_fields(line) ? !log_fields_find_time(clock, line, time) :
				   !find_after_prefix(clock, skip_colors(line), time))
		return false;
	time->is_plain &= stands_first(line, time);
	return true;
}

const char *log_line_take_tid(const char *at, u32 *tid)
{
	const char *digits = *at == '[' ? skip_blanks(at + 1) : "";
	size_t count = strspn(digits, DIGITS);
	u64 value = count && count < 8 ? strtoul(digits, NULL, 10) : PID_LIMIT;

	if (value >= PID_LIMIT || digits[count] != ']')
		return at;
	*tid = value;
	return skip_blanks(digits + count + 1 + (digits[count + 1] == ':'));
}

/* Where the blanks that end at @at begin. */
static const char *before_blanks(const char *line, const char *at)
{
	const char *start = line;

	while (skip_blanks(start) < at)
		start = skip_blanks(start) + 1;
	return start;
}

void log_line_draft(const char *line, const struct log_time *time, struct note_draft *draft,
		    u32 *tid)
{
	const char *start = time->start, *end = skip_colors(time->end), *before, *rest;

	note_draft_clear(draft);
	if (log_has_fields(line)) {
		log_fields_draft(line, time, draft);
		return;
	}
	before = before_blanks(line, start);
	if (before > line && before[-1] == '[' && *end == ']') {
		start = before - 1;
		end = skip_colors(end + 1);
	}
	if (skip_colors(line) < start)
		note_draft_add(draft, line, start - line);
	rest = skip_blanks(end + (*end && strchr(":,;", *end)));
	if (rest > end && !draft->len)
		rest = log_line_take_tid(rest, tid);
	else if (rest > end && before_blanks(line, start) == start && start[-1] != '[')
		note_draft_add(draft, " ", 1);
	note_draft_add(draft, rest, strlen(rest));
}
