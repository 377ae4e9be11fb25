/* SPDX-License-Identifier: GPL-2.0 */
/* Checks whether this machine can trace. */
#ifndef OUTPUT_DOCTOR_H
#define OUTPUT_DOCTOR_H

#include "event/fields.h"

/* Prints a line for each check, and returns whether none has failed. */
bool doctor_run(enum format format);

#endif
