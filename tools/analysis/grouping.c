// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "analysis/grouping.h"
#include "base/error.h"

#define M(name)	   MEASURE_BIT(MEASURE_##name)
#define OF_IO	   (MEASURE_RANGE(MEASURE_IOS, MEASURE_HELD_MAX) & ~M(SHARED))
#define OF_SPLIT   MEASURE_RANGE(MEASURE_QUEUE_P50, MEASURE_DEVICE_P99)
#define OF_BENEATH (M(BENEATH_IOS) | M(BENEATH_BYTES))
#define SPREAD	   (M(P50) | M(P99) | M(MAX))

#define OWNER_COLUMNS(more)                                                             \
	{                                                                               \
		.measures = OF_IO | M(SHARED) | (more),                                 \
		.usual = M(IOS) | M(READ_BYTES) | M(WRITE_BYTES) | M(LATENCY) | SPREAD, \
		.if_any = M(SHARED) | M(ERRORS) | M(HELD), .sort = MEASURE_LATENCY,     \
	}

static const struct by_columns of_owners = OWNER_COLUMNS(0);
static const struct by_columns of_owners_and_disks = OWNER_COLUMNS(OF_BENEATH);

static const struct by_columns of_file_use = {
	.measures = OF_IO | M(SHARED) | MEASURES_OF_FILES,
	.usual = MEASURES_OF_FILES & ~(M(FILE_ERRORS) | M(READAHEAD) | M(CANCELLED)),
	.if_any = M(READAHEAD) | M(CANCELLED),
	.sort = MEASURE_FILE_TIME,
};

static const struct by_columns of_disks = {
	.measures = OF_IO | OF_SPLIT | OF_BENEATH,
	.usual = M(IOS) | M(IOPS) | M(BYTES) | M(THROUGHPUT) | SPREAD | OF_SPLIT,
	.if_any = M(ERRORS) | M(HELD),
};

static const struct by_columns of_causes = {
	.measures = (MEASURES_OF_WAITS & ~M(MAIN_CAUSE)) | M(SHARED),
	.usual = MEASURES_OF_WAITS & ~M(MAIN_CAUSE),
	.if_any = M(SHARED),
	.sort = MEASURE_WAIT,
};

#define OF_CALLS    MEASURE_RANGE(MEASURE_CALLS, MEASURE_LONGEST)
#define OF_HITS	    (M(HITS) | M(HIT_RATE))
#define CALL_SPREAD (M(CALLS) | M(TOTAL) | M(CALL_P50) | M(CALL_P99))

static const struct by_columns of_functions = {
	.measures = OF_CALLS | OF_IO,
	.usual = CALL_SPREAD | M(SELF) | M(LONGEST),
	.if_any = M(UNTIMED) | M(IOS) | M(BYTES) | M(ERRORS) | M(LATENCY) | M(HELD),
	.sort = MEASURE_TOTAL,
};

/* Text shows fewer of these, to leave room for a value or a second name. */
#define BRIEF_COLUMNS(more, more_usual)                                             \
	{                                                                           \
		.measures = OF_CALLS | (more), .usual = CALL_SPREAD | (more_usual), \
		.if_any = (M(UNTIMED) | M(IOS) | M(ERRORS)) & (OF_CALLS | (more)),  \
		.sort = MEASURE_TOTAL,                                              \
	}

static const struct by_columns of_calls = BRIEF_COLUMNS(OF_IO, 0);
static const struct by_columns of_results = BRIEF_COLUMNS(0, 0);
static const struct by_columns of_calls_and_hits = BRIEF_COLUMNS(OF_IO | OF_HITS, M(HITS));

static const struct by_columns of_probes = {
	.measures = OF_HITS,
	.usual = OF_HITS,
	.sort = MEASURE_HITS,
};

