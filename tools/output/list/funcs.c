// SPDX-License-Identifier: GPL-2.0
#include "elf/debug.h"
#include "elf/missing.h"
#include "elf/sites.h"
#include "elf/variants.h"
#include "output/list/list.h"

static const char *const coverage_names[] = {
	[ELF_COVER_NONE] = "none",
	[ELF_COVER_ENTRY] = "entry",
	[ELF_COVER_SOME] = "partial",
	[ELF_COVER_ALL] = "full",
};

static const char *const kind_names[] = {
	[ELF_SITE_ENTRY] = "entry",	[ELF_SITE_RETURN] = "return",	  [ELF_SITE_TAIL] = "tail",
	[ELF_SITE_TAIL_IF] = "tail_if", [ELF_SITE_INDIRECT] = "indirect", [ELF_SITE_LOOP] = "loop",
	[ELF_SITE_LOOP_IF] = "loop_if",
};

static void site_json(struct json *json, const struct elf_site *site)
{
	json_open(json, NULL, '{');
	json_string(json, "kind", kind_names[site->kind]);
	list_json_address(json, "address", site->address);
	json_u64(json, "offset", site->offset);
	json_close(json, '}');
}

static void function_json(struct out *out, const struct elf_file *file,
			  const struct elf_function *function, const struct elf_sites *sites)
{
	struct json json = json_begin_line(out, "function");

	json_string(&json, "file", file->name);
	json_string(&json, "name", function->name);
	json_open(&json, "symbols", '[');
	/* An exported symbol is in both tables, and is shown once. */
	for (size_t i = 0; i < function->symbol_count; i++)
		if (!elf_function_repeats_symbol(function, i))
			json_string(&json, NULL, function->symbols[i].name);
	json_close(&json, ']');
	json_string(&json, "version", function->symbols->version);
	list_json_address(&json, "address", function->address);
	json_u64(&json, "bytes", function->size);
	json_string(&json, "coverage", coverage_names[sites->coverage]);
	json_string(&json, "reason", sites->reason);
	json_open(&json, "sites", '[');
	if (sites->coverage != ELF_COVER_NONE)
		site_json(&json, &sites->entry);
	for (size_t i = 0; i < sites->exit_count; i++)
		site_json(&json, &sites->exits[i]);
	json_close(&json, ']');
	json_open(&json, "cold", '[');
	for (size_t i = 1; i < sites->part_count; i++) {
		json_open(&json, NULL, '{');
		list_json_address(&json, "address", sites->parts[i].start);
		json_u64(&json, "bytes", sites->parts[i].size);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_end_line(&json);
}

static void function_text(struct out *out, const struct elf_function *function,
			  const struct elf_sites *sites)
{
	out_printf(out, "0x%-10llx %7llu  %-8s  ", function->address, function->size,
		   coverage_names[sites->coverage]);
	out_text(out, function->name, 0);
	if (function->symbols->outdated && function->symbols->version) {
		out_string(out, "@");
		out_text(out, function->symbols->version, 0);
	}
	if (sites->reason)
		out_printf(out, "  # it %s", sites->reason);
	out_string(out, "\n");
}

/* @reason, unless it is NULL, says more than the sites do. */
static int list_code(struct listing *listing, struct elf_functions *functions,
		     const struct elf_function *function, const char *reason)
{
	struct elf_sites sites;
	int err = elf_sites_init(&sites, functions, function);

	if (err)
		return err;
	sites.reason = reason ?: sites.reason;
	list_begin_row(listing, functions->file, "ADDRESS        BYTES  COVERAGE  FUNCTION\n");
	if (listing->format == FORMAT_JSON)
		function_json(listing->out, functions->file, function, &sites);
	else
		function_text(listing->out, function, &sites);
	elf_sites_deinit(&sites);
	return 0;
}

/* An IFUNC has a row for each of its variants. */
static int list_function(struct listing *listing, struct elf_functions *functions,
			 const struct elf_function *function)
{
	struct elf_variants variants;
	int err;

	if (!function->is_resolver)
		return list_code(listing, functions, function, NULL);
	err = elf_variants_find(functions, function, &variants);
	for (size_t i = 0; !err && i < variants.count; i++)
		err = list_code(listing, functions, &variants.items[i], NULL);
	return err || variants.count ? err :
				       list_code(listing, functions, function, variants.reason);
}

static int list_funcs_in(struct listing *listing, struct elf_file *file)
{
	struct elf_functions functions;
	int err;

	elf_debug_allow_download(file, DOWNLOAD_NOW);
	err = elf_functions_init(&functions, file);
	if (err)
		return err;
	for (size_t i = 0; !err && !listing->out->error && i < functions.count; i++)
		if (!listing->glob || elf_function_matches(&functions.items[i], listing->glob))
			err = list_function(listing, &functions, &functions.items[i]);
	if (!err && !listing->rows && listing->glob)
		err = elf_functions_suggest(&functions, listing->glob, &listing->near);
	if (!listing->rows && !listing->hint)
		listing->hint = elf_missing_reason(&functions, listing->glob);
	elf_functions_deinit(&functions);
	return err;
}

const struct list_kind list_funcs = { "function", list_funcs_in };
