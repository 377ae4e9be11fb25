// SPDX-License-Identifier: GPL-2.0
/*
 * There are two witnesses of where an argument is. DWARF's location may hold only once the frame is
 * set up, as it does without optimisation. The calling convention holds from the start, unless the
 * compiler knows every caller and has changed it. So the convention is used where it must hold and
 * no location speaks against it, and otherwise only the locations are.
 */
#include <dwarf.h>

#include "elf/cpu.h"
#include "elf/go_results.h"
#include "elf/locations.h"
#include "elf/parameters.h"
#include "elf/reference.h"

#define PARAMETERS_MAX 64
#define ORIGINS_MAX    8

struct parameter {
	const struct known_type *type; /* or NULL */
	enum location_kind location;
	struct value_place located, passed;
	bool is_placed; /* the convention has been followed up to it */
};

struct function {
	Dwarf_Die *die;
	const struct split *split;
	const struct signature_question *question;
	int language;
	bool is_variadic;
	size_t count;
	struct parameter items[PARAMETERS_MAX];
};

static Dwarf_Die origin_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die;

	for (int i = 0; i < ORIGINS_MAX && dwarf_attr(&origin, DW_AT_abstract_origin, &attribute);
	     i++)
		if (!reference_follow(&attribute, &origin))
			return *die;
	return origin;
}

/* GCC puts those of a template's pack one level down. Go lists its results among them. */
static size_t list_parameters(Dwarf_Die *function, Dwarf_Die *list, bool *is_variadic)
{
	Dwarf_Die child, inner;
	size_t count = 0;

	die_for_each_child(&child, function) {
		int tag = dwarf_tag(&child);

		*is_variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag == DW_TAG_formal_parameter && count < PARAMETERS_MAX &&
		    !die_flag(&child, DW_AT_variable_parameter))
			list[count++] = child;
		if (tag != DW_TAG_GNU_formal_parameter_pack)
			continue;
		die_for_each_child(&inner, &child)
			if (count < PARAMETERS_MAX)
				list[count++] = inner;
	}
	return count;
}

static Dwarf_Die *find_instance(Dwarf_Die *instances, size_t count, const Dwarf_Die *declared)
{
	for (size_t i = 0; i < count; i++)
		if (origin_of(&instances[i]).addr == declared->addr)
			return &instances[i];
	return NULL;
}

/* They come in the source's order, which a copy of the function need not keep. */
static void function_read(struct function *function, struct types *types)
{
	const struct signature_question *asked = function->question;
	/* Go's locations at its very start are those from before its check of the stack. */
	bool is_go = function->language == DW_LANG_Go;
	struct location_question question = { function->die, is_go ? asked->site : asked->address,
					      is_go ? asked->site : asked->intact, asked->site,
					      function->split };
	Dwarf_Die declared[PARAMETERS_MAX], instances[PARAMETERS_MAX], type;
	Dwarf_Die origin = origin_of(function->die);
	size_t count = list_parameters(&origin, declared, &function->is_variadic);
	size_t nr_instances = list_parameters(function->die, instances, &function->is_variadic);

	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *instance = find_instance(instances, nr_instances, &declared[i]);
		struct parameter *parameter = &function->items[function->count];

		/* Only some forms of a constructor or a destructor take what follows this. */
		if (!instance && i && die_flag(&declared[i], DW_AT_artificial))
			continue;
		function->count++;
		parameter->type = type_of(&declared[i], &type) ? types_get(types, &type) : NULL;
		if (instance && parameter->type)
			parameter->location = location_find(&question, instance,
							    parameter->type->shape.size,
							    &parameter->located);
	}
}

static bool is_c(int language)
{
	/* The last is C17. */
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == 0x2c;
}

static bool is_cxx(int language)
{
	/* The last two are C++17 and C++20. */
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == 0x2a || language == 0x2b;
}

/* Whether its symbol shows that it is a copy which the compiler may have given no result. */
static bool may_lack_result(const struct elf_function *function)
{
	static const char *const marks[] = { ".isra", ".part", ".specialized", ".argprom",
					     ".argelim" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(function->symbols->name, marks[i]))
			return true;
	return false;
}

/* Likewise one that may have other parameters. */
static bool is_copy(const struct elf_function *function)
{
	return may_lack_result(function) || strstr(function->symbols->name, ".constprop");
}

/* Whether a compiler other than GCC may have changed it and kept its name, as LLVM does. */
static bool may_be_changed(const struct function *function)
{
	const struct elf_function *symbol = function->question->function;
	bool is_plain = function->count || function->language != DW_LANG_Rust;
	Dwarf_Die unit;

	if (dwarf_diecu(function->die, &unit, NULL, NULL) &&
	    !strncmp(die_string(&unit, DW_AT_producer), "GNU ", 4))
		return false;
	for (size_t i = 0; i < symbol->symbol_count; i++)
		if (symbol->symbols[i].binding != STB_LOCAL)
			return false;
	/* It does not without optimisation, which leaves every parameter in the frame. */
	for (size_t i = 0; i < function->count; i++)
		is_plain &= function->items[i].location == LOCATION_LATER;
	return !is_plain || die_flag(function->die, DW_AT_call_all_calls) ||
	       die_flag(function->die, DW_AT_GNU_all_call_sites);
}

