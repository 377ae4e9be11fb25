/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The moments in a request's life, as either engine reports them. Each runs in
 * any context but NMI, turns interrupts off, takes no lock and allocates nothing.
 */
#ifndef IOTRACE_BLOCK_H
#define IOTRACE_BLOCK_H

#include <linux/blk-mq.h>

#include "trace.h"

/* A request has been made, by the current task; once for each request. */
void iotrace_block_start(struct iotrace_trace *trace, struct request *rq);
/* The same, from a hook that has only the bio for which it was made. */
void iotrace_block_start_bio(struct iotrace_trace *trace, struct bio *bio);
/* The driver takes it; again after each requeue. */
void iotrace_block_issue(struct iotrace_trace *trace, struct request *rq);
/* @bytes of it are about to be completed. */
void iotrace_block_complete(struct iotrace_trace *trace, struct request *rq, blk_status_t status,
			    unsigned int bytes);
/* Whether its end has yet to be reported. */
bool iotrace_block_is_tracked(struct iotrace_trace *trace, struct request *rq);

#endif
