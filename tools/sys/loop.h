/* SPDX-License-Identifier: GPL-2.0 */
/* What a loop device is built on. For the main thread alone. */
#ifndef SYS_LOOP_H
#define SYS_LOOP_H

#include "base/base.h"

/* The device that is its file, or else the one that holds that; or 0. It never hangs. */
u32 loop_lower(const char *name);

#endif
