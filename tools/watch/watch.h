/* SPDX-License-Identifier: GPL-2.0 */
/* A live trace that keeps only its recent past, and hands that on when an incident is over. */
#ifndef WATCH_WATCH_H
#define WATCH_WATCH_H

#include "capture/session.h"
#include "watch/spec.h"

/* Fills in what the two lack, and returns an exit status. The trace's label ends in a slash. */
int watch_run(struct watch_spec *spec, struct session_spec *trace);
/* Asks each running watch for an incident. @text may be NULL. */
int watch_snapshot(struct module *module, const char *text);

#endif
