// SPDX-License-Identifier: GPL-2.0
/*
 * Writing, editing and deleting notes. One that cannot be saved beside the recording goes to the
 * user's own folder. Failing that, it is kept here, tried again, and at worst printed at the end.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "base/textfile.h"
#include "viewer/details.h"
#include "viewer/state.h"

/* Where a note is, besides an enum notebook_place. */
#define UNSAVED NOTEBOOK_PLACES
#define FOREIGN (NOTEBOOK_PLACES + 1)

static struct notebook *viewer_notebook(struct viewer *viewer)
{
	return &viewer->source.reading.notebook;
}

int jots_load(struct viewer *viewer)
{
	struct notes *notes = &viewer->source.reading.notes;
	int err;

	viewer->notes_stamp = notebook_stamp(viewer_notebook(viewer));
	viewer->is_stale = true;
	notes_drop_files(notes, viewer->own_notes);
	notebook_read(viewer_notebook(viewer), notes);
	err = viewer->nr_unsaved ? notes_add_file(notes, "a note that is not saved") : 0;
	for (size_t i = 0; i < viewer->nr_unsaved && !err; i++) {
		const struct jot *jot = &viewer->unsaved[i];
		struct note note = { .when.ns = (s64)jot->time_ns,
				     .tid = jot->tid,
				     .file = notes->nr_files - 1,
				     .line = i };

		err = notes_add(notes, &note, NULL, jot->text);
	}
	notes_begin(notes, &viewer->source.begin);
	return err > 0 ? fail("there are too many notes to show another") : err;
}

/* Returns where it went, or an error. */
static int jot_save(struct viewer *viewer, const struct jot *jot)
{
	const struct notebook *notebook = viewer_notebook(viewer);
	char first[TYPED_SIZE / 4];

	if (!notebook_change(notebook, NOTEBOOK_BESIDE, NULL, jot)) {
		viewer_say(viewer, "Saved in %s", basename(notebook->paths[NOTEBOOK_BESIDE]));
		return NOTEBOOK_BESIDE;
	}
	snprintf(first, sizeof(first), "%s", error_text());
	if (notebook_change(notebook, NOTEBOOK_HOME, NULL, jot))
		return fail("%s; %s", first, error_text());
	say("%s; notes go to %s instead", first, notebook->paths[NOTEBOOK_HOME]);
	viewer_say(viewer, "Saved in %s", notebook->paths[NOTEBOOK_HOME]);
	return NOTEBOOK_HOME;
}

static void jots_drop_unsaved(struct viewer *viewer, size_t index)
{
	memmove(&viewer->unsaved[index], &viewer->unsaved[index + 1],
		(--viewer->nr_unsaved - index) * sizeof(*viewer->unsaved));
}

static int jots_save(struct viewer *viewer)
{
	while (viewer->nr_unsaved) {
		if (jot_save(viewer, viewer->unsaved) < 0)
			return fail(
				"Not saved yet, but kept; it is tried again with the next note and at the end: %s",
				error_text());
		jots_drop_unsaved(viewer, 0);
	}
	return 0;
}

static int jots_keep(struct viewer *viewer, const struct jot *jot)
{
	return array_add(&viewer->unsaved, &viewer->nr_unsaved, jot, sizeof(*jot)) ?:
		       jots_save(viewer);
}

/* No text is no answer. */
static enum answer jot_ask(struct viewer *viewer, struct jot *jot)
{
	char label[2 * NUMBER_SIZE], *end = jot->text;
	int len = snprintf(label, sizeof(label), "Note at %s",
			   elapsed_text(&viewer->source.begin, jot->time_ns, 6).text);
	enum answer answer;

	snprintf(label + len, sizeof(label) - len, jot->tid ? " [%u]: " : ": ", jot->tid);
	answer = prompt_ask(viewer, label, jot->text, sizeof(jot->text));
	memmove(jot->text, skip_blanks(jot->text), strlen(skip_blanks(jot->text)) + 1);
	for (char *at = jot->text; *at; at += blank_length(at) ?: 1)
		if (!blank_length(at))
			end = at + 1;
	*end = '\0';
	return *jot->text ? answer : ANSWER_DROPPED;
}

/* Shows the notes as they now are, and returns @ret, or else a failure of that. */
static int jots_show(struct viewer *viewer, int ret)
{
	char failure[TYPED_SIZE];
	int err;

	snprintf(failure, sizeof(failure), "%s", ret ? error_text() : "");
	err = jots_load(viewer);
	return ret ? fail("%s", failure) : err;
}

