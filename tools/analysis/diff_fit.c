// SPDX-License-Identifier: GPL-2.0
/* In what two recordings can be compared, and what the reader must know of the rest. */
#include "analysis/diff.h"

static const struct strings *side_facts(const struct diff_side *side, enum fact_key key)
{
	return &side->stream->context.facts[key];
}

static bool is_redacted(const struct diff *diff)
{
	return (diff_side_flags(&diff->sides[BEFORE]) | diff_side_flags(&diff->sides[AFTER])) &
	       BEGIN_REDACTED;
}

static bool is_flag(const char *filter, const char *flag)
{
	size_t len = strcspn(filter, " ");

	return len == strlen(flag) && !strncmp(filter, flag, len);
}

/* A range only sets the length, disks are compared by name, and a PID differs after any restart. */
static int add_filters(struct strings *list, const struct strings *filters)
{
	static const char *const ignored[] = { "--from", "--to", "--around", "--disk", "--all" };
	int err = 0;

	for (size_t i = 0; i < filters->count && !err; i++) {
		const char *filter = filters->items[i];
		bool counts = true;

		for (size_t j = 0; j < ARRAY_SIZE(ignored); j++)
			counts &= !is_flag(filter, ignored[j]);
		if (is_flag(filter, "--pid"))
			filter = "--pid";
		else if (is_flag(filter, "--tid"))
			filter = "--tid";
		if (counts && !strings_has(list, filter))
			err = strings_add(list, "%s", filter);
	}
	return err;
}

/* Redaction takes the COMMAND away. */
static int list_filters(const struct diff *diff, const struct diff_side *side, struct strings *list)
{
	const struct stream *stream = side->stream;
	int err = add_filters(list, side_facts(side, FACT_FILTER));

	if (!err && !is_redacted(diff) && is_of_command_alone(stream->context.facts))
		err = strings_add(list, "-- COMMAND");
	return err || !stream->filter ? err : add_filters(list, &stream->filter->spec->typed);
}

static int fit_filters(struct diff *diff)
{
	struct strings lists[SIDES] = { 0 };
	int err = 0;

	for (enum side_id id = 0; id < SIDES && !err; id++)
		err = list_filters(diff, &diff->sides[id], &lists[id]);
	for (enum side_id id = 0; id < SIDES; id++) {
		for (size_t i = 0; i < lists[id].count && !err; i++) {
			const char *filter = lists[id].items[i];

			if (strings_has(&lists[!id], filter))
				continue;
			diff->is_unlike = true;
			err = strings_add(
				&diff->caveats,
				"only %s was recorded with %s, so the two have different events; %s",
				diff->sides[id].name, filter,
				strchr(filter, ' ') && !is_flag(filter, "--") ?
					"give diff that filter too" :
					"record both alike");
		}
	}
	for (enum side_id id = 0; id < SIDES; id++)
		strings_deinit(&lists[id]);
	return err;
}

static bool is_whole_run(const struct diff_side *side)
{
	const struct totals *totals = &side->stream->totals;

	return totals->ended && totals->reason == ENDED_COMMAND && !totals->from_ns &&
	       !stream_has_filter(side->stream, "--from --to --around");
}

static bool has_one_command(const struct diff *diff)
{
	const struct strings *before = side_facts(&diff->sides[BEFORE], FACT_ARGUMENT);
	const struct strings *after = side_facts(&diff->sides[AFTER], FACT_ARGUMENT);
	size_t i = 0;

	while (i < before->count && i < after->count && !strcmp(before->items[i], after->items[i]))
		i++;
	return i && i == before->count && i == after->count;
}

/* Twice the work at the same pace looks, per second, just like a longer recording. */
static int fit_per(struct diff *diff, enum diff_per per)
{
	bool are_runs = is_whole_run(&diff->sides[BEFORE]) && is_whole_run(&diff->sides[AFTER]);

	diff->per = per ?: are_runs && has_one_command(diff) ? PER_RUN : PER_SECOND;
	if (per || !are_runs || diff->per == PER_RUN)
		return 0;
	return strings_add(
		&diff->caveats,
		"the commands are not known to be the same, so amounts are per second; if both do one job, add --per run");
}

