// SPDX-License-Identifier: GPL-2.0
/* The verdict as data for verdict.js. Its lists are short, so it needs no allowance. */
#include "output/html/data.h"

#define TEXT_SIZE      1000
#define SETTINGS_SHOWN 2

/* [share, time, cause, because] */
static void put_reason(struct page_data *data, u64 ns, u64 all_ns, enum cause cause,
		       const char *because)
{
	json_open(&data->json, NULL, '[');
	data_text(data, NULL, share_text(ns, all_ns).text, TEXT_SIZE);
	data_text(data, NULL, span_text(ns).text, TEXT_SIZE);
	data_text(data, NULL, cause_name(cause), TEXT_SIZE);
	data_text(data, NULL, because, TEXT_SIZE);
	json_close(&data->json, ']');
}

static void put_longest(struct page_data *data, struct sample *sample)
{
	const struct record_wait *wait = (const void *)sample->rec;
	struct event_text words;

	words.len = 0;
	event_text_wait_call(&words, &sample->context, wait);
	event_text_add(&words, " in ");
	json_open(&data->json, "longest", '{');
	data_text(data, "title", event_text_waiter(&words, wait), TEXT_SIZE);
	json_open(&data->json, "parts", '[');
	for (size_t i = 0; i < wait->nr_parts; i++) {
		struct short_text scratch;
		struct reason reason = part_reason(&sample->context, &wait->parts[i], &scratch);

		words.len = 0;
		event_text_reason(&words, &reason);
		event_text_add(&words, reason.chain ? "; chain: " : "");
		event_text_frames(&words, reason.chain ?: "");
		put_reason(data, wait->parts[i].ns, wait->duration_ns, reason.cause, words.text);
	}
	json_close(&data->json, ']');
	json_close(&data->json, '}');
}

static void put_settings(struct page_data *data, const char *lines)
{
	struct event_text words;

	json_open(&data->json, "settings", '[');
	for (size_t i = 0; i < SETTINGS_SHOWN && *lines; i++) {
		size_t len = strcspn(lines, "\n");

		words.len = 0;
		data_text(data, NULL, event_text_bytes(&words, lines, len), TEXT_SIZE);
		lines += len + !!lines[len];
	}
	json_close(&data->json, ']');
}

void data_add_verdict(struct page_data *data, const struct verdict *verdict)
{
	struct event_text words;

	words.len = 0;
	json_open(&data->json, "verdict", '{');
	data_text(data, "headline", verdict_headline(&words, verdict), TEXT_SIZE);
	json_open(&data->json, "causes", '[');
	for (size_t i = 0; i < verdict->nr_rows; i++) {
		const struct verdict_row *row = &verdict->rows[i];

		words.len = 0;
		put_reason(data, row->ns, verdict->ns, row->reason.cause,
			   verdict_because(&words, row));
	}
	json_close(&data->json, ']');
	if (verdict->longest.count)
		put_longest(data, verdict->longest.items[0]);
	if (verdict->nr_rows && verdict->rows[0].reason.settings && verdict_blames_storage(verdict))
		put_settings(data, verdict->rows[0].reason.settings);
	json_close(&data->json, '}');
}
