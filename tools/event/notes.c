// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"
#include "base/utf8.h"
#include "event/notes.h"

#define WARNINGS_MAX	20
#define NOTE_INDENT	"    "
#define COLOR_CODES_MAX 48
/* How long before the trace a short number is still a time; how far from it a whole one is. */
#define SHORT_LEAD_NS  (60 * (s64)NSEC_PER_SEC)
#define WHOLE_REACH_NS (366 * DAY_NS)
#define DAY_NS	       (86400 * (s64)NSEC_PER_SEC)
/* A spreadsheet's number for 1970-01-01. */
#define SERIAL_OF_EPOCH 25569
/* The lines of a log that has several writers can be out of order by this much. */
#define DISORDER_NS (50 * (s64)NSEC_PER_MSEC)

void notes_warn(struct notes *notes, const struct note *note, const char *format, ...)
{
	char text[512];
	va_list args;

	if (++notes->warnings > WARNINGS_MAX)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	say("%s:%u: %s", notes->files[note->file].path, note->line, text);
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

/* Says why a number is too far from the trace to be a time, once @note is placed. */
static const char *doubt_by_value(const struct note *note, const struct record_begin *begin)
{
	__int128 after = (__int128)note->ns - begin->rec.time_ns;
	const struct when *when = &note->when;

	if (when->doubt == WHEN_SHORT && after < -SHORT_LEAD_NS)
		return "its number, long before the trace, may be a version or a count; if that is seconds since boot, give it six decimals";
	if (when->doubt == WHEN_WHOLE && (after < -WHOLE_REACH_NS || after > WHOLE_REACH_NS))
		return "its number, over a year from the trace, may be a count or an ID; if that is Unix time, add .000000 to it";
	if (is_date_serial(when, begin))
		return "its number may be a spreadsheet's count of days; write 2026-03-01 12:00:01";
	return NULL;
}

void notes_deinit(struct notes *notes)
{
	strings_deinit(&notes->texts);
	free(notes->files);
	free(notes->timed);
	free(notes->on_calls);
	clock_steps_deinit(&notes->steps);
	*notes = (struct notes){ 0 };
}

static const char *notes_keep(struct notes *notes, const char *text, size_t len)
{
	if (strings_add(&notes->texts, "%.*s", (int)len, text))
		return NULL;
	return notes->texts.items[notes->texts.count - 1];
}

int notes_add(struct notes *notes, const struct note *note, const char *function, const char *text)
{
	size_t len = strlen(text);
	struct note kept = *note;

	if (notes->nr_timed + notes->nr_on_calls == NOTES_MAX || notes->bytes > NOTES_BYTES_MAX)
		return 1;
	if (len > NOTE_TEXT_MAX) {
		len = utf8_boundary(text, NOTE_TEXT_MAX);
		notes_warn(notes, note, "only the first %zu bytes of this note are kept; split it",
			   len);
	}
	notes->is_placed = false;
	kept.text = notes_keep(notes, text, len);
	if (function)
		kept.function = notes_keep(notes, function, strlen(function));
	if (!kept.text || (function && !kept.function))
		return fail_memory();
	if (function)
		return array_add(&notes->on_calls, &notes->nr_on_calls, &kept, sizeof(kept));
	notes->has_dates |= when_is_wall(&note->when);
	return array_add(&notes->timed, &notes->nr_timed, &kept, sizeof(kept));
}

int notes_add_file(struct notes *notes, const char *path)
{
	struct note_file file = { .path = path,
				  .texts_before = notes->texts.count,
				  .bytes_before = notes->bytes };

	notes_fit_init(&file.fit);
	return array_add(&notes->files, &notes->nr_files, &file, sizeof(file));
}

static size_t keep_before_file(struct note *list, size_t count, size_t index)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (list[i].file < index)
			list[kept++] = list[i];
	return kept;
}

void notes_drop_files(struct notes *notes, size_t index)
{
	if (index >= notes->nr_files)
		return;
	notes->nr_timed = keep_before_file(notes->timed, notes->nr_timed, index);
	notes->nr_on_calls = keep_before_file(notes->on_calls, notes->nr_on_calls, index);
	while (notes->texts.count > notes->files[index].texts_before)
		free(notes->texts.items[--notes->texts.count]);
	notes->bytes = notes->files[index].bytes_before;
	notes->nr_files = index;
}

void notes_set_stretch(struct notes *notes, const struct record_begin *begin, u64 since_ns,
		       u64 end_ns, u64 from_ns, u64 to_ns)
{
	u64 start_ns = max_u64(begin->rec.time_ns, since_ns);

	notes->begin = *begin;
	notes->stretch = (struct notes_stretch){
		.start_ns = (s64)min_u64(start_ns, INT64_MAX),
		.end_ns = (s64)min_u64(end_ns, INT64_MAX),
		.from_ns = (s64)min_u64(max_u64(start_ns, from_ns), INT64_MAX),
		.to_ns = (s64)min_u64(to_ns, INT64_MAX),
	};
}

