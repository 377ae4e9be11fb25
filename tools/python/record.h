/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the module's Python stacks into words. */
#ifndef PYTHON_RECORD_H
#define PYTHON_RECORD_H

#include <linux/iotrace_python.h>

#include "event/record.h"

static inline bool python_is_stack(const struct iotrace_rec_lua *rec)
{
	return rec->flags & IOTRACE_LUA_PYTHON;
}

/* Sets *@lines, which the caller frees, to a stack of the form that event/script.h describes. */
int python_stack_lines(const struct iotrace_rec_lua *rec, char **lines);

#endif
