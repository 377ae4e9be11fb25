/* SPDX-License-Identifier: GPL-2.0 */
/* A step of the wall clock bears on times before it, so the steps are read ahead of the rest. */
#ifndef RECORDING_STEPS_H
#define RECORDING_STEPS_H

#include "event/clock.h"

/* Finds none unless @path is a regular file, since anything else can be read only once. */
int recording_read_steps(const char *path, struct clock_steps *steps);

#endif
