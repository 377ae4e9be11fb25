// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/table.h"
#include "event/names.h"
#include "recording/name_reemit.h"

/* Of each kind. A record costs less than twice its name, so this outlasts the stream's context. */
#define RECALL_BUDGET (2 * (size_t)NAMES_BUDGET)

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

static void recall_remove(struct recall *recall, enum recall_kind kind, struct recalled *item)
{
	recall->bytes[kind] -= record_cost(item->rec);
	table_remove(recall->tables[kind], item);
	free(item);
}

static int recall_store(struct recall *recall, enum recall_kind kind, u64 key,
			const struct iotrace_rec *rec)
{
	struct recalled *item = table_find(recall->tables[kind], key);

	if (item)
		recall_remove(recall, kind, item);
	while (recall->tables[kind] && recall->bytes[kind] > RECALL_BUDGET)
		recall_remove(recall, kind, recall->tables[kind]);
	item = malloc(sizeof(*item) + rec->size);
	if (!item)
		return fail_memory();
	item->key = key;
	item->epoch = 0;
	memcpy(item->rec, rec, rec->size);
	if (!table_add(recall->tables[kind], item)) {
		free(item);
		return fail_memory();
	}
	recall->bytes[kind] += record_cost(rec);
	return 1;
}

int recall_hold(struct recall *recall, const struct iotrace_rec *rec)
{
	const struct iotrace_rec_cgroup *cgroup = (const void *)rec;
	const struct iotrace_rec_disk *disk = (const void *)rec;
	const struct iotrace_rec_file *file = (const void *)rec;
	const struct record_device *device = (const void *)rec;
	const struct record_name *name = (const void *)rec;

	switch (rec->type) {
	case IOTRACE_REC_DISK:
		return recall_store(recall, RECALL_DISK, disk->dev, rec);
	case RECORD_DEVICE:
		return recall_store(recall, RECALL_DEVICE, device->dev, rec);
	case IOTRACE_REC_CGROUP:
		return recall_store(recall, RECALL_CGROUP, cgroup->id, rec);
	case IOTRACE_REC_FILE:
		return recall_store(recall, RECALL_FILE, file->id, rec);
	case RECORD_NAME:
		return recall_store(recall, RECALL_NAME, name->id, rec);
	case IOTRACE_REC_FORK:
		return lineage_fork(&recall->lineage, (const void *)rec) ?: 1;
	default:
		return 0;
	}
}

static void recall_tell(struct recall *recall, enum recall_kind kind, u64 key, u64 time_ns)
{
	struct recalled *item = key ? table_find(recall->tables[kind], key) : NULL;

	if (!item || item->epoch == recall->epoch)
		return;
	item->epoch = recall->epoch;
	item->rec->time_ns = time_ns;
	recall->told += record_cost(item->rec);
	recall->put(recall->data, item->rec);
}

static void recall_tell_disk(struct recall *recall, u32 dev, u64 time_ns)
{
	recall_tell(recall, RECALL_DISK, dev, time_ns);
	recall_tell(recall, RECALL_DEVICE, dev, time_ns);
}

static void recall_tell_owner(struct recall *recall, u32 pid, u64 cgroup, u64 time_ns)
{
	lineage_tell(&recall->lineage, pid, recall->epoch, time_ns, recall->put, recall->data);
	recall_tell(recall, RECALL_CGROUP, cgroup, time_ns);
}

static void recall_prepare_io(struct recall *recall, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	u64 time_ns = io->rec.time_ns;

	recall_tell_disk(recall, io->dev, time_ns);
	recall_tell_owner(recall, io->pid, io->cgroup, time_ns);
	recall_tell(recall, RECALL_FILE, detail->file, time_ns);
	recall_tell(recall, RECALL_NAME, detail->function, time_ns);
	recall_tell(recall, RECALL_NAME, detail->stack, time_ns);
	recall_tell(recall, RECALL_NAME, detail->lua_stack, time_ns);
}

void recall_prepare(struct recall *recall, const struct iotrace_rec *rec)
{
	const struct record_hit *hit = (const void *)rec;

	/* A reader keeps a name for half its budget more, at least. */
	if (recall->told > NAMES_BUDGET / 4)
		recall_restart(recall);
	switch (rec->type) {
	case IOTRACE_REC_IO:
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		recall_prepare_io(recall, (const void *)rec);
		break;
	case RECORD_USDT:
	case RECORD_ENTER:
	case RECORD_CALL:
		recall_tell_owner(recall, hit->pid, hit->cgroup, rec->time_ns);
		recall_tell(recall, RECALL_NAME, hit->name, rec->time_ns);
		recall_tell(recall, RECALL_NAME, hit->scope, rec->time_ns);
		break;
	case RECORD_OLDER:
		recall_tell_disk(recall, ((const struct record_older *)rec)->dev, rec->time_ns);
		break;
	default:
		break;
	}
}

void recall_restart(struct recall *recall)
{
	recall->epoch = recall->epoch + 1 ?: 1;
	recall->told = 0;
}

void recall_deinit(struct recall *recall)
{
	for (size_t kind = 0; kind < RECALL_KINDS; kind++)
		table_clear(recall->tables[kind], free);
	lineage_deinit(&recall->lineage);
}