const struct by_kind by_kinds[BY_COUNT] = {
	[BY_DISK] = { "disk", "DISK", &of_disks, "--disk" },
	[BY_OP] = { "op", "DISK OP", &of_disks, "--disk" },
	[BY_PROCESS] = { "process", "PROCESS", &of_owners, "--disk" },
	[BY_THREAD] = { "thread", "THREAD", &of_owners, "--disk" },
	[BY_COMM] = { "comm", "COMM", &of_owners, "--disk" },
	[BY_CGROUP] = { "cgroup", "CGROUP", &of_owners, "--disk" },
	[BY_CONTAINER] = { "container", "CONTAINER", &of_owners, NULL, BEGIN_ORIGINS },
	[BY_FILE] = { "file", "FILE", &of_owners, "--files", BEGIN_FILES | BEGIN_ORIGINS },
	[BY_DIR] = { "dir", "DIR", &of_owners, "--files", BEGIN_FILES | BEGIN_ORIGINS },
	[BY_EXT] = { "ext", "EXT", &of_owners, "--files", BEGIN_FILES | BEGIN_ORIGINS },
	[BY_CAUSE] = { "cause", "CAUSE", &of_causes, "--waits", BEGIN_WAITS },
	[BY_FUNCTION] = { "function", "FUNCTION", &of_functions, "--func or --span", BEGIN_TIMED },
	[BY_STACK] = { "stack", "STACK", &of_owners, "--stack", BEGIN_ANY_STACKS },
	[BY_CALLER] = { "caller", "CALLER", &of_owners, "--stack", BEGIN_ANY_STACKS },
	[BY_PROBE] = { "probe", "PROBE", &of_probes, "--usdt", BEGIN_USDT },
	[BY_VALUE] = { "value", "VALUE", &of_calls_and_hits, "--usdt, --func or --span",
		       BEGIN_PROBES | BEGIN_FILE_OPS },
};

static unsigned int grouping_counts(const struct grouping *by, u32 begin_flags)
{
	u32 bits = grouping_bits(by);

	if ((bits & BY_STORAGE) || !((bits & BY_PROBES) || (begin_flags & BEGIN_NO_DISKS)))
		return 0;
	if (bits & BY_BIT(BY_PROBE))
		return COUNTS_HITS;
	if ((bits & BY_BIT(BY_FUNCTION)) || grouping_has_result(by))
		return COUNTS_CALLS;
	return (begin_flags & BEGIN_TIMED ? COUNTS_CALLS : 0) |
	       (begin_flags & BEGIN_USDT ? COUNTS_HITS : 0);
}

const struct by_kind *grouping_fit(struct grouping *by, u32 begin_flags)
{
	bool has_storage = (begin_flags & (BEGIN_NO_DISKS | BEGIN_WAITS)) != BEGIN_NO_DISKS;

	by->counts = grouping_counts(by, begin_flags);
	by->of_file_use = (begin_flags & BEGIN_FILE_OPS) && !by->counts &&
			  !grouping_has_disks(by) && !grouping_has_cause(by);
	for (size_t i = 0; i < grouping_count(by); i++) {
		const struct by_kind *kind = &by_kinds[by->keys[i]];

		if (kind->needs ? !(begin_flags & kind->needs) : !has_storage && !by->counts)
			return kind;
	}
	return NULL;
}

const struct by_columns *grouping_columns(const struct grouping *by)
{
	if (grouping_has_cause(by))
		return &of_causes;
	if (grouping_has_result(by))
		return &of_results;
	if (by->counts == (COUNTS_CALLS | COUNTS_HITS))
		return &of_calls_and_hits;
	if (by->counts == COUNTS_HITS)
		return &of_probes;
	if (by->counts)
		return grouping_bits(by) == BY_BIT(BY_FUNCTION) ? &of_functions : &of_calls;
	if (by->of_file_use)
		return &of_file_use;
	if (!by->is_pair)
		return by_kinds[by->keys[0]].columns;
	return grouping_has_disks(by) ? &of_owners_and_disks : &of_owners;
}

u64 grouping_measures(const struct grouping *by, bool waits)
{
	bool adds = waits && grouping_takes_storage(by) && !grouping_has_cause(by);

	return grouping_columns(by)->measures | (adds ? MEASURES_OF_WAITS : 0);
}

u64 grouping_any_measures(const struct grouping *by)
{
	struct grouping with_disks = *by, without = *by;

	grouping_fit(&with_disks, BEGIN_PROBES | BEGIN_FILE_OPS);
	grouping_fit(&without, BEGIN_PROBES | BEGIN_NO_DISKS);
	return grouping_measures(&with_disks, true) | grouping_measures(&without, true);
}