int jots_add(struct viewer *viewer, u64 time_ns, u32 tid)
{
	struct jot jot = { max_u64(time_ns, viewer->source.begin.rec.time_ns), tid, "" };
	const struct notes *notes = &viewer->source.reading.notes;

	if (!viewer_notebook(viewer)->paths[NOTEBOOK_BESIDE])
		return fail(
			"notes are kept beside a recording, and this trace has none; give -w FILE");
	if (jot_ask(viewer, &jot) == ANSWER_DROPPED)
		return 0;
	/* It comes after the other notes of its time, and before the events. */
	viewer->place.spot = (struct spot){ jot.time_ns, 0 };
	for (size_t i = 0; i < notes->nr_timed; i++)
		viewer->place.spot.nth += note_time(&notes->timed[i]) == jot.time_ns;
	return jots_show(viewer, jots_keep(viewer, &jot));
}

static bool jot_is(const struct jot *jot, u64 time_ns, u32 tid, const char *text)
{
	return jot->time_ns == time_ns && jot->tid == tid && !strcmp(jot->text, text);
}

/* *@index is among the unsaved, if that is where it is. */
static int jot_find(struct viewer *viewer, const struct jot *jot, size_t *index)
{
	const struct notes *notes = &viewer->source.reading.notes;

	for (*index = 0; *index < viewer->nr_unsaved; ++*index)
		if (jot_is(&viewer->unsaved[*index], jot->time_ns, jot->tid, jot->text))
			return UNSAVED;
	for (const struct note *note = notes->timed; note < notes->timed + notes->nr_timed; note++)
		for (int place = 0; place < NOTEBOOK_PLACES; place++)
			if (notes->files[note->file].path ==
				    viewer_notebook(viewer)->paths[place] &&
			    jot_is(jot, note_time(note), note->tid, note->text))
				return place;
	return FOREIGN;
}

/* @old is not FOREIGN. */
static int jot_replace(struct viewer *viewer, const struct jot *old, const struct jot *new)
{
	char failure[TYPED_SIZE / 4];
	size_t index;
	int place = jot_find(viewer, old, &index);

	if (place == UNSAVED) {
		jots_drop_unsaved(viewer, index);
		return new ? jots_keep(viewer, new) : 0;
	}
	if (!notebook_change(viewer_notebook(viewer), place, old, new)) {
		viewer_say(viewer, new ? "Saved" : "Deleted");
		return jots_save(viewer);
	}
	snprintf(failure, sizeof(failure), "%s", error_text());
	if (!new)
		return fail("The note stays: %s", failure);
	return jots_keep(viewer, new) ?: fail("The old note stays beside the new: %s", failure);
}

/* What was being typed when the terminal went away is kept, but replaces nothing. */
static int jot_edit(struct viewer *viewer, const struct jot *old)
{
	struct jot new = *old;
	enum answer answer = jot_ask(viewer, &new);

	if (answer == ANSWER_DROPPED || !strcmp(old->text, new.text))
		return 0;
	return jots_show(viewer, answer == ANSWER_GIVEN ? jot_replace(viewer, old, &new) :
							  jots_keep(viewer, &new));
}

int jots_change(struct viewer *viewer, const struct list *list, const struct window_row *row,
		bool deletes)
{
	struct jot old;
	char *text = NULL;
	size_t index;
	int ret;

	if (!row || row->type != IOTRACE_REC_NOTE)
		return fail("the cursor is not on a note; o goes to the next one");
	old = (struct jot){ row->time_ns, row->tid, "" };
	ret = details_note(&text, &viewer->source, list, &viewer->list.window, row);
	snprintf(old.text, sizeof(old.text), "%s", text ?: "");
	free(text);
	if (ret)
		return ret;
	if (jot_find(viewer, &old, &index) == FOREIGN)
		return fail(
			"this note is from the recording or from --notes, or is too long; only those written here can be changed");
	if (!deletes)
		return jot_edit(viewer, &old);
	if (!prompt_confirm(viewer, "Delete this note? (y/n) "))
		return 0;
	return jots_show(viewer, jot_replace(viewer, &old, NULL));
}

size_t jots_finish(struct viewer *viewer)
{
	size_t count;

	jots_save(viewer);
	count = viewer->nr_unsaved;
	for (size_t i = 0; i < count; i++)
		notebook_put_line(viewer_notebook(viewer), out_stdout(), &viewer->unsaved[i]);
	out_flush(out_stdout());
	free(viewer->unsaved);
	return count;
}
