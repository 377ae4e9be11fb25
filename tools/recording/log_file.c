// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/utf8.h"
#include "recording/log_file.h"
#include "recording/log_line.h"
#include "recording/log_sample.h"

#define SECOND	((s64)NSEC_PER_SEC)
#define MINUTE	(60 * SECOND)
#define YEAR_NS (366 * 86400 * SECOND)

/* An entry is a line that has a time, and the lines after it that have none. */
struct log_reader {
	struct log_file *file;
	struct notes *notes;
	struct note_file *about;

	struct note note; /* of the latest entry */
	const char *format;
	size_t indent, column; /* of its line, and of its time in that */
	bool is_kept;
	struct note_draft draft;

	u32 kept_line;	 /* the first */
	bool went_round; /* since that, the times have begun anew */
	bool told_of_round, told_of_bytes;

	/* The first line that seems to have a time, and has none that is known. */
	struct note odd;
	enum log_oddity oddity;
	char odd_text[48];
};

static bool is_within(s64 a_ns, s64 b_ns, s64 reach_ns)
{
	return (__int128)a_ns - b_ns <= reach_ns && (__int128)b_ns - a_ns <= reach_ns;
}

/* A traceback or a query may hold what looks like a time. */
static bool log_begins_entry(const struct log_reader *log, const char *line,
			     const struct log_time *time)
{
	const char *whole = log->file->text.line;

	if (!log->format)
		return true;
	if (time->when.doubt == WHEN_WHOLE &&
	    !is_within(time->when.ns, log->note.when.ns, YEAR_NS) &&
	    !is_within(time->when.ns, log->file->clock.near_ns, YEAR_NS))
		return false;
	return (size_t)(line - whole) <= log->indent ||
	       (*whole != '\t' && time->format == log->format &&
		(size_t)(time->start - line) == log->column);
}

static int log_end_entry(struct log_reader *log)
{
	struct notes *notes = log->notes;
	int ret;

	if (!log->is_kept || !log->draft.len)
		return 0;
	if (!log->told_of_bytes && log->draft.len <= NOTE_TEXT_MAX &&
	    !utf8_is_valid(log->draft.text, log->draft.len)) {
		notes_warn(
			notes, &log->note,
			"bytes that are not UTF-8 are shown escaped; if the log is in another encoding, convert it with 'iconv -f ENCODING -t UTF-8'");
		log->told_of_bytes = true;
	}
	notes->bytes += log->draft.len;
	ret = notes_add(notes, &log->note, NULL, log->draft.text);
	if (ret <= 0)
		return ret;
	/* Without the trace's end, it cannot be told yet whether this one is needed. */
	if (notes->stretch.end_ns == INT64_MAX) {
		if (log->note.ns < log->about->fit.full_ns)
			log->about->fit.full_ns = log->note.ns;
		return 0;
	}
	return fail(
		"%s has too much inside the recording, since notes can have %u entries and %u MiB in all; read a part with --around, or filter the log with grep",
		log->about->path, NOTES_MAX, NOTES_BYTES_MAX >> 20);
}

/* Whether a log whose times fall back by @back_ns may have come to another day, year or zone. */
static bool log_goes_round(const struct log_reader *log, const struct log_time *time, s64 back_ns)
{
	if (time->lack == LACKS_DATE)
		return back_ns > 30 * MINUTE;
	if (time->lack == LACKS_YEAR && back_ns > YEAR_NS / 12)
		return true;
	return time->when.clock == WHEN_LOCAL && !log->notes->steps.count &&
	       back_ns > 30 * MINUTE && back_ns <= 60 * MINUTE;
}

static void log_doubt_round(struct log_reader *log, const struct log_time *time)
{
	static const char *const causes[] = {
		[LACKS_NOTHING] = "zone, and may be from the other side of the end of summer time",
		[LACKS_YEAR] = "year, and may be of another year or from before summer time ended",
		[LACKS_DATE] = "date, and may be of another day",
	};

	log->kept_line = log->kept_line ?: log->note.line;
	if (!log->went_round || log->told_of_round)
		return;
	notes_warn(
		log->notes, &log->note,
		"the log comes to the trace's time again, as at line %u, and both are shown; a time has no %s, so cut the log to the right part",
		log->kept_line, causes[time->lack]);
	log->told_of_round = true;
}

/* Sets the note's place to the one of its moments that is nearest to the trace. */
static void log_place_entry(struct log_reader *log, s64 vague_ns)
{
	const struct notes *notes = log->notes;
	const struct notes_stretch *stretch = &notes->stretch;
	s64 from_ns = stretch->from_ns - (stretch->from_ns == stretch->start_ns ? vague_ns : 0);
	struct moments moments;

	clock_find(&notes->begin, &notes->steps, &log->note.when, &moments);
	notes_fit_add(&log->about->fit, stretch, &log->note,
		      moments_from(&moments, stretch->start_ns - vague_ns), vague_ns);
	log->note.ns = moments_from(&moments, from_ns);
	log->is_kept = log->note.ns >= from_ns && log->note.ns <= stretch->to_ns &&
		       log->note.ns <= stretch->end_ns;
}

