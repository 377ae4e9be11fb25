/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A brief trace of a process of our own, which reads one block of a few things and passes a probe.
 * It shows what tracing really sees on this kernel. It writes nothing.
 */
#ifndef CAPTURE_TRIAL_H
#define CAPTURE_TRIAL_H

#include "kernel/module.h"

/* How long the reads may take. */
#define TRIAL_SECONDS 10

struct trial_spec {
	enum iotrace_engine engine;
	u64 features;			      /* the IOTRACE_FEATURE_* to try, besides _BLOCK */
	char disk[IOTRACE_DISK_NAME_SIZE];    /* to read; or empty */
	char stacked[IOTRACE_DISK_NAME_SIZE]; /* likewise, one without requests */
};

struct trial {
	bool started;
	int refusal; /* if not, the module's errno, or 0 */
	char error[512];
	struct trace_info info;

	/* Each of these is a set of IOTRACE_FEATURE_*. */
	u64 provoked; /* the process has done what these should show */
	u64 seen;
	bool lost;    /* events, so that what was not seen proves nothing */
	bool is_done; /* the process has come to its end */
	int disk_error;
};

/* Chooses the two devices that are least likely to be asleep or broken: the busiest. */
void trial_choose_disks(struct trial_spec *spec);
/* Runs in processes of its own, so that a disk that hangs holds up only those. */
void trial_run(const struct trial_spec *spec, struct trial *trial);

#endif
