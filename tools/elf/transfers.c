// SPDX-License-Identifier: GPL-2.0
#include "elf/transfers.h"
#include "base/array.h"
#include "elf/imports.h"
#include "elf/insn.h"
#include "elf/sites.h"

struct slot_target {
	u64 slot, to;
};

struct survey {
	struct elf_functions *functions;
	struct elf_transfers *transfers;
	struct elf_stubs stubs;
	struct slot_target *slots; /* by slot */
	size_t slot_count;
};

static int survey_add_slot(void *data, const struct elf_slot *slot)
{
	struct survey *survey = data;
	struct slot_target target = { slot->address, slot->own ?: slot->address };

	return array_add(&survey->slots, &survey->slot_count, &target, sizeof(target));
}

static u64 survey_behind_slot(const struct survey *survey, u64 slot)
{
	size_t rank = array_rank(survey->slots, survey->slot_count, sizeof(*survey->slots), slot);

	return rank && survey->slots[rank - 1].slot == slot ? survey->slots[rank - 1].to :
							      ELF_ANYWHERE;
}

static bool survey_may_leave(const struct survey *survey, const struct insn *insn, u64 start,
			     u64 size)
{
	if (insn->kind == INSN_INDIRECT)
		return !insn->untracked &&
		       !elf_frames_depth(&survey->functions->frames, insn->address);
	return (insn->kind == INSN_JUMP || insn->kind == INSN_JUMP_IF) &&
	       insn->target - start >= size;
}

static int survey_code(struct survey *survey, u64 start, u64 size)
{
	struct elf_transfers *transfers = survey->transfers;
	struct elf_functions *functions = survey->functions;
	struct insn insn;
	int err = 0;
	u8 *code;

	if (!size || size > min_u64(functions->budget, ELF_MAX_FUNCTION_SIZE))
		return 0;
	functions->budget -= size;
	code = malloc(size);
	if (!code)
		return fail_memory();
	size = elf_file_read(functions->file, start, code, size);
	for (u64 at = 0; !err && at < size && insn_decode(code + at, size - at, start + at, &insn);
	     at += insn.length) {
		struct elf_transfer transfer = { insn.target, insn.address,
						 .is_call = insn.kind == INSN_CALL };

		if (!transfer.is_call && !survey_may_leave(survey, &insn, start, size))
			continue;
		transfer.to = transfer.to ?: survey_behind_slot(survey, insn.reference);
		err = array_add(&transfers->items, &transfers->count, &transfer, sizeof(transfer));
	}
	free(code);
	return err;
}

static int survey_function(struct survey *survey, const struct elf_function *function)
{
	int err = 0;

	if (function->abi != ELF_ABI_C)
		return 0;
	for (const struct elf_cold_part *part = function->cold; part && !err; part = part->next)
		err = survey_code(survey, part->address, part->size);
	return err ?: survey_code(survey, function->address, function->size);
}

/* Each stub is read once, however many call it. */
static void survey_pass_stubs(const struct survey *survey)
{
	struct elf_transfer *items = survey->transfers->items;
	size_t count = survey->transfers->count;
	u64 target = ELF_ANYWHERE, slot = 0;

	array_sort(items, count, sizeof(*items), compare_u64);
	for (size_t i = 0; i < count; i++) {
		if (items[i].to != target) {
			target = items[i].to;
			slot = elf_stub_slot(&survey->stubs, target);
		}
		if (slot)
			items[i].to = survey_behind_slot(survey, slot) ?: target;
	}
	array_sort(items, count, sizeof(*items), compare_u64);
}

int elf_transfers_init(struct elf_transfers *transfers, struct elf_functions *functions)
{
	struct survey survey = { .functions = functions, .transfers = transfers };
	int err = elf_slots_each(functions->file, survey_add_slot, &survey);

	*transfers = (struct elf_transfers){ 0 };
	elf_stubs_init(&survey.stubs, functions->file);
	array_sort(survey.slots, survey.slot_count, sizeof(*survey.slots), compare_u64);
	for (size_t i = 0; !err && i < functions->count; i++)
		err = survey_function(&survey, &functions->items[i]);
	for (size_t i = 0; !err && i < functions->frames.count; i++) {
		u64 start = functions->frames.items[i].start;
		struct elf_function nameless;

		if (!elf_stubs_contain(&survey.stubs, start) &&
		    elf_functions_around(functions, start, &nameless) == &nameless)
			err = survey_function(&survey, &nameless);
	}
	if (!err)
		survey_pass_stubs(&survey);
	free(survey.slots);
	return err;
}

void elf_transfers_deinit(struct elf_transfers *transfers)
{
	free(transfers->items);
}

size_t elf_transfers_to(const struct elf_transfers *transfers, u64 target,
			struct elf_transfer **first)
{
	struct elf_transfer *items = transfers->items;
	size_t end = array_rank(items, transfers->count, sizeof(*items), target);
	size_t start = target ? array_rank(items, end, sizeof(*items), target - 1) : 0;

	*first = start < end ? &items[start] : NULL;
	return end - start;
}
