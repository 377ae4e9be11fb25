// SPDX-License-Identifier: GPL-2.0
#include "compat/task.h"
#include "core/names.h"

static_assert(sizeof(struct iotrace_rec_cgroup) + IOTRACE_CGROUP_PATH_SIZE <= IOTRACE_RECORD_MAX);

void iotrace_names_write(struct iotrace_trace *trace, enum iotrace_rec_type type,
			 const struct iotrace_rec *rec, u32 size)
{
	struct iotrace_ring *ring;
	unsigned long flags;
	void *to;

	local_irq_save(flags);
	ring = iotrace_ring_begin(trace->buffers);
	to = iotrace_ring_reserve(ring, size, IOTRACE_RANK_NAME);
	if (to) {
		memcpy(to, rec, size);
		iotrace_ring_commit(ring, type, size);
	} else {
		iotrace_count(trace, context_lost);
	}
	iotrace_ring_end(ring);
	local_irq_restore(flags);
}

/*
 * cgroup_path() takes a lock, so the path is put together here. Every level adds
 * to the length, which bounds both walks. Returns 0 if the path is too long.
 */
static size_t names_path_length(struct cgroup *cgroup)
{
	size_t len = 0;

	for (; cgroup_parent(cgroup); cgroup = cgroup_parent(cgroup)) {
		len += 1 + strnlen(iotrace_cgroup_name(cgroup), IOTRACE_CGROUP_PATH_SIZE);
		if (len >= IOTRACE_CGROUP_PATH_SIZE)
			return 0;
	}
	return len ?: 1;
}

static void names_path_fill(struct cgroup *cgroup, char *path, size_t len)
{
	if (len)
		path[0] = '/';
	for (; len > 1 && cgroup_parent(cgroup); cgroup = cgroup_parent(cgroup)) {
		const char *name = iotrace_cgroup_name(cgroup);
		size_t part = strnlen(name, len - 1);

		len -= part;
		memcpy(path + len, name, part);
		path[--len] = '/';
	}
}

static bool names_write_cgroup(struct iotrace_ring *ring, struct cgroup *cgroup)
{
	size_t len = names_path_length(cgroup);
	struct iotrace_rec_cgroup *rec;
	u32 size = ALIGN(sizeof(*rec) + len + 1, IOTRACE_REC_ALIGN);

	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_NAME);
	if (!rec)
		return false;
	memset(rec, 0, size);
	rec->id = cgroup_id(cgroup);
	names_path_fill(cgroup, rec->path, len);
	iotrace_ring_commit(ring, IOTRACE_REC_CGROUP, size);
	return true;
}

void __iotrace_names_cgroup(struct iotrace_trace *trace, struct cgroup *cgroup, u64 *named)
{
	struct iotrace_ring *ring = iotrace_ring_begin(trace->buffers);

	if (names_write_cgroup(ring, cgroup))
		*named = cgroup_id(cgroup);
	else
		iotrace_count(trace, context_lost);
	iotrace_ring_end(ring);
}
