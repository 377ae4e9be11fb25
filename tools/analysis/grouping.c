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

static const struct by_columns of_functions = {
	.measures = MEASURE_RANGE(MEASURE_CALLS, MEASURE_LONGEST) | OF_IO,
	.usual = M(CALLS) | M(TOTAL) | M(SELF) | M(CALL_P50) | M(CALL_P99) | M(LONGEST),
	.if_any = M(UNTIMED) | M(IOS) | M(BYTES) | M(ERRORS) | M(LATENCY) | M(HELD),
	.sort = MEASURE_TOTAL,
};

static const struct by_columns of_probes = {
	.measures = M(HITS) | M(HIT_RATE),
	.usual = M(HITS) | M(HIT_RATE),
	.sort = MEASURE_HITS,
};

const struct by_kind by_kinds[BY_COUNT] = {
	[BY_DISK] = { "disk", "DISK", &of_disks, "--disk" },
	[BY_OP] = { "op", "DISK OP", &of_disks, "--disk" },
	[BY_PROCESS] = { "process", "PROCESS", &of_owners, "--disk" },
	[BY_COMM] = { "comm", "COMM", &of_owners, "--disk" },
	[BY_CGROUP] = { "cgroup", "CGROUP", &of_owners, "--disk" },
	[BY_CONTAINER] = { "container", "CONTAINER", &of_owners, NULL, BEGIN_ORIGINS },
	[BY_FILE] = { "file", "FILE", &of_owners, "--files", BEGIN_FILES | BEGIN_ORIGINS },
	[BY_CAUSE] = { "cause", "CAUSE", &of_causes, "--waits", BEGIN_WAITS },
	[BY_FUNCTION] = { "function", "FUNCTION", &of_functions, "--func or --span", BEGIN_TIMED },
	[BY_STACK] = { "stack", "STACK", &of_owners, "--stack", BEGIN_STACKS | BEGIN_LUA_STACKS },
	[BY_PROBE] = { "probe", "PROBE", &of_probes, "--usdt", BEGIN_USDT },
};

const struct by_columns *grouping_columns(const struct grouping *by)
{
	if (grouping_has_cause(by))
		return &of_causes;
	if (!by->is_pair)
		return by_kinds[by->keys[0]].columns;
	return grouping_has_disks(by) ? &of_owners_and_disks : &of_owners;
}

u64 grouping_measures(const struct grouping *by, bool waits)
{
	bool adds = waits && (grouping_bits(by) & BY_STORAGE) && !grouping_has_cause(by);

	return grouping_columns(by)->measures | (adds ? MEASURES_OF_WAITS : 0);
}

struct short_text grouping_name(const struct grouping *by, const char *between)
{
	struct short_text name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", by_kinds[by->keys[0]].name,
		 by->is_pair ? between : "", by->is_pair ? by_kinds[by->keys[1]].name : "");
	return name;
}

static void list_add(char *list, const char *name)
{
	stpcpy(stpcpy(strchr(list, '\0'), *list ? ", " : ""), name);
}

static bool by_find(const char *text, size_t len, u32 allowed, enum by *by)
{
	for (*by = 0; *by < BY_COUNT; ++*by)
		if ((allowed & BY_BIT(*by)) && strlen(by_kinds[*by].name) == len &&
		    !strncasecmp(text, by_kinds[*by].name, len))
			return true;
	return false;
}

int grouping_parse(const char *text, u32 allowed, struct grouping *by)
{
	const char *comma = strchrnul(text, ',');
	char names[16 * BY_COUNT] = "";

	*by = (struct grouping){ .is_pair = *comma };
	allowed &= by->is_pair ? BY_STORAGE : allowed;
	if (!by_find(text, comma - text, allowed, &by->keys[0]) ||
	    (by->is_pair && !by_find(comma + 1, strlen(comma + 1), allowed, &by->keys[1]))) {
		for (enum by key = 0; key < BY_COUNT; key++)
			if (allowed & BY_BIT(key))
				list_add(names, by_kinds[key].name);
		return fail_usage("--by '%s': choose %s of %s%s", text, by->is_pair ? "two" : "one",
				  names, by->is_pair ? "" : "; or two, as in process,file");
	}
	if (by->is_pair && by->keys[0] == by->keys[1])
		return fail_usage("--by '%s' has one key twice; choose two that differ", text);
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