struct short_text grouping_key_name(const struct grouping *by, size_t index, bool title)
{
	const struct by_kind *kind = &by_kinds[by->keys[index]];
	bool is_result = by->value.role == ROLE_RESULT;
	struct short_text name;

	if (by->keys[index] != BY_VALUE)
		snprintf(name.text, sizeof(name.text), "%s", title ? kind->title : kind->name);
	else if (is_result)
		snprintf(name.text, sizeof(name.text), "%s%.0u", title ? "RET" : "ret",
			 by->value.number > 1 ? by->value.number : 0);
	else
		snprintf(name.text, sizeof(name.text), "%s%u", title ? "ARG" : "arg",
			 by->value.number);
	return name;
}

struct short_text grouping_name(const struct grouping *by, const char *between)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "%.16s%s%.16s", grouping_key_name(by, 0, false).text,
		 by->is_pair ? between : "",
		 by->is_pair ? grouping_key_name(by, 1, false).text : "");
	return name;
}

static void list_add(char *list, const char *name)
{
	stpcpy(stpcpy(strchr(list, '\0'), *list ? ", " : ""), name);
}

/* Reads the key at @index from the first @len bytes of @text. */
static bool by_find(const char *text, size_t len, u32 allowed, struct grouping *by, size_t index)
{
	enum by *key = &by->keys[index];
	struct arg_place value;

	*key = BY_VALUE;
	if (arg_place_parse(text, &value) == text + len) {
		by->value = value;
		return value.number && (allowed & BY_BIT(BY_VALUE));
	}
	for (*key = 0; *key < BY_COUNT; ++*key)
		if ((allowed & BY_BIT(*key)) && strlen(by_kinds[*key].name) == len &&
		    !strncasecmp(text, by_kinds[*key].name, len))
			return *key != BY_VALUE;
	return false;
}

static int grouping_check_pair(const char *text, const struct grouping *by)
{
	u32 bits = grouping_bits(by);

	if (by->keys[0] == by->keys[1])
		return fail_usage("--by '%s' has one key twice; choose two that differ", text);
	if ((bits & BY_BIT(BY_PROBE)) &&
	    ((bits & (BY_STORAGE | BY_BIT(BY_FUNCTION))) || grouping_has_result(by)))
		return fail_usage(
			"--by '%s': a probe's hit has no I/O, waits, function or result; choose another pair",
			text);
	if ((bits & BY_STORAGE) && grouping_has_result(by))
		return fail_usage(
			"--by '%s': a call's I/O and waits come before its result; pair them with an argument",
			text);
	return 0;
}

int grouping_parse(const char *text, u32 allowed, struct grouping *by)
{
	const char *comma = strchrnul(text, ',');
	char names[16 * BY_COUNT] = "";

	*by = (struct grouping){ .is_pair = *comma };
	if (!by_find(text, comma - text, allowed, by, 0) ||
	    (by->is_pair && !by_find(comma + 1, strlen(comma + 1), allowed, by, 1))) {
		for (enum by key = 0; key < BY_COUNT; key++)
			if (allowed & BY_BIT(key))
				list_add(names, key == BY_VALUE ? "argN, ret" : by_kinds[key].name);
		return fail_usage("--by '%s': choose %s of %s%s", text, by->is_pair ? "two" : "one",
				  names, by->is_pair ? "" : "; or two, as in process,file");
	}
	if (by->is_pair && grouping_check_pair(text, by))
		return ERR_USAGE;
	/* An operation's row is of one disk already. */
	if (grouping_bits(by) == BY_DISKS)
		*by = GROUPING(BY_OP);
	return 0;
}

static bool measure_is_called(const struct measure *measure, const char *text)
{
	size_t len = strcspn(measure->title, "(");

	return !strcasecmp(text, measure->name) || !strcasecmp(text, measure->key) ||
	       !strcasecmp(text, measure->title) ||
	       (strlen(text) == len && !strncasecmp(text, measure->title, len));
}

int sort_parse(const char *text, u64 allowed, enum measure_id *sort)
{
	char names[16 * MEASURE_COUNT] = "";

	allowed &= ~M(MAIN_CAUSE);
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
