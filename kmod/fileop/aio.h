/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Operations through AIO. Its kernel side is private, so one runs from the call that submits it to
 * the call that collects it. In the task that makes that call, whose @arguments these take.
 */
#ifndef IOTRACE_FILEOP_AIO_H
#define IOTRACE_FILEOP_AIO_H

#include "core/trace.h"

/* Before and after io_submit(). */
void iotrace_aio_submit(struct iotrace_trace *trace, const unsigned long *arguments);
void iotrace_aio_submitted(struct iotrace_trace *trace, const unsigned long *arguments,
			   long result);
/* After io_getevents(). */
void iotrace_aio_collected(struct iotrace_trace *trace, const unsigned long *arguments,
			   long result);

#endif
