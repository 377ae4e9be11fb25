// SPDX-License-Identifier: GPL-2.0
/*
 * Every address is the traced program's to choose. An ordinary fault could grow its
 * stack, call its userfaultfd handler, or wait for ever and so keep the probes from
 * being removed. So a fault is told not to wait, and is tried again a few times. Only a
 * file system that reads synchronously can hold one up, as it can the program itself.
 */
#include <linux/auxvec.h>
#include <linux/delay.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "arch/arch.h"
#include "arch/vector.h"
#include "compat/mm.h"
#include "core/peek.h"
#include "user/fetch.h"

#define WITH_STRING  (IOTRACE_FETCH_STRING | IOTRACE_FETCH_FILE)
#define NARROW_INDEX (IOTRACE_FETCH_INDEX_U32 | IOTRACE_FETCH_INDEX_S32)
#define WITH_LENGTH  (IOTRACE_FETCH_COUNTED | IOTRACE_FETCH_LENGTH_AT)
#define KNOWN_FLAGS \
	(IOTRACE_FETCH_MEMORY | IOTRACE_FETCH_THREAD | WITH_STRING | NARROW_INDEX | WITH_LENGTH)

/* How many times one hit may sleep, for a millisecond or two, while pages are read in. */
#define FETCH_NAPS  100
#define FETCH_CHUNK 64

static bool fetch_register_is_valid(u8 reg)
{
	return reg <= IOTRACE_REG_STACK ||
	       (reg >= IOTRACE_REG_CPU && reg < IOTRACE_REG_CPU + IOTRACE_ARCH_REGS);
}

static bool fetch_base_is_valid(u8 reg)
{
	return fetch_register_is_valid(reg) || reg == IOTRACE_REG_MISSED ||
	       reg == IOTRACE_REG_RANDOM ||
	       (reg >= IOTRACE_REG_VECTOR && iotrace_vector_is_valid(reg - IOTRACE_REG_VECTOR));
}

bool iotrace_fetch_is_valid(const struct iotrace_fetch *fetch)
{
	const u32 counted = IOTRACE_FETCH_COUNTED | IOTRACE_FETCH_STRING;

	if ((fetch->flags & WITH_LENGTH) && (fetch->flags & counted) != counted)
		return false;
	return fetch_base_is_valid(fetch->base) && fetch_register_is_valid(fetch->index) &&
	       fetch->shift <= 3 && is_power_of_2(fetch->size) && fetch->size <= sizeof(u64) &&
	       !(fetch->flags & ~KNOWN_FLAGS) && (fetch->flags & WITH_STRING) != WITH_STRING &&
	       (fetch->flags & NARROW_INDEX) != NARROW_INDEX;
}

static __always_inline u64 fetch_saved(struct pt_regs *regs, u8 reg)
{
	if (likely(reg >= IOTRACE_REG_CPU))
		return iotrace_arch_register(regs, reg - IOTRACE_REG_CPU);
	if (likely(reg == IOTRACE_REG_STACK))
		return user_stack_pointer(regs) +
		       (on_sig_stack(user_stack_pointer(regs)) ? IOTRACE_SIGNAL_STACK : 0);
	if (reg == IOTRACE_REG_SITE)
		return instruction_pointer(regs);
	return reg == IOTRACE_REG_FLAGS ? iotrace_arch_flags(regs) : 0;
}

/* The process can rewrite this vector at any time, which only changes what is read of its memory. */
static noinline u64 fetch_random_address(void)
{
	const unsigned long *vector = current->mm->saved_auxv;
	unsigned int i;

	for (i = 0; i + 1 < ARRAY_SIZE(current->mm->saved_auxv); i += 2)
		if (READ_ONCE(vector[i]) == AT_RANDOM)
			return READ_ONCE(vector[i + 1]);
	return 0;
}

