// SPDX-License-Identifier: GPL-2.0
/* A line that the user types, with the keys of a shell. */
#include <utf8proc.h>

#include "base/escape.h"
#include "viewer/state.h"

struct editor {
	char *text;
	size_t size, cursor;
};

static size_t step_back(const struct editor *editor, size_t at)
{
	return at ? utf8_boundary(editor->text, at - 1) : 0;
}

static size_t step_on(const struct editor *editor, size_t at)
{
	at += !!editor->text[at];
	while ((editor->text[at] & 0xc0) == 0x80)
		at++;
	return at;
}

static size_t word_start(const struct editor *editor)
{
	size_t at = editor->cursor;

	while (at && editor->text[at - 1] == ' ')
		at--;
	while (at && editor->text[at - 1] != ' ')
		at--;
	return at;
}

static void editor_cut(struct editor *editor, size_t from, size_t to)
{
	memmove(editor->text + from, editor->text + to, strlen(editor->text + to) + 1);
	editor->cursor = from;
}

/* False if there is no room. The ends of pasted lines become spaces, and other controls nothing. */
static bool editor_insert(struct editor *editor, int key)
{
	char *at = editor->text + editor->cursor;
	size_t size;
	u8 bytes[4];

	if (key == INPUT_ENTER || key == '\t')
		key = ' ';
	if (key < ' ' || (key >= INPUT_BACKSPACE && key < 0xa0) || !utf8proc_codepoint_valid(key))
		return true;
	size = utf8proc_encode_char(key, bytes);
	if (strlen(editor->text) + size >= editor->size)
		return false;
	memmove(at + size, at, strlen(at) + 1);
	memcpy(at, bytes, size);
	editor->cursor += size;
	return true;
}

/* Returns whether it is one of its keys. */
static bool editor_move(struct editor *editor, int key)
{
	size_t at = editor->cursor, len = strlen(editor->text);

	if (key == INPUT_LEFT || key == CONTROL('B'))
		editor->cursor = step_back(editor, at);
	else if (key == INPUT_RIGHT || key == CONTROL('F'))
		editor->cursor = step_on(editor, at);
	else if (key == INPUT_HOME || key == CONTROL('A'))
		editor->cursor = 0;
	else if (key == INPUT_END || key == CONTROL('E'))
		editor->cursor = len;
	else if (key == INPUT_BACKSPACE)
		editor_cut(editor, step_back(editor, at), at);
	else if (key == INPUT_DELETE || key == CONTROL('D'))
		editor_cut(editor, at, step_on(editor, at));
	else if (key == CONTROL('W'))
		editor_cut(editor, word_start(editor), at);
	else if (key == CONTROL('U'))
		editor_cut(editor, 0, at);
	else if (key == CONTROL('K'))
		editor_cut(editor, at, len);
	else
		return false;
	return true;
}

static void editor_draw(struct viewer *viewer, const char *label, const struct editor *editor)
{
	int y = terminal_height() - PANE_BOTTOM, x, skip;
	int before =
		terminal_columns(editor->text) - terminal_columns(editor->text + editor->cursor);

	frame_draw(viewer, true);
	x = terminal_text(y, 0, STYLE_TITLE, label, 0);
	skip = (int)within(x + before + 1 - terminal_width(), before);
	terminal_text(y, x, STYLE_PLAIN, editor->text, skip);
	terminal_text(y + 1, 0, STYLE_PLAIN, "Enter takes it, Esc drops it, Ctrl-U clears it", 0);
	terminal_show(y, x + before - skip);
}

enum answer prompt_ask(struct viewer *viewer, const char *label, char *text, size_t size)
{
	struct editor editor = { text, size, strlen(text) };

	for (;;) {
		struct input input;

		editor_draw(viewer, label, &editor);
		input = viewer_wait(viewer, true);
		if (input.key == INPUT_GONE)
			return ANSWER_CUT_OFF;
		if (!input.is_pasted) {
			if (input.key == INPUT_ENTER)
				return ANSWER_GIVEN;
			if (input.key == INPUT_ESCAPE || input.key == CONTROL('C') ||
			    input.key == CONTROL('G'))
				return ANSWER_DROPPED;
			if (editor_move(&editor, input.key))
				continue;
		}
		if (!editor_insert(&editor, input.key)) {
			viewer_say(viewer, "There is room for only %zu bytes", size - 1);
			viewer->message_is_bad = true;
		}
	}
}

bool prompt_confirm(struct viewer *viewer, const char *question)
{
	int y = terminal_height() - PANE_BOTTOM;
	struct input input;

	do {
		frame_draw(viewer, true);
		terminal_show(y, terminal_text(y, 0, STYLE_TITLE, question, 0));
		input = viewer_wait(viewer, true);
	} while (!input.key || input.key == INPUT_RESIZE || input.is_pasted);
	return input.key == 'y' || input.key == 'Y';
}
