// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>

#include "viewer/chart.h"
#include "viewer/keys.h"
#include "viewer/walk.h"

#define LABEL_WIDTH 9
#define COLUMNS_MAX 512
#define TICK_GAP    16

static const char *const shades[] = { "\u2591", "\u2592", "\u2593", "\u2588" };

/* The rows of the heat map that have any events, and how many of them go in a line of the screen. */
struct bands {
	int low, count, each;
};

struct chart chart_fit(const struct heatmap *heat, enum timed timed, u64 end_ns)
{
	long room = within(terminal_width() - LABEL_WIDTH - 1, COLUMNS_MAX);

	return (struct chart){ heat, timed, end_ns, LABEL_WIDTH,
			       (int)(within((long)heat->used, room) ?: 1) };
}

/* The heat map's own column at which @column begins. */
static size_t chart_start(const struct chart *chart, int column)
{
	return chart->heat->used * column / chart->columns;
}

u64 chart_time(const struct chart *chart, int column)
{
	if (column >= chart->columns)
		return chart->end_ns + 1;
	return chart->heat->from_ns + ((u64)chart_start(chart, column) << chart->heat->shift);
}

int chart_column(const struct chart *chart, u64 time_ns)
{
	int low = 0, high = chart->columns;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		if (chart_time(chart, middle) <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}

void chart_sum(const struct chart *chart, int first, int last, struct heat_column *sum)
{
	heatmap_sum(chart->heat, chart_start(chart, first), chart_start(chart, last + 1), sum);
}

static struct bands chart_bands(const struct chart *chart, int height)
{
	int low = 0, high = HEAT_ROWS - 1, each;
	struct heat_column all;

	chart_sum(chart, 0, chart->columns - 1, &all);
	while (high && !all.counts[chart->timed][high])
		high--;
	while (low < high && !all.counts[chart->timed][low])
		low++;
	each = (high - low) / height + 1;
	return (struct bands){ low, (high - low) / each + 1, each };
}

static u64 band_count(const struct chart *chart, const struct heat_column *sum, struct bands bands,
		      int band)
{
	int first = bands.low + band * bands.each;
	u64 count = 0;

	for (int row = first; row < first + bands.each && row < HEAT_ROWS; row++)
		count += sum->counts[chart->timed][row];
	return count;
}

static void draw_times(const struct chart *chart, const struct record_begin *begin, int y)
{
	u64 step_ns = (chart->end_ns - chart->heat->from_ns) / chart->columns * TICK_GAP;
	int decimals = step_ns >= 10 * NSEC_PER_SEC ? 1 : step_ns >= 10 * NSEC_PER_MSEC ? 3 : 6;
	char text[2 * NUMBER_SIZE];

	for (int column = 0; column < chart->columns; column += TICK_GAP) {
		int len = snprintf(text, sizeof(text), "%s s",
				   elapsed_text(begin, chart_time(chart, column), decimals).text);

		if (chart->left + column + len <= terminal_width())
			terminal_text(y, chart->left + column, STYLE_PLAIN, text, 0);
	}
}

static void draw_marks(const struct chart *chart, const struct notes *notes,
		       const struct heat_column *sums, int y, int first, int last)
{
	bool has_note[COLUMNS_MAX] = { false };

	for (const struct note *note = notes->timed; note < notes->timed + notes->nr_timed; note++)
		if (note_time(note) >= chart->heat->from_ns && note_time(note) <= chart->end_ns)
			has_note[chart_column(chart, note_time(note))] = true;
	for (int column = 0; column < chart->columns; column++) {
		const char *mark = column % TICK_GAP ? "\u2500" : "\u252c";
		enum style style = STYLE_PLAIN;

		if (sums[column].lost || has_note[column]) {
			mark = sums[column].lost ? "!" : "n";
			style = sums[column].lost ? STYLE_BAD : STYLE_NOTE;
		} else if (column >= first && column <= last) {
			mark = "^";
		}
		terminal_text(y, chart->left + column,
			      column >= first && column <= last ? STYLE_CURSOR : style, mark, 0);
	}
}

int chart_draw(const struct chart *chart, const struct notes *notes,
	       const struct record_begin *begin, int y, int height, int first, int last)
{
	static struct heat_column sums[COLUMNS_MAX];
	struct bands bands = chart_bands(chart, (int)within(height - CHART_FOOT, HEAT_ROWS) ?: 1);
	char label[2 * NUMBER_SIZE];
	u64 most = 1;

	for (int column = 0; column < chart->columns; column++) {
		chart_sum(chart, column, column, &sums[column]);
		for (int band = 0; band < bands.count; band++)
			most = max_u64(most, band_count(chart, &sums[column], bands, band));
	}
	for (int band = bands.count; band--; y++) {
		snprintf(label, sizeof(label), "%*s", LABEL_WIDTH - 1,
			 span_text(heat_row_least_ns(bands.low + band * bands.each)).text);
		terminal_text(y, 0, STYLE_PLAIN, label, 0);
		for (int column = 0; column < chart->columns; column++) {
			u64 count = band_count(chart, &sums[column], bands, band);
			/* By its logarithm, so that one slow event shows beside a million. */
			long shade =
				count ? lround(log((double)count) / log((double)most + 1) * 3) : 0;

			if (count)
				terminal_text(y, chart->left + column, STYLE_HEAT + shade,
					      shades[shade], 0);
			else if (column >= first && column <= last)
				terminal_text(y, chart->left + column, STYLE_PLAIN, "\u00b7", 0);
		}
	}
	draw_marks(chart, notes, sums, y, first, last);
	draw_times(chart, begin, y + 1);
	return y + CHART_FOOT;
}