static u64 fetch_register(struct pt_regs *regs, u8 reg)
{
	if (unlikely(reg == IOTRACE_REG_RANDOM))
		return fetch_random_address();
	if (unlikely(reg >= IOTRACE_REG_VECTOR))
		return iotrace_vector_word(reg - IOTRACE_REG_VECTOR);
	return reg == IOTRACE_REG_THREAD ? iotrace_arch_thread_pointer() : fetch_saved(regs, reg);
}

static u64 fetch_index(const struct iotrace_fetch *fetch, struct pt_regs *regs)
{
	u64 index = fetch_register(regs, fetch->index);

	if (fetch->flags & IOTRACE_FETCH_INDEX_S32)
		return (s32)index;
	return fetch->flags & IOTRACE_FETCH_INDEX_U32 ? (u32)index : index;
}

static u64 fetch_sum(const struct iotrace_fetch *fetch, struct pt_regs *regs, u32 missed)
{
	u64 sum = fetch->base == IOTRACE_REG_MISSED ? missed : fetch_register(regs, fetch->base);

	sum += fetch->offset;
	if (fetch->index != IOTRACE_REG_NONE)
		sum += fetch_index(fetch, regs) << fetch->shift;
	if (fetch->flags & IOTRACE_FETCH_THREAD)
		sum += iotrace_arch_thread_pointer();
	return sum;
}

static __always_inline u64 fetch_low_bytes(u64 sum, u8 size)
{
	return likely(size == sizeof(sum)) ? sum : sum & (BIT_ULL(size * BITS_PER_BYTE) - 1);
}

void iotrace_fetch_direct(const struct iotrace_fetch *fetches, unsigned int count,
			  struct pt_regs *regs, struct iotrace_rec_probe *rec)
{
	const struct iotrace_fetch *fetch = fetches;
	u64 *value = rec->values;

	rec->unread = 0;
	rec->unread_string = 0;
	for (; count; count--, fetch++)
		*value++ = fetch_low_bytes(fetch_saved(regs, fetch->base) + fetch->offset,
					   fetch->size);
}

/*
 * Starts to bring in a page. Returns VM_FAULT_RETRY if that, or the lock, would mean a
 * wait. get_user_pages() will not do: beneath a stack it grows it, or logs a backtrace.
 */
static vm_fault_t fetch_fault(struct mm_struct *mm, unsigned long address)
{
	const vm_flags_t off_limits = VM_IO | VM_PFNMAP | VM_UFFD_MISSING | VM_UFFD_MINOR;
	vm_fault_t result = VM_FAULT_SIGSEGV;
	struct vm_area_struct *vma;

	if (!mmap_read_trylock(mm))
		return VM_FAULT_RETRY;
	vma = vma_lookup(mm, address);
	/* With NOWAIT, a read fault leaves the lock held whatever it returns. */
	if (vma && (vma->vm_flags & (VM_READ | off_limits)) == VM_READ)
		result = handle_mm_fault(vma, address,
					 FAULT_FLAG_ALLOW_RETRY | FAULT_FLAG_RETRY_NOWAIT |
						 FAULT_FLAG_KILLABLE,
					 NULL);
	mmap_read_unlock(mm);
	return result;
}

static bool fetch_page_in(unsigned long address, unsigned int *naps)
{
	vm_fault_t result;

	while (((result = fetch_fault(current->mm, iotrace_arch_untag(address))) &
		VM_FAULT_RETRY) &&
	       *naps && !fatal_signal_pending(current)) {
		--*naps;
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);
	}
	return !(result & (VM_FAULT_RETRY | VM_FAULT_ERROR));
}

static bool fetch_memory(void *to, unsigned long from, size_t size, unsigned int *naps)
{
	if (likely(!iotrace_peek(to, from, size)))
		return true;
	return fetch_page_in(from, naps) && fetch_page_in(from + size - 1, naps) &&
	       !iotrace_peek(to, from, size);
}

