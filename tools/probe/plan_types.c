// SPDX-License-Identifier: GPL-2.0
/* The part of a plan that --auto-args asks for. It gives values to the calls that have none. */
#include "base/array.h"
#include "elf/cpu.h"
#include "elf/insn.h"
#include "probe/plan.h"

#define STACK_POINTER (IOTRACE_REG_CPU + cpu.stack_register)
/* Enough for the instructions that only guard an entry, such as endbr64, or bti and paciasp. */
#define INTACT_MAX 2

/* What lies between a site and the entry or the return that it stands for. */
struct distance {
	u32 written; /* REG_BIT()s */
	bool changes_vectors, branches;
	s64 sp_adjust;
	const struct iotrace_fetch *result; /* in place of cpu.result; or NULL */
};

struct typing {
	struct plan_file *file;
	struct signature_question *questions;
	size_t count;
};

static bool role_enters(const struct role *role)
{
	return role->kind == ROLE_ENTRY || role->kind == ROLE_LONE_ENTRY;
}

/* Adds the instruction at @address, unless it is a return, and returns its length. */
static size_t distance_add(struct distance *distance, const struct elf_file *file, u64 address)
{
	struct insn_effects effects;
	u8 code[INSN_MAX_LENGTH];
	size_t size = elf_file_read(file, address, code, sizeof(code));
	struct insn insn;

	if (!insn_decode(code, size, address, &insn) ||
	    !insn_decode_effects(code, size, &effects)) {
		distance->written = UINT32_MAX;
		distance->changes_vectors = true;
		return 1;
	}
	distance->branches |= insn.kind != INSN_PLAIN;
	if (insn.kind != INSN_RETURN) {
		distance->written |= effects.written;
		distance->changes_vectors |= insn.kind == INSN_CALL ||
					     cpu_may_change_vectors(code, insn.length);
	}
	return insn.length;
}

static u64 find_intact(const struct elf_file *file, u64 start)
{
	struct distance distance = { 0 };
	u32 arguments = 0;

	for (const u8 *reg = cpu.c_arguments; *reg; reg++)
		arguments |= REG_BIT(*reg);
	for (int i = 0; i < INTACT_MAX; i++) {
		size_t length = distance_add(&distance, file, start);

		if (distance.branches || distance.changes_vectors || (distance.written & arguments))
			break;
		start += length;
	}
	return start;
}

/* False if what the piece needs is not there at the site. */
static bool distance_cover(const struct distance *distance, const struct value_piece *piece,
			   struct iotrace_fetch *fetch)
{
	*fetch = piece->fetch;
	if (fetch->base >= IOTRACE_REG_VECTOR)
		return !distance->changes_vectors;
	if (fetch->base == STACK_POINTER)
		fetch->offset = (s64)((u64)fetch->offset + distance->sp_adjust);
	if (fetch->base < IOTRACE_REG_CPU || fetch->base == STACK_POINTER ||
	    !(distance->written & REG_BIT(fetch->base)))
		return true;
	if (fetch->base != cpu.result || fetch->flags || !distance->result)
		return false;
	*fetch = *distance->result;
	return true;
}

static bool find_word(const struct typed_value *value, u8 at, const struct distance *distance,
		      struct iotrace_fetch *fetch)
{
	for (size_t i = 0; i < value->place.count; i++)
		if (value->place.pieces[i].at == at && value->place.pieces[i].size == sizeof(u64))
			return distance_cover(distance, &value->place.pieces[i], fetch);
	return false;
}

static void show_value(struct site *site, struct role *role, const struct signatures *tables,
		       const struct typed_value *value, const struct distance *distance)
{
	const struct value_type *type = &value->type;
	struct shown *shown = &role->shown[role->nr_shown++];
	struct iotrace_fetch fetch, length;

	*shown = (struct shown){
		.value = NO_VALUE, .as = SHOWN_AS_TYPED, .tables = tables, .typed = value
	};
	if (type->form == VALUE_PARTS) {
		for (size_t i = 0; i < value->place.count; i++)
			shown->pieces[i] =
				distance_cover(distance, &value->place.pieces[i], &fetch) ?
					site_fetch_shown(site, fetch) :
					NO_VALUE;
		return;
	}
	if (!find_word(value, type->pointer_at, distance, &fetch) ||
	    (type->form == VALUE_SLICE && (!find_word(value, type->length_at, distance, &length) ||
					   !site_count_by(site, &fetch, length))))
		return;
	fetch.flags |= IOTRACE_FETCH_STRING;
	shown->value = site_fetch_shown(site, fetch);
}

static int role_make_room(struct role **link, size_t count)
{
	struct role *grown = realloc(*link, sizeof(**link) + count * sizeof((*link)->shown[0]));

	if (!grown)
		return fail_memory();
	*link = grown;
	return 0;
}

