// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "recording/notes.h"
#include "recording/reader.h"
#include "recording/textfile.h"

#define WARNINGS_MAX	20
#define COLOR_CODES_MAX 48
/* How long before the trace a short number is still a time; how far from it a whole one is. */
#define SHORT_LEAD_NS  (60 * (s64)NSEC_PER_SEC)
#define WHOLE_REACH_NS (366 * DAY_NS)
#define DAY_NS	       (86400 * (s64)NSEC_PER_SEC)
/* A spreadsheet's number for 1970-01-01. */
#define SERIAL_OF_EPOCH 25569

static void __printf(3, 4)
	notes_warn(struct notes *notes, const struct note *note, const char *format, ...)
{
	char text[256];
	va_list args;

	if (++notes->warnings > WARNINGS_MAX)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	say("%s:%u: %s", notes->files[note->file].path, note->line, text);
}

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

/* Whether it is nearer to the trace as a spreadsheet's count of days than as seconds. */
static bool is_date_serial(const struct when *when, const struct record_begin *begin)
{
	double serial = (double)begin->wall_ns / DAY_NS + SERIAL_OF_EPOCH;
	double as_days = fabs((double)when->ns / NSEC_PER_SEC - serial);
	double as_seconds = fabs((double)when->ns - (double)begin->rec.time_ns) / DAY_NS;

	return when->clock == WHEN_MONOTONIC && begin->wall_ns && as_days < 1 &&
	       as_days < as_seconds;
}

/* Likewise for a number that is too far from the trace, once @when is on its clock. */
static const char *doubt_by_value(const struct when *when, const struct record_begin *begin)
{
	__int128 after = (__int128)when->ns - begin->rec.time_ns;

	if (when->doubt == WHEN_SHORT && after < -SHORT_LEAD_NS)
		return "its number, long before the trace, may be a version or a count; if that is seconds since boot, give it six decimals";
	if (when->doubt == WHEN_WHOLE && (after < -WHOLE_REACH_NS || after > WHOLE_REACH_NS))
		return "its number, over a year from the trace, may be a count or an ID; if that is Unix time, add .000000 to it";
	if (is_date_serial(when, begin))
		return "its number may be a spreadsheet's count of days; write 2026-03-01 12:00:01";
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
	size_t len = NOTE_TEXT_MAX;

	if (strlen(text) <= len)
		return;
	while (len > NOTE_TEXT_MAX - 3 && (text[len] & 0xc0) == 0x80)
		len--;
	text[len] = '\0';
	notes_warn(notes, note, "only the first %zu bytes of this note are kept; split it", len);
}

static int notes_add_line(struct notes *notes, char *line, size_t len, u32 number)
{
	struct note note = { .file = notes->nr_files - 1, .line = number };
	bool has_nul = strlen(line) != len, timed;
	const char *doubt;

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

void notes_deinit(struct notes *notes)
{
	for (size_t i = 0; i < notes->nr_files; i++)
		free(notes->files[i].text);
	free(notes->files);
	free(notes->timed);
	free(notes->on_calls);
	*notes = (struct notes){ 0 };
}

static int compare_places(const struct note *a, const struct note *b)
{
	return a->file != b->file ? (int)a->file - (int)b->file : (int)a->line - (int)b->line;
}

static int compare_times(const void *a, const void *b)
{
	s64 first = ((const struct note *)a)->when.ns, second = ((const struct note *)b)->when.ns;

	return (first > second) - (first < second) ?: compare_places(a, b);
}

static int compare_functions(const void *a, const void *b)
{
	return strcmp(((const struct note *)a)->function, ((const struct note *)b)->function) ?:
		       compare_places(a, b);
}

void notes_begin(struct notes *notes, const struct record_begin *begin)
{
	size_t kept = 0;

	for (size_t i = 0; i < notes->nr_timed; i++) {
		struct note note = notes->timed[i];
		const char *doubt;

		if (!when_resolve(&notes->timed[i].when, begin, &note.when.ns)) {
			notes_warn(
				notes, &note,
				"skipped, since the recording has no wall clock; write +SECONDS");
			continue;
		}
		doubt = doubt_by_value(&note.when, begin);
		if (doubt) {
			notes_warn(notes, &note, "skipped, since %s", doubt);
			continue;
		}
		if (note.when.ns < 0)
			notes_warn(
				notes, &note,
				"shown at the machine's boot, which is later; check its date and zone");
		note.when.clock = WHEN_MONOTONIC;
		notes->timed[kept++] = note;
	}
	notes->nr_timed = kept;
	notes->next = 0;
	array_sort(notes->timed, notes->nr_timed, sizeof(struct note), compare_times);
	array_sort(notes->on_calls, notes->nr_on_calls, sizeof(struct note), compare_functions);
}

static void notes_put(struct notes *notes, const char *text, u64 time_ns, u32 tid)
{
	union record_space space;
	struct iotrace_rec_note *note = (void *)&space;

	note->rec = RECORD_HEADER(IOTRACE_REC_NOTE, *note, time_ns);
	note->tid = tid;
	record_close(&note->rec, stpcpy(note->text, text) + 1);
	notes->put(notes->data, &note->rec);
}

void notes_put_until(struct notes *notes, u64 time_ns)
{
	for (; notes->next < notes->nr_timed; notes->next++) {
		const struct note *note = &notes->timed[notes->next];
		u64 due_ns = note->when.ns < 0 ? 0 : note->when.ns;

		if (due_ns > time_ns)
			return;
		notes_put(notes, note->text, due_ns, note->tid);
	}
}

void notes_put_before(struct notes *notes, struct context *context, const struct record_hit *call)
{
	const char *name = notes->nr_on_calls ? context_name(context, call->name) : NULL;
	size_t low = 0, high = notes->nr_on_calls;

	if (!name)
		return;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(notes->on_calls[middle].function, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < notes->nr_on_calls && !strcmp(notes->on_calls[low].function, name); low++) {
		notes->on_calls[low].used = true;
		notes_put(notes, notes->on_calls[low].text, call->rec.time_ns, call->tid);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return compare_places(a, b);
}

void notes_end(struct notes *notes)
{
	array_sort(notes->on_calls, notes->nr_on_calls, sizeof(struct note), compare_lines);
	for (size_t i = 0; i < notes->nr_on_calls; i++) {
		const struct note *note = &notes->on_calls[i];

		if (!note->used)
			notes_warn(
				notes, note,
				"'%.80s' is neither a time nor a function whose calls are shown; check its spelling",
				note->function);
	}
	if (notes->warnings > WARNINGS_MAX)
		say("and %llu more warnings about notes", notes->warnings - WARNINGS_MAX);
}

size_t note_color(const char *text, const char **codes)
{
	static const char *const escapes[] = { "\033", "\\033", "\\x1b", "\\e", "\\u001b" };

	if (*text != '\033' && *text != '\\')
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		size_t len = strlen(escapes[i]), count;

		if (strncasecmp(text, escapes[i], len) != 0 || text[len] != '[')
			continue;
		*codes = text + len;
		count = strspn(*codes + 1, "0123456789;:");
		return count <= COLOR_CODES_MAX && (*codes)[count + 1] == 'm' ? len + count + 2 : 0;
	}
	return 0;
}

const char *note_plain(const char *text)
{
	static char plain[NOTE_TEXT_MAX + 1];
	const char *codes;
	size_t len = 0;

	while (*text && len < NOTE_TEXT_MAX) {
		size_t color = note_color(text, &codes);

		if (!color)
			plain[len++] = *text;
		text += color ?: 1;
	}
	plain[len] = '\0';
	return plain;
}
