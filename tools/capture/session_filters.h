/* SPDX-License-Identifier: GPL-2.0 */
/* Shares a live trace's filters out between the module and the tool. */
#ifndef CAPTURE_SESSION_FILTERS_H
#define CAPTURE_SESSION_FILTERS_H

#include "capture/session.h"

/* Finds what the filters name on this machine. */
int session_filters_plan(struct session *session);
/* Call once COMMAND has been forked, and before the trace is made. */
int session_filters_start(struct session *session);
void session_filters_deinit(struct session *session);

#endif
