// SPDX-License-Identifier: GPL-2.0
/*
 * Every address is the traced program's to choose. An ordinary fault could grow its
 * stack, call its userfaultfd handler, or wait for ever and so keep the probes from
 * being removed. So pages are brought in only in a way that does not wait.
 */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "fetch.h"

#define KNOWN_FLAGS (IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_THREAD | IOTRACE_FETCH_STRING)

/* How many milliseconds one hit may wait for pages that are being read in. */
#define FETCH_NAPS  100
#define FETCH_CHUNK 64

static bool fetch_register_is_valid(u8 reg)
{
	return reg <= IOTRACE_REG_STACK ||
	       (reg >= IOTRACE_REG_CPU && reg < IOTRACE_REG_CPU + IOTRACE_ARCH_REGS);
}

bool iotrace_fetch_is_valid(const struct iotrace_fetch *fetch)
{
	return fetch_register_is_valid(fetch->base) && fetch_register_is_valid(fetch->index) &&
	       fetch->shift <= 3 && is_power_of_2(fetch->size) && fetch->size <= sizeof(u64) &&
	       !(fetch->flags & ~KNOWN_FLAGS);
}

static u64 fetch_register(struct pt_regs *regs, u8 reg)
{
	switch (reg) {
	case IOTRACE_REG_NONE:
		return 0;
	case IOTRACE_REG_SITE:
		return instruction_pointer(regs);
	case IOTRACE_REG_FLAGS:
		return iotrace_arch_flags(regs);
	case IOTRACE_REG_THREAD:
		return iotrace_arch_thread_pointer();
	case IOTRACE_REG_STACK:
		return user_stack_pointer(regs) +
		       (on_sig_stack(user_stack_pointer(regs)) ? IOTRACE_SIGNAL_STACK : 0);
	default:
		return iotrace_arch_register(regs, reg - IOTRACE_REG_CPU);
	}
}

static bool fetch_page_in(unsigned long address, unsigned int *naps)
{
	struct page *page;
	long got;

	if (!access_ok((const void __user *)address, 1))
		return false;
	/* 0 means that it would have had to wait. */
	while (!(got = get_user_pages_unlocked(address, 1, &page, FOLL_NOWAIT)) && *naps) {
		--*naps;
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
	}
	if (got == 1)
		put_page(page);
	return got == 1;
}

static bool fetch_memory(void *to, unsigned long from, size_t size, unsigned int *naps)
{
	const void __user *pointer = (const void __user *)from;

	if (likely(!copy_from_user_nofault(to, pointer, size)))
		return true;
	return fetch_page_in(from, naps) && fetch_page_in(from + size - 1, naps) &&
	       !copy_from_user_nofault(to, pointer, size);
}

/* Returns the length to copy, with a NUL, or 0 if not even the first byte can be read. */
static u32 fetch_string_length(unsigned long from, unsigned int *naps)
{
	char chunk[FETCH_CHUNK];
	u32 len = 0;

	while (len < IOTRACE_STRING_SIZE - 1) {
		u32 part = FETCH_CHUNK - (from + len) % FETCH_CHUNK, found;

		if (!fetch_memory(chunk, from + len, part, naps))
			return len ? len + 1 : 0;
		found = strnlen(chunk, part);
		len += found;
		if (found < part)
			break;
	}
	return min_t(u32, len + 1, IOTRACE_STRING_SIZE);
}

void iotrace_fetch_gather(const struct iotrace_fetch *fetches, unsigned int count,
			  struct pt_regs *regs, struct iotrace_values *values)
{
	unsigned int i, naps = FETCH_NAPS;

	values->count = count;
	values->size = count * sizeof(u64);
	values->unread = 0;
	values->unread_string = 0;
	for (i = 0; i < count; i++) {
		const struct iotrace_fetch *fetch = &fetches[i];
		u64 sum = fetch_register(regs, fetch->base) + fetch->offset +
			  (fetch_register(regs, fetch->index) << fetch->shift);
		__le64 bytes = 0;

		values->lengths[i] = 0;
		if (fetch->flags & IOTRACE_FETCH_THREAD)
			sum += iotrace_arch_thread_pointer();
		if (!(fetch->flags & IOTRACE_FETCH_MEMORY)) {
			values->values[i] = sum & GENMASK_ULL(fetch->size * BITS_PER_BYTE - 1, 0);
		} else if (fetch_memory(&bytes, sum, fetch->size, &naps)) {
			values->values[i] = le64_to_cpu(bytes);
		} else {
			values->values[i] = 0;
			values->unread |= BIT(i);
			continue;
		}
		if (fetch->flags & IOTRACE_FETCH_STRING) {
			values->lengths[i] = fetch_string_length(values->values[i], &naps);
			values->unread_string |= values->lengths[i] ? 0 : BIT(i);
			values->size += values->lengths[i];
		}
	}
}

u32 iotrace_fetch_store(const struct iotrace_values *values, struct iotrace_rec_probe *rec)
{
	char *text = (char *)&rec->values[values->count];
	unsigned int i;

	rec->unread = values->unread;
	rec->unread_string = values->unread_string;
	for (i = 0; i < values->count; i++) {
		u32 len = values->lengths[i];

		rec->values[i] = values->values[i];
		if (!len--)
			continue;
		/* Another thread may have changed or unmapped it since it was measured. */
		if (copy_from_user_nofault(text, u64_to_user_ptr(values->values[i]), len)) {
			rec->unread_string |= BIT(i);
			continue;
		}
		text += strnlen(text, len);
		*text++ = '\0';
	}
	return text - (char *)rec->values;
}
