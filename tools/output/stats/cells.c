// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdio.h>

#include "output/rows.h"
#include "output/stats/cells.h"

static struct cell *cells_add(struct cells *cells, const char *key, int kind, const char *text)
{
	assert(cells->count < CELLS_MAX);
	cells->items[cells->count] = (struct cell){ key, kind, .text = text };
	return &cells->items[cells->count++];
}

void cells_add_text(struct cells *cells, const char *key, const char *text)
{
	cells_add(cells, key, CELL_TEXT, text);
}

void cells_add_start(struct cells *cells, const char *key, const char *text, int len)
{
	struct cell *cell = cells_add(cells, key, CELL_TEXT, NULL);

	snprintf(cell->number.text, sizeof(cell->number.text), "%.*s", len, text);
	cell->text = cell->number.text;
}

void cells_add_lines(struct cells *cells, const char *key, const char *lines)
{
	cells_add(cells, key, CELL_LINES, lines);
}

void cells_add_number(struct cells *cells, const char *key, bool known, u64 number)
{
	struct cell *cell = cells_add(cells, key, CELL_LITERAL, NULL);

	*put_decimal(cell->number.text, number) = '\0';
	cell->text = known ? cell->number.text : NULL;
}

void cells_add_rate(struct cells *cells, const char *key, bool known, double rate)
{
	struct cell *cell = cells_add(cells, key, CELL_LITERAL, NULL);

	snprintf(cell->number.text, sizeof(cell->number.text), "%.3f", rate);
	cell->text = known ? cell->number.text : NULL;
}

void cells_add_flag(struct cells *cells, const char *key, bool set)
{
	cells_add(cells, key, CELL_LITERAL, set ? "true" : NULL);
}

void cells_json(struct json *json, const struct cells *cells)
{
	for (const struct cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
		if (!cell->text)
			continue;
		if (cell->kind == CELL_LITERAL)
			json_literal(json, cell->key, cell->text);
		else if (cell->kind == CELL_LINES)
			lines_json(json, cell->key, cell->text);
		else
			json_string(json, cell->key, cell->text);
	}
}

void cells_csv_titles(struct out *out, const struct cells *cells)
{
	for (size_t i = 0; i < cells->count; i++)
		out_printf(out, "%s%c", cells->items[i].key, i + 1 < cells->count ? ',' : '\n');
}

void cells_csv(struct out *out, const struct cells *cells)
{
	for (size_t i = 0; i < cells->count; i++) {
		const struct cell *cell = &cells->items[i];
		char *at = out_begin(out, CELL_SIZE);
		const char *text = cell->text;
		struct event_text frames;

		frames.len = 0;
		if (text && cell->kind == CELL_LINES)
			text = event_text_frames(&frames, text);
		if (text && cell->kind == CELL_LITERAL)
			at = stpcpy(at, text);
		else if (text)
			at = escape_csv(at, text, strnlen(text, OUT_TEXT_MAX));
		*at++ = i + 1 < cells->count ? ',' : '\n';
		out_end(out, at);
	}
}
