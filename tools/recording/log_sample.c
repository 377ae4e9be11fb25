// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "recording/log_fields.h"
#include "recording/log_line.h"
#include "recording/log_sample.h"

#define SAMPLE_LINES 1000
/* Nobody types more dates than this. */
#define TYPED_MAX 100
/* How far into a line a time of day may be, if it is the line's own. */
#define TIME_REACH 48

/* Counts of lines. */
struct log_sample {
	size_t timed;	 /* as a log may be */
	size_t printed;	 /* those of them that have a program's form or label */
	size_t dateless; /* and those that have only a time of day */
	size_t own;	 /* timed as only notes are */
	size_t untimed;	 /* and not indented */
	size_t odd;	 /* those of them that seem to have a time, and to name no function */
	size_t named;	 /* or that begin with a word, and have a time of day soon after */
	bool has_sure, has_frame;
};

/* In @shape a 9 is a digit, and a / parts the numbers of a date. */
static bool has_shape(const char *at, const char *shape)
{
	for (; *shape; shape++, at++)
		if (!*at || (*shape == '9' ? !isdigit((u8)*at) :
			     *shape == '/' ? !strchr("/.-", *at) :
					     *at != *shape))
			return false;
	return true;
}

static bool has_time_of_day(const char *line)
{
	for (size_t i = 0; line[i] && i < TIME_REACH; i++)
		if (has_shape(line + i, "9:99:99"))
			return true;
	return false;
}

enum log_oddity log_oddity_of(const char *line)
{
	const char *at = line + (*line == '['), *unit = at + strspn(at, "0123456789.,");

	if (log_has_fields(line))
		return ODD_FIELDS;
	if ((*line && strchr("{[]}", *line) && !line[1]) || !strncmp(line, "[{", 2))
		return ODD_DOCUMENT;
	if (at > line && unit > at && has_shape(unit + (*unit == 'm' || *unit == 'n'), "s]"))
		return ODD_UPTIME;
	if (!has_time_of_day(line) || isalpha((u8)*line) || *line == '_')
		return ODD_NOTHING;
	at += has_shape(at, "99");
	return has_shape(at, "9/9/99") || has_shape(at, "9/99/99") ? ODD_DATE_ORDER : ODD_TIME;
}

/* Of Java or JavaScript, Python, or Go. */
static bool is_frame(const char *text)
{
	return !strncmp(text, "at ", 3) || !strncmp(text, "File \"", 6) || *text == '/';
}

/* Whether it begins with a time as no log has it: +1.5s, or 31178.248988. */
static bool has_own_time(const char *line)
{
	struct when when;
	const char *end = when_parse(line, &when);

	return end && *end != '.' && !when_is_wall(&when) && !when.doubt;
}

static void log_sample_add(struct log_sample *sample, const struct log_clock *clock,
			   const char *line, bool is_indented)
{
	struct log_time time;

	if (has_own_time(line) && !(is_indented && sample->has_sure)) {
		sample->own++;
	} else if (log_line_find_time(clock, line, &time)) {
		bool is_sure = !is_indented && !time.when.doubt;

		/* Among lines that are sure, the others are likely to be of a traceback or a query. */
		if (sample->has_sure && !is_sure)
			return;
		sample->has_sure |= is_sure;
		sample->timed++;
		sample->printed += !time.is_plain || log_line_has_label(time.end);
		sample->dateless += time.lack == LACKS_DATE;
	} else if (is_indented) {
		sample->has_frame |= is_frame(line);
	} else if (*line != '#') {
		sample->untimed++;
		sample->odd += log_oddity_of(line) != ODD_NOTHING;
		sample->named += has_time_of_day(line);
	}
}

bool log_sample_is_log(const struct textfile *file, struct log_clock *clock)
{
	/* The trace's own date may not be known yet. This one is in a leap year. */
	const s64 any_day_ns = 962409600 * (s64)NSEC_PER_SEC;
	struct textfile head = textfile_head(file);
	struct log_sample sample = { 0 };
	bool is_first = true;

	log_clock_set_near(clock, any_day_ns, 0);
	while (head.number < SAMPLE_LINES && textfile_next(&head) > 0) {
		const char *line = skip_blanks(head.line);

		if (!*line || (*line == '#' && !clock->format))
			continue;
		if (is_first && has_shape(line, "+9"))
			return false;
		is_first &= *line == '#';
		log_sample_add(&sample, clock, line, line > head.line);
	}
	clock->needs_date = 2 * sample.dateless < sample.timed;
	if (!sample.timed)
		return 2 * sample.odd > sample.untimed + sample.own ||
		       sample.named > TYPED_MAX + sample.own;
	return sample.timed > sample.own &&
	       (2 * sample.printed > sample.timed || sample.timed > TYPED_MAX || sample.has_frame);
}
