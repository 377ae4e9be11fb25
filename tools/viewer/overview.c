// SPDX-License-Identifier: GPL-2.0
/* The first pane: the verdict, and a heat map in which a stretch of time is chosen. */
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "output/summary.h"
#include "viewer/chart.h"
#include "viewer/state.h"

/* The causes get what is left of the screen once the heat map has this many lines. */
#define CHART_LEAST  10
#define PAGE_COLUMNS 8

const char *const timed_names[TIMED_COUNT] = { "I/O", "wait", "call" };

static bool shows_whole(const struct viewer *viewer)
{
	const struct place *place = &viewer->place;

	return !place->filters.count && !place->from_ns && place->to_ns == UINT64_MAX &&
	       !viewer->source.has_forgotten;
}

static bool has_own(const struct viewer *viewer)
{
	return !shows_whole(viewer) && viewer->overview.own &&
	       viewer->overview.scope == viewer_scope(viewer);
}

const struct heatmap *overview_heat(const struct viewer *viewer)
{
	return has_own(viewer) ? &viewer->overview.own->heat : &viewer->source.heat;
}

static const struct overview *viewer_overview(const struct viewer *viewer)
{
	return has_own(viewer) ? viewer->overview.own : viewer->source.whole;
}

void overview_clear_own(struct viewer *viewer)
{
	if (viewer->overview.own)
		overview_deinit(viewer->overview.own);
	free(viewer->overview.own);
	viewer->overview.own = NULL;
}

static u64 count_events(const struct heat_column *sum, enum timed timed)
{
	u64 count = 0;

	for (size_t row = 0; row < HEAT_ROWS; row++)
		count += sum->counts[timed][row];
	return count;
}

/* Takes the first kind from @timed on that has any events. */
static void choose_measure(struct viewer *viewer, enum timed timed)
{
	struct heat_column sum;

	heatmap_sum(overview_heat(viewer), 0, HEAT_COLUMNS, &sum);
	for (size_t i = 0; i < TIMED_COUNT && !count_events(&sum, timed % TIMED_COUNT); i++)
		timed++;
	viewer->overview.timed = timed % TIMED_COUNT;
}

int overview_prepare(struct viewer *viewer)
{
	const struct place *place = &viewer->place;
	struct scan scan = { .from_ns = place->from_ns, .to_ns = place->to_ns, .is_whole = true };
	int ret = shows_whole(viewer) ? 0 : source_reach(&viewer->source, UINT64_MAX);

	if (ret || shows_whole(viewer) || has_own(viewer))
		return ret;
	overview_clear_own(viewer);
	viewer->overview.own = calloc(1, sizeof(*viewer->overview.own));
	if (!viewer->overview.own)
		return fail_memory();
	overview_init(viewer->overview.own);
	scan.view = &viewer->overview.own->view;
	ret = source_scan(&viewer->source, &scan);
	viewer->overview.scope = ret ? 0 : viewer_scope(viewer);
	return ret;
}

static int overview_load(struct viewer *viewer)
{
	int ret = overview_prepare(viewer);

	choose_measure(viewer, viewer->overview.timed);
	return ret;
}

static struct chart viewer_chart(const struct viewer *viewer)
{
	const struct heatmap *heat = overview_heat(viewer);

	return chart_fit(heat, viewer->overview.timed,
			 max_u64(viewer_overview(viewer)->totals.end_ns, heat->from_ns));
}

static void selection(const struct viewer *viewer, const struct chart *chart, int *first, int *last)
{
	u64 cursor_ns = viewer->place.spot.ns, mark_ns = viewer->overview.mark_ns ?: cursor_ns;

	*first = chart_column(chart, min_u64(cursor_ns, mark_ns));
	*last = chart_column(chart, max_u64(cursor_ns, mark_ns));
}

/* Takes at most @lines from @y, and returns the next. @before is the tool's own. */
static int draw_words(int y, int lines, enum style style, const char *before, const char *words)
{
	char text[TYPED_SIZE];
	size_t len = strlen(before);

	escape_fit(mempcpy(text, before, len), sizeof(text) - len, words);
	for (const char *rest = text; *rest && lines--; rest += len) {
		len = lines ? wrap_length(rest) : strlen(rest);
		draw_part(y++, style, rest, len);
	}
	return y;
}

