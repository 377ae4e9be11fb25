/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For whom a journal is written: those who joined one of jbd2's transactions, or who have
 * committed one of XFS's since its log's last record.
 * A file system is known by its device. Any context but NMI, with interrupts off.
 */
#ifndef IOTRACE_FS_JOURNAL_H
#define IOTRACE_FS_JOURNAL_H

#include <linux/sched.h>

#include "core/trace.h"

/* If there are more, the last is unknown. */
#define IOTRACE_JOURNAL_OWNERS 16

/* Process context. */
size_t iotrace_journal_memory(void);
int iotrace_journal_init(struct iotrace_trace *trace);

static inline bool iotrace_is_journal_thread(void)
{
	return (current->flags & PF_KTHREAD) && str_has_prefix(current->comm, "jbd2/");
}

/* The current task joins jbd2's @transaction, which may be older than the trace. */
void iotrace_journal_join(struct iotrace_trace *trace, dev_t dev, u32 transaction, bool is_older);
/* The current task commits @transaction, a struct xfs_trans. */
void iotrace_journal_join_xfs(struct iotrace_trace *trace, void *const *transaction);
/* A worker writes @owner's data, and so changes the running transaction in @owner's place. */
void iotrace_journal_note(struct iotrace_trace *trace, dev_t dev, u32 owner);

/*
 * The current task, which is @submitter, writes @block of the journal on @dev.
 * Returns how many @owners that is for; 0 if none is known.
 */
unsigned int iotrace_journal_write(struct iotrace_trace *trace, dev_t dev, const void *block,
				   u32 submitter, u32 owners[IOTRACE_JOURNAL_OWNERS]);
/* Of the last commit. 0 unless it was for exactly one. */
u32 iotrace_journal_only_owner(struct iotrace_trace *trace, dev_t dev);

#endif
