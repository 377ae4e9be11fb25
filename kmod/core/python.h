/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads CPython's frames from the current task. It needs no word from user space of where an
 * interpreter is.
 */
#ifndef IOTRACE_CORE_PYTHON_H
#define IOTRACE_CORE_PYTHON_H

#include "core/buffer.h"

struct iotrace_memo;
struct python_walk;

/* Process context. Makes a walk for each CPU, for free_percpu(); or NULL. */
u64 iotrace_python_memory(void);
struct python_walk __percpu *iotrace_python_create(void);

/*
 * For context.c, in a reader's context. Writes the stack, if the task is in Python. False for want
 * of room, or of time.
 */
bool iotrace_python_write_stack(struct python_walk __percpu *walks, struct iotrace_memo *memo,
				struct iotrace_ring *ring, u64 id, bool may_pause);

#endif
