// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "unwind/debuginfo.h"
#include "unwind/go_frames.h"
#include "elf/sections.h"
#include "unwind/units.h"

struct debuginfo {
	Elf *frames_elf, *debug_elf, *shared_elf;
	Dwarf_CFI *frames;
	Dwarf *dwarf, *shared;
	struct units units;
	struct go_table *go;
};

static struct go_table *map_go_table(int fd)
{
	struct stat status;
	void *table;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	table = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	return table == MAP_FAILED ? NULL : table;
}

struct debuginfo *debuginfo_create(const int *images)
{
	struct debuginfo *info = calloc(1, sizeof(*info));

	if (!info)
		return NULL;
	elf_version(EV_CURRENT);
	info->frames_elf = sections_open(images[IMAGE_FRAMES]);
	info->debug_elf = sections_open(images[IMAGE_DEBUG]);
	info->shared_elf = sections_open(images[IMAGE_SHARED]);
	info->go = map_go_table(images[IMAGE_GO]);
	if (info->frames_elf)
		info->frames = dwarf_getcfi_elf(info->frames_elf);
	if (info->debug_elf)
		info->dwarf = dwarf_begin_elf(info->debug_elf, DWARF_C_READ, NULL);
	if (info->shared_elf)
		info->shared = dwarf_begin_elf(info->shared_elf, DWARF_C_READ, NULL);
	if (info->dwarf && info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	if (info->dwarf)
		units_init(&info->units, info->dwarf);
	return info;
}

void debuginfo_destroy(struct debuginfo *info)
{
	if (!info)
		return;
	if (info->frames)
		dwarf_cfi_end(info->frames);
	if (info->go)
		munmap(info->go, info->go->size);
	units_deinit(&info->units);
	dwarf_end(info->dwarf);
	dwarf_end(info->shared);
	sections_close(info->shared_elf);
	sections_close(info->frames_elf);
	sections_close(info->debug_elf);
	free(info);
}

static bool add_rule(struct answer *answer, struct rule *rule, const Dwarf_Op *ops, size_t count)
{
	struct rules *rules = &answer->rules;

	if (count > (size_t)RULES_OPS_MAX - rules->nr_ops)
		return false;
	*rule = (struct rule){ .first = rules->nr_ops, .count = count };
	for (size_t i = 0; i < count; i++)
		answer->ops[rules->nr_ops++] =
			(struct rule_op){ { ops[i].number, ops[i].number2 }, ops[i].atom };
	return true;
}

static bool read_rules(Dwarf_Frame *frame, struct answer *answer)
{
	struct rules *rules = &answer->rules;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rules->is_signal);
	Dwarf_Op space[3], *ops;
	size_t count;

	if (return_register < 0 || return_register >= stack_cpu.registers ||
	    dwarf_frame_cfa(frame, &ops, &count) ||
	    !add_rule(answer, &rules->frame_address, ops, count))
		return false;
	rules->return_register = return_register;
	for (int i = 0; i < stack_cpu.registers; i++) {
		if (dwarf_frame_register(frame, i, space, &ops, &count) ||
		    !add_rule(answer, &rules->registers[i], ops, count))
			return false;
		/* This is how libdw says "undefined"; "same value" has no array. */
		if (i == return_register && !count && ops)
			rules->is_outermost = true;
	}
	return true;
}

static void find_rules(struct debuginfo *info, u64 address, struct answer *answer)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(info->frames, address, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(info->dwarf), address, &frame))
		return;
	answer->rules.found = read_rules(frame, answer);
	free(frame);
}

void debuginfo_ask(struct debuginfo *info, const int *images, u64 address, struct answer *answer)
{
	find_rules(info, address, answer);
	if (info->dwarf)
		units_find_places(&info->units, images, address, answer);
	if (info->go)
		go_frames_ask(info->go, address, answer);
}
