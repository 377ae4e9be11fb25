/* SPDX-License-Identifier: GPL-2.0 */
/* A probe in a user program, and what a hit of it does. probe_file.c arms and disarms it. */
#ifndef IOTRACE_USER_UPROBE_H
#define IOTRACE_USER_UPROBE_H

#include <linux/iotrace_probe.h>

#include "compat/uprobe.h"
#include "core/trace.h"

struct iotrace_loads;
struct iotrace_watch;

/* Constant while it is registered, but for retired and dismissed. */
struct iotrace_probe {
	struct uprobe_consumer consumer;
	struct iotrace_trace *trace;
	bool retired;
	bool dismissed;
	bool indirect; /* not all of its fetches are direct */
	bool loaded_only;
	bool with_stacks;
	bool holds;
	bool tells_of_load;
	u32 cookie;
	enum iotrace_lua_event lua;
	u32 nr_fetches;
	struct iotrace_fetch fetches[IOTRACE_MAX_VALUES];
	struct iotrace_watch *watch;
	struct iotrace_loads *loads;
	struct uprobe *uprobe;
	u64 offset;
	u64 semaphore;
	u64 distance; /* or 0 */
};

/* Fills a zeroed @probe, but for what is its file's, from a @site in a file of @size bytes. */
int iotrace_probe_init(struct iotrace_probe *probe, struct iotrace_trace *trace,
		       const struct nlattr *site, u64 size, struct netlink_ext_ack *extack);
/* In a uprobe's filter. */
bool iotrace_probe_belongs_in(const struct iotrace_probe *probe, struct mm_struct *mm);

#endif
