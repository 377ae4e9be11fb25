/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

#define ALIGN_UP(value, to) (((value) + (to)-1) / (to) * (to))

/* The unit tests' harness has these two as well. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef __printf
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#endif

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC  1000000000ULL

/* One more than the highest PID that Linux can give. */
#define PID_LIMIT (1U << 22)

static inline u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

#endif
