// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "base/error.h"
#include "base/utf8.h"
#include "recording/log_line.h"
#include "recording/log_sample.h"
#include "recording/notes_file.h"
#include "recording/reader.h"

static int word_length(const char *word)
{
	int len = 0;

	while (word[len] && !blank_length(word + len))
		len++;
	return len;
}

/* Returns the text of a line that begins with a time, or NULL. Logs put brackets around theirs. */
static const char *parse_timed(const char *line, struct note *note)
{
	bool bracket = *line == '[';
	const char *at = when_parse(skip_blanks(line + bracket), &note->when);

	if (at && note->when.doubt == WHEN_DAY)
		return at;
	if (!at || (bracket && *at++ != ']'))
		return NULL;
	if (*at && strchr(":,;", *at) && !isdigit((u8)at[1]))
		at++;
	else if (*at && !blank_length(at))
		return NULL;
	return log_line_take_tid(skip_blanks(at), &note->tid);
}

/* A line that was pasted from a log. Its text is left in @draft. */
static const char *parse_pasted(const struct log_clock *clock, const char *line, struct note *note,
				struct note_draft *draft)
{
	struct log_time time;

	if (!log_line_find_time(clock, line, &time) || time.is_plain || time.lack)
		return NULL;
	note->when = time.when;
	log_line_draft(line, &time, draft, &note->tid);
	return draft->text;
}

static bool is_time_of_day(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && digits <= 2 && text[digits] == ':' && isdigit((u8)text[digits + 1]);
}

/* Says why the line's form shows that it does not begin with a time, or returns NULL. */
static const char *doubt_by_form(const struct note *note)
{
	const struct when *when = &note->when;

	if (when->doubt == WHEN_WHOLE && when->clock == WHEN_MONOTONIC)
		return "begins with a whole number, which may be a PID or a count; if that is seconds since boot, add .000000 to it";
	if (when->doubt == WHEN_DAY)
		return "has no time of day after its date; write 2026-03-01 12:00:01";
	if (when->doubt == WHEN_SHORT && is_time_of_day(note->text))
		return "seems to begin with a date that has no year; write 2026-03-01 12:00:01";
	return NULL;
}

/* A name ends at a blank. Before a tab it may hold spaces, as those of C++ do. */
static const char *parse_on_call(char *line, struct note *note)
{
	char *end = line + word_length(line), *tab = strchr(line, '\t');
	const char *text;

	if (tab && strcspn(line, "(<") < (size_t)(end - line))
		end = tab;
	text = skip_blanks(end);
	*end = '\0';
	note->function = line;
	return text;
}

/* Returns whether it is a timed note, or was meant as one. */
static bool parse_line(const struct log_clock *clock, char *line, struct note *note,
		       struct note_draft *draft)
{
	bool timed = isdigit((u8)*line) || strchr("+-[", *line);
	const char *pasted;

	note->text = timed ? parse_timed(line, note) : NULL;
	if (note->text && !doubt_by_form(note))
		return true;
	pasted = parse_pasted(clock, line, note, draft);
	if (pasted || !timed)
		note->text = pasted ?: parse_on_call(line, note);
	return timed || pasted;
}

static int refuse_encoding(const char *path, const struct textfile *text)
{
	static const struct {
		const char *magic, *program;
	} packers[] = { { "\x1f\x8b", "zcat" },
			{ "\x28\xb5\x2f\xfd", "zstdcat" },
			{ "\xfd\x37zXZ", "xzcat" } };

	for (size_t i = 0; text->number == 1 && i < ARRAY_SIZE(packers); i++)
		if (!strncmp(text->line, packers[i].magic, strlen(packers[i].magic)))
			return fail("%s is compressed; pipe it through %s to --notes -", path,
				    packers[i].program);
	return fail(
		"%s:%u is not UTF-8 text%s; convert the file with 'iconv -f ENCODING -t UTF-8', where ENCODING may be UTF-16 or WINDOWS-1252",
		path, text->number,
		strlen(text->line) != text->len ? ", since it has a NUL byte" : "");
}

