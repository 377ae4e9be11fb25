/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads CPython's frames from the current task. It keeps nothing between events, and needs no word
 * from user space of where an interpreter is. It runs in the task's own context, with interrupts
 * off, takes no lock, and brings in no page.
 */
#ifndef IOTRACE_CORE_PYTHON_H
#define IOTRACE_CORE_PYTHON_H

#include "core/buffer.h"

/* For context.c. Writes the stack, if the task is in Python. False for want of room, or of time. */
bool iotrace_python_write_stack(struct iotrace_ring *ring, u64 id);

#endif
