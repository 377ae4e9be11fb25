/* SPDX-License-Identifier: GPL-2.0 */
/* Loading the module that is installed. */
#ifndef SYS_LOAD_H
#define SYS_LOAD_H

#include "base/base.h"

#define SYSFS_MODULE "/sys/module/iotrace"

/*
 * Whether the module is certainly not loaded. Ask this before looking up the netlink family:
 * the lookup makes the kernel load the module, for any user, and keeps quiet if that fails.
 */
bool load_is_needed(void);

/*
 * Fails if the module is installed and does not load. With none to load it returns 0, and
 * leaves it to module_open() to say so.
 */
int load_module(void);

#endif
