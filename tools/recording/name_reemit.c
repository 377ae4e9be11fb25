// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/hot.h"
#include "base/table.h"
#include "event/names.h"
#include "recording/name_reemit.h"

/* Of each kind. A record costs less than twice its name, so this outlasts the stream's context. */
#define REEMIT_BUDGET (2 * (size_t)NAMES_BUDGET)

struct held_name {
	u64 key;
	u32 epoch; /* in which it was last put */
	UT_hash_handle hh;
	struct iotrace_rec rec[];
};

static size_t record_cost(const struct iotrace_rec *rec)
{
	return NAME_OVERHEAD + rec->size;
}

static struct settled_id *reemit_settled(struct name_reemit *reemit, enum id_space space, u64 id)
{
	return &reemit->settled[((id * 0x9e3779b97f4a7c15ULL >> 32) + space) % REEMIT_SETTLED];
}

static void reemit_remove(struct name_reemit *reemit, size_t table, struct held_name *item)
{
	reemit->bytes[table] -= record_cost(item->rec);
	table_remove(reemit->tables[table], item);
	free(item);
}

static int reemit_store(struct name_reemit *reemit, size_t table, u64 key,
			const struct iotrace_rec *rec)
{
	struct held_name *item = table_find(reemit->tables[table], key);

	reemit_settled(reemit, record_kinds[KIND_DISK + table].names.space, key)->epoch = 0;
	if (item)
		reemit_remove(reemit, table, item);
	while (reemit->tables[table] && reemit->bytes[table] > REEMIT_BUDGET)
		reemit_remove(reemit, table, reemit->tables[table]);
	item = malloc(sizeof(*item) + rec->size);
	if (!item)
		return fail_memory();
	item->key = key;
	item->epoch = 0;
	memcpy(item->rec, rec, rec->size);
	if (!table_add(reemit->tables[table], item)) {
		free(item);
		return fail_memory();
	}
	reemit->bytes[table] += record_cost(rec);
	return 1;
}

int reemit_hold(struct name_reemit *reemit, const struct iotrace_rec *rec)
{
	enum record_kind kind = record_kind(rec);

	if (kind == KIND_FORK)
		return process_tree_fork(&reemit->tree, (const void *)rec) ?: 1;
	if (kind == KIND_CLOCK) {
		reemit->clock = *(const struct record_clock *)rec;
		reemit->clock.rec.size = sizeof(reemit->clock);
		reemit->clock_epoch = reemit->epoch;
	}
	if (kind_class(kind) != CLASS_NAME)
		return 0;
	return reemit_store(reemit, kind - KIND_DISK,
			    record_id(rec, rec->size, record_kinds[kind].names), rec);
}

static void reemit_tell(struct name_reemit *reemit, size_t table, u64 key, u64 time_ns)
{
	struct held_name *item = table_find(reemit->tables[table], key);

	if (!item || item->epoch == reemit->epoch)
		return;
	item->epoch = reemit->epoch;
	item->rec->time_ns = time_ns;
	reemit->told += record_cost(item->rec);
	reemit->put(reemit->data, item->rec);
}

/* Two kinds of record describe a disk, and two a cgroup. */
static noinline void reemit_tell_id(struct name_reemit *reemit, enum id_space space, u64 id,
				    u64 time_ns)
{
	for (size_t table = 0; table < NR_NAME_KINDS; table++)
		if (record_kinds[KIND_DISK + table].names.space == space)
			reemit_tell(reemit, table, id, time_ns);
	*reemit_settled(reemit, space, id) = (struct settled_id){ id, space, reemit->epoch };
}

static inline void reemit_use(struct name_reemit *reemit, const struct iotrace_rec *rec,
			      size_t size, struct id_field use)
{
	u64 id = record_id(rec, size, use);
	const struct settled_id *settled;

	if (!id)
		return;
	settled = reemit_settled(reemit, use.space, id);
	if (settled->id != id || settled->space != use.space || settled->epoch != reemit->epoch)
		reemit_tell_id(reemit, use.space, id, rec->time_ns);
}

static void reemit_tell_process(struct name_reemit *reemit, u32 pid, u64 time_ns)
{
	process_tree_tell(&reemit->tree, pid, reemit->epoch, time_ns, reemit->put, reemit->data);
}

void reemit_prepare(struct name_reemit *reemit, const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);
	const struct item_info *items = kind->items;
	size_t size = record_measure(rec), count = items ? items->count(rec) : 0;

	/* A reader keeps a name for half its budget more, at least. */
	if (reemit->told > NAMES_BUDGET / 4)
		reemit_restart(reemit);
	if (reemit->clock.rec.size && reemit->clock_epoch != reemit->epoch)
		reemit->put(reemit->data, &reemit->clock.rec);
	reemit->clock_epoch = reemit->epoch;
	if (kind->owner)
		reemit_tell_process(reemit, kind->owner(rec).pid, rec->time_ns);
	for (unsigned int i = 0; i < record_nr_shares(rec); i++)
		reemit_tell_process(reemit, io_share((const void *)rec, i).pid, rec->time_ns);
	for (size_t i = 0; i < KIND_USES_MAX && kind->uses[i].space; i++)
		reemit_use(reemit, rec, size, kind->uses[i]);
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < items->nr_uses; j++) {
			struct id_field use = items->uses[j];

			use.offset += items->offset + i * items->size;
			reemit_use(reemit, rec, size, use);
		}
	}
}

void reemit_put_all(struct name_reemit *reemit)
{
	for (size_t table = 0; table < NR_NAME_KINDS; table++)
		for (struct held_name *item = reemit->tables[table]; item; item = item->hh.next)
			reemit->put(reemit->data, item->rec);
}

void reemit_restart(struct name_reemit *reemit)
{
	reemit->epoch = reemit->epoch + 1 ?: 1;
	reemit->told = 0;
}

void reemit_deinit(struct name_reemit *reemit)
{
	for (size_t table = 0; table < NR_NAME_KINDS; table++)
		table_clear(reemit->tables[table], free);
	process_tree_deinit(&reemit->tree);
}
