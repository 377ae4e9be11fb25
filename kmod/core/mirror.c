// SPDX-License-Identifier: GPL-2.0
/*
 * Every byte of a stack is compared each time, so it does not matter whose bytes the mirror held
 * before. It changes only together with a record that says so, and so the reader's copy is the same.
 */
#include <linux/sched/task_stack.h>
#include <linux/vmalloc.h>

#include "arch/arch.h"
#include "core/mirror.h"
#include "core/reader.h"
#include "core/stack.h"

#define MIRROR_BLOCK IOTRACE_MIRROR_BLOCK
#define MIRROR_PIECE (MIRROR_BLOCK / 2) /* the most between two pauses */
#define MIRROR_LINE  (4 * sizeof(u64))	/* what is compared, and written, as one */
/* A further run takes less than the line that it passes over. */
#define MIRROR_RECORD(bytes) \
	(sizeof(struct iotrace_rec_mirror) + sizeof(struct iotrace_mirror_run) + (bytes))

static_assert(MIRROR_BLOCK <= PAGE_SIZE);
static_assert(2 * IOTRACE_MAX_STACK_DEPTH <= IOTRACE_MAX_MIRROR_SIZE);

/* No stack overlaps itself, though it is copied in whole lines. */
static u32 mirror_size(const struct iotrace_config *config)
{
	return roundup_pow_of_two(config->stack_size + MIRROR_BLOCK);
}

u64 iotrace_mirrors_memory(const struct iotrace_config *config)
{
	return (u64)(sizeof(struct iotrace_mirror) + mirror_size(config)) * num_possible_cpus();
}

struct iotrace_mirror __percpu *iotrace_mirrors_create(const struct iotrace_config *config)
{
	struct iotrace_mirror __percpu *mirrors = alloc_percpu(struct iotrace_mirror);
	unsigned int cpu;

	if (!mirrors)
		return NULL;
	for_each_possible_cpu(cpu) {
		struct iotrace_mirror *mirror = per_cpu_ptr(mirrors, cpu);

		mirror->state.size = mirror_size(config);
		mirror->data = vzalloc_node(mirror->state.size, cpu_to_node(cpu));
		if (!mirror->data) {
			iotrace_mirrors_destroy(mirrors);
			return NULL;
		}
	}
	return mirrors;
}

void iotrace_mirrors_destroy(struct iotrace_mirror __percpu *mirrors)
{
	unsigned int cpu;

	if (!mirrors)
		return;
	for_each_possible_cpu(cpu)
		vfree(per_cpu_ptr(mirrors, cpu)->data);
	free_percpu(mirrors);
}

/* Whole lines, within one block of the stack and so of the mirror. */
struct mirror_piece {
	unsigned long from;
	u32 at, bytes;
	u32 spare; /* what its record must leave free in the ring */
};

static struct iotrace_rec_mirror *mirror_reserve(struct iotrace_ring *ring,
						 const struct mirror_piece *piece)
{
	return iotrace_ring_reserve(ring, MIRROR_RECORD(piece->bytes) + piece->spare,
				    IOTRACE_RANK_BULK);
}

static void mirror_commit(struct iotrace_mirror *mirror, struct iotrace_ring *ring,
			  struct iotrace_rec_mirror *rec, void *end)
{
	rec->mirror = mirror->state;
	mirror->state.changes++;
	iotrace_ring_commit(ring, IOTRACE_REC_MIRROR, end - (void *)rec);
}

/* Copies the lines that differ. Returns 0, -EFAULT or -ENOSPC. */
static int mirror_update(struct iotrace_mirror *mirror, struct iotrace_ring *ring,
			 const struct mirror_piece *piece)
{
	u64 *line = mirror->data + piece->at, *end = (void *)line + piece->bytes, *run_end = NULL;
	const u64 __user *from = (const u64 __user *)piece->from;
	struct iotrace_rec_mirror *rec = mirror_reserve(ring, piece);
	u64 *out = rec ? rec->runs : NULL, a, b, c, d;
	struct iotrace_mirror_run *run = NULL;
	int err = -EFAULT;

	if (!iotrace_peek_check(&mirror->tables, piece->from) ||
	    !user_access_begin(from, piece->bytes))
		return -EFAULT;
	for (; line < end; line += 4, from += 4) {
		unsafe_get_user(a, from, stop);
		unsafe_get_user(b, from + 1, stop);
		unsafe_get_user(c, from + 2, stop);
		unsafe_get_user(d, from + 3, stop);
		if (likely(a == line[0] && b == line[1] && c == line[2] && d == line[3]))
			continue;
		if (unlikely(!out))
			break;
		if (line != run_end) {
			run = (void *)out++;
			run->at = (void *)line - mirror->data;
			run->bytes = 0;
		}
		line[0] = *out++ = a;
		line[1] = *out++ = b;
		line[2] = *out++ = c;
		line[3] = *out++ = d;
		run->bytes += MIRROR_LINE;
		run_end = line + 4;
	}
	err = line < end ? -ENOSPC : 0;
stop:
	user_access_end();
	if (run)
		mirror_commit(mirror, ring, rec, out);
	return err;
}

