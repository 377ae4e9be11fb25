/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the stream's record of a moment. For the files that pair moments. */
#ifndef PROBE_HIT_RECORD_H
#define PROBE_HIT_RECORD_H

#include "probe/calls.h"

/* A hit is padded with one store. */
#define HIT_SLACK IOTRACE_REC_ALIGN

static inline u8 *hit_add_args(u8 *to, const struct moment *moment)
{
	size_t size = moment->args_end - moment->args;

	return size ? mempcpy(to, moment->args, size) : to;
}

/* Returns the end of its values. */
static inline u8 *hit_init(struct record_hit *hit, const struct moment *moment, u16 type, u32 depth)
{
	const struct iotrace_rec_probe *probe = moment->probe;

	hit->rec = probe->rec;
	hit->rec.type = type;
	hit->start_ns = probe->rec.time_ns;
	hit->cgroup = probe->cgroup;
	hit->pid = probe->pid;
	hit->tid = probe->tid;
	memcpy(hit->comm, probe->comm, sizeof(hit->comm));
	hit->comm[sizeof(hit->comm) - 1] = '\0';
	if (unlikely(moment->stacks) && !(moment->point->hit_flags & HIT_SPAN))
		depth = max_u64(depth, moment->stacks->place.depth);
	hit->depth = min_u64(depth, UINT16_MAX);
	hit->end = CALL_RETURN;
	hit->flags = moment->point->hit_flags;
	return hit_add_args(hit_stacks_reserve(hit, moment->stacks), moment);
}

/* There must be room for HIT_SLACK bytes at @end. */
static inline int hit_put(struct stream *stream, struct record_hit *hit, u8 *end,
			  struct point *point, const struct hit_stacks *stacks)
{
	int err = stream_use_name(stream, &point->name) ?: stream_use_name(stream, point->scope);

	if (unlikely(stacks) && !err)
		err = hit_stacks_name(stream, hit, stacks);
	hit->name = point->name.id;
	hit->scope = point->scope->id;
	memset(end, 0, HIT_SLACK);
	hit->rec.size = ALIGN_UP((size_t)(end - (u8 *)hit), IOTRACE_REC_ALIGN);
	return err ?: stream_put(stream, &hit->rec);
}

#endif
