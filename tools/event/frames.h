/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a stack, which is text with a line for each frame, innermost first. */
#ifndef EVENT_FRAMES_H
#define EVENT_FRAMES_H

#include "base/text.h"
#include "event/record.h"

/* How a frame of the kernel ends. Those come before any of the program's. */
#define KERNEL_FRAME " ([kernel])"
/* Comes between the two, if they are not one thread's at one moment. */
#define DEFERRED_FRAME "[deferred]"
#define CUT_FRAME      "[cut short"

struct frame_text {
	const char *text; /* not ended by a NUL */
	size_t len;
	size_t function_len; /* without the source line or the library that follows in brackets */
};

/* That function_len, for the frame from @text to @end. */
size_t frame_function_len(const char *text, const char *end);
/* Of its function_len, the part before the name in a frame of Lua: FILE:LINE in function NAME. */
size_t frame_place_len(const struct frame_text *frame);
/* Takes the first frame off *@lines, which may be NULL. False if there is none. */
bool frames_next(const char **lines, struct frame_text *frame);
/* Where the program's frames begin in @lines, which may be NULL. */
const char *frames_of_program(const char *lines);
/* Puts @program after @kernel. Either may be NULL. What is too much is cut short. Returns @to. */
const char *frames_join(char to[NAME_TEXT_MAX + 1], const char *kernel, bool is_deferred,
			const char *program);
/* Whether one of @globs matches a frame, or its function. */
bool frames_match(const char *lines, const struct strings *globs);

/* What the innermost frame of a stack was doing, which says whom to take for the caller. */
enum innermost {
	INNERMOST_PROBED,  /* the next frame */
	INNERMOST_SYSCALL, /* the first from the next on that is not its language's library's */
	INNERMOST_FAULT,   /* likewise, from the innermost on */
};

/* False if the stack does not reach that far. */
bool frames_caller(const char *lines, enum innermost innermost, struct frame_text *caller);

#endif
