/* SPDX-License-Identifier: GPL-2.0 */
/* What the records so far have said, and later ones rely on. Zeroed, it is empty. */
#ifndef TRACE_CONTEXT_H
#define TRACE_CONTEXT_H

#include "trace/names.h"
#include "trace/record.h"
#include "util/text.h"

/* Of each kind of fact, and of disks, before BEGIN. More are dropped. */
#define CONTEXT_LIST_MAX 1024

struct context {
	struct strings facts[FACT_COUNT];
	struct strings first_disks; /* those traced when it began */
	bool begun;
	struct record_begin begin;
	struct names disks;
	struct names cgroups;
};

/* Returns 0 if @rec only repeats a name, 1 for any other record, or an error. */
int context_update(struct context *context, const struct iotrace_rec *rec);
void context_deinit(struct context *context);

/* These return NULL for what is not known. */
const char *context_fact(const struct context *context, enum fact_key key);
const char *context_disk(struct context *context, u32 dev);
const char *context_cgroup(struct context *context, u64 id);

#endif
