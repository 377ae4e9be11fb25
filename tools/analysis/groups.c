// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "analysis/groups.h"
#include "base/array.h"
#include "base/text.h"

/* With what malloc, the hash table and the tree add to it and its parts. */
#define GROUP_BYTES  (sizeof(struct group) + 112)
#define GONE_BITS    (1U << 23)
#define PRESENT_SIZE ((1U << GROUPS_PRESENT_BITS) / 8)

static void set_bit(u64 *bits, u32 bit)
{
	bits[bit / 64] |= 1ULL << bit % 64;
}

static u32 gone_bit(u32 hash)
{
	return (hash ^ hash >> 16) % GONE_BITS;
}

bool groups_has_lost(const struct groups *groups, struct group_key key)
{
	return groups->gone && bit_is_set(groups->gone, gone_bit(table_hash(&key, sizeof(key))));
}

struct group *groups_get(struct groups *groups, struct group_key key)
{
	u32 hash = table_hash(&key, sizeof(key));
	struct group *group = groups_find(groups, &key, hash);
	struct newcomer *newcomer;

	if (group)
		return group;
	group = calloc(1, sizeof(*group));
	if (group)
		group->key = key;
	if (!group || !table_add(groups->table, group)) {
		free(group);
		error_set("out of memory");
		return NULL;
	}
	groups->bytes += GROUP_BYTES;
	group->partial = groups_has_lost(groups, key);
	if (groups->present)
		set_bit(groups->present, groups_present_bit(hash));
	newcomer = newcomers_find(&groups->newcomers, &key, hash);
	if (newcomer && (groups_name(groups, group, newcomer->parts) ||
			 newcomer_charge(newcomer, group, groups_timing(groups), &groups->bytes)))
		return NULL;
	return group;
}

/* The measure that decides which rows are folded. */
static enum measure_id groups_weight(const struct groups *groups)
{
	return groups->sort ?: grouping_columns(&groups->by)->sort ?: MEASURE_IOS;
}

/* At least what @io adds to that measure of a row that has nothing but I/O. */
static u64 io_weight(const struct iotrace_rec_io *io, enum measure_id id)
{
	switch (measures[id].unit) {
	case UNIT_NS:
		return id < MEASURE_IOS ? 0 : io_main_ns(io, GROUP_WHOLE);
	case UNIT_BYTES:
	case UNIT_BYTE_RATE:
		return io->bytes;
	case UNIT_COUNT:
	case UNIT_COUNT_RATE:
		return id >= MEASURE_IOS && (id != MEASURE_ERRORS || io->error);
	default:
		return UINT64_MAX;
	}
}

bool groups_defer(struct groups *groups, const struct group_key *key, u32 hash,
		  const struct part *parts, const struct iotrace_rec_io *io)
{
	struct newcomers *newcomers = &groups->newcomers;
	struct newcomer *newcomer = newcomers_find(newcomers, key, hash);
	u64 weight = io_weight(io, groups_weight(groups));
	size_t bytes = newcomers->bytes;

	if (weight > groups->bar - (newcomer ? newcomer->weight : 0))
		return false;
	newcomer = newcomer ?:
			      newcomers_add(newcomers, key, hash, parts, grouping_count(&groups->by));
	if (!newcomer || !newcomers_add_io(newcomers, newcomer, io))
		return false;
	newcomer->weight += weight;
	groups->bytes += newcomers->bytes - bytes;
	return true;
}

/* The latest become rows while the table has less than @room. */
static int groups_place_newcomers(struct groups *groups, size_t room)
{
	struct newcomers *newcomers = &groups->newcomers;
	struct newcomer *left = newcomers->newest;
	unsigned int how = groups_timing(groups);
	int err = 0;

	groups->bytes -= newcomers->bytes;
	for (; left && !err && groups->bytes < room; left = left->older)
		if (left->ios && !groups_get(groups, left->key))
			err = ERR_FAILED;
	/* In a loop of its own, one cache miss does not wait for the last. */
	for (const struct newcomer *each = left; each; each = each->older)
		if (each->ios)
			set_bit(groups->gone, gone_bit(each->hash));
	for (; left && !err; left = left->older) {
		groups->folded += !!left->ios;
		err = newcomer_charge(left, &groups->rest, how, &groups->bytes);
	}
	newcomers_clear(newcomers);
	return err;
}

/* A row is under twice a newcomer's size. If not all may fit, it avoids a fold just afterwards. */
int groups_settle(struct groups *groups)
{
	bool all_fit = groups->bytes + groups->newcomers.bytes <= groups->budget;

	return groups_place_newcomers(groups, all_fit ? SIZE_MAX : groups->budget / 8 * 7);
}

