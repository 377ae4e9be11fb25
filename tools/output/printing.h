/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a live trace into its outputs, from its first message to its summary. */
#ifndef OUTPUT_PRINTING_H
#define OUTPUT_PRINTING_H

#include "capture/session.h"
#include "output/outputs.h"
#include "output/screen.h"

/*
 * Call it after session_open(), once the stream has its view and its writer. @ready is from
 * detach_fork(), or -1. @screen, if not NULL, takes the keyboard. Returns the exit status.
 */
int printing_run(struct session *session, struct outputs *outputs, int ready,
		 struct screen *screen);

#endif
