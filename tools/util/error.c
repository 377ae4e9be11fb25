// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>

#include "util/error.h"
#include "util/escape.h"

#define MESSAGE_SIZE 2048
/* The longest argument that Linux passes to a program. A message may quote a few. */
#define ARGUMENT_SIZE (1 << 17)

static char last_error[MESSAGE_SIZE];
static bool use_syslog;

/* An overlong message loses its middle, since the remedy is at its end. */
static void __printf(2, 0) format_message(char *to, const char *format, va_list args)
{
	static char whole[4 * ARGUMENT_SIZE];
	const int half = MESSAGE_SIZE / 2 - 4;
	size_t len;

	vsnprintf(whole, sizeof(whole), format, args);
	len = strlen(whole);
	if (len < MESSAGE_SIZE)
		memcpy(to, whole, len + 1);
	else
		snprintf(to, MESSAGE_SIZE, "%.*s...%.*s", half, whole, half, whole + len - half);
}

void error_set(const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	format_message(last_error, format, args);
	va_end(args);
	errno = saved;
}

const char *error_text(void)
{
	return last_error;
}

void say(const char *format, ...)
{
	char text[MESSAGE_SIZE], safe[MESSAGE_SIZE * ESCAPE_GROWTH + 1];
	va_list args;

	va_start(args, format);
	format_message(text, format, args);
	va_end(args);
	*escape_text(safe, text, strlen(text)) = '\0';
	if (use_syslog)
		syslog(LOG_NOTICE, "%s", safe);
	else
		fprintf(stderr, "iotracectl: %s\n", safe);
}

void say_to_syslog(void)
{
	openlog("iotracectl", LOG_PID, LOG_DAEMON);
	use_syslog = true;
}
