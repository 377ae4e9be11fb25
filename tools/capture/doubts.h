/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CAPTURE_DOUBTS_H
#define CAPTURE_DOUBTS_H

#include "event/filter.h"
#include "kernel/module.h"

/* Says which values of the tool's own @filter match nothing on this machine, as it is now. */
int doubts_say(const struct filter *filter, const struct trace_request *request);

#endif
