/* SPDX-License-Identifier: GPL-2.0 */
/* What the module says of its traces, for 'status' and 'stop'. */
#ifndef OUTPUT_STATUS_H
#define OUTPUT_STATUS_H

#include "event/fields.h"
#include "kernel/module.h"

int status_print(struct module *module, struct out *out, enum format format);
/* The final counts of a trace: text to standard error, JSON to standard output. */
void status_print_stopped(const struct trace_info *info, enum format format);

#endif