static int log_begin_entry(struct log_reader *log, const char *line, const struct log_time *time)
{
	const struct textfile *text = &log->file->text;
	struct when when = time->when;

	if (when_is_wall(&when) && !log->notes->begin.wall_ns) {
		say("%s is skipped, since the recording has no wall clock; write notes with +SECONDS",
		    log->about->path);
		log->about->fit.entries = 0;
		return 1;
	}
	when_shift(&when, log->file->offset_ns);
	if (log->kept_line && when.ns < log->note.when.ns &&
	    is_within(when.ns, log->note.when.ns, YEAR_NS * 2))
		log->went_round |= log_goes_round(log, time, log->note.when.ns - when.ns);
	log->note = (struct note){ .when = when, .file = log->file->index, .line = text->number };
	log->format = time->format;
	log->indent = line - text->line;
	log->column = time->start - line;
	if (time->lack > log->about->fit.lack)
		log->about->fit.lack = time->lack;
	/* A line with whole seconds may have been written at any moment of its second. */
	log_place_entry(log, time->when.ns % SECOND ? 0 : SECOND - 1);
	if (!log->is_kept)
		return 0;
	log_doubt_round(log, time);
	log_line_draft(line, time, &log->draft, &log->note.tid);
	return 0;
}

static bool is_odd_time(enum log_oddity oddity)
{
	return oddity == ODD_TIME || oddity == ODD_DATE_ORDER;
}

static void log_continue_entry(struct log_reader *log, const char *line)
{
	const struct textfile *text = &log->file->text;

	if (line == text->line && (log->format ? !is_odd_time(log->oddity) : !log->oddity)) {
		log->oddity = log_oddity_of(line);
		log->odd = (struct note){ .file = log->file->index, .line = text->number };
		snprintf(log->odd_text, sizeof(log->odd_text), "%.40s", line);
	}
	if (!log->is_kept)
		return;
	note_draft_add(&log->draft, "\n", !!log->draft.len);
	note_draft_add(&log->draft, text->line, text->len);
}

/* A crash leaves NULs in a log, where its last lines would have been. */
static void drop_nuls(struct textfile *text)
{
	size_t len = strlen(text->line);

	for (size_t i = len; i < text->len; i++)
		if (text->line[i])
			text->line[len++] = text->line[i];
	text->line[len] = '\0';
	text->len = len;
}

/* Returns 1 if the rest of the log is of no use. */
static int log_put_line(struct log_reader *log)
{
	struct log_time time;
	const char *line;

	drop_nuls(&log->file->text);
	line = skip_blanks(log->file->text.line);
	if (log_line_find_time(&log->file->clock, line, &time) &&
	    log_begins_entry(log, line, &time))
		return log_end_entry(log) ?: log_begin_entry(log, line, &time);
	if (*line)
		log_continue_entry(log, line);
	return 0;
}

static void log_tell_oddity(struct log_reader *log)
{
	static const char *const causes[] = {
		[ODD_NOTHING] = "has no time that is known; give --time-format",
		[ODD_TIME] = "has its time in a form that is not known; give --time-format",
		[ODD_DATE_ORDER] =
			"may have its day, its month or its year first; give --time-format, such as '%d/%m/%Y %T'",
		[ODD_UPTIME] =
			"has only the time since its JVM started; log with -Xlog:gc:FILE:time,uptime",
		[ODD_FIELDS] =
			"has no field with a time that is known; give --time-format, such as '\"at\":%s'",
		[ODD_DOCUMENT] =
			"begins JSON that is not one object to a line; pipe it through jq -c . or, for a list, jq -c '.[]'",
	};
	const char *format = log->file->clock.format;
	const char *cause = format ? "does not fit --time-format; correct that" :
				     causes[log->oddity];

	if (!log->format)
		notes_warn(log->notes, &log->odd, "the log is skipped, since '%s' %s",
			   log->odd_text, cause);
	else if (is_odd_time(log->oddity))
		notes_warn(log->notes, &log->odd,
			   "lines like this one stay with the line before, since '%s' %s",
			   log->odd_text, cause);
}

/* The wall clock where the range begins, as the log's own clock would have it. */
static void log_set_near(struct log_file *file, const struct notes *notes)
{
	const struct record_begin *begin = &notes->begin;
	struct record_clock clock = { .rec = begin->rec,
				      .wall_ns = begin->wall_ns,
				      .utc_offset = begin->utc_offset };
	u64 from_ns = notes->stretch.from_ns, wall_ns;

	for (size_t i = 0; i < notes->steps.count; i++)
		if (notes->steps.items[i].rec.time_ns <= from_ns)
			clock = notes->steps.items[i];
	wall_ns = clock.wall_ns + (from_ns - clock.rec.time_ns) - file->offset_ns;
	log_clock_set_near(&file->clock, (s64)min_u64(wall_ns, INT64_MAX / 2), clock.utc_offset);
}

int log_file_read(struct log_file *file, struct notes *notes)
{
	struct log_reader log = { .file = file,
				  .notes = notes,
				  .about = &notes->files[file->index] };
	int ret = 0, got = 0;

	log_set_near(file, notes);
	while (!ret && (got = textfile_next(&file->text)) > 0)
		ret = log_put_line(&log);
	if (got < 0)
		return fail("cannot read %s: %s; check its disk, or use another copy",
			    log.about->path, error_text());
	if (ret)
		return ret < 0 ? ret : 0;
	log_tell_oddity(&log);
	return log_end_entry(&log);
}
