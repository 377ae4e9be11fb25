/* SPDX-License-Identifier: GPL-2.0 */
/* The part of 'status' that lists the traces which have ended lately. */
#ifndef OUTPUT_ENDED_H
#define OUTPUT_ENDED_H

#include "kernel/module.h"
#include "output/rows.h"

/* The latest comes first. @running are the @count traces that the module still has. */
void ended_print(struct module *module, const struct trace_info *running, size_t count,
		 struct out *out, enum format format);

#endif
