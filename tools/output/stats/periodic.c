// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "event/wait_text.h"
#include "output/stats/periodic.h"
#include "output/summary.h"

#define NOTICES_ON_SCREEN 3
#define NOTICES_IN_FILE	  100

static struct stats_table periodic_stats_table(struct periodic *periodic)
{
	const struct intervals *intervals = &periodic->intervals;

	return (struct stats_table){
		.out = intervals->view.out,
		.groups = &intervals->groups,
		.from_ns = intervals->from_ns,
		.to_ns = intervals->to_ns,
		.limit = periodic->limit ?: UINT64_MAX,
		.periodic = true,
		.lost = intervals->lost,
		.columns = periodic->columns,
		.color = periodic->color,
	};
}

static void put_line(const struct stats_table *table, const char *text, bool alarming)
{
	bool red = alarming && table->color;

	out_string(table->out, red ? RED : "");
	out_fitted(table->out, text, table->width ?: SIZE_MAX);
	out_string(table->out, red ? PLAIN "\n" : "\n");
}

static void put_earlier(struct out *out, const struct samples *notices)
{
	if (notices->seen > notices->count)
		out_printf(out, "and %llu earlier notes or stuck I/Os\n",
			   notices->seen - notices->count);
}

static void put_totals(const struct stats_table *table, const struct intervals *intervals,
		       const struct stream *stream)
{
	struct wall_time now = context_wall(&stream->context, table->to_ns);
	char wall[NUMBER_SIZE], line[SUMMARY_COUNTS_SIZE + 8 * NUMBER_SIZE];
	const struct totals *totals = &stream->totals;
	u64 stuck = totals->stuck + totals->stalls;
	u32 flags = stream->context.begin.flags;
	int len;

	*put_wall(wall, now.ns, now.utc_offset) = '\0';
	len = snprintf(line, sizeof(line), "%.8s  %s in %.1f s; ", strchrnul(wall, 'T') + 1,
		       summary_counts(flags & ~BEGIN_WAITS, intervals->sums.of_kind,
				      intervals->sums.ios, intervals->sums.bytes),
		       (double)(table->to_ns - table->from_ns) / NSEC_PER_SEC);
	if (!(flags & BEGIN_NO_DISKS))
		len += snprintf(line + len, sizeof(line) - len, "%llu failed, ",
				intervals->sums.errors);
	len += snprintf(line + len, sizeof(line) - len, "%llu lost", table->lost);
	if (totals->lost || stuck)
		snprintf(line + len, sizeof(line) - len, "; so far %llu lost, %llu stuck",
			 totals->lost, stuck);
	put_line(table, line, intervals->sums.errors || totals->lost || stuck);
}

/* waited 1.2 s in 34 calls: 61% queue, 39% journal */
static void put_waits(const struct stats_table *table, struct wait_sums left)
{
	struct event_text words;
	u64 all_ns = 0;

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		all_ns += left.cause_ns[cause];
	words.len = 0;
	event_text_add(&words, "waited ");
	event_text_add(&words, span_text(all_ns).text);
	event_text_number(&words, " in ", left.count);
	event_text_add(&words, left.count == 1 ? " call" : " calls");
	for (const char *gap = ": ";; gap = ", ") {
		enum cause cause = causes_largest(left.cause_ns);

		if (!left.cause_ns[cause])
			break;
		event_text_add(&words, gap);
		event_text_add(&words, share_text(left.cause_ns[cause], all_ns).text);
		event_text_add(&words, " ");
		event_text_add(&words, cause_name(cause));
		left.cause_ns[cause] = 0;
	}
	put_line(table, words.text, false);
}

static const char *notice_text(struct event_text *words, struct context *context,
			       const struct iotrace_rec *rec)
{
	bool is_note = rec->type == IOTRACE_REC_NOTE;

	words->len = 0;
	event_text_add(words, kind_info(rec)->label);
	event_text_add(words, " at ");
	event_text_add(words, ms_text(rec->time_ns - context->begin.rec.time_ns).text);
	event_text_add(words, " ms: ");
	if (rec->type == RECORD_STALL)
		return event_text_stall(words, context, (const void *)rec);
	return is_note ? event_text_add(words, ((const struct iotrace_rec_note *)rec)->text) :
			 event_text_stuck(words, context, rec);
}

/* On a screen notices stay until newer ones come, or they would be gone in a second. */
static void periodic_text(struct periodic *periodic, struct stream *stream,
			  struct stats_table *table)
{
	struct samples *notices = &periodic->notices;
	struct event_text words;
	size_t lines;

