// SPDX-License-Identifier: GPL-2.0
#include <xxhash.h>

#include "base/escape.h"
#include "output/html/data.h"

#define TEXT_MAX 4096
/* What a word's place, or a number, is reckoned to take. */
#define INDEX_BYTES 7

struct word {
	u64 key;
	const char *text;
	size_t len;
	u32 index;
	UT_hash_handle hh;
};

/* A JSON string with no < in it, so that it cannot end the element that holds it. */
static const char *quote(const char *text, size_t len)
{
	static char json[TEXT_MAX * ESCAPE_GROWTH + ESCAPE_EXTRA], safe[sizeof(json) + 1];
	const char *end = escape_json(json, text, min_u64(len, TEXT_MAX));
	char *to = safe;

	for (const char *at = json; at < end; at++) {
		if (*at == '<')
			to = stpcpy(to, "\\u003c");
		else
			*to++ = *at;
	}
	*to = '\0';
	return safe;
}

void data_text(struct page_data *data, const char *key, const char *text, size_t size)
{
	char fitted[TEXT_MAX];
	const char *quoted = quote(fitted, escape_fit(fitted, min_u64(size, TEXT_MAX), text));

	data->room -= (s64)strlen(quoted) + 1;
	json_literal(&data->json, key, quoted);
}

static struct word *data_add_word(struct page_data *data, u64 key, const char *text, size_t len)
{
	struct word *word = data->room > 0 ? malloc(sizeof(*word)) : NULL;

	if (!word)
		return NULL;
	*word = (struct word){ key, text, len, .index = HASH_COUNT(data->words) };
	data->room -= (s64)strlen(quote(text, len)) + 1;
	if (table_add(data->words, word))
		return word;
	free(word);
	return NULL;
}

void data_word(struct page_data *data, const char *text, size_t len)
{
	u64 key = XXH3_64bits(text, len);
	struct word *word = table_find(data->words, key) ?: data_add_word(data, key, text, len);

	data->room -= INDEX_BYTES;
	if (word)
		json_u64(&data->json, NULL, word->index);
	else
		json_literal(&data->json, NULL, "null");
}

void data_end_words(struct page_data *data, const char *key)
{
	json_open(&data->json, key, '[');
	for (const struct word *word = data->words; word; word = word->hh.next)
		json_literal(&data->json, NULL, quote(word->text, word->len));
	json_close(&data->json, ']');
	table_clear(data->words, free);
}

void data_time(struct page_data *data, const char *key, u64 time_ns)
{
	char text[NUMBER_SIZE + 2] = "-";
	bool early = time_ns < data->begin_ns;

	*put_decimal(text + early, early ? data->begin_ns - time_ns : time_ns - data->begin_ns) =
		'\0';
	json_literal(&data->json, key, text);
}
