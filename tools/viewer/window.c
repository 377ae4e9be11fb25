// SPDX-License-Identifier: GPL-2.0
#include "viewer/window.h"

#include "base/array.h"

/* With this many times the rows that it needs before its spot, a walk only counts them. */
#define EXCESS 16
/* A list has only some kinds of event, so a first walk begins this many times as far back. */
#define LEAD 6

struct loading {
	struct walk walk; /* first, so that it can be cast back */
	struct window window;
	struct spot spot;
	size_t reach;
	bool may_lack;	   /* no walk could begin earlier */
	struct spot first; /* no row before this is kept */

	size_t before, after;
	struct spot *latest; /* a ring of the last reach of those before */
};

void window_clear(struct window *window)
{
	for (size_t i = 0; i < window->count; i++)
		free(window->rows[i].text);
	free(window->rows);
	*window = (struct window){ 0 };
}

static int row_init(struct window_row *row, struct walk *walk, const struct flow_line *line)
{
	const struct iotrace_rec *rec = line->rec;
	const struct iotrace_rec_io *io = (const void *)rec;
	bool is_io = rec->type == IOTRACE_REC_IO || rec->type == IOTRACE_REC_WAITING ||
		     rec->type == IOTRACE_REC_SUBMIT;

	*row = (struct window_row){
		.spot = walk->spot,
		.time_ns = rec->time_ns,
		.nest = line_nest(line),
		.tid = line->tid,
		.depth = line->depth,
		.type = rec->type,
		.is_bad = (is_io && io->error) || rec->type == RECORD_LOST ||
			  rec->type == RECORD_STALL || rec->type == IOTRACE_REC_WAITING ||
			  rec->type == RECORD_OLDER,
		.is_whole = line->whole,
		.is_folded = walk->fold != FOLD_SHOWN,
		.text = strdup(walk_text(walk, line)),
	};
	if (is_io) {
		row->dev = io->dev;
		row->start_ns = io->flags & IOTRACE_IO_NO_START ? 0 : io->start_ns;
	} else if (rec->type == RECORD_ENTER || record_ends_call(rec)) {
		row->start_ns = ((const struct record_hit *)rec)->start_ns;
	}
	return row->text ? 0 : fail_memory();
}

/* A folded call is one row, if both of its ends are at hand. Returns whether they are. */
static bool loading_join(struct loading *loading)
{
	struct window *window = &loading->window;
	struct walk *walk = &loading->walk;
	struct flow_line line = *walk->line;
	u64 start_ns = ((const struct record_hit *)line.rec)->start_ns;

	for (size_t i = window->count; i-- && window->rows[i].spot.ns >= start_ns;) {
		struct window_row *head = &window->rows[i], whole;

		if (head->type != RECORD_ENTER || head->nest != line_nest(&line) ||
		    head->depth != line.depth || head->start_ns != start_ns)
			continue;
		line.whole = true;
		line.place_ns = head->spot.ns;
		if (row_init(&whole, walk, &line)) {
			walk_stop(walk, ERR_FAILED);
			return true;
		}
		whole.spot = head->spot;
		free(head->text);
		*head = whole;
		return true;
	}
	return false;
}

static bool loading_has_too_few(const struct loading *loading)
{
	return loading->before < loading->reach && !loading->may_lack;
}

static bool loading_has_too_many(const struct loading *loading)
{
	return loading->before > EXCESS * loading->reach;
}

static void loading_visit(struct walk *walk)
{
	struct loading *loading = (struct loading *)walk;
	struct window *window = &loading->window;
	bool is_before = spot_compare(walk->spot, loading->spot) < 0;
	struct window_row row;

	if (spot_compare(walk->spot, loading->first) < 0 ||
	    (walk->fold == FOLD_FOOT && !loading_has_too_many(loading) && loading_join(loading)))
		return;
	if (is_before)
		loading->latest[loading->before++ % (2 * loading->reach)] = walk->spot;
	if (!is_before && (loading_has_too_few(loading) || loading_has_too_many(loading) ||
			   loading->after++ > loading->reach))
		walk_stop(walk, 0);
	if (walk->rows.view.done || loading_has_too_many(loading))
		return;
	if (row_init(&row, walk, walk->line) ||
	    array_add(&window->rows, &window->count, &row, sizeof(row))) {
		free(row.text);
		walk_stop(walk, ERR_FAILED);
	}
}

static int loading_run(struct loading *loading, u64 from_ns)
{
	window_clear(&loading->window);
	loading->before = 0;
	loading->after = 0;
	return walk_run(&loading->walk, from_ns, UINT64_MAX);
}

int window_load(struct window *window, struct source *source, const struct list *list,
		struct spot spot, size_t reach)
{
	struct loading loading = {
		.walk = { .source = source, .list = list, .visit = loading_visit },
		.spot = spot,
		.reach = reach,
		.latest = calloc(2 * reach, sizeof(spot)),
	};
	int err = loading.latest ? source_reach(source, spot.ns) : fail_memory();
	u64 from_ns = 0;

	for (unsigned int attempt = 0; !err && loading_has_too_few(&loading); attempt++) {
		from_ns = walk_lead_in(&loading.walk, spot.ns, LEAD * reach, attempt);
		loading.may_lack = from_ns == list->from_ns;
		err = loading_run(&loading, from_ns);
	}
	if (!err && loading_has_too_many(&loading)) {
		loading.first = loading.latest[loading.before % (2 * reach)];
		loading.may_lack = true;
		err = loading_run(&loading, from_ns);
	}
	free(loading.latest);
	if (err < 0 || (err && !loading.after)) {
		window_clear(&loading.window);
		return err;
	}
	window_clear(window);
	*window = loading.window;
	window->anchor = min_u64(loading.before, window->count - !!window->count);
	window->has_first = from_ns == list->from_ns && !loading.first.ns && !loading.first.nth;
	window->has_last = !loading.walk.rows.view.done;
	window->from_ns = from_ns;
	return err;
}
