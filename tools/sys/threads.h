/* SPDX-License-Identifier: GPL-2.0 */
/* Once its main thread has exited, /proc shows a process only under the IDs of the others. */
#ifndef SYS_THREADS_H
#define SYS_THREADS_H

#include "base/base.h"

bool thread_has_memory(u32 tid);
/* The ID under which /proc has the memory and the root of @pid. That is @pid, if no other does. */
u32 thread_standing_for(u32 pid);

#endif
