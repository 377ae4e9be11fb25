/* SPDX-License-Identifier: GPL-2.0 */
/* Between keys.c, which finds the row of an event, and naming.c, which reads each key of it. */
#ifndef ANALYSIS_NAMING_H
#define ANALYSIS_NAMING_H

#include "analysis/keys.h"
#include "event/frames.h"

/* A share of an I/O, a part of a wait or a call, and the part of its row that is being worked out. */
struct naming {
	struct groups *groups;
	struct context *context;
	const struct iotrace_share *share; /* a wait has one made for it */
	u64 start_ns, stack, lua_stack;
	u32 dev;
	u8 op, cause;
	bool has_origin;
	enum innermost innermost;

	struct group_key row_key;
	struct part parts[GROUP_PARTS]; /* their texts are borrowed */
	struct part_key *key;
	struct part *part;
	bool may_change; /* a row that has this key may be called otherwise */
	struct iotrace_share call_share;
	struct short_text value;
	char path[FILE_PATH_MAX + 1];
	char starts[GROUP_PARTS][FILE_PATH_MAX + 1];
	char name[2 * (NAME_TEXT_MAX + 1)];
};

static inline enum innermost file_op_innermost(const struct record_file_op *op)
{
	return op->way == IOTRACE_WAY_FAULT ? INNERMOST_FAULT : INNERMOST_SYSCALL;
}

/* Takes the members before row_key, and fills in that and the parts. */
int name_row(struct naming *naming);

#endif
