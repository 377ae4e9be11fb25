/* SPDX-License-Identifier: GPL-2.0 */
/*
 * I/O to devices that have no requests: device-mapper, md, NVMe multipath heads, zram.
 * Each function runs in any context but NMI, turns interrupts off, and takes no lock.
 */
#ifndef IOTRACE_BLOCK_STACKED_H
#define IOTRACE_BLOCK_STACKED_H

#include <linux/blk-mq.h>

#include "block/source.h"

/* The current task does what @bio describes, in a @call. Returns whether that is traced. */
bool iotrace_stacked_start_call(struct iotrace_trace *trace, const void *call, struct bio *bio);
void iotrace_stacked_end_call(struct iotrace_trace *trace, const void *call, int err);

/* A bio is submitted to any device, by the current task. */
static inline void iotrace_stacked_start(struct iotrace_trace *trace, struct bio *bio)
{
	if (!queue_is_mq(iotrace_bio_disk(bio)->queue) || bio_flagged(bio, BIO_CLONED) ||
	    (IOTRACE_CHAINS_END_UNTRACED && READ_ONCE(iotrace_block(trace)->has_stacked)))
		iotrace_stacked_start_call(trace, bio, bio);
}

void iotrace_stacked_end(struct iotrace_trace *trace, struct bio *bio);
/* A driver has finished with any bio. Each chained bio that waited only for that ends here. */
void iotrace_stacked_end_chained(struct iotrace_trace *trace, struct bio *bio);
/* A bio that was handed down as it is, not cloned, ends with @bytes of a request. */
void iotrace_stacked_end_request(struct iotrace_trace *trace, struct request *rq,
				 blk_status_t status, unsigned int bytes);

#endif
