// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "base/array.h"
#include "base/textfile.h"
#include "base/utf8.h"
#include "recording/notes_file.h"
#include "recording/reader.h"

static int word_length(const char *word)
{
	int len = 0;

	while (word[len] && !blank_length(word + len))
		len++;
	return len;
}

/* Returns what follows a [TID], or @at if there is none. */
static const char *parse_tid(const char *at, u32 *tid)
{
	const char *digits = *at == '[' ? skip_blanks(at + 1) : "";
	size_t count = strspn(digits, "0123456789");
	u64 value = count && count < 8 ? strtoul(digits, NULL, 10) : PID_LIMIT;

	if (value >= PID_LIMIT || digits[count] != ']')
		return at;
	*tid = value;
	return skip_blanks(digits + count + 1 + (digits[count + 1] == ':'));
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
	return parse_tid(skip_blanks(at), &note->tid);
}

/* Redis puts its PID and role before the time: "310:M ". They are moved to after it. */
static const char *parse_redis(char *line, struct note *note)
{
	const char *colon = line + strspn(line, "0123456789"), *text;
	struct note found = *note;
	size_t len;

	if (colon == line || *colon != ':' || !isupper((u8)colon[1]) || !blank_length(colon + 2))
		return NULL;
	len = colon + 2 + blank_length(colon + 2) - line;
	text = parse_timed(line + len, &found);
	if (!text || found.when.clock != WHEN_LOCAL || found.when.doubt)
		return NULL;
	*note = found;
	return memmove(line + (text - line) - len, line, len);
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

static void notes_limit_text(struct notes *notes, const struct note *note, char *text)
{
	size_t len;

	if (strlen(text) <= NOTE_TEXT_MAX)
		return;
	len = utf8_boundary(text, NOTE_TEXT_MAX);
	text[len] = '\0';
	notes_warn(notes, note, "only the first %zu bytes of this note are kept; split it", len);
}

static int notes_add_line(struct notes *notes, char *line, size_t len, u32 number)
{
	struct note note = { .file = notes->nr_files - 1, .line = number };
	bool has_nul = strlen(line) != len, timed;
	const char *doubt;

	/* Without a byte-order mark, UTF-16 can be valid UTF-8 that is full of NULs. */
	if (!utf8_is_valid(line, len) || (has_nul && number == 1))
		return fail(
			"%s:%u is not UTF-8 text%s; convert the file with 'iconv -f ENCODING -t UTF-8', where ENCODING may be UTF-16 or WINDOWS-1252",
			notes->files[note.file].path, number,
			has_nul ? ", since it has a NUL byte" : "");
	line += skip_blanks(line) - line;
	if (*line == '#' || (!*line && !has_nul))
		return 0;
	if (has_nul) {
		notes_warn(notes, &note, "skipped, since it has a NUL byte; save the file as text");
		return 0;
	}
	timed = isdigit((u8)*line) || strchr("+-[", *line);
	if (timed)
		note.text = parse_redis(line, &note) ?: parse_timed(line, &note);
	else
		note.text = parse_on_call(line, &note);
	if (!note.text) {
		notes_warn(notes, &note, "'%.40s' does not begin with a time; write " WHEN_EXAMPLES,
			   line);
		return 0;
	}
	doubt = timed ? doubt_by_form(&note) : NULL;
	if (doubt) {
		notes_warn(notes, &note, "'%.40s' %s", line, doubt);
		return 0;
	}
	if (!*note.text) {
		notes_warn(notes, &note, "'%.40s' has no text after it; add some", line);
		return 0;
	}
	if (notes->nr_timed + notes->nr_on_calls == NOTES_MAX)
		return fail("%s has too many notes; give at most %u in all",
			    notes->files[note.file].path, NOTES_MAX);
	notes_limit_text(notes, &note, line + (note.text - line));
	notes->has_dates |= timed && when_is_wall(&note.when);
	return timed ? array_add(&notes->timed, &notes->nr_timed, &note, sizeof(note)) :
		       array_add(&notes->on_calls, &notes->nr_on_calls, &note, sizeof(note));
}

int notes_read(struct notes *notes, const char *path)
{
	struct note_file kept = { .path = path };
	u64 before = notes->nr_timed + notes->nr_on_calls + notes->warnings;
	struct textfile file;
	char *line;
	size_t len;
	int ret;

	if (recording_state(path) != RECORDING_NONE)
		return fail("%s is a recording; give --notes a text file", path);
	ret = textfile_read(&file, path, NOTES_BYTES_MAX - min_u64(notes->bytes, NOTES_BYTES_MAX));
	if (ret < 0)
		ret = fail("cannot read the notes in %s: %s; give a text file in UTF-8", path,
			   error_text());
	else if (ret)
		ret = fail("%s is too large; give at most %u MiB of notes in all", path,
			   NOTES_BYTES_MAX >> 20);
	kept.text = file.text;
	ret = ret ?: array_add(&notes->files, &notes->nr_files, &kept, sizeof(kept));
	if (ret) {
		free(file.text);
		return ret;
	}
	notes->bytes += file.size;
	while (!ret && (line = textfile_line(&file, &len)))
		ret = notes_add_line(notes, line, len, file.line);
	if (!ret && notes->nr_timed + notes->nr_on_calls + notes->warnings == before)
		say("%s has no notes; a line is TIME TEXT or FUNCTION TEXT", path);
	return ret;
}
