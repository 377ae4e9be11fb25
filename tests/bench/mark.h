/* SPDX-License-Identifier: GPL-2.0 */
/* Two instructions that do nothing, and that no compiler makes. observer.c looks for them. */
#ifndef BENCH_MARK_H
#define BENCH_MARK_H

#define MARK_BEGIN 0x00746f6900841f0f
#define MARK_END   0x01746f6900841f0f

#endif
