// SPDX-License-Identifier: GPL-2.0
/* The tables of a comparison as people read them, in the text and on the page. */
#include <stdio.h>

#include "output/stats/diff.h"
#include "output/stats/report.h"

static void line_add(struct diff_line *line, const char *title, struct short_text cell)
{
	line->titles[line->count] = title;
	line->cells[line->count++] = cell;
}

static void line_add_values(struct diff_line *line, const struct diff *diff,
			    const struct diff_row *row, enum figure_id id)
{
	line_add(line, "BEFORE", diff_value_text(diff, id, row->figures[id].values[BEFORE], ""));
	line_add(line, "AFTER", diff_value_text(diff, id, row->figures[id].values[AFTER], ""));
}

static bool figure_line(const struct diff *diff, enum figure_id id, struct diff_line *line)
{
	const struct figure *figure = &diff->total.figures[id];
	bool is_plain = figure_kinds[id].form == FORM_LONGEST && figure->trend == TREND_SAME;

	line_add_values(line, diff, &diff->total, id);
	line_add(line, "CHANGE", diff_ratio_text(figure_ratio(figure), "+"));
	line_add(line, "NOISE", diff_ratio_text(exp(figure_noise(figure)), ""));
	snprintf(line->verdict, sizeof(line->verdict), "%s",
		 is_plain ? "no stall" : trend_words[figure->trend].text);
	line->direction = (figure->trend == TREND_UP) - (figure->trend == TREND_DOWN);
	event_text_add(&line->name, figure_kinds[id].title);
	return !isnan(figure->values[BEFORE]) || !isnan(figure->values[AFTER]);
}

static const char *const ratio_titles[FIGURE_COUNT] = {
	[FIGURE_WAITS] = "WAITS",
	[FIGURE_WAIT_MEAN] = "EACH",
	[FIGURE_IOS] = "IOS",
	[FIGURE_MEAN] = "LAT",
};

static void row_line(const struct diff_sheet *sheet, const struct diff_row *row,
		     struct diff_line *line)
{
	const struct diff *diff = sheet->diff;
	enum figure_id time = diff->by_waits ? FIGURE_WAIT : FIGURE_IO_TIME;

	line_add(line, "GAINED",
		 diff_value_text(diff, time, fabs(row->gained), row->gained < 0 ? "-" : "+"));
	line_add_values(line, diff, row, time);
	for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
		if (sheet->ratios & 1U << id)
			line_add(line, ratio_titles[id],
				 diff_ratio_text(figure_ratio(&row->figures[id]), "+"));
	diff_add_changes(&line->name, row->changes);
	snprintf(line->verdict, sizeof(line->verdict), "%.120s",
		 row->changes ? line->name.text : outcome_words[row->outcome].text);
	line->direction = changes_direction(row->changes);
	line->name.len = 0;
	diff_add_name(&line->name, sheet->table, row);
}

bool diff_sheet_line(const struct diff_sheet *sheet, size_t index, struct diff_line *line)
{
	line->count = 0;
	line->name.len = 0;
	if (!sheet->table)
		return figure_line(sheet->diff, index, line);
	row_line(sheet, &sheet->table->rows[index], line);
	return true;
}

/* and 40 more: 31 no change, 9 too little data */
static void sheet_set_footer(struct diff_sheet *sheet)
{
	const struct diff_table *table = sheet->table;
	size_t left[OUTCOME_COUNT] = { 0 }, len;
	const char *between = ":";

	if (sheet->count == table->count)
		return;
	for (size_t i = sheet->count; i < table->count; i++)
		left[table->rows[i].outcome]++;
	len = snprintf(sheet->footer, sizeof(sheet->footer), "and %zu more",
		       table->count - sheet->count);
	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		if (!left[outcome])
			continue;
		len += snprintf(sheet->footer + len, sizeof(sheet->footer) - len, "%s %s in %zu",
				between, outcome_words[outcome].text, left[outcome]);
		between = ",";
	}
}

void diff_sheets(const struct diff_report *report,
		 void (*put)(void *data, const struct diff_sheet *sheet), void *data)
{
	const struct diff *diff = report->diff;
	struct diff_sheet sheet = { diff, NULL, "In total", "FIGURE", .count = FIGURE_COUNT };

	put(data, &sheet);
	for (const struct diff_table *table = diff->tables; table < diff->tables + DIFF_TABLES;
	     table++) {
		if (!table->count)
			continue;
		sheet = (struct diff_sheet){ diff, table, .name_title = by_kinds[table->by].title,
					     .count = min_u64(table->count,
							      report->limit ?: REPORT_ROWS) };
		snprintf(sheet.title, sizeof(sheet.title), "By %s", by_kinds[table->by].name);
		for (enum figure_id id = 0; id < FIGURE_COUNT; id++)
			if (ratio_titles[id] &&
			    (figure_kinds[id].of_waits ? diff->by_waits : table->by != BY_CAUSE))
				sheet.ratios |= 1U << id;
		sheet_set_footer(&sheet);
		put(data, &sheet);
	}
}