/* Warns if it is of no use. */
static bool note_is_sound(struct notes *notes, const struct note *note, const char *line,
			  bool timed)
{
	const char *doubt = note->text && timed ? doubt_by_form(note) : NULL;

	if (!note->text)
		doubt = "does not begin with a time; write " WHEN_EXAMPLES;
	else if (!doubt && !*note->text)
		doubt = "has no text after it; add some";
	if (doubt)
		notes_warn(notes, note, "'%.40s' %s", line, doubt);
	return !doubt;
}

static int notes_add_line(struct notes *notes, struct log_file *file, struct note_draft *draft,
			  bool is_notebook)
{
	const struct textfile *text = &file->text;
	struct note note = { .file = file->index, .line = text->number };
	char *line = text->line + (skip_blanks(text->line) - text->line);
	bool has_nul = strlen(text->line) != text->len, timed;
	const char *path = notes->files[file->index].path;
	int ret;

	if (is_notebook && !utf8_is_valid(text->line, text->len)) {
		notes_warn(notes, &note, "skipped, since it is not UTF-8; save the file as that");
		return 0;
	}
	/* Without a byte-order mark, UTF-16 can be valid UTF-8 that is full of NULs. */
	if (!utf8_is_valid(text->line, text->len) || (has_nul && text->number == 1))
		return refuse_encoding(path, text);
	notes->bytes += text->len + 1;
	if (notes->bytes > NOTES_BYTES_MAX)
		return fail("%s is too large; give at most %u MiB of notes in all", path,
			    NOTES_BYTES_MAX >> 20);
	if (*line == '#' || (!*line && !has_nul))
		return 0;
	if (has_nul) {
		notes_warn(notes, &note, "skipped, since it has a NUL byte; save the file as text");
		return 0;
	}
	timed = parse_line(&file->clock, line, &note, draft);
	if (!note_is_sound(notes, &note, line, timed))
		return 0;
	if (timed && note.when.clock != WHEN_ELAPSED)
		when_shift(&note.when, file->offset_ns);
	ret = notes_add(notes, &note, timed ? NULL : note.function, note.text);
	return ret > 0 ? fail("%s has too many notes; give at most %u in all", path, NOTES_MAX) :
			 ret;
}

static int refuse_reading(const char *path)
{
	return fail("cannot read the notes in %s: %s; give a text file in UTF-8", path,
		    error_text());
}

static int notes_add_lines(struct notes *notes, struct log_file *file, bool is_notebook)
{
	u64 before = notes->nr_timed + notes->nr_on_calls + notes->warnings;
	const char *path = notes->files[file->index].path;
	struct note_draft draft;
	int err = 0, got = 0;

	while (!err && (got = textfile_next(&file->text)) > 0)
		err = notes_add_line(notes, file, &draft, is_notebook);
	if (got < 0)
		return refuse_reading(path);
	if (!err && notes->nr_timed + notes->nr_on_calls + notes->warnings == before)
		say("%s has no notes; a line is TIME TEXT or FUNCTION TEXT", path);
	return err;
}

int notes_read(struct notes *notes, const char *path, const struct notes_style *style,
	       struct log_file *log)
{
	int ret;

	if (recording_state(path) != RECORDING_NONE)
		return fail("%s is a recording; give --notes a text file", path);
	*log = (struct log_file){
		.clock.format = style->time_format,
		.offset_ns = style->offset_ns,
		.index = notes->nr_files,
	};
	ret = textfile_open(&log->text, path) ? refuse_reading(path) : 0;
	ret = ret ?: notes_add_file(notes, path);
	if (!ret) {
		struct note_file *file = &notes->files[log->index];

		file->fit.is_shifted = style->has_offset;
		file->is_log = !style->is_notebook && log_sample_is_log(&log->text, &log->clock);
		notes->has_dates |= file->is_log;
		ret = file->is_log ? 1 : notes_add_lines(notes, log, style->is_notebook);
	}
	if (ret <= 0)
		textfile_close(&log->text);
	return ret;
}
