/* SPDX-License-Identifier: GPL-2.0 */
/* What a wait and its parts come to, by name. */
#ifndef EVENT_CULPRIT_H
#define EVENT_CULPRIT_H

#include "event/fields.h"
#include "event/wait.h"

enum culprit_kind {
	CULPRIT_NOBODY,
	CULPRIT_PROCESS,
	CULPRIT_CGROUP,
	CULPRIT_DEVICE, /* a stacked one */
	CULPRIT_MOUNT,	/* its file is the mount point */
};

/* A name is NULL if it does not apply, or is not known. */
struct culprit {
	enum culprit_kind kind;
	u32 pid;
	const char *comm, *cgroup, *container, *file, *disk;
};

/* Why time was lost: in one part of a wait, or in many that have one cause. */
struct reason {
	enum cause cause, root;
	const char *disk;     /* these three may be NULL */
	const char *chain;    /* as in struct wait_part */
	const char *settings; /* likewise */
	struct culprit culprit;
};

enum culprit_kind part_culprit_kind(const struct wait_part *part);
/* Equal for the parts that have one culprit, whatever its file. 0 for nobody. */
u64 part_culprit_key(const struct wait_part *part);
/* The names in these two last until the context changes. One may be put in @scratch. */
struct culprit part_culprit(struct context *context, const struct wait_part *part,
			    struct short_text *scratch);
struct reason part_reason(struct context *context, const struct wait_part *part,
			  struct short_text *scratch);

/* The name of one that is no process, or NULL. */
const char *culprit_place(const struct culprit *culprit);

/* The largest, and of equals the first. */
const struct wait_part *wait_main_part(const struct record_wait *wait);

/* NULL unless @rec is a WAIT or a STALL. */
static inline const struct record_wait *wait_of(const struct iotrace_rec *rec)
{
	return rec->type == RECORD_WAIT || rec->type == RECORD_STALL ? (const void *)rec : NULL;
}

static inline const char *wait_path(struct context *context, u64 file)
{
	return context_content(context, IOTRACE_CONTENT_FILE, file, NULL);
}

static inline bool wait_has_ended(const struct record_wait *wait)
{
	return wait->rec.type == RECORD_WAIT && !(wait->flags & WAIT_OPEN);
}

/* Otherwise its duration is only the least that it can have been. */
static inline bool wait_is_whole(const struct record_wait *wait)
{
	return wait_has_ended(wait) && !(wait->flags & WAIT_OLDER);
}

#endif
