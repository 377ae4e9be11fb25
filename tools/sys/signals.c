// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "base/units.h"
#include "sys/signals.h"

static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
static _Atomic u64 asked_ns;

/*
 * Asking again ends the tool at once, for when its output is stuck. Not within a
 * second, since timeout(1) and sudo can deliver one request twice.
 */
static void on_stop(int number)
{
	u64 now = clock_ns(CLOCK_MONOTONIC);

	if (!asked_ns) {
		asked_ns = now;
	} else if (now - asked_ns > NSEC_PER_SEC) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_child(int number)
{
}

void signals_ignore_output(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_catch(void)
{
	struct sigaction stop = { .sa_handler = on_stop, .sa_flags = SA_RESTART }, hangup;
	struct sigaction child = { .sa_handler = on_child, .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	signals_ignore_output();
	sigaction(SIGCHLD, &child, NULL);
	/* A script's background job begins with SIGINT ignored, and is still stopped with it. */
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
}

bool signals_want_stop(void)
{
	return asked_ns;
}

void signals_handle_stops(void (*handler)(int number))
{
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		if (signal(stops[i], handler) == SIG_IGN)
			signal(stops[i], SIG_IGN);
}

void signals_hold(sigset_t *before)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		sigaddset(&set, stops[i]);
	pthread_sigmask(SIG_BLOCK, &set, before);
}

void signals_release(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}