static int draw_causes(const struct overview *overview, int y, int end_y)
{
	bool is_shown[CAUSE_COUNT] = { false };
	char head[3 * NUMBER_SIZE];
	u64 all_ns = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		all_ns += overview->causes[cause].ns;
	while (y < end_y) {
		const struct overview_cause *top = NULL;

		for (const struct overview_cause *at = overview->causes;
		     at < overview->causes + CAUSE_COUNT; at++)
			if (at->ns && !is_shown[at - overview->causes] &&
			    (!top || at->ns > top->ns))
				top = at;
		if (!top)
			break;
		is_shown[top - overview->causes] = true;
		snprintf(head, sizeof(head),
			 "%4s %s: ", share_text(top->ns, max_u64(all_ns, top->ns)).text,
			 cause_name(top - overview->causes));
		y = draw_words(y, end_y - y > 1 ? 2 : 1, STYLE_PLAIN, head, top->because);
	}
	return y;
}

static int draw_verdict(const struct viewer *viewer, int y)
{
	const struct overview *overview = viewer_overview(viewer);
	const struct totals *totals = &overview->totals;
	const char *latency = summary_latency(totals);
	char line[SUMMARY_COUNTS_SIZE + 8 * NUMBER_SIZE];

	y = draw_words(y, 3, STYLE_TITLE, "",
		       overview->headline ?:
			       "There is no verdict, since this was recorded without --waits.");
	if (overview->stall)
		y = draw_words(y, 2, STYLE_BAD, "Still waiting: ", overview->stall);
	if (has_loss(totals->lost, &totals->lacks))
		y = draw_words(y, 2, STYLE_BAD, "This may be incomplete: ",
			       summary_lost(totals->lost, &totals->lacks));
	y = draw_causes(overview, y, PANE_TOP + pane_height() - CHART_LEAST - 4);
	snprintf(line, sizeof(line), "%s%s%s",
		 summary_counts(viewer->source.begin.flags, totals->of_kind, totals->ios,
				totals->bytes),
		 latency ? "; " : "", latency ?: "");
	return draw_words(y, 2, STYLE_PLAIN, "", line);
}

static void draw_readout(const struct viewer *viewer, const struct chart *chart, int y, int first,
			 int last)
{
	const struct record_begin *begin = &viewer->source.begin;
	u64 from_ns = chart_time(chart, first), to_ns = chart_time(chart, last + 1), count;
	int decimals = to_ns - from_ns < 10 * NSEC_PER_MSEC ? 6 : 3, row = HEAT_ROWS - 1, len;
	char text[8 * NUMBER_SIZE];
	struct heat_column sum;

	chart_sum(chart, first, last, &sum);
	count = count_events(&sum, chart->timed);
	while (row && !sum.counts[chart->timed][row])
		row--;
	len = snprintf(text, sizeof(text), "%s to %s s: %llu %s%s",
		       elapsed_text(begin, from_ns, decimals).text,
		       elapsed_text(begin, to_ns, decimals).text, count, timed_names[chart->timed],
		       count == 1 ? "" : "s");
	if (count && row)
		len += snprintf(text + len, sizeof(text) - len, ", the slowest at least %s",
				span_text(heat_row_least_ns(row)).text);
	if (sum.lost)
		snprintf(text + len, sizeof(text) - len, "; %llu lost", sum.lost);
	terminal_text(y, 0, STYLE_PLAIN, text, 0);
}

static void overview_draw(struct viewer *viewer)
{
	struct chart chart = viewer_chart(viewer);
	int y = draw_verdict(viewer, PANE_TOP), end_y = PANE_TOP + pane_height() - 1, first, last;
	char title[128];

	selection(viewer, &chart, &first, &last);
	snprintf(title, sizeof(title),
		 "Each %s, by the least that it took and when it ended (m: another kind)",
		 timed_names[chart.timed]);
	terminal_fill(y, 0, STYLE_BAR);
	terminal_text(y++, 0, STYLE_BAR, title, 0);
	viewer->overview.chart_y = y;
	y = chart_draw(&chart, &viewer->source.reading.notes, &viewer->source.begin, y, end_y - y,
		       first, last);
	draw_readout(viewer, &chart, y, first, last);
}

static int overview_narrow(struct viewer *viewer, const struct chart *chart)
{
	int first, last;

	selection(viewer, chart, &first, &last);
	viewer->overview.mark_ns = 0;
	viewer->place.spot = (struct spot){ chart_time(chart, first), 0 };
	viewer_say(viewer, "Every view now has only this stretch; Esc goes back");
	return place_narrow(viewer, chart_time(chart, first), chart_time(chart, last + 1) - 1);
}

