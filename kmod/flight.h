/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The requests in flight: a table of fixed size, keyed by pointer, that takes
 * no lock and allocates nothing.
 *
 * Only one CPU at a time may use a given key and its slot. The block layer sees
 * to that, as it hands a request from its submitter to its completer.
 */
#ifndef IOTRACE_FLIGHT_H
#define IOTRACE_FLIGHT_H

#include <linux/atomic.h>
#include <linux/iotrace_record.h>

#define IOTRACE_FLIGHT_WAYS 7 /* the keys and the spill count fill a cache line */

/* A pointer's low bits say what it is a key for. */
enum iotrace_key_kind {
	IOTRACE_KEY_REQUEST, /* a request, or the bio for which one was made */
	IOTRACE_KEY_STACKED, /* a bio for a device without requests */
	IOTRACE_KEY_DIRECT,  /* a task, or a bio, in direct I/O */
};

static inline const void *iotrace_key(const void *pointer, enum iotrace_key_kind kind)
{
	return pointer + kind;
}

struct iotrace_slot {
	u32 set;  /* where in the table this is */
	u32 done; /* bytes that have been completed */
	u8 way;
	u8 verdict;	 /* enum iotrace_verdict on the owner */
	bool has_extent; /* it has been issued, or has failed before that */
	bool empty;	 /* a write that only carries a flush, and gets no row */
	bool is_clone;
	bool listed; /* it is an I/O, and filled in: a census may read it */

	/* The record to be, so that the end only copies it. A claim does not clear the detail. */
	struct iotrace_rec_io io;
	struct iotrace_detail detail;
};

struct iotrace_flight_set {
	unsigned long keys[IOTRACE_FLIGHT_WAYS]; /* 0 when free */
	atomic_t spilled;			 /* keys that found this set full */
	struct iotrace_slot slots[IOTRACE_FLIGHT_WAYS] ____cacheline_aligned;
};

struct iotrace_flight {
	struct iotrace_flight_set *sets;
	u32 mask;
};

/* Process context. A table for @requests holds at least that many. */
size_t iotrace_flight_memory(u32 requests);
int iotrace_flight_init(struct iotrace_flight *flight, u32 requests);
void iotrace_flight_deinit(struct iotrace_flight *flight);

static inline u32 iotrace_flight_capacity(const struct iotrace_flight *flight)
{
	return (flight->mask + 1) * IOTRACE_FLIGHT_WAYS;
}

/* Returns slot @index if it is taken. It may change under a caller that is not its user. */
struct iotrace_slot *iotrace_flight_peek(struct iotrace_flight *flight, u32 index);

/* Any context. @key must not be in the table when it is claimed; NULL means full. */
struct iotrace_slot *iotrace_flight_claim(struct iotrace_flight *flight, const void *key);
struct iotrace_slot *iotrace_flight_find(struct iotrace_flight *flight, const void *key);
void iotrace_flight_release(struct iotrace_flight *flight, struct iotrace_slot *slot);

#endif