static int show_arguments(const struct typing *typing, struct site *site, struct role **link,
			  size_t index)
{
	const struct signature_question *question = &typing->questions[index];
	const struct signatures *tables = typing->file->signatures;
	const struct signature *signature = &tables->items[index];
	struct distance distance = { .sp_adjust = (*link)->point->sites.entry.sp_adjust };

	if (role_make_room(link, signature->nr_args + 1))
		return ERR_FAILED;
	/* Go's check of its stack leaves the arguments alone. */
	for (u64 at = question->address;
	     question->function->abi == ELF_ABI_C && at < question->site;)
		at += distance_add(&distance, typing->file->file, at);
	for (size_t i = 0; i < signature->nr_args; i++)
		show_value(site, *link, tables, &signature->args[i], &distance);
	if (signature->has_more)
		site_show(site, *link, NULL, SHOWN_AS_MORE, NULL);
	return 0;
}

static int show_result(const struct typing *typing, struct site *site, struct role **link,
		       size_t index)
{
	const struct signatures *tables = typing->file->signatures;
	const struct signature *signature = &tables->items[index];
	const struct elf_site *exit = (*link)->exit;
	struct distance distance = { .result = exit->has_retval ? &exit->retval : NULL };

	(*link)->point->tables = tables;
	(*link)->point->result = signature->nr_results ? signature->results : NULL;
	if (exit->kind != ELF_SITE_RETURN || !signature->nr_results)
		return 0;
	if (role_make_room(link, signature->nr_results))
		return ERR_FAILED;
	distance_add(&distance, typing->file->file, exit->address);
	for (size_t i = 0; i < signature->nr_results; i++)
		show_value(site, *link, tables, &signature->results[i], &distance);
	return 0;
}

static int typing_ask(struct typing *typing, const struct site *site)
{
	int err = 0;

	for (const struct role *role = site->roles; role && !err; role = role->next) {
		const struct elf_sites *sites = &role->point->sites;
		struct signature_question question = { .address = sites->start,
						       .site = sites->entry.address };

		if (role_enters(role))
			question.function =
				elf_functions_at(&typing->file->functions, sites->start);
		if (!question.function || question.function->address != sites->start)
			continue;
		question.intact = find_intact(typing->file->file, sites->start);
		err = array_add(&typing->questions, &typing->count, &question, sizeof(question));
	}
	return err;
}

/* Adds to @untyped the names of the functions that are left with no values. */
static int typing_show(const struct typing *typing, struct site *site, struct strings *untyped)
{
	const struct signatures *tables = typing->file->signatures;
	int err = 0;

	for (struct role **link = &site->roles; *link && !err; link = &(*link)->next) {
		const struct point *point = (*link)->point;
		size_t rank = array_rank(typing->questions, typing->count,
					 sizeof(*typing->questions), point->sites.start);
		bool found = tables && rank && tables->items[rank - 1].found &&
			     typing->questions[rank - 1].address == point->sites.start;

		if ((*link)->nr_shown)
			continue;
		if (role_enters(*link))
			err = found ? show_arguments(typing, site, link, rank - 1) :
				      strings_add(untyped, "%s", point->name.text);
		else if ((*link)->kind == ROLE_EXIT && found)
			err = show_result(typing, site, link, rank - 1);
	}
	return err;
}

static int types_of_file(struct plan *plan, struct plan_file *file)
{
	struct typing typing = { .file = file };
	struct strings untyped = { 0 };
	int err = 0;

	for (size_t i = 0; i < plan->nr_sites && !err; i++)
		if (plan->sites[i]->key.file == file->file)
			err = typing_ask(&typing, plan->sites[i]);
	array_sort(typing.questions, typing.count, sizeof(*typing.questions), compare_u64);
	if (!err && typing.count)
		err = signatures_create(file->file, typing.questions, typing.count,
					&file->signatures);
	for (size_t i = 0; i < plan->nr_sites && !err; i++)
		if (plan->sites[i]->key.file == file->file)
			err = typing_show(&typing, plan->sites[i], &untyped);
	if (!err && untyped.count)
		say("no values are shown for %s, since %s %s; build it with -g, install its debug package or its .dwp file, or give --args",
		    strings_summary(&untyped), file->name.text,
		    file->signatures ? "has no types in its debug data there" :
				       "has no debug data");
	strings_deinit(&untyped);
	free(typing.questions);
	return err;
}

/* A call that leaves by a jump has its result where the return is seen. */
static void types_of_tail_calls(struct site *site)
{
	const struct iotrace_fetch result = { .base = cpu.result, .size = sizeof(u64) };

	for (struct role *role = site->roles; role; role = role->next) {
		const struct point *point = role->point;

		if (role->kind == ROLE_LANDING && point->result && !role->nr_shown)
			show_value(site, role, point->tables, point->result,
				   &(struct distance){ 0 });
		if (role->kind == ROLE_LANDING)
			role->result = site_fetch_shown(site, result);
		else if (role->exit && role->exit->has_retval)
			role->result = site_fetch_shown(site, role->exit->retval);
	}
}

int plan_types(struct plan *plan)
{
	int err = 0;

	for (struct plan_file *file = plan->files; file && !err; file = file->next)
		if (file->has_functions && file->has_sites)
			err = types_of_file(plan, file);
	for (size_t i = 0; i < plan->nr_sites && !err; i++)
		types_of_tail_calls(plan->sites[i]);
	return err;
}
