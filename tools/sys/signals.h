/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYS_SIGNALS_H
#define SYS_SIGNALS_H

#include <signal.h>

#include "base/base.h"

/* Makes a closed pipe and a file size limit into errors from write(). */
void signals_ignore_output(void);

/* The same; also, Ctrl-C and its kin ask for a stop, and they and a child's end wake poll(). */
void signals_catch(void);
bool signals_want_stop(void);

/* In place of signals_catch(): gives Ctrl-C and its kin to @handler, unless they are ignored. */
void signals_handle_stops(void (*handler)(int number));

/* Blocks Ctrl-C and its kin in this thread, and undoes that. The first's @before may be NULL. */
void signals_hold(sigset_t *before);
void signals_release(const sigset_t *before);

#endif
