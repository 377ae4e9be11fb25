/* SPDX-License-Identifier: GPL-2.0 */
/* Events in words, for the views that people read. */
#ifndef EVENT_EVENT_TEXT_H
#define EVENT_EVENT_TEXT_H

#include "base/json.h"
#include "base/units.h"
#include "event/args.h"
#include "event/context.h"

/* Room for the text of any event. Longer text is cut, and ends in "...". */
#define EVENT_TEXT_SIZE (NAME_TEXT_MAX + 1)

/* Not yet escaped. Set only len, to 0, to begin one. */
struct event_text {
	size_t len;
	char text[EVENT_TEXT_SIZE];
};

/* Each adds to @words, and returns all its text. */
const char *event_text_bytes(struct event_text *words, const char *text, size_t len);
const char *event_text_add(struct event_text *words, const char *text);
const char *event_text_number(struct event_text *words, const char *before, u64 number);
/* 10, "text", 0x7f00 */
const char *event_text_args(struct event_text *words, const struct record_hit *hit,
			    enum arg_role role);
/* provider:name, or function */
const char *event_text_hit_name(struct event_text *words, struct context *context,
				const struct record_hit *hit);
/* provider:name(10, 0), or function(10) = 2 */
const char *event_text_hit(struct event_text *words, struct context *context,
			   const struct record_hit *hit);
/* sda W 8192 at 1052672, /db/wal/0001 */
const char *event_text_io(struct event_text *words, struct context *context,
			  const struct iotrace_rec_io *io);
/* /db/wal/0001 (deleted) (and more); nothing if the file is not known */
const char *event_text_file(struct event_text *words, struct context *context,
			    const struct iotrace_rec_io *io);
/* kworker/u4:2[71] */
const char *event_text_task(struct event_text *words, const char *comm, u32 pid);
/* redis-server[90] thread bio_aof[93], for an I/O whose owner is known. */
const char *event_text_owner(struct event_text *words, const struct iotrace_rec_io *io);
/* redis-server[90], or [unknown] */
const char *event_text_share_owner(struct event_text *words, const struct iotrace_share *share);
/* The thread that submitted it, if io_has_submitter(). */
const char *event_text_submitter(struct event_text *words, const struct iotrace_rec_io *io);
/* A stack on one line. */
const char *event_text_frames(struct event_text *words, const char *lines);
/* What a WAITING or OLDER record says. */
const char *event_text_stuck(struct event_text *words, struct context *context,
			     const struct iotrace_rec *rec);
/* What a NOTE, LOST, WAITING or OLDER record says, without colour. NULL for any other. */
const char *event_text_remark(struct event_text *words, struct context *context,
			      const struct iotrace_rec *rec);

/* Of an ARG_FLOAT. */
double arg_double(const struct arg *arg);
/* Without quotes. It may be put in @scratch. */
const char *arg_text(const struct arg *arg, struct short_text *scratch);

/* Adds an array of the values that have @role. */
void args_json(struct json *json, const char *key, const struct record_hit *hit,
	       enum arg_role role);
/* Adds an array with a string for each line. */
void lines_json(struct json *json, const char *key, const char *lines);

#endif
