/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as lets its buffers and tables run among threads, with one thread for each
 * CPU. Every header of the kernel's that they include is an empty file.
 */
#ifndef ORDERING_KERNEL_H
#define ORDERING_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <linux/iotrace.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __u16 umode_t;

#define CPUS 3
extern _Thread_local unsigned int this_cpu;

/* The test that the checks can fail makes this weaker. */
#ifndef RELEASE
#define RELEASE __ATOMIC_RELEASE
#endif

#define READ_ONCE(x)	     __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
/* The sanitizer follows this, */
#define smp_load_acquire(to) __atomic_load_n(to, __ATOMIC_ACQUIRE)
/* this */
#define smp_store_release(to, what) __atomic_store_n(to, what, RELEASE)
/* and this. */
#define smp_store_mb(x, value) __atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)
/* It does not follow a fence, */
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
/* so only the litmus tests judge these two. */
#define smp_rmb()	      __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define cmpxchg(to, old, new) __sync_val_compare_and_swap(to, old, new)
#define cpu_relax()	      sched_yield()
#define cond_resched()	      sched_yield()

typedef int atomic_t;
#define atomic_read(to)	      READ_ONCE(*(to))
#define atomic_add(delta, to) __atomic_add_fetch(to, delta, __ATOMIC_RELAXED)
#define atomic_inc(to)	      atomic_add(1, to)

/* With these, the sanitizer passes over all of the thread's accesses. */
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

/* Only the checks of what was copied judge such a race. */
#define data_race(what) \
	(AnnotateIgnoreWritesBegin("", 0), (void)(what), AnnotateIgnoreWritesEnd("", 0))

#define __aligned(bytes)      __attribute__((aligned(bytes)))
#define ____cacheline_aligned __aligned(64)
#define __percpu
#define __user
#define likely(x)			    (x)
#define unlikely(x)			    (x)
#define IS_ENABLED(...)			    0
#define in_nmi()			    false
#define min(a, b)			    ((a) < (b) ? (a) : (b))
#define max(a, b)			    ((a) > (b) ? (a) : (b))
#define round_down(value, unit)		    ((value) / (unit) * (unit))
#define min_t(type, a, b)		    min((type)(a), (type)(b))
#define DIV_ROUND_UP(a, b)		    (((a) + (b)-1) / (b))
#define SZ_4K				    4096
#define ALIGN(size, unit)		    (DIV_ROUND_UP(size, unit) * (unit))
#define PAGE_ALIGN(size)		    ALIGN(size, 4096)
#define roundup_pow_of_two(n)		    ((n) > 1 ? 2U << (31 - __builtin_clz((n)-1)) : 1)
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define hash_64(key, bits)		    ((u32)((key)*0x9e3779b97f4a7c15ULL >> (64 - (bits))))
#define hash_long			    hash_64
#define NSEC_PER_USEC			    1000

#define BITS_TO_LONGS(bits)  DIV_ROUND_UP(bits, 64)
#define test_bit(bit, words) (READ_ONCE((words)[(bit) / 64]) >> (bit) % 64 & 1)
#define set_bit(bit, words) \
	__atomic_or_fetch(&(words)[(bit) / 64], 1UL << (bit) % 64, __ATOMIC_RELAXED)

static inline u32 find_next_bit(const unsigned long *words, u32 size, u32 bit)
{
	while (bit < size && !test_bit(bit, words))
		bit++;
	return bit;
}

static inline u64 ktime_get_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#define ktime_get_mono_fast_ns ktime_get_ns
#define jiffies		       (ktime_get_ns() >> 20)

#define zeroed(size)		   memset(aligned_alloc(4096, PAGE_ALIGN(size)), 0, size)
#define __vmalloc(size, ...)	   zeroed(size)
#define kzalloc(size, ...)	   zeroed(size)
#define alloc_percpu(type)	   zeroed(CPUS * sizeof(type))
#define vfree			   free
#define per_cpu_ptr(base, cpu)	   ((base) + (cpu))
#define this_cpu_ptr(base)	   ((base) + this_cpu)
#define smp_processor_id()	   this_cpu
#define for_each_possible_cpu(cpu) for (cpu = 0; cpu < CPUS; cpu++)
#define nr_cpu_ids		   CPUS
#define num_possible_cpus()	   CPUS

struct task_struct {
	pid_t pid;
};

struct mutex {
	pthread_mutex_t lock;
};

#define mutex_init(mutex)		pthread_mutex_init(&(mutex)->lock, NULL)
#define mutex_lock_interruptible(mutex) pthread_mutex_lock(&(mutex)->lock)
#define mutex_unlock(mutex)		pthread_mutex_unlock(&(mutex)->lock)

#endif
