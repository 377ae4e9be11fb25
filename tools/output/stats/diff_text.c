// SPDX-License-Identifier: GPL-2.0
/* A comparison as text. The names come last, since they can be of any length. */
#include "output/rows.h"
#include "output/stats/diff.h"

#define GREEN	    "\033[32m"
#define TITLE_WIDTH 9

static void put_fact(struct out *out, const char *title, const char *text)
{
	if (!*text)
		return;
	out_printf(out, "%-*s", TITLE_WIDTH, title);
	out_text(out, text, 0);
	out_string(out, "\n");
}

/* The last of the @widths is the verdict's. */
static void put_line(const struct diff_report *report, const struct diff_line *line,
		     const int *widths)
{
	bool is_coloured = report->color && line->direction;
	struct out *out = report->out;

	for (size_t i = 0; i < line->count; i++)
		out_printf(out, "%*s  ", widths[i], line->cells[i].text);
	out_string(out, !is_coloured ? "" : line->direction > 0 ? RED : GREEN);
	out_printf(out, "%-*s%s  ", widths[line->count], line->verdict, is_coloured ? PLAIN : "");
	out_text(out, line->name.text, 0);
	out_string(out, "\n");
}

static void widen(int *width, const char *text)
{
	*width = (int)max_u64(*width, strlen(text));
}

static void put_sheet(void *data, const struct diff_sheet *sheet)
{
	const struct diff_report *report = data;
	int widths[DIFF_CELLS_MAX + 1] = { 0 };
	struct out *out = report->out;
	struct diff_line line;

	line.count = 0;
	for (size_t at = 0; at < sheet->count; at++) {
		if (!diff_sheet_line(sheet, at, &line))
			continue;
		for (size_t i = 0; i < line.count; i++)
			widen(&widths[i], line.cells[i].text);
		widen(&widths[line.count], line.verdict);
	}
	/* Every line has been left out. */
	if (!widths[0])
		return;
	out_printf(out, "\n%s\n%s", sheet->title, report->color ? BOLD : "");
	for (size_t i = 0; i < line.count; i++) {
		widen(&widths[i], line.titles[i]);
		out_printf(out, "%*s  ", widths[i], line.titles[i]);
	}
	widen(&widths[line.count], "VERDICT");
	out_printf(out, "%-*s  %s%s\n", widths[line.count], "VERDICT", sheet->name_title,
		   report->color ? PLAIN : "");
	for (size_t at = 0; at < sheet->count; at++)
		if (diff_sheet_line(sheet, at, &line))
			put_line(report, &line, widths);
	out_printf(out, "%s%s", sheet->footer, *sheet->footer ? "\n" : "");
}

void diff_text(const struct diff_report *report)
{
	const struct diff *diff = report->diff;
	struct out *out = report->out;
	struct event_text words;

	out_string(out, report->color ? BOLD : "");
	out_text(out, diff_headline(&words, diff), 0);
	out_string(out, report->color ? PLAIN "\n\n" : "\n\n");
	put_fact(out, "Before:", diff_side_text(&words, &diff->sides[BEFORE]));
	put_fact(out, "After:", diff_side_text(&words, &diff->sides[AFTER]));
	put_fact(out, "Filters:", diff_filters_text(&words, diff));
	put_fact(out, "Ranked:", diff_basis_text(diff));
	for (size_t i = 0; i < diff->caveats.count; i++)
		put_fact(out, "Caveat:", diff->caveats.items[i]);
	for (size_t i = 0; i < report->nr_checks; i++)
		put_fact(out, "Check:", diff_check_text(&words, diff, &report->checks[i]));
	diff_sheets(report, put_sheet, (void *)report);
}