static int compare_places(const void *first, const void *second)
{
	const struct note *a = first, *b = second;

	return a->file != b->file ? (int)a->file - (int)b->file : (int)a->line - (int)b->line;
}

static int compare_times(const void *a, const void *b)
{
	s64 first = ((const struct note *)a)->ns, second = ((const struct note *)b)->ns;

	return (first > second) - (first < second) ?: compare_places(a, b);
}

static int compare_functions(const void *a, const void *b)
{
	return strcmp(((const struct note *)a)->function, ((const struct note *)b)->function) ?:
		       compare_places(a, b);
}

/* Keeps those from @least_ns to @most_ns, give or take, if there are any. */
static void moments_narrow(struct moments *moments, s64 least_ns, s64 most_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < moments->count; i++)
		if (moments->ns[i] >= (__int128)least_ns - DISORDER_NS &&
		    moments->ns[i] <= (__int128)most_ns + DISORDER_NS)
			moments->ns[kept++] = moments->ns[i];
	moments->count = kept ?: moments->count;
}

/*
 * Places those that are still to come, which must be in the order of their lines. A log is in the
 * order of its writing, so where a time came twice, a line lies between its neighbours if it can.
 * The first pass finds the latest place that leaves room for the lines after it.
 */
static void notes_place(struct notes *notes)
{
	s64 begin_ns = (s64)min_u64(notes->begin.rec.time_ns, INT64_MAX);
	struct moments moments;

	for (size_t i = notes->nr_timed; i-- > notes->next;) {
		struct note *note = &notes->timed[i];

		clock_find(&notes->begin, &notes->steps, &note->when, &moments);
		if (i + 1 < notes->nr_timed && note[1].file == note->file)
			moments_narrow(&moments, INT64_MIN, note[1].ns);
		note->ns = moments.ns[moments.count - 1];
	}
	for (size_t i = notes->next; i < notes->nr_timed; i++) {
		struct note *note = &notes->timed[i];
		bool follows = i > notes->next && note[-1].file == note->file;

		clock_find(&notes->begin, &notes->steps, &note->when, &moments);
		moments_narrow(&moments, follows ? note[-1].ns : INT64_MIN, note->ns);
		note->ns = moments_from(&moments, begin_ns);
		note->other_ns = 0;
		if (note->ns < moments.ns[moments.count - 1])
			note->other_ns = moments_from(&moments, note->ns + 1);
	}
}

void notes_begin(struct notes *notes, const struct record_begin *begin)
{
	size_t kept = 0;

	notes->begin = *begin;
	notes->next = 0;
	if (notes->is_placed)
		return;
	if (notes->at_begin)
		notes->at_begin(notes);
	array_sort(notes->timed, notes->nr_timed, sizeof(struct note), compare_places);
	notes_place(notes);
	notes->is_placed = true;
	for (size_t i = 0; i < notes->nr_timed; i++) {
		const struct note *note = &notes->timed[i];
		struct note_file *file = &notes->files[note->file];
		const char *doubt = file->is_log ? NULL : doubt_by_value(note, begin);

		if (when_is_wall(&note->when) && !begin->wall_ns) {
			notes_warn(
				notes, note,
				"skipped, since the recording has no wall clock; write +SECONDS");
			continue;
		}
		if (doubt) {
			notes_warn(notes, note, "skipped, since %s", doubt);
			continue;
		}
		if (!file->is_log)
			notes_fit_add(&file->fit, &notes->stretch, note, note->ns, 0);
		if (note->ns < 0 && !file->is_log)
			notes_warn(
				notes, note,
				"shown at the machine's boot, which is later; check its date and zone");
		notes->timed[kept++] = *note;
	}
	notes->nr_timed = kept;
	array_sort(notes->timed, notes->nr_timed, sizeof(struct note), compare_times);
	array_sort(notes->on_calls, notes->nr_on_calls, sizeof(struct note), compare_functions);
}

/* Whether a note that is shown already has a time that comes again after @step_ns. */
static bool notes_came_early(struct notes *notes, u64 step_ns)
{
	struct moments moments;

	for (size_t i = 0; i < notes->next; i++) {
		clock_find(&notes->begin, &notes->steps, &notes->timed[i].when, &moments);
		if (moments.count > 1 && (__int128)moments.ns[moments.count - 1] >= step_ns)
			return true;
	}
	return false;
}

/* Whether @clock, which was not known when the logs were read, needs lines that were dropped. */
static bool notes_lack_past(const struct notes *notes, const struct record_clock *clock)
{
	__int128 zone_ns = ((s64)clock->utc_offset - notes->begin.utc_offset) * (s64)NSEC_PER_SEC;

	for (size_t i = 0; i < notes->nr_files; i++)
		if (notes->files[i].is_log && notes->files[i].fit.before.number &&
		    clock->wall_ns + (zone_ns < 0 ? zone_ns : 0) < notes->begin.wall_ns)
			return true;
	return false;
}

