// SPDX-License-Identifier: GPL-2.0
#include <linux/jbd2.h>
#include <linux/magic.h>
#include <linux/uaccess.h>

#include "core/owners.h"
#include "fs/journal.h"
#include "fs/source.h"

#define JOURNAL_COUNT	 1024
#define XFS_RECORD_MAGIC 0xfeedbabe
/* One checkpoint of XFS's log can take several records, which follow each other closely. */
#define XFS_CHECKPOINT_JIFFIES HZ

/* How many words of a transaction and of a mount are searched, and how often. */
#define XFS_WORDS    64
#define XFS_SEARCHES 4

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

/* Only a hook that sees every change may @make an entry; without one, no owner is known. */
static struct journal *journal_lock(struct iotrace_trace *trace, dev_t dev, bool make, int *at,
				    bool *is_new)
{
	struct iotrace_cache *journals = &iotrace_fs(trace)->journals;
	struct journal *journal;

	if (!make && iotrace_cache_find(journals, journal_key(dev)) < 0)
		return NULL;
	*at = iotrace_cache_lock(journals, journal_key(dev), is_new);
	if (*at < 0)
		return NULL;
	journal = iotrace_cache_slot(journals, *at);
	if (*is_new) {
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

enum journal_change {
	CHANGE_NOTE,
	CHANGE_JOIN,
	CHANGE_JOIN_OLDER, /* if it is the first that is seen, others have joined unseen */
};

/* @number is NULL for whichever is running. Most calls find that they have nothing to write. */
static void journal_update(struct iotrace_trace *trace, dev_t dev, const u32 *number, u32 owner,
			   enum journal_change change)
{
	struct iotrace_cache *journals = &iotrace_fs(trace)->journals;
	int at = iotrace_cache_find(journals, journal_key(dev));
	struct journal *journal = at < 0 ? NULL : iotrace_cache_slot(journals, at);
	u32 running = journal ? READ_ONCE(journal->running) : 0;
	bool is_new;

	if (journal && (!number || *number == running) && journal_has(journal, running, owner))
		return;
	journal = journal_lock(trace, dev, change != CHANGE_NOTE, &at, &is_new);
	if (!journal)
		return;
	if (number)
		WRITE_ONCE(journal->running, *number);
	if (is_new && change == CHANGE_JOIN_OLDER)
		journal_add(journal, IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_BEFORE_TRACE));
	journal_add(journal, owner);
	iotrace_cache_unlock(journals, at, false);
}

/* A worker joins for the owners of the data that it writes, and those are noted with the data. */
static u32 journal_joiner(struct iotrace_trace *trace)
{
	if ((current->flags & PF_WQ_WORKER) || iotrace_is_loop_worker())
		return 0;
	return iotrace_owner_current(trace, NULL, NULL);
}

void iotrace_journal_join(struct iotrace_trace *trace, dev_t dev, u32 transaction, bool is_older)
{
	journal_update(trace, dev, &transaction, journal_joiner(trace),
		       is_older ? CHANGE_JOIN_OLDER : CHANGE_JOIN);
}

/* @way says which word of a transaction is its mount, and which word of that is the superblock. */
static bool xfs_follow(void *const *transaction, unsigned int way, dev_t *dev)
{
	struct super_block *sb;
	unsigned long magic;
	void **mount, *back;

	return !get_kernel_nofault(mount, (void ***)&transaction[way / XFS_WORDS]) &&
	       virt_addr_valid(mount) &&
	       !get_kernel_nofault(sb, (struct super_block **)&mount[way % XFS_WORDS]) &&
	       virt_addr_valid(sb) && !get_kernel_nofault(back, &sb->s_fs_info) && back == mount &&
	       !get_kernel_nofault(magic, &sb->s_magic) && magic == XFS_SUPER_MAGIC &&
	       !get_kernel_nofault(*dev, &sb->s_dev);
}

/* Both structures are private, so the way through them is searched for, and must prove itself. */
void iotrace_journal_join_xfs(struct iotrace_trace *trace, void *const *transaction)
{
	struct iotrace_fs *fs = iotrace_fs(trace);
	unsigned int way = READ_ONCE(fs->xfs_way);
	dev_t dev;

	if (unlikely(!xfs_follow(transaction, way, &dev))) {
		if (atomic_read(&fs->xfs_searches) >= XFS_SEARCHES)
			return;
		atomic_inc(&fs->xfs_searches);
		for (way = 0; !xfs_follow(transaction, way, &dev); way++)
			if (way == XFS_WORDS * XFS_WORDS / 2)
				return;
		WRITE_ONCE(fs->xfs_way, way);
	}
	journal_update(trace, dev, NULL, journal_joiner(trace), CHANGE_JOIN_OLDER);
}

void iotrace_journal_note(struct iotrace_trace *trace, dev_t dev, u32 owner)
{
	journal_update(trace, dev, NULL, owner, CHANGE_NOTE);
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
	bool is_new;
	int at;

	if (copy_from_kernel_nofault(&header, block, sizeof(header)))
		return 0;
	journal = journal_lock(trace, dev, false, &at, &is_new);
	if (!journal) {
		/* No change has been seen, yet jbd2's thread commits only those of others. */
		owners[0] = IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_PASSED_ON);
		return iotrace_is_journal_thread();
	}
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
