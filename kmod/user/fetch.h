/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a probe's values from the registers and memory of the current task. */
#ifndef IOTRACE_USER_FETCH_H
#define IOTRACE_USER_FETCH_H

#include <linux/iotrace_probe.h>
#include <linux/iotrace_record.h>

struct pt_regs;

struct iotrace_values {
	u64 values[IOTRACE_MAX_VALUES];
	u16 lengths[IOTRACE_MAX_VALUES]; /* of each string, with its NUL; else 0 */
	char *paths[IOTRACE_MAX_VALUES]; /* for IOTRACE_FETCH_FILE, the string itself; else NULL */
	u16 unread, unread_string;
	unsigned int count;
	u32 size; /* that they take in a record, before padding */
};

bool iotrace_fetch_is_valid(const struct iotrace_fetch *fetch);

/* Whether it is one saved register and a number, as most are. It cannot fail or sleep. */
static inline bool iotrace_fetch_is_direct(const struct iotrace_fetch *fetch)
{
	return !fetch->flags && fetch->index == IOTRACE_REG_NONE &&
	       fetch->base != IOTRACE_REG_THREAD && fetch->base != IOTRACE_REG_MISSED &&
	       fetch->base != IOTRACE_REG_RANDOM && fetch->base < IOTRACE_REG_VECTOR;
}

/* In a uprobe's handler, for fetches that are all direct. Fills in @rec, which has room. */
void iotrace_fetch_direct(const struct iotrace_fetch *fetches, unsigned int count,
			  struct pt_regs *regs, struct iotrace_rec_probe *rec);

/* In a uprobe's handler. To bring in a page it may sleep, and try for the mmap lock. */
void iotrace_fetch_gather(const struct iotrace_fetch *fetches, unsigned int count,
			  struct pt_regs *regs, u32 missed, struct iotrace_values *values);

/* Follows each gather, with interrupts on. */
void iotrace_fetch_release(struct iotrace_values *values);

/* With interrupts off. Fills in @rec, which has room; returns the size of its values. */
u32 iotrace_fetch_store(const struct iotrace_values *values, struct iotrace_rec_probe *rec);

#endif
