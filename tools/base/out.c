// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/out.h"
#include "base/utf8.h"

_Static_assert(OUT_TEXT_MAX < (OUT_SIZE - ESCAPE_EXTRA) / ESCAPE_GROWTH, "escaped text must fit");

struct out *out_stdout(void)
{
	static struct out out;

	if (!out.name)
		out_init(&out, STDOUT_FILENO, "standard output");
	return &out;
}

void out_init(struct out *out, int fd, const char *name)
{
	memset(out, 0, offsetof(struct out, data));
	out->fd = fd;
	out->name = name;
}

static void out_take_back_half_line(struct out *out)
{
	off_t end = lseek(out->fd, 0, SEEK_CUR);

	if (end >= (off_t)out->half_line && !ftruncate(out->fd, end - (off_t)out->half_line))
		out->half_line = 0;
}

static void out_keep_whole_lines(struct out *out, size_t written)
{
	const char *newline = memrchr(out->data, '\n', written);

	out->half_line = newline ? (size_t)(out->data + written - newline - 1) :
				   out->half_line + written;
	if (out->error)
		out_take_back_half_line(out);
}

static void out_write(struct out *out, size_t len)
{
	size_t done = 0;

	while (done < len && !out->error) {
		ssize_t wrote = write_some(out->fd, out->data + done, len - done);

		if (wrote >= 0)
			done += wrote;
		else
			out->error = errno;
	}
	if (out->whole_lines)
		out_keep_whole_lines(out, done);
}

static void out_spool(struct out *out, size_t len)
{
	int error = spool_put(out->spool, out->data, len);

	if (!out->expendable) {
		out->error = error;
	} else if (error && error != EPIPE && !out->told) {
		say("cannot write %s: %s; the trace goes on without it", out->name,
		    strerror(error));
		out->told = true;
	}
}

void out_flush(struct out *out)
{
	size_t len = out->len;

	out->len = 0;
	if (out->error)
		return;
	if (out->spool)
		out_spool(out, len);
	else
		out_write(out, len);
}

int out_start_spool(struct out *out, struct spool_options options)
{
	options.fd = out->fd;
	options.write = write_some;
	return spool_create(&options, &out->spool);
}

u64 out_end_spool(struct out *out)
{
	struct spool_result result;

	if (!out->spool)
		return 0;
	out_flush(out);
	result = spool_destroy(out->spool);
	out->spool = NULL;
	out->error = out->error ?: result.error;
	out->half_line = result.half_line;
	if (result.error && out->whole_lines)
		out_take_back_half_line(out);
	if (result.unwritten && (!result.error || out->expendable))
		say("%llu line%s not printed, since %s %s", result.unwritten,
		    result.unwritten == 1 ? " was" : "s were", out->name,
		    !result.error	  ? "did not keep up" :
		    result.error == EPIPE ? "lost its reader" :
					    "failed");
	return result.unwritten;
}

int out_finish(struct out *out)
{
	bool full;

	out_flush(out);
	if (!out->error || out->error == EPIPE)
		return 0;
	full = out->error == ENOSPC || out->error == EDQUOT || out->error == EFBIG;
	return fail("cannot write %s: %s; %swrite elsewhere", out->name, strerror(out->error),
		    full ? "what was written is readable; make room, or " : "");
}

void out_printf(struct out *out, const char *format, ...)
{
	char *to = out_begin(out, OUT_TEXT_MAX);
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(to, OUT_TEXT_MAX, format, args);
	va_end(args);
	if (len > 0)
		out_end(out, to + min_u64(len, OUT_TEXT_MAX - 1));
}

void out_text(struct out *out, const char *text, size_t width)
{
	size_t len = strnlen(text, OUT_TEXT_MAX);
	char *start = out_begin(out, len * ESCAPE_GROWTH + width);
	char *end = escape_text(start, text, len);
	size_t pad = width ? width - min_u64(utf8_width(start, end), width) : 0;

	memset(end, ' ', pad);
	out_end(out, end + pad);
}

void out_fitted(struct out *out, const char *text, size_t room)
{
	size_t len = strnlen(text, OUT_TEXT_MAX);
	char *start = out_begin(out, len * ESCAPE_GROWTH);

	out_end(out, utf8_shorten(start, escape_text(start, text, len), room));
}
