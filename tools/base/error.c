// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/spool.h"

#define PREFIX	     "iotracectl: "
#define BACKLOG_SIZE (1U << 20)
#define MESSAGE_SIZE 2048
/* The longest argument that Linux passes to a program. A message may quote a few. */
#define ARGUMENT_SIZE (1 << 17)

static _Thread_local char last_error[MESSAGE_SIZE];
static _Atomic bool use_syslog;
static struct spool *messages, *logged;

/* An overlong message loses its middle, since the remedy is at its end. */
static void __printf(2, 0) format_message(char *to, const char *format, va_list args)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static char whole[4 * ARGUMENT_SIZE];
	const int half = MESSAGE_SIZE / 2 - 4;
	size_t len;

	pthread_mutex_lock(&lock);
	vsnprintf(whole, sizeof(whole), format, args);
	len = strlen(whole);
	if (len < MESSAGE_SIZE)
		memcpy(to, whole, len + 1);
	else
		snprintf(to, MESSAGE_SIZE, "%.*s...%.*s", half, whole, half, whole + len - half);
	pthread_mutex_unlock(&lock);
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

static ssize_t write_message(int fd, const void *line, size_t size)
{
	size_t skipped = min_u64(strlen(PREFIX), size - 1);

	if (!use_syslog)
		return write_some(fd, line, size);
	syslog(LOG_NOTICE, "%.*s", (int)(size - 1 - skipped), (const char *)line + skipped);
	return (ssize_t)size;
}

void say(const char *format, ...)
{
	char text[MESSAGE_SIZE], line[sizeof(PREFIX) + MESSAGE_SIZE * ESCAPE_GROWTH + 1];
	va_list args;
	char *end;

	va_start(args, format);
	format_message(text, format, args);
	va_end(args);
	end = stpcpy(escape_text(stpcpy(line, PREFIX), text, strlen(text)), "\n");
	if (messages)
		spool_put(messages, line, end - line);
	else if (use_syslog)
		write_message(STDERR_FILENO, line, end - line);
	else
		fputs(line, stderr);
}

/* systemd names the stream that it has joined to the journal. */
static bool stderr_is_the_log(void)
{
	char stream[64];
	struct stat st;

	if (fstat(STDERR_FILENO, &st))
		return false;
	snprintf(stream, sizeof(stream), "%llu:%llu", (u64)st.st_dev, (u64)st.st_ino);
	return !strcmp(stream, getenv("JOURNAL_STREAM") ?: "");
}

void say_and_log(const char *format, ...)
{
	char text[MESSAGE_SIZE], line[MESSAGE_SIZE * ESCAPE_GROWTH + 2], *end;
	va_list args;

	va_start(args, format);
	format_message(text, format, args);
	va_end(args);
	end = stpcpy(escape_text(line, text, strlen(text)), "\n");
	if (!stderr_is_the_log())
		say("%s", text);
	spool_put(logged, line, end - line);
}

static ssize_t write_log(int fd, const void *lines, size_t size)
{
	const char *newline = memchr(lines, '\n', size);
	size_t len = newline ? (size_t)(newline - (const char *)lines) : size;

	syslog(LOG_WARNING, "%.*s", (int)len, (const char *)lines);
	return (ssize_t)min_u64(len + 1, size);
}

static struct spool_options message_options(bool (*hurried)(void))
{
	return (struct spool_options){
		.fd = STDERR_FILENO,
		.write = write_message,
		.limit = BACKLOG_SIZE,
		.skips = true,
		.before_gap = PREFIX,
		.after_gap = " messages were left out here, since their reader did not keep up",
		.hurried = hurried,
	};
}

int say_in_background(bool (*hurried)(void))
{
	struct spool_options options = message_options(hurried);

	return spool_create(&options, &messages);
}

int log_in_background(bool (*hurried)(void))
{
	struct spool_options options = message_options(hurried);

	options.fd = -1;
	options.write = write_log;
	options.before_gap = "";
	openlog("iotracectl", LOG_PID, LOG_DAEMON);
	return spool_create(&options, &logged);
}

void say_settle(void)
{
	if (messages)
		spool_settle(messages);
}

void say_finish(void)
{
	if (messages)
		spool_destroy(messages);
	if (logged)
		spool_destroy(logged);
	messages = logged = NULL;
}

void say_to_syslog(void)
{
	openlog("iotracectl", LOG_PID, LOG_DAEMON);
	use_syslog = true;
}
