/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A function that fails stores one line, which names the thing, the cause and the
 * remedy, and returns a negative value. Only its callers decide whether to print it.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/base.h"

/* Negated, these are the exit statuses. */
#define ERR_FAILED (-1)
#define ERR_USAGE  (-2)
/* The exit status of a run with --strict that has lost an event. */
#define EXIT_LOST 3
/* Those of 'diff' when a test of --fail-if holds, and when one cannot be decided. */
#define EXIT_CHANGED   4
#define EXIT_UNDECIDED 5

/* The format may use %m, and the arguments may include error_text(). errno is kept. */
void error_set(const char *format, ...) __printf(1, 2);
const char *error_text(void);

#define fail(...)	(error_set(__VA_ARGS__), ERR_FAILED)
#define fail_usage(...) (error_set(__VA_ARGS__), ERR_USAGE)
#define fail_memory()	fail("out of memory")

/* Prints one line to standard error, with control characters escaped. */
void say(const char *format, ...) __printf(1, 2);
/* Says it, and writes it to the system log too. That needs log_in_background(), and never waits. */
int log_in_background(bool (*hurried)(void));
void say_and_log(const char *format, ...) __printf(1, 2);
/* From now on say() writes to the system log. */
void say_to_syslog(void);
/* From now on say() never waits. @hurried is as for a spool. */
int say_in_background(bool (*hurried)(void));
/* Gives what was said a moment to be written. */
void say_settle(void);
/* Waits for it all, and undoes both of those. */
void say_finish(void);

#endif
