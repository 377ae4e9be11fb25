/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of an I/O that has several owners or files. A list is saved once, and anything cut
 * from that I/O refers to it. Nobody frees one: the oldest make room.
 * Any context but NMI, with interrupts off. A long list may let them in, as core/irq.h says.
 */
#ifndef IOTRACE_BLOCK_PARTS_H
#define IOTRACE_BLOCK_PARTS_H

#include <linux/iotrace_record.h>

#include "core/trace.h"

struct iotrace_part {
	u64 file;
	u32 owner;
	u32 bytes;
	u8 content;
	u8 via;
};

struct iotrace_parts {
	unsigned int count;
	struct iotrace_part items[IOTRACE_MAX_SHARES];
};

/* What an I/O holds: one part, or a stretch of a list. */
struct iotrace_load {
	struct iotrace_part part; /* its bytes are those of the whole */
	u64 list;		  /* or 0 */
	u32 skip;		  /* bytes of the list that come first */
	bool is_even;		  /* the list has no places, and its parts get the same each */
};

/* Process context. */
size_t iotrace_parts_memory(const struct iotrace_config *config);
int iotrace_parts_init(struct iotrace_trace *trace);

/* Adds @part, which joins the last if it can. */
void iotrace_parts_append(struct iotrace_parts *parts, const struct iotrace_part *part);
/* Adds what @load holds. Its parts join any of the last few, so their order is not kept. */
void iotrace_parts_gather(struct iotrace_trace *trace, struct iotrace_parts *parts,
			  const struct iotrace_load *load);

/* Makes @load hold @parts, of which there is at least one. A list gets @key, or if 0 a new one. */
void iotrace_parts_save(struct iotrace_trace *trace, const struct iotrace_parts *parts, u64 key,
			struct iotrace_load *load);
/* Saves a list of any length under @key. */
void iotrace_parts_keep(struct iotrace_trace *trace, const struct iotrace_parts *parts, u64 key);
bool iotrace_parts_exist(struct iotrace_trace *trace, u64 key);

#endif
