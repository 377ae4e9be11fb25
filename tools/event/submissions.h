/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is known of each I/O from its SUBMIT until it ends, by submit ID: the member "ticket"
 * of the records. Zeroed, it is empty.
 */
#ifndef EVENT_SUBMISSIONS_H
#define EVENT_SUBMISSIONS_H

#include "base/table.h"
#include "event/record.h"

/* Past this many in flight, the oldest is forgotten. */
#define SUBMISSIONS_MAX (1U << 18)

/* The first member of what the user keeps. */
struct submission {
	u64 key;
	UT_hash_handle hh;
	void (*deinit)(void *item);
};

struct submissions {
	struct submission *table;
	/* With one I/O at a time, these two spare each the making of a table and of an item. */
	struct submission *latest; /* is not in the table; or NULL */
	struct submission *spare;
	u64 lost; /* forgotten for want of room */
};

/* The submit ID that no record after @rec will use, or 0. A borrowed ID is still its lender's. */
static inline u64 submission_ended_by(const struct iotrace_rec *rec)
{
	const struct iotrace_detail *detail;

	if (rec->type == IOTRACE_REC_DROP)
		return ((const struct iotrace_rec_drop *)rec)->ticket;
	if (rec->type != IOTRACE_REC_IO)
		return 0;
	detail = io_detail((const void *)rec);
	return detail->flags & IOTRACE_DETAIL_BORROWED ? 0 : detail->ticket;
}

static inline void *submissions_find(struct submissions *submissions, u64 id)
{
	if (submissions->latest && submissions->latest->key == id)
		return submissions->latest;
	return table_find(submissions->table, id);
}

/* Finds it, or makes it of @size zeroed bytes, which is the same each time. NULL for want of memory. */
void *submissions_get(struct submissions *submissions, u64 id, size_t size,
		      void (*deinit)(void *item));
/* @id need not be known. */
void submissions_forget(struct submissions *submissions, u64 id);
void submissions_deinit(struct submissions *submissions);

#endif