static size_t groups_file_part(const struct groups *groups)
{
	return groups->by.keys[0] != BY_FILE;
}

/* The tree's items are parts. Several rows can have one path. */
static int compare_paths(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return strcmp(a->texts[PART_NAME], b->texts[PART_NAME]) ?: (a > b) - (a < b);
}

static int compare_with_file(const void *path, const void *item)
{
	return strcmp(path, ((const struct part *)item)->texts[PART_NAME]);
}

/* The paths beneath a folder are neighbours in the tree, and all compare equal to it. */
static int compare_with_folder(const void *path, const void *item)
{
	const char *name = ((const struct part *)item)->texts[PART_NAME];
	size_t len = strlen(path);

	return strncmp(path, name, len) ?: '/' - (u8)name[len];
}

static int groups_add_path(struct groups *groups, struct group *group)
{
	struct part *part = &group->parts[groups_file_part(groups)];

	if (!groups->has_paths || !part->texts[PART_NAME])
		return 0;
	return tsearch(part, &groups->paths, compare_paths) ? 0 : fail_memory();
}

int groups_name(struct groups *groups, struct group *group, const struct part *parts)
{
	int err = 0;

	for (size_t i = 0; i < grouping_count(&groups->by) && !err; i++)
		err = part_set(&group->parts[i], &parts[i], &groups->bytes);
	if (err || group->is_named)
		return err;
	group->is_named = true;
	return groups_add_path(groups, group);
}

void groups_remove(struct groups *groups, struct group *group)
{
	struct part *file = &group->parts[groups_file_part(groups)];

	if (groups->has_paths && file->texts[PART_NAME])
		tdelete(file, &groups->paths, compare_paths);
	if (groups->has_cached)
		memset(groups->cached, 0, sizeof(groups->cached));
	groups->has_cached = false;
	table_remove(groups->table, group);
	group_deinit(group, &groups->bytes);
	groups->bytes -= GROUP_BYTES;
	free(group);
}

/* Adds @from to the row of @key, which is then called @parts. */
static int groups_add(struct groups *groups, struct group_key key, const struct part *parts,
		      const struct group *from)
{
	struct group *group = groups_get(groups, key);

	if (!group)
		return ERR_FAILED;
	group->covered = from->covered;
	group->partial |= from->partial;
	return groups_name(groups, group, parts) ?: group_merge(group, from, &groups->bytes);
}

static int groups_move_row(struct groups *groups, struct group *group, const char *path)
{
	size_t at = groups_file_part(groups);
	struct group_key key = group->key;
	struct part parts[GROUP_PARTS];
	int err;

	memcpy(parts, group->parts, sizeof(parts));
	parts[at].texts[PART_NAME] = path;
	key.parts[at] = part_key_of_text(path);
	/* Only if two paths have one hash. */
	if (!memcmp(&key, &group->key, sizeof(key)))
		return fail("cannot tell the files %s and %s apart", path,
			    group->parts[at].texts[PART_NAME]);
	err = groups_add(groups, key, parts, group);
	groups_remove(groups, group);
	return err ?: groups_trim(groups);
}

int groups_rename(struct groups *groups, struct group *group, const char *name)
{
	const struct part parts[GROUP_PARTS] = { { .texts[PART_NAME] = name } };
	struct group_key key = { { part_key_of_text(name) } };
	int err;

	if (!memcmp(&key, &group->key, sizeof(key)))
		return 0;
	err = groups_add(groups, key, parts, group);
	groups_remove(groups, group);
	return err;
}

/* What was folded under the old name is missing from the new one. */
static void groups_move_lost(struct groups *groups, const char *from, const char *to)
{
	struct group_key key = { { part_key_of_text(from) } };
	struct group *group;

	if (groups->by.is_pair || !groups_has_lost(groups, key))
		return;
	key.parts[0] = part_key_of_text(to);
	set_bit(groups->gone, gone_bit(table_hash(&key, sizeof(key))));
	group = table_find(groups->table, key);
	if (group)
		group->partial = true;
}

int groups_move(struct groups *groups, const char *from, const char *to)
{
	size_t offset =
		offsetof(struct group, parts) + groups_file_part(groups) * sizeof(struct part);
	char path[FILE_PATH_MAX + 1];
	int err = groups_settle(groups);
	struct part **found;

	if (!groups->has_paths) {
		groups->has_paths = true;
		for (struct group *group = groups->table; group && !err; group = group->hh.next)
			err = groups_add_path(groups, group);
	}
	groups_move_lost(groups, from, to);
	while (!err && (found = tfind(from, &groups->paths, compare_with_file) ?:
					tfind(from, &groups->paths, compare_with_folder)))
		err = groups_move_row(groups, (struct group *)((char *)*found - offset),
				      path_moved(path, (*found)->texts[PART_NAME], from, to));
	return err;
}