/* Rust passes only its numbers and pointers as C does. */
static bool is_passed_as_in_c(const struct function *function, const struct known_type *type)
{
	if (!type || type->shape.is_unknown)
		return false;
	return function->language != DW_LANG_Rust || type->type.form == VALUE_SLICE ||
	       (!type->shape.is_aggregate && type->shape.size <= sizeof(u64) &&
		type->type.nr_parts <= 1);
}

static bool is_register(const struct iotrace_fetch *fetch)
{
	return fetch->base >= IOTRACE_REG_CPU && !fetch->flags && !fetch->offset;
}

static bool witnesses_differ(const struct parameter *parameter)
{
	const struct value_piece *located = parameter->located.pieces;
	const struct value_piece *passed = parameter->passed.pieces;

	if (!parameter->located.count || !parameter->passed.count || located->at != passed->at)
		return false;
	if (parameter->location == LOCATION_PASSED)
		return located->fetch.base != passed->fetch.base ||
		       located->fetch.offset != passed->fetch.offset;
	return is_register(&located->fetch) && located->fetch.base != passed->fetch.base;
}

/* Without a prototype, a float comes as a double. */
static bool is_promoted(const struct function *function, const struct shape *shape)
{
	return is_c(function->language) && !die_flag(function->die, DW_AT_prototyped) &&
	       !shape->is_aggregate && shape->float_sizes == sizeof(float);
}

/* Returns false if the function turns out not to follow the convention. */
static bool function_follow(struct function *function, struct passing *passing)
{
	for (size_t i = 0; i < function->count; i++) {
		struct parameter *parameter = &function->items[i];

		if (!is_passed_as_in_c(function, parameter->type))
			break;
		/* Rust's slices are two arguments, which need not both be in registers. */
		if (function->language == DW_LANG_Rust && parameter->type->shape.is_aggregate &&
		    passing->generals + 2 > strlen((const char *)cpu.c_arguments))
			break;
		cpu_place_argument(passing, &parameter->type->shape, &parameter->passed);
		if (witnesses_differ(parameter))
			return false;
		if (is_promoted(function, &parameter->type->shape))
			parameter->passed.count = 0;
		parameter->is_placed = true;
	}
	return true;
}

static void choose_place(const struct function *function, const struct parameter *parameter,
			 bool follows, struct value_place *place)
{
	const struct elf_function *symbol = function->question->function;
	/* Go, and Windows' convention, copy arguments from registers into the caller's frame. */
	bool stack_is_set = follows || is_copy(symbol) || symbol->abi == ELF_ABI_GO_STACK;

	if (follows && parameter->is_placed)
		*place = parameter->passed;
	else if (parameter->location == LOCATION_AT_ENTRY ||
		 (parameter->location == LOCATION_PASSED && stack_is_set))
		*place = parameter->located;
}

/* As one in a type unit of a package is. It may take an argument's register, for its address. */
static bool result_is_out_of_reach(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	return reference_inherit(function, DW_AT_type, &attribute) &&
	       (!reference_follow(&attribute, &type) || dwarf_peel_type(&type, &type) < 0);
}

void parameters_read(struct types *types, struct found_function found, struct signature *signature)
{
	const struct signature_question *question = found.question;
	Dwarf_Die *die = found.die;
	struct function function = { .die = die,
				     .split = found.split,
				     .question = question,
				     .language = die_language(die) };
	const struct known_type *result = NULL;
	struct passing passing = { 0 };
	Dwarf_Die type;
	bool follows;

	function_read(&function, types);
	follows = (is_c(function.language) || is_cxx(function.language) ||
		   function.language == DW_LANG_Rust) &&
		  die_number(die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal &&
		  !may_lack_result(question->function) && !may_be_changed(&function);
	if (type_of(die, &type)) {
		result = types_get(types, &type);
		signature->results->type = result ? result->type : UNKNOWN_TYPE;
		follows = follows && is_passed_as_in_c(&function, result);
	} else if (result_is_out_of_reach(die)) {
		signature->results->type = UNKNOWN_TYPE;
		follows = false;
	}
	if (follows && result)
		cpu_place_result(&passing, &result->shape, &signature->results->place);
	if (is_copy(question->function)) {
		follows = false;
	} else if (follows && !function_follow(&function, &passing)) {
		follows = false;
		signature->results->place.count = 0;
	}

	signature->nr_results = signature->results->type.form != VALUE_NONE;
	if (question->function->abi == ELF_ABI_GO)
		go_results_read(types, found, signature);
	signature->found = true;
	signature->has_more = function.is_variadic || function.count > USDT_MAX_ARGS;
	signature->nr_args = min_u64(function.count, USDT_MAX_ARGS - signature->has_more);
	for (size_t i = 0; i < signature->nr_args; i++) {
		const struct parameter *parameter = &function.items[i];

		signature->args[i].type = parameter->type ? parameter->type->type : UNKNOWN_TYPE;
		choose_place(&function, parameter, follows, &signature->args[i].place);
	}
}