/* The same for a page that is hidden or has tags, all of which it writes. */
static noinline int mirror_replace(struct iotrace_mirror *mirror, struct iotrace_ring *ring,
				   const struct mirror_piece *piece)
{
	struct iotrace_rec_mirror *rec = mirror_reserve(ring, piece);
	struct iotrace_mirror_run *run;
	u8 byte;

	if (!rec)
		return iotrace_peek_hidden(&byte, piece->from, sizeof(byte)) ?: -ENOSPC;
	run = (void *)rec->runs;
	if (iotrace_peek_hidden(run->data, piece->from, piece->bytes))
		return -EFAULT;
	run->at = piece->at;
	run->bytes = piece->bytes;
	memcpy(mirror->data + piece->at, run->data, piece->bytes);
	mirror_commit(mirror, ring, rec, (void *)run->data + piece->bytes);
	return 0;
}

static void mirror_add_hole(struct iotrace_mirror *mirror, u32 block)
{
	while (mirror->nr_holes <= block / 64)
		mirror->holes[mirror->nr_holes++] = 0;
	mirror->holes[block / 64] |= BIT_ULL(block % 64);
}

void iotrace_mirror_copy(struct iotrace_trace *trace, struct iotrace_mirror *mirror,
			 struct iotrace_ring *ring, u64 ticket, bool may_pause)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long sp = user_stack_pointer(regs), first = round_down(sp, MIRROR_LINE);
	/* Threads get different parts of the mirror, and each the same one every time. */
	u32 shift = round_down(hash_32(current->pid, ilog2(mirror->state.size)), MIRROR_BLOCK);
	u32 mask = mirror->state.size - 1, done, paused_at = 0, total;
	struct mirror_piece piece;
	bool is_whole;
	int err;

	mirror->ticket = ticket;
	mirror->at = (sp + shift) & mask;
	mirror->bytes = iotrace_stack_extent(trace, regs, &is_whole);
	mirror->nr_holes = 0;
	mirror->is_cut = false;
	total = ALIGN(sp - first + mirror->bytes, MIRROR_LINE);
	iotrace_peek_forget(&mirror->tables);

	for (done = 0; done < total; done += piece.bytes) {
		piece.from = first + done;
		piece.at = (piece.from + shift) & mask;
		piece.bytes = min_t(u32, total - done, MIRROR_PIECE - piece.at % MIRROR_PIECE);
		/* Deep stacks leave room for the innermost frames of many more. */
		piece.spare = done < IOTRACE_SHALLOW_STACK ? 0 : ring->size / 8;
		if (may_pause && done + piece.bytes - paused_at > MIRROR_PIECE) {
			iotrace_reader_pause(ring);
			iotrace_peek_forget(&mirror->tables);
			paused_at = done;
		}
		err = mirror_update(mirror, ring, &piece);
		if (unlikely(err == -EFAULT))
			err = mirror_replace(mirror, ring, &piece);
		if (likely(!err))
			continue;
		/* A buffer on a stack may have pages that were never touched. */
		if (err == -EFAULT && is_whole) {
			mirror_add_hole(mirror, (first % MIRROR_BLOCK + done) / MIRROR_BLOCK);
			continue;
		}
		mirror->bytes = done ? done - (sp - first) : 0;
		mirror->is_cut = err == -ENOSPC;
		return;
	}
}

void iotrace_mirror_write(struct iotrace_trace *trace, struct iotrace_mirror *mirror,
			  struct iotrace_ring *ring)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct iotrace_rec_mirrored *rec;
	u32 size = sizeof(*rec) + (IOTRACE_ARCH_REGS + mirror->nr_holes) * sizeof(u64), i;

	rec = iotrace_ring_reserve(ring, size, IOTRACE_RANK_BULK);
	if (!rec || mirror->is_cut)
		iotrace_count(trace, context_lost);
	if (!rec || (mirror->is_cut && !mirror->bytes))
		return;
	rec->mirror = mirror->state;
	rec->ticket = mirror->ticket;
	rec->code_mask = iotrace_arch_code_mask();
	rec->pid = current->tgid;
	rec->at = mirror->at;
	rec->bytes = mirror->bytes;
	rec->nr_regs = IOTRACE_ARCH_REGS;
#pragma GCC unroll 33
	for (i = 0; i < IOTRACE_ARCH_REGS; i++)
		rec->words[i] = iotrace_arch_register(regs, i);
	for (i = 0; i < mirror->nr_holes; i++)
		rec->words[IOTRACE_ARCH_REGS + i] = mirror->holes[i];
	iotrace_ring_commit(ring, IOTRACE_REC_MIRRORED, size);
}