int notes_put_clock(struct notes *notes, const struct record_clock *clock)
{
	int ret = notes->has_dates ? clock_steps_add(&notes->steps, clock) : 0;
	size_t left = notes->nr_timed - notes->next;

	if (ret <= 0 || !notes->begin.wall_ns)
		return ret < 0 ? ret : 0;
	if (!notes->told_of_step &&
	    (notes_came_early(notes, clock->rec.time_ns) || notes_lack_past(notes, clock))) {
		say("the wall clock was set back, so notes from after that may have been shown before it, or left out; replay a finished file, and not a pipe");
		notes->told_of_step = true;
	}
	if (!left)
		return 0;
	array_sort(notes->timed + notes->next, left, sizeof(struct note), compare_places);
	notes_place(notes);
	array_sort(notes->timed + notes->next, left, sizeof(struct note), compare_times);
	return 0;
}

const struct note *notes_next_due(struct notes *notes, u64 time_ns)
{
	if (time_ns != UINT64_MAX)
		notes->reached_ns = time_ns;
	else if (notes->latest_ns)
		notes->stretch.end_ns = (s64)min_u64(*notes->latest_ns, INT64_MAX);
	while (notes->next < notes->nr_timed && note_time(&notes->timed[notes->next]) <= time_ns) {
		const struct note *note = &notes->timed[notes->next++];
		struct note_file *file = &notes->files[note->file];

		if (file->is_log && note->ns > notes->stretch.end_ns)
			continue;
		file->fit.shown++;
		return note;
	}
	return NULL;
}

void notes_pass_copy(struct notes *notes, const struct iotrace_rec_note *held)
{
	const struct note *note = notes->next < notes->nr_timed ? &notes->timed[notes->next] : NULL;

	if (note && note_time(note) == held->rec.time_ns && note->tid == held->tid &&
	    !strcmp(note->text, held->text)) {
		notes->files[note->file].fit.shown++;
		notes->next++;
	}
}

const struct note *notes_on(struct notes *notes, const char *function, size_t *count)
{
	size_t low = 0, high = notes->nr_on_calls;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(notes->on_calls[middle].function, function) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; high < notes->nr_on_calls && !strcmp(notes->on_calls[high].function, function);
	     high++)
		notes->on_calls[high].used = true;
	*count = high - low;
	return &notes->on_calls[low];
}

void notes_end(struct notes *notes)
{
	array_sort(notes->on_calls, notes->nr_on_calls, sizeof(struct note), compare_places);
	for (size_t i = 0; i < notes->nr_on_calls; i++) {
		const struct note *note = &notes->on_calls[i];

		if (!note->used)
			notes_warn(
				notes, note,
				"'%.80s' is neither a time nor a function whose calls are shown; check its spelling",
				note->function);
	}
	array_sort(notes->timed, notes->nr_timed, sizeof(struct note), compare_places);
	for (size_t i = 0; i < notes->nr_timed; i++) {
		const struct note *note = &notes->timed[i];

		if (note->other_ns && (u64)note->other_ns <= notes->reached_ns)
			notes_warn(
				notes, note,
				"shown at the first time that the wall clock read so; it was set back, and did again at +%sms",
				ms_text(note->other_ns - notes->begin.rec.time_ns).text);
	}
	for (size_t i = 0; i < notes->nr_files; i++) {
		const struct note_file *file = &notes->files[i];
		int utc_offset = notes->begin.utc_offset;

		if (file->is_log)
			notes_fit_tell_of_log(&file->fit, file->path, &notes->stretch, utc_offset);
		else
			notes_fit_tell_of_notes(&file->fit, file->path, &notes->stretch,
						utc_offset);
	}
	if (notes->warnings > WARNINGS_MAX)
		say("and %llu more warnings about notes", notes->warnings - WARNINGS_MAX);
}

void notes_tell_ahead(struct notes *notes, const struct record_begin *begin)
{
	notes_begin(notes, begin);
	while (notes_next_due(notes, UINT64_MAX))
		continue;
	for (size_t i = 0; i < notes->nr_on_calls; i++)
		notes->on_calls[i].used = true;
	notes_end(notes);
	notes->is_placed = false;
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

const char *note_next_line(const char **rest)
{
	static char line[NOTE_TEXT_MAX + 1];
	const char *from = *rest, *end = strchrnul(from, '\n');
	size_t len = 0;

	for (; *from == '\t' && len + strlen(NOTE_INDENT) < sizeof(line); from++)
		len = stpcpy(line + len, NOTE_INDENT) - line;
	*(char *)mempcpy(line + len, from, min_u64(end - from, NOTE_TEXT_MAX - len)) = '\0';
	*rest = *end && end[1] ? end + 1 : NULL;
	return line;
}