/* Returns the length to copy, with a NUL, or 0 if not even the first byte can be read. */
static u32 fetch_string_length(unsigned long from, u32 most, unsigned int *naps)
{
	char chunk[FETCH_CHUNK];
	u32 len = 0;

	while (len < most) {
		u32 part = min_t(u32, FETCH_CHUNK - (from + len) % FETCH_CHUNK, most - len), found;

		if (!fetch_memory(chunk, from + len, part, naps))
			return len ? len + 1 : 0;
		found = strnlen(chunk, part);
		len += found;
		if (found < part)
			break;
	}
	return len + 1;
}

/* Likewise for the string of value @at, which has been read, as have those before it. */
static u32 fetch_measure(const struct iotrace_fetch *fetch, const struct iotrace_values *values,
			 unsigned int at, unsigned int *naps)
{
	u32 place = (fetch->flags & IOTRACE_FETCH_LENGTH_AT) >> IOTRACE_FETCH_LENGTH_AT_SHIFT;
	u64 most = IOTRACE_STRING_SIZE - 1;

	if (fetch->flags & IOTRACE_FETCH_COUNTED) {
		if (place >= at || (values->unread & BIT(place)))
			return 0;
		most = min(most, values->values[place]);
	}
	return fetch_string_length(values->values[at], most, naps);
}

/*
 * As the link in /proc/self/fd reads, or NULL. It asks nothing of a file system, and does not wait
 * for memory. The reference is like that of any system call on the descriptor.
 */
static char *fetch_path(unsigned int fd)
{
	char *buffer = kmalloc(IOTRACE_STRING_SIZE, GFP_NOWAIT | __GFP_NOWARN), *path = NULL;
	struct file *file = buffer ? fget_raw(fd) : NULL;

	if (file) {
		path = d_path(&file->f_path, buffer, IOTRACE_STRING_SIZE);
		fput(file);
	}
	if (!IS_ERR_OR_NULL(path))
		return memmove(buffer, path, strlen(path) + 1);
	kfree(buffer);
	return NULL;
}

void iotrace_fetch_gather(const struct iotrace_fetch *fetches, unsigned int count,
			  struct pt_regs *regs, u32 missed, struct iotrace_values *values)
{
	unsigned int i, naps = FETCH_NAPS;

	values->count = count;
	values->size = count * sizeof(u64);
	values->unread = 0;
	values->unread_string = 0;
	for (i = 0; i < count; i++) {
		const struct iotrace_fetch *fetch = &fetches[i];
		u64 sum = fetch_sum(fetch, regs, missed);
		__le64 bytes = 0;

		values->lengths[i] = 0;
		values->paths[i] = NULL;
		if (!(fetch->flags & IOTRACE_FETCH_MEMORY)) {
			values->values[i] = fetch_low_bytes(sum, fetch->size);
		} else if (fetch_memory(&bytes, sum, fetch->size, &naps)) {
			values->values[i] = le64_to_cpu(bytes);
		} else {
			values->values[i] = 0;
			values->unread |= BIT(i);
			continue;
		}
		if (!(fetch->flags & WITH_STRING))
			continue;
		if (fetch->flags & IOTRACE_FETCH_FILE) {
			values->paths[i] = fetch_path(values->values[i]);
			values->lengths[i] = values->paths[i] ? strlen(values->paths[i]) + 1 : 0;
		} else {
			values->lengths[i] = fetch_measure(fetch, values, i, &naps);
		}
		values->unread_string |= values->lengths[i] ? 0 : BIT(i);
		values->size += values->lengths[i];
	}
}

void iotrace_fetch_release(struct iotrace_values *values)
{
	unsigned int i;

	for (i = 0; i < values->count; i++)
		kfree(values->paths[i]);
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
		if (values->paths[i]) {
			memcpy(text, values->paths[i], len);
		} else if (len && iotrace_peek(text, values->values[i], len)) {
			/* Another thread has changed or unmapped it since it was measured. */
			rec->unread_string |= BIT(i);
			continue;
		}
		text += strnlen(text, len);
		*text++ = '\0';
	}
	return text - (char *)rec->values;
}