	if (periodic->redraws) {
		screen_clear(table->out, &table->width, &lines);
		/* The totals take a line, their waits another, and the cursor a third. */
		lines -= min_u64(lines - 1, STATS_TABLE_EXTRA_LINES + notices->count + 2 +
						    table->groups->waits);
		table->limit = min_u64(table->limit, lines);
	} else if (periodic->intervals.shown) {
		out_string(table->out, "\n");
	}
	put_totals(table, &periodic->intervals, stream);
	if (table->groups->waits)
		put_waits(table, periodic->intervals.waits);
	for (size_t i = notices->count; i--;) {
		struct sample *sample = notices->items[i];

		put_line(table, notice_text(&words, &sample->context, sample->rec),
			 sample->rec->type != IOTRACE_REC_NOTE);
	}
	if (!periodic->redraws) {
		put_earlier(table->out, notices);
		samples_clear(notices);
	}
	/* A column stays once it is there, so that the others do not move to and fro. */
	periodic->columns |= stats_table_used_columns(table->groups, periodic->columns_if_any) |
			     stats_table_other_bytes_column(table->groups) |
			     stats_table_wait_columns(table->groups);
	table->columns = periodic->columns;
	periodic->layout->text(table);
}

static int periodic_show(struct intervals *intervals, struct stream *stream)
{
	struct periodic *periodic = (struct periodic *)intervals;
	struct stats_table table = periodic_stats_table(periodic);

	if (table.out && periodic->format == FORMAT_TEXT)
		periodic_text(periodic, stream, &table);
	else if (table.out && periodic->format == FORMAT_JSON)
		periodic->layout->json(&table);
	else if (table.out)
		periodic->layout->csv(&table);
	if (table.lost && (!table.out || periodic->format == FORMAT_CSV))
		say("%llu events were lost in the last interval", table.lost);
	return periodic->prometheus ? prometheus_add(periodic->prometheus, intervals) : 0;
}

/* Whether it gets a line of its own above the table. */
static bool is_notice(const struct iotrace_rec *rec)
{
	switch (record_kind(rec)) {
	case KIND_NOTE:
	case KIND_WAITING:
	case KIND_OLDER:
	case KIND_STALL:
		return true;
	case KIND_IO: /* the interval counts these three */
	case KIND_WAIT:
	case KIND_LOST:
	case KIND_BEGIN:
	case KIND_USDT:
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
	case KIND_SUBMIT:
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	return false;
}

static int periodic_other(struct intervals *intervals, struct stream *stream,
			  const struct iotrace_rec *rec)
{
	struct periodic *periodic = (struct periodic *)intervals;
	struct stats_table table = periodic_stats_table(periodic);
	struct event_text words;

	if (rec->type == RECORD_BEGIN && periodic->prometheus &&
	    prometheus_write(periodic->prometheus, stream))
		return ERR_FAILED;
	if (table.out && periodic->format == FORMAT_JSON)
		jsonl_put(&periodic->rows.view, stream, rec);
	else if (table.out && periodic->format == FORMAT_TEXT)
		return is_notice(rec) ? samples_offer(&periodic->notices, &stream->context, rec,
						      rec->time_ns) :
					0;
	else if (table.out && rec->type == RECORD_BEGIN)
		periodic->layout->csv_titles(&table);
	else if (is_notice(rec))
		say("%s", notice_text(&words, &stream->context, rec));
	return 0;
}

static void periodic_tick(struct view *view, struct stream *stream, u64 now_ns)
{
	struct periodic *periodic = (struct periodic *)view;

	intervals_tick(view, stream, now_ns);
	if (periodic->prometheus)
		prometheus_refresh(periodic->prometheus, stream);
	view->done |= screen_wants_quit(&periodic->screen);
}

static void periodic_end(struct view *view, struct stream *stream)
{
	struct periodic *periodic = (struct periodic *)view;
	struct samples *notices = &periodic->notices;
	struct event_text words;

	intervals_end(view, stream);
	calltree_say_lost(&periodic->intervals.tree);
	/* These came after the last table. */
	for (size_t i = periodic->redraws ? 0 : notices->count; i--;)
		put_line(&(struct stats_table){ .out = view->out },
			 notice_text(&words, &notices->items[i]->context, notices->items[i]->rec),
			 false);
	if (!periodic->redraws)
		put_earlier(view->out, notices);
	if (view->out && periodic->format == FORMAT_JSON)
		jsonl_end(&periodic->rows.view, stream);
	if (periodic->prometheus && !view->error)
		view->error = prometheus_write(periodic->prometheus, stream);
}

void periodic_attach(struct periodic *periodic, struct out *out)
{
	struct view *view = &periodic->intervals.view;

	periodic->intervals.other = periodic_other;
	periodic->intervals.show = periodic_show;
	if (periodic->prometheus)
		periodic->intervals.functions = &periodic->prometheus->functions;
	periodic->notices.limit = periodic->redraws ? NOTICES_ON_SCREEN : NOTICES_IN_FILE;
	periodic->rows.view.out = out;
	view->tick = periodic_tick;
	view->end = periodic_end;
	view->out = out;
}

void periodic_deinit(struct periodic *periodic)
{
	screen_deinit(&periodic->screen);
	samples_clear(&periodic->notices);
	intervals_deinit(&periodic->intervals);
}
