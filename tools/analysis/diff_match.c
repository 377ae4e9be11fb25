// SPDX-License-Identifier: GPL-2.0
/* Pairs the rows of two recordings by what outlives a restart or a new build: their names. */
#include <ctype.h>

#include "analysis/diff.h"
#include "base/array.h"
#include "event/event_text.h"
#include "event/frames.h"

#define DIGITS	"0123456789"
#define NO_CALL "[no call]"
#define NO_DISK "[no disk]"
/* So many names that come and go in one folder are taken for temporary files. */
#define FOLDER_POOL_MIN 3

/* The rows that have one pattern, and no partner. */
struct pool {
	u64 key;
	size_t rows[SIDES];
	UT_hash_handle hh;
};

typedef const char *(*pattern_fn)(struct event_text *words, const char *name);

static struct groups *side_table(struct diff *diff, enum side_id id, enum by by)
{
	return &diff->sides[id].model.tables[by];
}

static const char *name_of(const struct group *group)
{
	return group->parts[0].texts[PART_NAME];
}

static void add_functions(struct event_text *words, const char *lines)
{
	struct frame_text frame;

	while (frames_next(&lines, &frame)) {
		event_text_add(words, words->len ? "\n" : "");
		event_text_bytes(words, frame.text, frame.function_len);
	}
}

/* A row that has this name already gets it again. */
static const char *lasting_name(struct event_text *words, enum by by, const struct group *group)
{
	const struct part *part = &group->parts[0];
	const char *name = name_of(group), *alias = part->texts[PART_ALIAS];

	words->len = 0;
	if (by == BY_STACK) {
		add_functions(words, alias);
		add_functions(words, name);
		return words->len ? words->text : "[unknown]";
	}
	if (by == BY_DISK && !alias && !name && part->number) {
		event_text_number(words, "", IOTRACE_DEV_MAJOR(part->number));
		return event_text_number(words, ":", IOTRACE_DEV_MINOR(part->number));
	}
	if (by == BY_DISK)
		return alias ?: name ?: NO_DISK;
	return name ?: by == BY_FUNCTION && !group->key.parts[0].low ? NO_CALL : "[unknown]";
}

static int name_rows(struct groups *table, enum by by)
{
	struct event_text words;
	int err = 0;

	for (struct group *group = table->table, *next; group && !err; group = next) {
		next = group->hh.next;
		err = groups_rename(table, group, lasting_name(&words, by, group));
	}
	return err;
}

/* The length of @word if all of it is a number in hexadecimal, such as 0x9c41e or 00A7; or 0. */
static size_t hex_word_len(const char *word)
{
	size_t len = strncmp(word, "0x", 2) ? 0 : 2;

	len += strspn(word + len, DIGITS "abcdefABCDEF");
	return !isalnum((u8)word[len]) && strcspn(word, DIGITS) < len ? len : 0;
}

/* Puts a star in the place of each number, such as the one in /db/000123.sst. */
static const char *pattern_of_numbers(struct event_text *words, const char *name)
{
	words->len = 0;
	for (const char *at = name; *at;) {
		size_t len = isalnum((u8)*at) && (at == name || !isalnum((u8)at[-1])) ?
				     hex_word_len(at) :
				     0;

		len = len ?: strspn(at, DIGITS);
		event_text_bytes(words, len ? "*" : at, 1);
		at += len ?: 1;
	}
	return event_text_add(words, "");
}

static const char *pattern_of_folder(struct event_text *words, const char *name)
{
	const char *slash = strrchr(pattern_of_numbers(words, name), '/');

	if (!slash)
		return name;
	words->len = slash + 1 - words->text;
	return event_text_add(words, "*");
}

static bool is_alone(struct diff *diff, enum side_id id, enum by by, const struct group *group)
{
	struct groups *other = side_table(diff, !id, by);

	return !table_find(other->table, group->key) && !groups_has_lost(other, group->key);
}

static int pools_fill(struct pool **pools, struct diff *diff, enum by by, pattern_fn pattern)
{
	struct event_text words;

	for (enum side_id id = 0; id < SIDES; id++) {
		for (struct group *row = side_table(diff, id, by)->table; row; row = row->hh.next) {
			struct pool *pool;

			/* Until the rows are paired, the rank says which pool a row is in. */
			row->rank = is_alone(diff, id, by, row) ?
					    text_key(pattern(&words, name_of(row))) :
					    0;
			if (!row->rank)
				continue;
			pool = table_get(*pools, row->rank);
			if (!pool)
				return fail_memory();
			pool->rows[id]++;
		}
	}
	return 0;
}

/* Joins the rows that have no partner, where each side has @least of one pattern. */
static int pool_rows(struct diff *diff, enum by by, pattern_fn pattern, size_t least)
{
	struct pool *pools = NULL;
	struct event_text words;
	int err = pools_fill(&pools, diff, by, pattern);

	for (enum side_id id = 0; id < SIDES; id++) {
		struct groups *table = side_table(diff, id, by);

		for (struct group *row = table->table, *next; row && !err; row = next) {
			const struct pool *pool = row->rank ? table_find(pools, row->rank) : NULL;

			next = row->hh.next;
			if (pool && min_u64(pool->rows[BEFORE], pool->rows[AFTER]) >= least)
				err = groups_rename(table, row, pattern(&words, name_of(row)));
		}
	}
	table_clear(pools, free);
	return err;
}

