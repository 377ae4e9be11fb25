/* SPDX-License-Identifier: GPL-2.0 */
/* Loading the module that is installed. */
#ifndef SYS_LOAD_H
#define SYS_LOAD_H

#include "base/base.h"

#define SYSFS_MODULE "/sys/module/iotrace"

/*
 * Fails if the module is installed and does not load. With none to load, or a blacklisted
 * one, it returns 0 and leaves it to module_open() to say so.
 */
int load_module(void);

#endif
