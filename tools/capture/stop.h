/* SPDX-License-Identifier: GPL-2.0 */
/* Ends a trace that another process owns. */
#ifndef CAPTURE_STOP_H
#define CAPTURE_STOP_H

#include "kernel/module.h"

/* Fails, naming the traces that there are, unless exactly one is detached. */
int stop_find_detached(struct module *module, u64 *id);
/* Waits until its owner has completed its files. @info gets the final counts. */
int stop_trace(struct module *module, u32 id, struct trace_info *info);
/* Likewise for every trace. One that fails is told of, and does not keep the others running. */
int stop_all(struct module *module, void (*stopped)(void *data, const struct trace_info *info),
	     void *data);

#endif
