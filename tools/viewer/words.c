// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "base/error.h"
#include "base/escape.h"
#include "viewer/words.h"

int words_split(const char *line, struct strings *words)
{
	struct event_text word;
	int err = 0;

	while (!err && *(line += strspn(line, " "))) {
		char quote = 0;

		word.len = 0;
		for (; *line && (quote || *line != ' '); line++) {
			if (quote ? *line == quote : *line == '\'' || *line == '"') {
				quote = (char)(quote ? 0 : *line);
				continue;
			}
			if (*line == '\\' && line[1] &&
			    (!quote || (quote == '"' && strchr("\"\\$`", line[1]))))
				line++;
			event_text_bytes(&word, line, 1);
		}
		if (quote)
			return fail_usage("a %c is not closed", quote);
		err = strings_add(words, "%s", event_text_add(&word, ""));
	}
	return err;
}

static bool needs_quotes(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!(isascii(*at) && isalnum(*at)) && !strchr("+,-./:=@_%", *at))
			return true;
	return !*word;
}

void words_add(struct event_text *line, const char *word, bool is_shown)
{
	static char escaped[EVENT_TEXT_SIZE * ESCAPE_GROWTH];
	size_t len = strnlen(word, EVENT_TEXT_SIZE - 1), backslashes = 0;
	bool is_escaped;

	event_text_add(line, line->len ? " " : "");
	if (!needs_quotes(word)) {
		event_text_add(line, word);
		return;
	}
	*escape_text(escaped, word, len) = '\0';
	for (size_t i = 0; i < len; i++)
		backslashes += word[i] == '\\';
	is_escaped = is_shown && strlen(escaped) != len + backslashes;
	event_text_add(line, is_escaped ? "$'" : "'");
	for (const char *at = is_escaped ? escaped : word; *at; at++) {
		if (*at == '\'')
			event_text_add(line, is_escaped ? "\\'" : "'\\''");
		else
			event_text_bytes(line, at, 1);
	}
	event_text_add(line, "'");
}

void words_add_flag(struct event_text *line, const char *typed, bool is_shown)
{
	size_t len = strcspn(typed, " ");

	event_text_add(line, line->len ? " " : "");
	event_text_bytes(line, typed, len);
	if (typed[len])
		words_add(line, typed + len + 1, is_shown);
}
