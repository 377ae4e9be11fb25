// SPDX-License-Identifier: GPL-2.0
#include "viewer/quest.h"

/* How many lines the first look back is to take in. */
#define FIRST_LOOK 1000

struct seeking {
	struct walk walk; /* first, so that it can be cast back */
	const struct quest *quest;
	struct spot from, match;
	bool found;
};

static bool quest_matches(const struct quest *quest, struct walk *walk)
{
	const struct flow_line *line = walk->line;
	const struct record_hit *call = (const void *)line->rec;
	enum timed timed;
	u64 ns;

	switch (quest->kind) {
	case QUEST_TEXT:
		return !regexec(quest->pattern, walk_text(walk, line), 0, NULL, 0);
	case QUEST_SLOW:
		timed = record_timed(line->rec, &ns);
		return timed != TIMED_COUNT && ns >= quest->slow_ns[timed];
	case QUEST_NOTE:
		return line->rec->type == IOTRACE_REC_NOTE;
	case QUEST_END:
		return record_ends_call(line->rec) && line_nest(line) == quest->call->nest &&
		       line->depth == quest->call->depth && call->start_ns == quest->call->start_ns;
	}
	return false;
}

static void seeking_visit(struct walk *walk)
{
	struct seeking *seeking = (struct seeking *)walk;
	bool is_backwards = seeking->quest->is_backwards;
	int side = spot_compare(walk->spot, seeking->from);

	if (is_backwards && side >= 0) {
		walk_stop(walk, 0);
	} else if ((is_backwards || side > 0) && quest_matches(seeking->quest, walk)) {
		seeking->found = true;
		seeking->match = walk->spot;
		if (!is_backwards)
			walk_stop(walk, 0);
	}
}

static bool segment_may_match(const struct seeking *seeking, const struct segment *segment)
{
	const struct quest *quest = seeking->quest;
	enum list_kind kind = seeking->walk.list->kind;

	if (quest->kind == QUEST_NOTE)
		return (segment->holds & HOLDS_NOTE) ||
		       (kind == LIST_OF_FLOW && seeking->walk.source->reading.notes.nr_on_calls);
	for (enum timed timed = 0; timed < TIMED_COUNT; timed++)
		if ((kind == LIST_OF_FLOW ||
		     timed == (kind == LIST_OF_WAITS ? TIMED_WAIT : TIMED_IO)) &&
		    segment->longest_ns[timed] >= quest->slow_ns[timed])
			return true;
	return false;
}

/* A line gets its spot from what comes just before its record, or in the flow up to a wait before. */
static bool seeking_wants(struct walk *walk, const struct segment *segment)
{
	const struct seeking *seeking = (struct seeking *)walk;
	const struct index *index = walk->source->index;
	bool is_held = walk->list->kind == LIST_OF_FLOW && seeking->quest->kind == QUEST_SLOW;
	u64 reach_ns = segment->last_ns + (is_held ? FLOW_WAIT_NS : 0);

	for (const struct segment *next = segment;
	     next < index->segments + index->nr_segments && next->first_ns <= reach_ns; next++)
		if (segment_may_match(seeking, next))
			return true;
	return false;
}

int quest_run(const struct quest *quest, struct source *source, const struct list *list,
	      struct spot *spot, bool *found)
{
	struct seeking seeking = {
		.walk = { .source = source, .list = list, .visit = seeking_visit },
		.quest = quest,
		.from = *spot,
	};
	u64 from_ns = UINT64_MAX, to_ns = max_u64(spot->ns, spot->ns + FLOW_WAIT_NS);
	int err = source_reach(source, quest->is_backwards ? spot->ns : UINT64_MAX);

	seeking.walk.is_nameless = quest->kind != QUEST_TEXT;
	if (!quest->is_backwards)
		from_ns = walk_lead_in(&seeking.walk, spot->ns, FIRST_LOOK, 0);
	if (quest->kind == QUEST_SLOW || quest->kind == QUEST_NOTE)
		seeking.walk.wants = seeking_wants;
	if (!err && !quest->is_backwards)
		err = walk_run(&seeking.walk, from_ns, UINT64_MAX);
	for (unsigned int attempt = 0;
	     !err && quest->is_backwards && !seeking.found && from_ns != list->from_ns; attempt++) {
		from_ns = walk_lead_in(&seeking.walk, spot->ns, FIRST_LOOK, attempt);
		err = walk_run(&seeking.walk, from_ns, to_ns);
	}
	*found = seeking.found && !err;
	if (*found)
		*spot = seeking.match;
	return err;
}
