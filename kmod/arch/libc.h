/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the C libraries keep a thread's descriptor, in bytes from the thread pointer. On arm64 it
 * ends at that pointer, and glibc's has had many sizes.
 */
#ifndef IOTRACE_ARCH_LIBC_H
#define IOTRACE_ARCH_LIBC_H

#ifdef CONFIG_ARM64

/* The first block of pthread_setspecific()'s values begins between these. */
#define GLIBC_KEYS_LOWEST  (-0x780)
#define GLIBC_KEYS_HIGHEST (-0x580)
#define GLIBC_DTV	   0
#define MUSL_TID	   (-168)
#define MUSL_KEYS	   (-88)
#define MUSL_DTV	   (-8)

#else

#define GLIBC_KEYS_LOWEST  0x310
#define GLIBC_KEYS_HIGHEST 0x310
#define GLIBC_DTV	   8
#define MUSL_TID	   48
#define MUSL_KEYS	   128
#define MUSL_DTV	   8

#endif

#endif