static int fit_events(struct diff *diff)
{
	const struct diff_side *sides = diff->sides;
	int err = 0;

	diff->by_waits = sides[BEFORE].model.has_waits && sides[AFTER].model.has_waits;
	if (!diff->by_waits)
		err = strings_add(
			&diff->caveats,
			"%s was recorded %s --waits, so waiting is unknown, and the time of the I/O stands in for it",
			sides[BEFORE].model.has_waits ? sides[AFTER].name :
			sides[AFTER].model.has_waits  ? sides[BEFORE].name :
							"neither",
			sides[BEFORE].model.has_waits || sides[AFTER].model.has_waits ? "without" :
											"with");
	diff->is_unlike |= !diff->by_waits && !(diff_side_has(&sides[BEFORE], false) &&
						diff_side_has(&sides[AFTER], false));
	for (enum side_id id = 0; id < SIDES && !err; id++)
		if (!diff_side_has(&sides[id], false))
			err = strings_add(&diff->caveats,
					  "%s traced no disks, so its I/O is unknown",
					  sides[id].name);
	return err;
}

static int fit_losses(struct diff *diff, const struct diff_side *side)
{
	const struct totals *totals = &side->stream->totals;
	const struct {
		u64 count;
		const char *what;
	} losses[] = {
		{ totals->lost, "events; an amount that they could sway is unknown" },
		{ totals->lacks.sleeps,
		  "sleeps; a time of waiting that they could sway is unknown" },
		{ totals->lacks.context + totals->lacks.writeback_owners + totals->lacks.files +
			  calltree_lost(&side->model.tree),
		  "names, stacks, owners, callers or probes, so some events are in the wrong rows" },
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(losses) && !err; i++)
		if (losses[i].count)
			err = strings_add(&diff->caveats, "%s lost %llu %s", side->name,
					  losses[i].count, losses[i].what);
	if (err || totals->ended)
		return err;
	diff->is_incomplete = true;
	return strings_add(&diff->caveats,
			   "%s was cut short, so what followed its first %s is unknown", side->name,
			   span_text(diff_side_ns(side)).text);
}

static bool side_has_table(const struct diff_side *side, enum by by)
{
	return side->model.wanted & BY_BIT(by);
}

/* A table that neither has goes without saying, as does the one of causes. */
static int fit_table(struct diff *diff, struct diff_table *table)
{
	const struct diff_side *before = &diff->sides[BEFORE], *after = &diff->sides[AFTER];
	u32 unlike = diff_side_flags(before) ^ diff_side_flags(after);
	const struct by_kind *kind = &by_kinds[table->by];
	bool has_before = side_has_table(before, table->by);

	if (has_before != side_has_table(after, table->by) && table->by != BY_CAUSE)
		return strings_add(&diff->caveats,
				   "%s was recorded without %s, so changes by %s are unknown",
				   has_before ? after->name : before->name, kind->flag, kind->name);
	if (!has_before || !side_has_table(after, table->by))
		return 0;
	if (table->by == BY_STACK && (unlike & kind->needs))
		return strings_add(
			&diff->caveats,
			"the two differ in --stack, --lua-stack or --python-stack, so changes by stack are unknown");
	if (table->by == BY_FILE && is_redacted(diff))
		return strings_add(
			&diff->caveats,
			"redaction has hidden the paths, so changes by file are unknown");
	table->is_compared = true;
	return 0;
}

int diff_fit(struct diff *diff, enum diff_per per)
{
	int err = fit_filters(diff) ?: fit_events(diff) ?: fit_per(diff, per);

	for (enum side_id id = 0; id < SIDES && !err; id++)
		err = fit_losses(diff, &diff->sides[id]);
	for (size_t i = 0; i < DIFF_TABLES && !err; i++)
		err = fit_table(diff, &diff->tables[i]);
	return err;
}