/* What has no name comes last. */
static int text_compare(const char *a, const char *b)
{
	return a && b ? strverscmp(a, b) : !a - !b;
}

static int number_compare(u32 a, u32 b)
{
	return (a > b) - (a < b);
}

static int part_compare(const struct part *a, const struct part *b)
{
	int order = text_compare(a->texts[PART_NAME], b->texts[PART_NAME]);

	order = order ?: number_compare(a->number, b->number);
	order = order ?: number_compare(a->inner, b->inner);
	order = order ?: text_compare(a->texts[PART_ALIAS], b->texts[PART_ALIAS]);
	return order ?: a->op - b->op ?: b->is_host - a->is_host ?: a->unknown - b->unknown;
}

static int group_compare(const struct group *a, const struct group *b)
{
	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return part_compare(&a->parts[0], &b->parts[0]) ?: part_compare(&a->parts[1], &b->parts[1]);
}

void groups_sort(struct groups *groups)
{
	for (struct group *group = groups->table; group; group = group->hh.next)
		group_measure(group, groups->sort, &group->rank);
	HASH_SORT(groups->table, group_compare);
}

/* Sorting an array of these is several times as fast as sorting the table's own list. */
struct weighed {
	u64 weight;
	struct group *group;
};

static int groups_fold_rows(struct groups *groups)
{
	enum measure_id weight = groups_weight(groups);
	struct weighed *rows;
	size_t count = 0;
	int err = 0;

	groups->gone = groups->gone ?: calloc(GONE_BITS / 64, sizeof(*groups->gone));
	rows = groups->gone ? calloc(groups_count(groups) + 1, sizeof(*rows)) : NULL;
	if (!rows)
		return fail_memory();
	for (struct group *group = groups->table; group; group = group->hh.next) {
		rows[count].group = group;
		group_measure(group, weight, &rows[count++].weight);
	}
	array_sort(rows, count, sizeof(*rows), compare_u64);
	groups->rest.is_rest = true;
	for (size_t i = 0; i < count && !err && groups->bytes > groups->budget / 2; i++) {
		struct group *group = rows[i].group;

		err = group_merge(&groups->rest, group, &groups->bytes);
		set_bit(groups->gone, gone_bit(group->hh.hashv));
		groups->folded++;
		groups->bar = rows[i].weight;
		groups_remove(groups, group);
	}
	free(rows);
	return err;
}

static int groups_expect_newcomers(struct groups *groups)
{
	if (!groups->present) {
		groups->present = malloc(PRESENT_SIZE);
		if (!groups->present)
			return fail_memory();
	}
	memset(groups->present, 0, PRESENT_SIZE);
	for (const struct group *group = groups->table; group; group = group->hh.next)
		set_bit(groups->present, groups_present_bit(group->hh.hashv));
	return groups->newcomers.size ? 0 : newcomers_init(&groups->newcomers, groups->budget / 2);
}

int groups_fold(struct groups *groups)
{
	int err = groups_place_newcomers(groups, 0);

	/* The newcomers are the lightest, and most often they are nearly all that need go. */
	if (err || groups->bytes <= groups->budget / 2 + groups->budget / 16)
		return err;
	err = groups_fold_rows(groups);
	return err || !groups->takes_newcomers ? err : groups_expect_newcomers(groups);
}

int groups_merge(struct groups *groups, const struct groups *more)
{
	int err = group_merge(&groups->rest, &more->rest, &groups->bytes);

	groups->rest.is_rest = true;
	groups->folded += more->folded;
	for (const struct group *from = more->table; from && !err; from = from->hh.next)
		err = groups_add(groups, from->key, from->parts, from) ?: groups_trim(groups);
	return err;
}

void groups_clear(struct groups *groups)
{
	while (groups->table)
		groups_remove(groups, groups->table);
	group_deinit(&groups->rest, &groups->bytes);
	groups->rest = (struct group){ 0 };
	free(groups->gone);
	groups->gone = NULL;
	groups->folded = groups->bar = 0;
	groups->bytes -= groups->newcomers.bytes;
	free(groups->present);
	groups->present = NULL;
	newcomers_deinit(&groups->newcomers);
	groups->has_paths = false;
}

void groups_deinit(struct groups *groups)
{
	groups_clear(groups);
	names_deinit(&groups->main_threads);
	renames_deinit(&groups->renames);
}
