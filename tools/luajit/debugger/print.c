// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "luajit/debugger/print.h"

void print_begin(struct printer *print, const char *type)
{
	if (print->is_json)
		print->json = json_begin_line(print->out, type);
}

void print_end(struct printer *print)
{
	if (print->is_json)
		json_end_line(&print->json);
	else
		out_string(print->out, "\n");
}

void print_open(struct printer *print, const char *key, char bracket)
{
	if (print->is_json)
		json_open(&print->json, key, bracket);
}

void print_close(struct printer *print, char bracket)
{
	if (print->is_json)
		json_close(&print->json, bracket);
}

void print_words(struct printer *print, const char *format, ...)
{
	char words[256];
	va_list args;

	if (print->is_json)
		return;
	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	out_string(print->out, words);
}

/* Returns whether the field is printed. If so, the caller writes its value. */
static bool begin_field(struct printer *print, const char *key, const char *words)
{
	if (print->is_json)
		json_literal(&print->json, key, "");
	else if (words)
		out_string(print->out, words);
	return print->is_json || words;
}

void print_number(struct printer *print, const char *key, const char *words, s64 number)
{
	print_column(print, key, words, 0, number);
}

void print_column(struct printer *print, const char *key, const char *words, int width, s64 number)
{
	if (begin_field(print, key, words))
		out_printf(print->out, "%*lld", print->is_json ? 0 : width, number);
}

void print_real(struct printer *print, const char *key, const char *words, double number)
{
	if (!isfinite(number))
		print_text(print, key, words, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
	else if (begin_field(print, key, words))
		out_printf(print->out, "%.*g", print->is_json ? 17 : 14, number);
}

void print_flag(struct printer *print, const char *key, const char *words, bool flag)
{
	if (print->is_json)
		json_bool(&print->json, key, flag);
	else if (flag && words)
		out_string(print->out, words);
}

void print_address(struct printer *print, const char *key, const char *words, const char *type,
		   u64 address)
{
	if (!begin_field(print, key, words))
		return;
	if (type && !print->is_json)
		out_printf(print->out, "(%s*)", type);
	out_printf(print->out, print->is_json ? "\"0x%llx\"" : "0x%llx", address);
}

void print_bytes(struct printer *print, const char *key, const char *words, const char *bytes,
		 size_t len)
{
	char *to;

	if (!begin_field(print, key, words))
		return;
	len = min_u64(len, OUT_TEXT_MAX);
	to = out_begin(print->out, len * ESCAPE_GROWTH + ESCAPE_EXTRA);
	out_end(print->out, (print->is_json ? escape_json : escape_text)(to, bytes, len));
}

void print_text(struct printer *print, const char *key, const char *words, const char *text)
{
	print_bytes(print, key, words, text, strlen(text));
}

void print_listing(struct printer *print, const char *line)
{
	if (print->is_json) {
		print_text(print, "text", "", line);
		return;
	}
	for (const char *words = "";; words = "\\") {
		size_t len = strcspn(line, "\\");

		print_bytes(print, NULL, words, line, len);
		if (!line[len])
			return;
		line += len + 1;
	}
}
