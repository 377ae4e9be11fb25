// SPDX-License-Identifier: GPL-2.0
/* What flame.js draws. */
#include "output/html/data.h"

#define FLAME_ROOM (800 << 10)
#define WAITS_ROOM (400 << 10)

void data_flame(struct page_data *data, const char *key, const struct flame *flame, u64 sum_ns,
		u64 count)
{
	const struct flame_stack *stack = flame->stacks;
	struct json *json = &data->json;

	json_open(json, key, '{');
	json_u64(json, "time", sum_ns);
	json_u64(json, "count", count);
	json_open(json, "stacks", '[');
	while (stack && stack->hh.next)
		stack = stack->hh.next;
	for (; stack && data->room > 0; stack = stack->hh.prev) {
		json_open(json, NULL, '[');
		json_u64(json, NULL, stack->weight);
		json_u64(json, NULL, stack->count);
		for (const char *frame = stack->text, *end; *frame; frame = end + !!*end) {
			end = strchrnul(frame, ';');
			data_word(data, frame, end - frame);
		}
		json_close(json, ']');
		data->room -= 24;
	}
	json_close(json, ']');
	json_close(json, '}');
}

void data_add_flames(struct page_data *data, const struct report_model *model)
{
	struct charts *charts = model->charts;

	data->room = FLAME_ROOM;
	data_flame(data, "flame", charts_flame(charts), charts->flame_ns, charts->flame_ios);
	data->room = WAITS_ROOM;
	if (model->has_waits)
		data_flame(data, "waits", &charts->waits, model->verdict.ns, model->verdict.waits);
}
