// SPDX-License-Identifier: GPL-2.0
#include "viewer/folds.h"

#include "base/array.h"

static bool fold_spans(const struct fold *fold, u64 nest, u64 time_ns)
{
	return fold->nest == nest && time_ns >= fold->start_ns && time_ns <= fold->end_ns;
}

/* Where a scan begins inside a call, the lines that are of no call do not know their depth. */
static bool fold_hides(const struct fold *fold, const struct flow_line *line, bool is_call)
{
	return !fold->is_open &&
	       (line->depth > fold->depth ||
		(!is_call && line->place_ns > fold->start_ns && line->place_ns < fold->end_ns));
}

enum fold_state folds_judge(const struct folds *folds, const struct flow_line *line)
{
	const struct iotrace_rec *rec = line->rec;
	const struct record_hit *hit = (const void *)rec;
	bool is_call = rec->type == RECORD_ENTER || record_ends_call(rec);
	bool is_shown = !folds->levels || line->depth < folds->levels;
	bool is_folded = folds->levels && line->depth + 1 >= folds->levels;

	/* A note is never out of reach. */
	if (!line->tid || rec->type == IOTRACE_REC_NOTE)
		return FOLD_SHOWN;
	for (const struct fold *fold = folds->picked; fold < folds->picked + folds->count; fold++) {
		if (!fold_spans(fold, line_nest(line), line->place_ns))
			continue;
		if (fold_hides(fold, line, is_call))
			return FOLD_HIDDEN;
		is_shown |= fold->is_open && line->depth == fold->depth + 1;
		if (is_call && line->depth == fold->depth && hit->start_ns == fold->start_ns)
			is_folded = !fold->is_open;
	}
	if (!is_shown)
		return FOLD_HIDDEN;
	if (!is_call || !is_folded || line->whole)
		return FOLD_SHOWN;
	return rec->type == RECORD_ENTER ? FOLD_HEAD : FOLD_FOOT;
}

int folds_pick(struct folds *folds, const struct fold *fold)
{
	size_t kept = 0;

	for (const struct fold *old = folds->picked; old < folds->picked + folds->count; old++)
		if (!fold_spans(fold, old->nest, old->start_ns) || old->end_ns > fold->end_ns ||
		    old->depth < fold->depth)
			folds->picked[kept++] = *old;
	folds->count = kept;
	return array_add(&folds->picked, &folds->count, fold, sizeof(*fold));
}

void folds_reset(struct folds *folds, u32 levels)
{
	free(folds->picked);
	*folds = (struct folds){ .levels = levels };
}
