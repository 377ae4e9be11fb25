/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the line of an instruction in a code object's co_linetable, a piece at a time.
 *
 * Each entry begins with the byte 1FFFFUUU, and no other byte has its top bit set. The entry covers
 * UUU + 1 code units. Its form, FFFF, says how the line changes, and which columns follow.
 */
#ifndef IOTRACE_PYTHON_LINES_H
#define IOTRACE_PYTHON_LINES_H

#include <linux/types.h>

#define PYTHON_ENTRY(form)     (0x80 | (form) << 3)
#define PYTHON_FORM_ONE_LINE   10 /* 0, 1 or 2 lines on. Lower forms stay on the line */
#define PYTHON_FORM_NO_COLUMNS 13 /* here and in the next, a signed number gives the change */
#define PYTHON_FORM_NO_LINE    15

/* An entry is decided by this many of its bytes. So many zeros must follow a piece. */
#define PYTHON_ENTRY_REACH 8

struct python_lines {
	long units; /* the instruction's index, less all that has been passed; negative at the end */
	__u32 line; /* at first co_firstlineno. At the end the answer, or 0 if there is none */
};

/* Six bits a byte, lowest first, with a seventh if more follow. The sign is the lowest bit. */
static inline __u32 python_line_change(const __u8 *at)
{
	__u32 value = *at & 63, shift;

	for (shift = 6; (*at++ & 64) && shift < 32; shift += 6)
		value |= (__u32)(*at & 63) << shift;
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Takes the entries that begin before @end. Returns where to go on, which may be after @end. */
static inline const __u8 *python_lines_take(struct python_lines *lines, const __u8 *at,
					    const __u8 *end)
{
	long units = lines->units;
	__u32 line = lines->line;

	/* The commonest forms come first. */
	while (at < end) {
		unsigned int first = *at;

		if (first - PYTHON_ENTRY(0) < PYTHON_FORM_ONE_LINE << 3) {
			at += 2;
		} else if (first - PYTHON_ENTRY(PYTHON_FORM_ONE_LINE) < 3 << 3) {
			line += (first - PYTHON_ENTRY(PYTHON_FORM_ONE_LINE)) >> 3;
			at += 3;
		} else if (first < PYTHON_ENTRY(0)) {
			at++;
			continue;
		} else if (first < PYTHON_ENTRY(PYTHON_FORM_NO_LINE)) {
			line += python_line_change(at + 1);
			at += first < PYTHON_ENTRY(PYTHON_FORM_NO_COLUMNS + 1) ? 2 : 5;
		} else {
			line = units <= (first & 7) ? 0 : line;
			at++;
		}
		units += ~(long)(first & 7);
		if (units < 0)
			break;
	}
	*lines = (struct python_lines){ units, line };
	return at;
}

#endif
