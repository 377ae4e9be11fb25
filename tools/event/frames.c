// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdio.h>

#include "event/frames.h"

size_t frame_function_len(const char *text, const char *end)
{
	const char *bracket = end > text && end[-1] == ')' ? memrchr(text, '(', end - text) : NULL;

	return (bracket && bracket - text > 1 && bracket[-1] == ' ' ? bracket - 1 : end) - text;
}

size_t frame_place_len(const struct frame_text *frame)
{
	const char *name = memmem(frame->text, frame->function_len, " in function ", 13) ?:
				   memmem(frame->text, frame->function_len, " in main chunk", 14);

	return name ? (size_t)(name - frame->text) : frame->function_len;
}

bool frames_next(const char **lines, struct frame_text *frame)
{
	const char *text = *lines, *end;

	if (!text || !*text)
		return false;
	end = strchrnul(text, '\n');
	*lines = end + !!*end;
	*frame = (struct frame_text){ text, end - text, frame_function_len(text, end) };
	return true;
}

static bool text_is(const char *text, size_t len, const char *other)
{
	return len == strlen(other) && !memcmp(text, other, len);
}

const char *frames_of_program(const char *lines)
{
	struct frame_text frame;

	for (const char *rest = lines; frames_next(&rest, &frame); lines = rest)
		if (!text_is(frame.text + frame.function_len, frame.len - frame.function_len,
			     KERNEL_FRAME) &&
		    !text_is(frame.text, frame.len, DEFERRED_FRAME))
			break;
	return lines;
}

const char *frames_join(char to[NAME_TEXT_MAX + 1], const char *kernel, bool is_deferred,
			const char *program)
{
	static const char cut[] = "\n" CUT_FRAME ": too deep]";
	const char *between = is_deferred ? "\n" DEFERRED_FRAME "\n" : "\n";

	if (snprintf(to, NAME_TEXT_MAX + 1, "%s%s%s", kernel ?: "",
		     kernel && program ? between : "", program ?: "") > NAME_TEXT_MAX)
		memcpy(memrchr(to, '\n', NAME_TEXT_MAX + 1 - sizeof(cut)) ?: to, cut, sizeof(cut));
	return to;
}

static bool glob_matches(const char *glob, const char *text, size_t len)
{
	char copy[NAME_TEXT_MAX + 1];

	*(char *)mempcpy(copy, text, min_u64(len, NAME_TEXT_MAX)) = '\0';
	return !fnmatch(glob, copy, 0);
}

bool frames_match(const char *lines, const struct strings *globs)
{
	struct frame_text frame;

	while (frames_next(&lines, &frame))
		for (size_t i = 0; i < globs->count; i++)
			if (glob_matches(globs->items[i], frame.text, frame.function_len) ||
			    glob_matches(globs->items[i], frame.text, frame_place_len(&frame)) ||
			    glob_matches(globs->items[i], frame.text, frame.len))
				return true;
	return false;
}

/* With debug data a frame does not name its library, and only a reserved name gives it away. */
static bool frame_is_runtime(const struct frame_text *frame, const char *callers)
{
	static const char *const libraries[] = { "libc.so",	"libc-2.",   "libpthread",
						 "ld-musl",	"libstdc++", "libaio.so",
						 "liburing.so", "libuv.so",  "libnode.so",
						 "(node)",	"(node:" };
	static const char *const names[] = { "__",
					     "std::",
					     "_IO_", /* C, C++ and Rust */
					     "java.",
					     "jdk.",
					     "sun.", /* Java */
					     "uv_",
					     "node::",
					     "v8::",
					     "Builtins_", /* Node.js */
					     "SystemNative_",
					     "System.",
					     "Interop+", /* .NET */
					     "syscall.",
					     "runtime.",
					     "runtime/",
					     "internal/",
					     "os." /* Go */ };

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (memmem(frame->text, frame->len, libraries[i], strlen(libraries[i])))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(frame->text, names[i], strlen(names[i])))
			return true;
	return !strncmp(callers, "_IO_", 4);
}

static bool frame_is_managed(const struct frame_text *frame)
{
	static const char *const places[] = { ".java", "(node:", ".js)" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (memmem(frame->text + frame->function_len, frame->len - frame->function_len,
			   places[i], strlen(places[i])))
			return true;
	return false;
}

/* Passes over the C that the library of Java or Node.js has called, whatever its names. */
static const char *skip_natives(const char *lines)
{
	struct frame_text frame;

	for (const char *rest = lines; frames_next(&rest, &frame);)
		if (frame_is_managed(&frame))
			return frame_is_runtime(&frame, "") ? frame.text : lines;
	return lines;
}

bool frames_caller(const char *lines, enum innermost innermost, struct frame_text *caller)
{
	lines = frames_of_program(lines);
	if (innermost != INNERMOST_FAULT && !frames_next(&lines, caller))
		return false;
	lines = innermost == INNERMOST_SYSCALL ? skip_natives(lines) : lines;
	while (frames_next(&lines, caller))
		if (innermost == INNERMOST_PROBED || !frame_is_runtime(caller, lines))
			return strncmp(caller->text, CUT_FRAME, strlen(CUT_FRAME)) != 0;
	return false;
}
