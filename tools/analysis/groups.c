// SPDX-License-Identifier: GPL-2.0
#include "analysis/groups.h"
#include "base/array.h"
#include "base/text.h"

/* With what malloc and the hash table add to it and its parts. */
#define GROUP_BYTES (sizeof(struct group) + 80)
#define GONE_BITS   (1U << 23)

#define M(name)	 MEASURE_BIT(MEASURE_##name)
#define OF_IO	 MEASURE_RANGE(MEASURE_IOS, MEASURE_MAX)
#define OF_SPLIT MEASURE_RANGE(MEASURE_QUEUE_P50, MEASURE_DEVICE_P99)
#define OF_CALLS (M(CALLS) | M(TOTAL) | M(SELF) | M(LONGEST))
#define SPREAD	 (M(P50) | M(P99) | M(MAX))

#define DISK_COLUMNS                                       \
	.measures = OF_IO | OF_SPLIT, .if_any = M(ERRORS), \
	.usual = M(IOS) | M(IOPS) | M(BYTES) | M(THROUGHPUT) | SPREAD | OF_SPLIT
#define OWNER_COLUMNS                                                    \
	.measures = OF_IO, .if_any = M(ERRORS), .sort = MEASURE_LATENCY, \
	.usual = M(IOS) | M(READ_BYTES) | M(WRITE_BYTES) | M(LATENCY) | SPREAD

const struct by_kind by_kinds[BY_COUNT] = {
	[BY_DISK] = { "disk", "DISK", "--disk", DISK_COLUMNS },
	[BY_OP] = { "op", "DISK OP", "--disk", DISK_COLUMNS },
	[BY_PROCESS] = { "process", "PROCESS", "--disk", OWNER_COLUMNS },
	[BY_CGROUP] = { "cgroup", "CGROUP", "--disk", OWNER_COLUMNS },
	[BY_FILE] = { "file", "FILE", "--files", BEGIN_FILES | BEGIN_ORIGINS, OWNER_COLUMNS },
	[BY_FUNCTION] = { "function", "FUNCTION", "--func", BEGIN_CALLS,
			  .measures = OF_CALLS | M(UNTIMED) | OF_IO, .usual = OF_CALLS,
			  .if_any = M(UNTIMED) | M(IOS) | M(BYTES) | M(ERRORS) | M(LATENCY),
			  .sort = MEASURE_TOTAL },
	[BY_STACK] = { "stack", "STACK", "--stack", BEGIN_STACKS | BEGIN_LUA_STACKS,
		       OWNER_COLUMNS },
	[BY_PROBE] = { "probe", "PROBE", "--usdt", BEGIN_USDT, .measures = M(HITS) | M(HIT_RATE),
		       .usual = M(HITS) | M(HIT_RATE), .sort = MEASURE_HITS },
};

static void list_add(char *list, const char *name)
{
	stpcpy(stpcpy(strchr(list, '\0'), *list ? ", " : ""), name);
}

int by_parse(const char *text, u32 allowed, enum by *by)
{
	char names[16 * BY_COUNT] = "";

	for (*by = 0; *by < BY_COUNT; ++*by) {
		if (!(allowed & BY_BIT(*by)))
			continue;
		if (!strcasecmp(text, by_kinds[*by].name))
			return 0;
		list_add(names, by_kinds[*by].name);
	}
	return fail_usage("--by '%s': choose one of %s", text, names);
}

static bool measure_is_called(const struct measure *measure, const char *text)
{
	size_t len = strcspn(measure->title, "(");

	return !strcasecmp(text, measure->name) || !strcasecmp(text, measure->key) ||
	       !strcasecmp(text, measure->title) ||
	       (strlen(text) == len && !strncasecmp(text, measure->title, len));
}

int sort_parse(const char *text, u32 allowed, enum measure_id *sort)
{
	char names[16 * MEASURE_COUNT] = "";

	for (*sort = 0; *sort < MEASURE_COUNT; ++*sort) {
		if (*sort != MEASURE_NAME && !(allowed & MEASURE_BIT(*sort)))
			continue;
		if (measure_is_called(&measures[*sort], text))
			return 0;
		list_add(names, measures[*sort].name);
	}
	return fail_usage("--sort '%s': these rows have no such column; choose one of %s", text,
			  names);
}

static u32 gone_bit(const struct group *group)
{
	return (group->hh.hashv ^ group->hh.hashv >> 16) % GONE_BITS;
}

struct group *groups_get(struct groups *groups, struct group_key key)
{
	struct group *group = table_find(groups->table, key);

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
	if (groups->gone)
		group->partial = groups->gone[gone_bit(group) / 64] >> gone_bit(group) % 64 & 1;
	return group;
}

static void groups_remove(struct groups *groups, struct group *group)
{
	table_remove(groups->table, group);
	group_deinit(group, &groups->bytes);
	groups->bytes -= GROUP_BYTES;
	free(group);
}

static int group_compare(const struct group *a, const struct group *b)
{
	int order;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	order = a->name && b->name ? strverscmp(a->name, b->name) : !a->name - !b->name;
	return order ?: (a->number > b->number) - (a->number < b->number) ?: a->op - b->op;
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

int groups_fold(struct groups *groups)
{
	enum measure_id weight = groups->sort ?: by_kinds[groups->by].sort ?: MEASURE_IOS;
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
		groups->gone[gone_bit(group) / 64] |= 1ULL << gone_bit(group) % 64;
		groups->folded++;
		groups_remove(groups, group);
	}
	free(rows);
	return err;
}

int groups_merge(struct groups *groups, const struct groups *more)
{
	int err = group_merge(&groups->rest, &more->rest, &groups->bytes);

	groups->rest.is_rest = true;
	groups->folded += more->folded;
	for (const struct group *from = more->table; from && !err; from = from->hh.next) {
		struct group *group = groups_get(groups, from->key);

		if (!group)
			return ERR_FAILED;
		group->number = from->number;
		group->op = from->op;
		group->covered = from->covered;
		group->partial |= from->partial;
		err = group_set_name(group, from->name, &groups->bytes);
		err = err ?: group_merge(group, from, &groups->bytes);
		err = err ?: groups_trim(groups);
	}
	return err;
}

void groups_clear(struct groups *groups)
{
	while (groups->table)
		groups_remove(groups, groups->table);
	group_deinit(&groups->rest, &groups->bytes);
	free(groups->gone);
	*groups = (struct groups){
		.by = groups->by,
		.sort = groups->sort,
		.budget = groups->budget,
		.split = groups->split,
	};
}
