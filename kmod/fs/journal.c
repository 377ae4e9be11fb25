// SPDX-License-Identifier: GPL-2.0
#include <linux/jbd2.h>
#include <linux/uaccess.h>

#include "core/owners.h"
#include "fs/journal.h"
#include "fs/source.h"

#define JOURNAL_COUNT	 1024
#define XFS_RECORD_MAGIC 0xfeedbabe
/* One checkpoint of XFS's log can take several records, which follow each other closely. */
#define XFS_CHECKPOINT_JIFFIES HZ

struct journal_transaction {
	u32 number;
	u32 count;
	u32 owners[IOTRACE_JOURNAL_OWNERS];
};

struct journal {
	struct iotrace_slot slot;
	u32 running;
	u32 committing;
	unsigned long committed; /* jiffies */
	/* By a number's lowest bit. One that has another number has no owners. */
	struct journal_transaction transactions[2];
};

size_t iotrace_journal_memory(void)
{
	return iotrace_cache_memory(JOURNAL_COUNT, sizeof(struct journal));
}

int iotrace_journal_init(struct iotrace_trace *trace)
{
	return iotrace_cache_init(&iotrace_fs(trace)->journals, JOURNAL_COUNT,
				  sizeof(struct journal));
}

static u64 journal_key(dev_t dev)
{
	return BIT_ULL(32) | dev;
}

static struct journal *journal_lock(struct iotrace_trace *trace, dev_t dev, int *at)
{
	struct iotrace_cache *journals = &iotrace_fs(trace)->journals;
	struct journal *journal;
	bool is_new;

	*at = iotrace_cache_lock(journals, journal_key(dev), &is_new);
	if (*at < 0)
		return NULL;
	journal = iotrace_cache_slot(journals, *at);
	if (is_new) {
		memset(journal->transactions, 0, sizeof(journal->transactions));
		journal->committing = 0;
		journal->running = 1;
	}
	return journal;
}

static unsigned int journal_count(const struct journal *journal, u32 number)
{
	const struct journal_transaction *transaction = &journal->transactions[number & 1];

	if (READ_ONCE(transaction->number) != number)
		return 0;
	return min_t(u32, READ_ONCE(transaction->count), IOTRACE_JOURNAL_OWNERS);
}

/* Whether there is nothing to add. @journal need not be locked. */
static bool journal_has(const struct journal *journal, u32 number, u32 owner)
{
	unsigned int count = journal_count(journal, number), i;

	for (i = 0; i < count; i++)
		if (READ_ONCE(journal->transactions[number & 1].owners[i]) == owner)
			return true;
	return !owner || count == IOTRACE_JOURNAL_OWNERS;
}

static void journal_add(struct journal *journal, u32 owner)
{
	struct journal_transaction *transaction = &journal->transactions[journal->running & 1];
	unsigned int count = journal_count(journal, journal->running);

	if (journal_has(journal, journal->running, owner))
		return;
	if (count == IOTRACE_JOURNAL_OWNERS - 1)
		owner = IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN);
	WRITE_ONCE(transaction->owners[count], owner);
	WRITE_ONCE(transaction->count, count + 1);
	WRITE_ONCE(transaction->number, journal->running);
}

/* @number is NULL for whichever is running. Most calls find that they have nothing to write. */
static void journal_update(struct iotrace_trace *trace, dev_t dev, const u32 *number, u32 owner)
{
	struct iotrace_cache *journals = &iotrace_fs(trace)->journals;
	int at = iotrace_cache_find(journals, journal_key(dev));
	struct journal *journal = at < 0 ? NULL : iotrace_cache_slot(journals, at);
	u32 running = journal ? READ_ONCE(journal->running) : 0;

	if (journal && (!number || *number == running) && journal_has(journal, running, owner))
		return;
	journal = journal_lock(trace, dev, &at);
	if (!journal)
		return;
	if (number)
		WRITE_ONCE(journal->running, *number);
	journal_add(journal, owner);
	iotrace_cache_unlock(journals, at, false);
}

/* A worker joins for the owners of the data that it writes, and those are noted with the data. */
void iotrace_journal_join(struct iotrace_trace *trace, dev_t dev, u32 transaction)
{
	bool is_worker = (current->flags & PF_WQ_WORKER) || iotrace_is_loop_worker();

	journal_update(trace, dev, &transaction,
		       is_worker ? 0 : iotrace_owner_current(trace, NULL, NULL));
}

void iotrace_journal_note(struct iotrace_trace *trace, dev_t dev, u32 owner)
{
	journal_update(trace, dev, NULL, owner);
}

/* Returns whether the block is a part of journal->committing. */
static bool journal_advance(struct journal *journal, const journal_header_t *header, u32 submitter)
{
	u32 type = be32_to_cpu(header->h_blocktype);

	if (header->h_magic == cpu_to_be32(XFS_RECORD_MAGIC)) {
		journal_add(journal, current->flags & PF_KTHREAD ? 0 : submitter);
		if (!journal_count(journal, journal->running))
			return time_before(jiffies, journal->committed + XFS_CHECKPOINT_JIFFIES);
		journal->committing = journal->running;
		journal->committed = jiffies;
		WRITE_ONCE(journal->running, journal->running + 1);
		return true;
	}
	/* Others write only fast commits, and the journal's superblock. */
	if (!iotrace_is_journal_thread())
		return false;
	if (header->h_magic != cpu_to_be32(JBD2_MAGIC_NUMBER))
		return true;
	if (type == JBD2_SUPERBLOCK_V1 || type == JBD2_SUPERBLOCK_V2)
		return false;
	journal->committing = be32_to_cpu(header->h_sequence);
	if (journal->running == journal->committing)
		WRITE_ONCE(journal->running, journal->running + 1);
	return true;
}

unsigned int iotrace_journal_write(struct iotrace_trace *trace, dev_t dev, const void *block,
				   u32 submitter, u32 owners[IOTRACE_JOURNAL_OWNERS])
{
	unsigned int count = 0;
	journal_header_t header;
	struct journal *journal;
	int at;

	if (copy_from_kernel_nofault(&header, block, sizeof(header)))
		return 0;
	journal = journal_lock(trace, dev, &at);
	if (!journal)
		return 0;
	if (journal_advance(journal, &header, submitter))
		count = journal_count(journal, journal->committing);
	memcpy(owners, journal->transactions[journal->committing & 1].owners, count * sizeof(u32));
	iotrace_cache_unlock(&iotrace_fs(trace)->journals, at, false);
	return count;
}

u32 iotrace_journal_only_owner(struct iotrace_trace *trace, dev_t dev)
{
	struct journal journal;

	if (iotrace_cache_read(&iotrace_fs(trace)->journals, journal_key(dev), &journal,
			       sizeof(journal)) < 0 ||
	    journal_count(&journal, journal.committing) != 1)
		return 0;
	return journal.transactions[journal.committing & 1].owners[0];
}