static void overview_point(struct viewer *viewer, const struct chart *chart, long column)
{
	viewer->place.spot =
		(struct spot){ chart_time(chart, (int)within(column, chart->columns - 1)), 0 };
	viewer->place.line = 0;
}

static void overview_mark(struct viewer *viewer, const struct chart *chart)
{
	viewer->overview.mark_ns = max_u64(viewer->place.spot.ns, chart->heat->from_ns) ?: 1;
}

/* A drag narrows at once. */
static int overview_click(struct viewer *viewer, const struct chart *chart, struct input input)
{
	int first, last;

	if (input.key == INPUT_PRESS ? input.y < viewer->overview.chart_y :
				       !viewer->overview.is_dragging)
		return 0;
	overview_point(viewer, chart, input.x - chart->left);
	viewer->overview.is_dragging = input.key == INPUT_PRESS;
	if (input.key == INPUT_PRESS) {
		overview_mark(viewer, chart);
		return 0;
	}
	selection(viewer, chart, &first, &last);
	if (first != last)
		return overview_narrow(viewer, chart);
	viewer->overview.mark_ns = 0;
	return 0;
}

/* What looks for an event goes on in the list of the kind that the heat map has. */
static int overview_hand_over(struct viewer *viewer, enum action action, struct input input)
{
	static const enum pane_id lists[TIMED_COUNT] = { PANE_IOS, PANE_WAITS, PANE_FLOW };
	int err = place_remember(viewer);

	place_open(viewer, lists[viewer->overview.timed]);
	viewer->list.is_before = true;
	err = err ?: list_pane.act(viewer, action, input);
	viewer->list.is_before = false;
	return err;
}

static int overview_act(struct viewer *viewer, enum action action, struct input input)
{
	struct chart chart = viewer_chart(viewer);
	long column = chart_column(&chart, viewer->place.spot.ns);
	bool selects = action == ACTION_SELECT_LEFT || action == ACTION_SELECT_RIGHT;

	if (!viewer->overview.mark_ns && (selects || action == ACTION_SELECT)) {
		overview_mark(viewer, &chart);
		viewer_say(viewer, "Move to the stretch's other end; Enter narrows to it");
	} else if (viewer->overview.mark_ns && (action == ACTION_SELECT || action == ACTION_BACK)) {
		viewer->overview.mark_ns = 0;
		return 0;
	}
	switch (action) {
	case ACTION_BACK:
		return place_go_back(viewer);
	case ACTION_OPEN:
		return overview_narrow(viewer, &chart);
	case ACTION_FROM_HERE:
		return place_narrow(viewer, chart_time(&chart, (int)column), UINT64_MAX);
	case ACTION_TO_HERE:
		return place_narrow(viewer, 0, chart_time(&chart, (int)column + 1) - 1);
	case ACTION_MEASURE:
		choose_measure(viewer, chart.timed + 1);
		return 0;
	case ACTION_PRESS:
	case ACTION_RELEASE:
		return overview_click(viewer, &chart, input);
	case ACTION_ADD_NOTE:
		return jots_add(viewer,
				min_u64(max_u64(viewer->place.spot.ns, chart.heat->from_ns),
					chart.end_ns),
				0);
	case ACTION_NEXT_MATCH ... ACTION_LAST_MATCH:
	case ACTION_NEXT_SLOW ... ACTION_LAST_NOTE:
		return overview_hand_over(viewer, action, input);
	case ACTION_LEFT:
	case ACTION_SELECT_LEFT:
		overview_point(viewer, &chart, column - 1);
		return 0;
	case ACTION_RIGHT:
	case ACTION_SELECT_RIGHT:
		overview_point(viewer, &chart, column + 1);
		return 0;
	default:
		if (action_distance(action, PAGE_COLUMNS))
			overview_point(viewer, &chart,
				       column + action_distance(action, PAGE_COLUMNS));
		return 0;
	}
}

static const enum action *overview_keys(const struct viewer *viewer)
{
	static const enum action keys[] = { ACTION_HELP,   ACTION_QUIT,	     ACTION_RIGHT,
					    ACTION_SELECT, ACTION_NARROW,    ACTION_BACK,
					    ACTION_FILTER, ACTION_NEXT_SLOW, ACTION_NONE };

	return keys;
}

const struct pane_kind overview_pane = { overview_load, overview_draw, overview_act,
					 overview_keys };
