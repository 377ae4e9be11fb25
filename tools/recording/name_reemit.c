// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/table.h"
#include "event/names.h"
#include "recording/name_reemit.h"

/* Of each kind. A record costs less than twice its name, so this outlasts the stream's context. */
#define REEMIT_BUDGET (2 * (size_t)NAMES_BUDGET)

struct recalled {
	u64 key;
	u32 epoch; /* in which it was last put */
	UT_hash_handle hh;
	struct iotrace_rec rec[];
};

static size_t record_cost(const struct iotrace_rec *rec)
{
	return NAME_OVERHEAD + rec->size;
}

static void reemit_remove(struct name_reemit *reemit, enum reemit_kind kind, struct recalled *item)
{
	reemit->bytes[kind] -= record_cost(item->rec);
	table_remove(reemit->tables[kind], item);
	free(item);
}

static int reemit_store(struct name_reemit *reemit, enum reemit_kind kind, u64 key,
			const struct iotrace_rec *rec)
{
	struct recalled *item = table_find(reemit->tables[kind], key);

	if (item)
		reemit_remove(reemit, kind, item);
	while (reemit->tables[kind] && reemit->bytes[kind] > REEMIT_BUDGET)
		reemit_remove(reemit, kind, reemit->tables[kind]);
	item = malloc(sizeof(*item) + rec->size);
	if (!item)
		return fail_memory();
	item->key = key;
	item->epoch = 0;
	memcpy(item->rec, rec, rec->size);
	if (!table_add(reemit->tables[kind], item)) {
		free(item);
		return fail_memory();
	}
	reemit->bytes[kind] += record_cost(rec);
	return 1;
}

int reemit_hold(struct name_reemit *reemit, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cgroup *cgroup = (const void *)rec;
	const struct iotrace_rec_disk *disk = (const void *)rec;
	const struct iotrace_rec_file *file = (const void *)rec;
	const struct record_device *device = (const void *)rec;
	const struct record_name *name = (const void *)rec;

	switch (rec->type) {
	case IOTRACE_REC_DISK:
		return reemit_store(reemit, REEMIT_DISK, disk->dev, rec);
	case RECORD_DEVICE:
		return reemit_store(reemit, REEMIT_DEVICE, device->dev, rec);
	case IOTRACE_REC_CGROUP:
		return reemit_store(reemit, REEMIT_CGROUP, cgroup->id, rec);
	case IOTRACE_REC_FILE:
		return reemit_store(reemit, REEMIT_FILE, file->id, rec);
	case RECORD_NAME:
		return reemit_store(reemit, REEMIT_NAME, name->id, rec);
	case IOTRACE_REC_FORK:
		return process_tree_fork(&reemit->tree, (const void *)rec) ?: 1;
	default:
		return 0;
	}
}

static void reemit_tell(struct name_reemit *reemit, enum reemit_kind kind, u64 key, u64 time_ns)
{
	struct recalled *item = key ? table_find(reemit->tables[kind], key) : NULL;

	if (!item || item->epoch == reemit->epoch)
		return;
	item->epoch = reemit->epoch;
	item->rec->time_ns = time_ns;
	reemit->told += record_cost(item->rec);
	reemit->put(reemit->data, item->rec);
}

static void reemit_tell_disk(struct name_reemit *reemit, u32 dev, u64 time_ns)
{
	reemit_tell(reemit, REEMIT_DISK, dev, time_ns);
	reemit_tell(reemit, REEMIT_DEVICE, dev, time_ns);
}

static void reemit_tell_owner(struct name_reemit *reemit, u32 pid, u64 cgroup, u64 time_ns)
{
	process_tree_tell(&reemit->tree, pid, reemit->epoch, time_ns, reemit->put, reemit->data);
	reemit_tell(reemit, REEMIT_CGROUP, cgroup, time_ns);
}

static void reemit_prepare_io(struct name_reemit *reemit, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	u64 time_ns = io->rec.time_ns;

	reemit_tell_disk(reemit, io->dev, time_ns);
	reemit_tell_owner(reemit, io->pid, io->cgroup, time_ns);
	reemit_tell(reemit, REEMIT_FILE, detail->file, time_ns);
	reemit_tell(reemit, REEMIT_NAME, detail->function, time_ns);
	reemit_tell(reemit, REEMIT_NAME, detail->stack, time_ns);
	reemit_tell(reemit, REEMIT_NAME, detail->lua_stack, time_ns);
}

void reemit_prepare(struct name_reemit *reemit, const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	/* A reader keeps a name for half its budget more, at least. */
	if (reemit->told > NAMES_BUDGET / 4)
		reemit_restart(reemit);
	switch (rec->type) {
	case IOTRACE_REC_IO:
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		reemit_prepare_io(reemit, (const void *)rec);
		break;
	case RECORD_USDT:
	case RECORD_ENTER:
	case RECORD_CALL:
		reemit_tell_owner(reemit, hit->pid, hit->cgroup, rec->time_ns);
		reemit_tell(reemit, REEMIT_NAME, hit->name, rec->time_ns);
		reemit_tell(reemit, REEMIT_NAME, hit->scope, rec->time_ns);
		break;
	case RECORD_OLDER:
		reemit_tell_disk(reemit, ((const struct record_older *)rec)->dev, rec->time_ns);
		break;
	default:
		break;
	}
}

void reemit_restart(struct name_reemit *reemit)
{
	reemit->epoch = reemit->epoch + 1 ?: 1;
	reemit->told = 0;
}

void reemit_deinit(struct name_reemit *reemit)
{
	for (size_t kind = 0; kind < REEMIT_KINDS; kind++)
		table_clear(reemit->tables[kind], free);
	process_tree_deinit(&reemit->tree);
}
