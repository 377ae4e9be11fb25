// SPDX-License-Identifier: GPL-2.0
/* The command lines that give what is on the screen: one for the viewer, and one for plain text. */
#include <stdio.h>

#include "base/error.h"
#include "viewer/state.h"
#include "viewer/words.h"

static void add_pair(struct event_text *line, const char *flag, const char *value)
{
	words_add(line, flag, true);
	words_add(line, value, true);
}

static void add_time(struct event_text *line, const char *flag, const struct record_begin *begin,
		     u64 time_ns)
{
	struct short_text since = elapsed_text(begin, max_u64(time_ns, begin->rec.time_ns), 9);
	size_t len = strlen(since.text);

	while (since.text[len - 1] == '0')
		len--;
	words_add(line, flag, true);
	event_text_add(line, " +");
	event_text_bytes(line, since.text, len - (since.text[len - 1] == '.'));
}

static void add_style(struct event_text *line, const struct notes_style *style)
{
	char offset[NUMBER_SIZE];

	if (style->time_format)
		add_pair(line, "--time-format", style->time_format);
	snprintf(offset, sizeof(offset), "%+lldns", style->offset_ns);
	if (style->has_offset)
		add_pair(line, "--clock-offset", offset);
}

static void add_scope(struct event_text *line, const struct viewer *viewer, const char *subcommand)
{
	const struct source *source = &viewer->source;
	const struct reading_spec *input = &source->spec;
	const struct place *place = &viewer->place;

	line->len = 0;
	add_pair(line, "iotracectl", subcommand);
	words_add(line, source->reading.notebook.paths[0] ? input->path : "FILE", true);
	if (place->from_ns)
		add_time(line, "--from", &source->begin, place->from_ns);
	if (place->to_ns != UINT64_MAX)
		add_time(line, "--to", &source->begin, place->to_ns);
	for (size_t i = 0; i < place->filters.count; i++)
		words_add_flag(line, place->filters.items[i], true);
	add_style(line, &input->styles[0]);
	for (size_t i = 0; i < input->notes.count; i++) {
		add_pair(line, "--notes", input->notes.items[i]);
		add_style(line, &input->styles[1 + i]);
	}
}

static int add_command(struct viewer *viewer, struct strings *page, const char *title,
		       struct event_text *line)
{
	if (panes[viewer->place.pane].kind == &table_pane && table_sort(viewer) != MEASURE_COUNT)
		add_pair(line, "--sort", measures[table_sort(viewer)].name);
	if (!strings_has(&viewer->commands, line->text) &&
	    strings_add(&viewer->commands, "%s", line->text))
		return ERR_FAILED;
	return strings_add(page, "%s", title)		   ?:
		       strings_add(page, "%s", line->text) ?:
							     strings_add(page, "%s", "");
}

int command_show(struct viewer *viewer)
{
	const struct place *place = &viewer->place;
	const struct pane *pane = &panes[place->pane];
	u64 at_ns = place->pane == PANE_FLIGHT ? place->flight.to_ns : place->spot.ns;
	struct strings page = { 0 };
	struct event_text line;
	int err;

	add_scope(&line, viewer, "view");
	if (place->pane != PANE_OVERVIEW)
		add_pair(&line, "--open", pane->name);
	if (pane->kind == &list_pane && viewer->list.window.count)
		add_time(&line, "--at", &viewer->source.begin, at_ns);
	err = add_command(viewer, &page, "This opens the same view:", &line);
	add_scope(&line, viewer, pane->kind == &list_pane ? "replay" : "report");
	if (pane->kind == &table_pane)
		add_pair(&line, "--by", by_kinds[pane->by].name);
	if (!err && place->pane != PANE_FLIGHT)
		err = add_command(viewer, &page, "This prints it, with more:", &line);
	if (!err && place->only)
		err = strings_add(
			&page, "No flag picks this row of the table, so they give the others too.");
	if (!err && !viewer->source.reading.notebook.paths[0])
		err = strings_add(&page, "This trace has no FILE; it would have one with -w.");
	err = err ?: strings_add(&page, "They are printed again when you quit.");
	page_open(viewer, "Command line", &page);
	return err;
}
