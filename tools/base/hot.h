/* SPDX-License-Identifier: GPL-2.0 */
/* Hints for the code that every event goes through. */
#ifndef BASE_HOT_H
#define BASE_HOT_H

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Keeps rare work, and the registers and stack that it needs, out of its caller. */
#define noinline __attribute__((__noinline__))
/* Inlines all that a function calls within its file, but for what is noinline. */
#define __flatten __attribute__((__flatten__))

#endif
