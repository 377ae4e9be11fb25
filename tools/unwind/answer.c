// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "unwind/answer.h"

void place_set_line(struct place *place, const char *path, u32 line)
{
	if (!path || !line)
		return;
	snprintf(place->file, sizeof(place->file), "%s", basename(path));
	place->line = line;
}

struct place *answer_leave_inlined(struct answer *answer, const char *function)
{
	struct place *place = &answer->places[answer->nr_inlined];

	/* With no room or no name, a frame gives its place to its caller. */
	if (function && *function && answer->nr_inlined < PLACES_MAX - 1) {
		snprintf(place->function, sizeof(place->function), "%.*s",
			 (int)sizeof(place->function) - 1, function);
		place = &answer->places[++answer->nr_inlined];
	}
	memset(place, 0, sizeof(*place));
	return place;
}

bool answer_is_valid(const struct answer *answer)
{
	const struct split_path *wanted = &answer->wanted;

	if (wanted->folder[sizeof(wanted->folder) - 1] || wanted->name[sizeof(wanted->name) - 1])
		return false;
	for (const struct place *at = answer->places; at < answer->places + PLACES_MAX; at++)
		if (at->function[sizeof(at->function) - 1] || at->file[sizeof(at->file) - 1])
			return false;
	return answer->rules.nr_ops <= RULES_OPS_MAX && answer->nr_inlined < PLACES_MAX;
}
