// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "probe/pairs.h"

static bool parts_words(char c)
{
	return c == '_' || c == '-' || c == ':';
}

/* The length of the whole words among the first @len bytes of @name, and of what follows each. */
static size_t whole_words(const char *name, size_t len)
{
	while (len && !parts_words(name[len - 1]))
		len--;
	return len;
}

bool pair_end_of(const char *name, struct pair_end *end)
{
	static const char *const words[] = { "entry", "return", "start", "done", "begin", "end" };
	size_t stem_len = whole_words(name, strlen(name));

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(name + stem_len, words[i])) {
			*end = (struct pair_end){ stem_len, words[i ^ 1], i % 2, i < 2 };
			return true;
		}
	}
	return false;
}

const struct usdt_site *pair_partner(const struct usdt_sites *sites, const bool *chosen,
				     const struct usdt_site *site)
{
	struct pair_end end;

	if (!pair_end_of(site->name, &end))
		return NULL;
	for (size_t i = 0; i < sites->count; i++) {
		const struct usdt_site *other = &sites->items[i];

		if ((!chosen || chosen[i]) && !strncmp(other->name, site->name, end.stem_len) &&
		    !strcmp(other->name + end.stem_len, end.partner) &&
		    !strcmp(other->provider, site->provider))
			return other;
	}
	return NULL;
}

static void name_by_stem(char name[SPAN_NAME_SIZE], const char *provider, const char *stem,
			 size_t len)
{
	while (len && parts_words(stem[len - 1]))
		len--;
	snprintf(name, SPAN_NAME_SIZE, "%s%s%.*s", provider ?: "", provider && len ? ":" : "",
		 (int)len, stem);
}

void span_name(char name[SPAN_NAME_SIZE], const char *provider, const char *begin, const char *end,
	       bool in_full)
{
	size_t len = 0;

	while (begin[len] && begin[len] == end[len])
		len++;
	len = whole_words(begin, len);
	if (!in_full && len > strspn(begin, "_"))
		name_by_stem(name, provider, begin, len);
	else
		snprintf(name, SPAN_NAME_SIZE, "%s%s%s..%s", provider ?: "", provider ? ":" : "",
			 begin, end);
}

void pair_name(char name[SPAN_NAME_SIZE], const struct usdt_site *site)
{
	name_by_stem(name, site->provider, site->name, whole_words(site->name, strlen(site->name)));
}
