// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "elf/demangle.h"
#include "unwind/debuginfo.h"

#define NESTING_MAX 128

struct debuginfo {
	Elf *frames_elf, *debug_elf;
	Dwarf_CFI *frames;
	Dwarf *dwarf;
};

static Elf *open_image(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}

struct debuginfo *debuginfo_create(int frames_fd, int debug_fd)
{
	struct debuginfo *info = calloc(1, sizeof(*info));

	if (!info)
		return NULL;
	elf_version(EV_CURRENT);
	info->frames_elf = open_image(frames_fd);
	info->debug_elf = open_image(debug_fd);
	if (info->frames_elf)
		info->frames = dwarf_getcfi_elf(info->frames_elf);
	if (info->debug_elf)
		info->dwarf = dwarf_begin_elf(info->debug_elf, DWARF_C_READ, NULL);
	return info;
}

void debuginfo_destroy(struct debuginfo *info)
{
	if (!info)
		return;
	if (info->frames)
		dwarf_cfi_end(info->frames);
	dwarf_end(info->dwarf);
	elf_end(info->frames_elf);
	elf_end(info->debug_elf);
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

/* Clang writes no index of addresses, so the units may have to be searched. */
static bool find_unit(Dwarf *dwarf, u64 address, Dwarf_Die *unit)
{
	Dwarf_CU *at = NULL;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	while (!dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type;
}

/* Finds the inlined calls that hold @address, outermost first, and returns how many. */
static size_t find_inlined(Dwarf_Die *unit, u64 address, Dwarf_Die *calls)
{
	size_t count = 0, depth = 1;
	Dwarf_Die path[NESTING_MAX];

	if (dwarf_child(unit, &path[0]))
		return 0;
	while (depth && count < NESTING_MAX) {
		Dwarf_Die *at = &path[depth - 1];
		int tag = dwarf_tag(at);

		if (dwarf_haspc(at, address) > 0) {
			Dwarf_Die scope = *at;

			if (tag == DW_TAG_inlined_subroutine)
				calls[count++] = scope;
			depth = !dwarf_child(&scope, &path[0]);
		} else if (may_hold_functions(tag) && depth < NESTING_MAX &&
			   !dwarf_child(at, &path[depth])) {
			depth++;
		} else {
			while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]))
				depth--;
		}
	}
	return count;
}

static void set_line(struct place *place, const char *path, u64 line)
{
	if (!path || !line)
		return;
	snprintf(place->file, sizeof(place->file), "%s", basename(path));
	place->line = line;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void set_function(struct place *place, Dwarf_Die *call)
{
	const char *symbol = string_of(call, DW_AT_linkage_name);
	char name[DEMANGLED_SIZE];

	snprintf(place->function, sizeof(place->function), "%.*s", (int)sizeof(place->function) - 1,
		 symbol && demangle(symbol, name) ? name :
		 string_of(call, DW_AT_name)	  ?:
						    "");
}

static void set_call_line(struct place *place, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		set_line(place, dwarf_filesrc(files, file, NULL, NULL), line);
}

static void find_places(Dwarf *dwarf, u64 address, struct answer *answer)
{
	Dwarf_Die unit, calls[NESTING_MAX];
	struct place *place = answer->places;
	Dwarf_Line *line;
	int number;

	if (!find_unit(dwarf, address, &unit))
		return;
	line = dwarf_getsrc_die(&unit, address);
	if (line && !dwarf_lineno(line, &number))
		set_line(place, dwarf_linesrc(line, NULL, NULL), number);
	for (size_t i = find_inlined(&unit, address, calls); i--;) {
		/* With no room or no name, a frame gives its place to its caller. */
		set_function(place, &calls[i]);
		if (*place->function && answer->nr_inlined < PLACES_MAX - 1)
			place = &answer->places[++answer->nr_inlined];
		memset(place, 0, sizeof(*place));
		set_call_line(place, &unit, &calls[i]);
	}
}

void debuginfo_ask(struct debuginfo *info, u64 address, struct answer *answer)
{
	find_rules(info, address, answer);
	if (info->dwarf)
		find_places(info->dwarf, address, answer);
}
