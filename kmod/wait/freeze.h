/* SPDX-License-Identifier: GPL-2.0 */
/* Records who freezes a file system or suspends a device. Process context. */
#ifndef IOTRACE_WAIT_FREEZE_H
#define IOTRACE_WAIT_FREEZE_H

#include "wait/source.h"

int iotrace_freeze_init(struct iotrace_trace *trace);
void iotrace_freeze_deinit(struct iotrace_trace *trace);

#endif