static bool has_disks_of(const struct diff_side *side, const struct diff_side *other)
{
	const struct strings *disks = &other->stream->context.first_disks;

	for (size_t i = 0; i < disks->count; i++)
		if (!strings_has(&side->stream->context.first_disks, disks->items[i]))
			return false;
	return true;
}

/* Marks as partial the disks of one side that the other did not trace, under either name. */
static int doubt_disks(struct diff *diff, enum side_id id)
{
	const struct diff_side *side = &diff->sides[id], *other = &diff->sides[!id];
	struct strings labels = { 0 }, untraced = { 0 };
	struct event_text words;
	int err = 0;

	for (struct group *disk = side_table(diff, !id, BY_DISK)->table; disk && !err;
	     disk = disk->hh.next)
		err = strings_add(&labels, "%s", lasting_name(&words, BY_DISK, disk));
	for (struct group *disk = side_table(diff, id, BY_DISK)->table; disk && !err;
	     disk = disk->hh.next) {
		const char *label = lasting_name(&words, BY_DISK, disk);

		if (!name_of(disk) || strings_has(&labels, label) ||
		    strings_has(&other->stream->context.first_disks, name_of(disk)))
			continue;
		disk->partial = true;
		err = strings_add(&untraced, "%s", label);
	}
	if (!err && untraced.count) {
		diff->is_incomplete |= has_disks_of(side, other);
		err = strings_add(
			&diff->caveats,
			"%s did not trace %s, which the totals of %s include; --disk chooses the disks to compare",
			other->name, strings_summary(&untraced), side->name);
	}
	strings_deinit(&labels);
	strings_deinit(&untraced);
	return err;
}

/* A stack's key has changed since it could have been folded, and a pattern has many members. */
static bool may_lack(const struct groups *table, enum by by, const struct group *group,
		     const struct group *partner)
{
	if (by == BY_STACK ? !group : !!strchr(name_of(group ?: partner), '*'))
		return table->folded;
	return group ? group->partial : groups_has_lost(table, partner->key);
}

static bool has_events(const struct diff *diff, const struct group *group)
{
	return group_events(group, false) || (diff->by_waits && group_events(group, true));
}

static int add_row(struct diff *diff, struct diff_table *table, const struct group *groups[SIDES])
{
	struct diff_row row = { .name = name_of(groups[BEFORE] ?: groups[AFTER]) };

	for (enum side_id id = 0; id < SIDES; id++) {
		row.is_doubtful |= may_lack(side_table(diff, id, table->by), table->by, groups[id],
					    groups[!id]);
		row.groups[id] = has_events(diff, groups[id]) ? groups[id] : NULL;
	}
	row.is_part_of_waits = table->by == BY_CAUSE ||
			       (table->by == BY_DISK && !strcmp(row.name, NO_DISK));
	/* A recording does not say which functions were traced and never called. */
	if (table->by == BY_FUNCTION && *row.name != '[')
		row.is_doubtful |= !groups[BEFORE] || !groups[AFTER];
	if (!row.groups[BEFORE] && !row.groups[AFTER])
		return 0;
	return array_add(&table->rows, &table->count, &row, sizeof(row));
}

static int pair_rows(struct diff *diff, struct diff_table *table)
{
	struct group *before = side_table(diff, BEFORE, table->by)->table;
	struct group *after = side_table(diff, AFTER, table->by)->table;
	int err = 0;

	for (const struct group *row = before; row && !err; row = row->hh.next)
		err = add_row(diff, table,
			      (const struct group *[]){ row, table_find(after, row->key) });
	for (const struct group *row = after; row && !err; row = row->hh.next)
		if (!table_find(before, row->key))
			err = add_row(diff, table, (const struct group *[]){ NULL, row });
	return err;
}

/* What is inside a function that only one side traces is, on the other, in no call. */
static int doubt_functions(struct diff *diff, struct diff_table *table)
{
	bool differ = false;

	for (size_t i = 0; i < table->count; i++)
		differ |= table->rows[i].is_doubtful;
	for (size_t i = 0; i < table->count; i++)
		table->rows[i].is_doubtful |= differ && !strcmp(table->rows[i].name, NO_CALL);
	return differ ?
		       strings_add(
			       &diff->caveats,
			       "a function that only one recording has is unknown, since the other may not have traced it") :
		       0;
}

int diff_match(struct diff *diff, struct diff_table *table)
{
	const u32 numbered = BY_BIT(BY_PROCESS) | BY_BIT(BY_FILE) | BY_BIT(BY_STACK);
	enum by by = table->by;
	int err = by == BY_DISK ? doubt_disks(diff, BEFORE) ?: doubt_disks(diff, AFTER) : 0;

	for (enum side_id id = 0; id < SIDES && !err; id++) {
		struct groups *groups = side_table(diff, id, by);

		err = name_rows(groups, by);
		if (!err && groups->folded)
			err = strings_add(
				&diff->caveats,
				"%llu light rows by %s of %s found no room, and are unknown; a filter makes room",
				groups->folded, by_kinds[by].name, diff->sides[id].name);
	}
	if (!err && (BY_BIT(by) & numbered))
		err = pool_rows(diff, by, pattern_of_numbers, 1);
	if (!err && by == BY_FILE)
		err = pool_rows(diff, by, pattern_of_folder, FOLDER_POOL_MIN);
	err = err ?: pair_rows(diff, table);
	return err || by != BY_FUNCTION ? err : doubt_functions(diff, table);
}
