/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process that judges, logs, counts and saves each incident, so that the one which reads the
 * module's buffers never waits for a disk or for that work. It outlives that one if need be.
 */
#ifndef WATCH_KEEPER_H
#define WATCH_KEEPER_H

#include <sys/types.h>

#include "watch/folder.h"
#include "watch/incident.h"
#include "watch/spec.h"

/* Zeroed, it has not been started. */
struct keeper {
	pid_t pid;
	int socket;
};

/* Call it before there are threads, or a socket to the module. */
int keeper_start(struct keeper *keeper, const struct watch_spec *spec, struct folder *folder);
/* Returns 1 if it can take an incident now, 0 if it is behind, or an error if it has gone. */
int keeper_is_ready(const struct keeper *keeper);
/* @history is a copy, which stays the caller's to close. This waits unless the keeper is ready. */
int keeper_give(const struct keeper *keeper, const struct incident *incident, int history);
/* Waits until it has saved what it can. Returns false if that was not all. */
bool keeper_finish(struct keeper *keeper);

#endif
