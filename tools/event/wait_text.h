/* SPDX-License-Identifier: GPL-2.0 */
/* Waits in words. As in event_text.h, each adds to @words and returns all its text. */
#ifndef EVENT_WAIT_TEXT_H
#define EVENT_WAIT_TEXT_H

#include "event/culprit.h"
#include "event/event_text.h"

/* dd[238] (backup.service), or cgroup /batch, or a device or a mount point. Nothing for nobody. */
const char *event_text_culprit(struct event_text *words, const struct culprit *culprit);
/* Completes "because of": commits, held up by requests of dd[238] ahead on sda, for /backup.tar */
const char *event_text_reason(struct event_text *words, const struct reason *reason);

/* fdatasync(/db/wal/0001), or a page fault in /db/index */
const char *event_text_wait_call(struct event_text *words, struct context *context,
				 const struct record_wait *wait);
/* postgres[311], or redis-server[90] thread bio_aof[93] */
const char *event_text_waiter(struct event_text *words, const struct record_wait *wait);
/* 619 ms, or: at least 2.0 s (not ended) */
const char *event_text_wait_time(struct event_text *words, const struct record_wait *wait);
/* waited 619 ms in fdatasync(/db/wal/0001): 90% queue by dd[238], 10% device */
const char *event_text_wait(struct event_text *words, struct context *context,
			    const struct record_wait *wait);
/* postgres[311] has been in fdatasync(/db/wal/0001) for at least 2.0 s */
const char *event_text_stall(struct event_text *words, struct context *context,
			     const struct record_wait *stall);

#endif
