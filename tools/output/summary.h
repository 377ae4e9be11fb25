/* SPDX-License-Identifier: GPL-2.0 */
/* Describes a trace as a whole. */
#ifndef OUTPUT_SUMMARY_H
#define OUTPUT_SUMMARY_H

#include "base/json.h"
#include "event/stream.h"

/* These three add members to an open object. */
void header_json(struct json *json, const struct context *context);
const char *header_processor(const struct context *context);
void summary_json(struct json *json, const struct totals *totals);
void lacks_json(struct json *json, const struct lacks *lacks);

/* Takes the first IOTRACE_UNSEEN_ bit out of *@unseen, and returns what to say of it; or NULL. */
const char *unseen_next(u64 *unseen, const char **key);

/* "0 lost", or a count of each kind if more than events were. Valid until the next call. */
const char *summary_lost(u64 lost, const struct lacks *lacks);

/* "p50 0.120 ms, p99 ...", or NULL if no latency is known. Valid until the next call. */
const char *summary_latency(const struct totals *totals);

/* The few lines on standard error that close a trace or a replay. */
void summary_say(const struct stream *stream);

#define SUMMARY_COUNTS_SIZE (NR_RECORD_KINDS * NUMBER_SIZE)

/* "2 calls, 1 I/O, 4.0 KiB", of the kinds that the trace has. Valid until the next call. */
const char *summary_counts(u32 begin_flags, const u64 of_kind[NR_RECORD_KINDS], u64 ios, u64 bytes);

#endif
