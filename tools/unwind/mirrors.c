// SPDX-License-Identifier: GPL-2.0
#include "unwind/mirrors.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define CPUS_MAX (1U << 16)

struct mirror {
	struct iotrace_mirror_state state;
	u8 *data;
};

static int fail_damaged(const struct iotrace_rec *rec)
{
	return fail("the buffer of CPU %u holds a stack that makes no sense", rec->cpu);
}

static int mirrors_add(struct mirrors *mirrors, const struct iotrace_rec *rec, u32 size)
{
	size_t count = max_u64(mirrors->nr_cpus, rec->cpu + 1ULL);
	struct mirror *cpus;

	if (count > CPUS_MAX || size < IOTRACE_MIRROR_BLOCK || size > IOTRACE_MAX_MIRROR_SIZE ||
	    (size & (size - 1)))
		return fail_damaged(rec);
	cpus = reallocarray(mirrors->cpus, count, sizeof(*cpus));
	if (!cpus)
		return fail_memory();
	memset(cpus + mirrors->nr_cpus, 0, (count - mirrors->nr_cpus) * sizeof(*cpus));
	mirrors->cpus = cpus;
	mirrors->nr_cpus = count;
	cpus[rec->cpu] = (struct mirror){ { .size = size }, calloc(1, size) };
	return cpus[rec->cpu].data ? 0 : fail_memory();
}

/* Makes sure that the mirror of @rec's CPU is there, and is in @state. */
static inline int mirrors_check(struct mirrors *mirrors, const struct iotrace_rec *rec,
				struct iotrace_mirror_state state)
{
	if (rec->cpu >= mirrors->nr_cpus || !mirrors->cpus[rec->cpu].data) {
		int err = mirrors_add(mirrors, rec, state.size);

		if (err)
			return err;
	}
	if (memcmp(&mirrors->cpus[rec->cpu].state, &state, sizeof(state)) != 0)
		return fail("the buffer of CPU %u lacks a part of a stack", rec->cpu);
	return 0;
}

int mirrors_change(struct mirrors *mirrors, const struct iotrace_rec_mirror *rec)
{
	const u8 *at = (const u8 *)rec->runs, *end = (const u8 *)rec + rec->rec.size;
	int err = at > end ? fail_damaged(&rec->rec) :
			     mirrors_check(mirrors, &rec->rec, rec->mirror);
	struct mirror *mirror;

	if (err)
		return err;
	mirror = &mirrors->cpus[rec->rec.cpu];
	while (at < end) {
		const struct iotrace_mirror_run *run = (const void *)at;

		at += sizeof(*run);
		if (run->bytes % sizeof(u64) || run->bytes > end - at ||
		    (u64)run->at + run->bytes > mirror->state.size)
			return fail_damaged(&rec->rec);
		memcpy(mirror->data + run->at, at, run->bytes);
		at += run->bytes;
	}
	mirror->state.changes++;
	return 0;
}

/* Returns how many stretches the stack has, in the mirror as in the program. */
static size_t mirrors_divide(struct mirrors *mirrors, const struct iotrace_rec_mirrored *rec,
			     size_t nr_holes, u64 sp)
{
	const u8 *data = mirrors->cpus[rec->rec.cpu].data;
	const __u64 *holes = rec->words + rec->nr_regs;
	struct stack_copy *last = NULL;
	size_t count = 0;

	for (u32 done = 0, block = 0, size; done < rec->bytes; done += size, block++) {
		u32 at = (rec->at + done) & (rec->mirror.size - 1);

		size = min_u64(rec->bytes - done, IOTRACE_MIRROR_BLOCK - at % IOTRACE_MIRROR_BLOCK);
		if (block / 64 < nr_holes && (holes[block / 64] >> block % 64 & 1)) {
			last = NULL;
		} else if (last && at) {
			last->size += size;
		} else {
			last = &mirrors->parts[count++];
			*last = (struct stack_copy){ sp + done, size, data + at };
		}
	}
	return count;
}

int mirrors_find(struct mirrors *mirrors, const struct iotrace_rec_mirrored *rec,
		 struct unwinding *state)
{
	size_t nr_words = (rec->rec.size - sizeof(*rec)) / sizeof(u64);
	int err;

	if (rec->rec.size < sizeof(*rec) || rec->nr_regs > nr_words ||
	    rec->nr_regs < stack_cpu.registers || rec->bytes > rec->mirror.size)
		return fail_damaged(&rec->rec);
	err = mirrors_check(mirrors, &rec->rec, rec->mirror);
	if (err)
		return err;
	memcpy(state->registers, rec->words, stack_cpu.registers * sizeof(u64));
	state->stack_pointer_may_be_low = false;
	state->code_mask = rec->code_mask;
	state->parts = mirrors->parts;
	state->nr_parts = mirrors_divide(mirrors, rec, nr_words - rec->nr_regs,
					 state->registers[cpu.stack_register]);
	state->first = state->nr_parts ? state->parts[0] : (struct stack_copy){ 0 };
	return 0;
}

void mirrors_deinit(struct mirrors *mirrors)
{
	for (size_t i = 0; i < mirrors->nr_cpus; i++)
		free(mirrors->cpus[i].data);
	free(mirrors->cpus);
}
