// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/array.h"
#include "base/json.h"
#include "base/units.h"
#include "elf/usdt.h"
#include "output/list/list.h"

static struct short_text type_text(const struct usdt_arg *arg)
{
	struct short_text type = { "unknown" };
	const char *kind = arg->is_signed ? "s" : "u";

	if (arg->known)
		snprintf(type.text, sizeof(type.text), "%s%u", arg->is_float ? "f" : kind,
			 8U * arg->size);
	return type;
}

/* The first argument that cannot be read, or NULL. */
static const struct usdt_arg *site_unknown(const struct usdt_site *site)
{
	for (unsigned int i = 0; i < site->arg_count; i++)
		if (!site->args[i].known)
			return &site->args[i];
	return NULL;
}

static void site_json(struct out *out, const struct elf_file *file, const struct usdt_site *site)
{
	struct json json = json_begin_line(out, "usdt_site");
	const struct usdt_arg *unknown = site_unknown(site);

	json_string(&json, "file", file->name);
	json_string(&json, "provider", site->provider);
	json_string(&json, "name", site->name);
	list_json_address(&json, "address", site->address);
	if (site->offset)
		json_u64(&json, "offset", site->offset);
	if (site->semaphore)
		list_json_address(&json, "semaphore", site->semaphore);
	if (site->semaphore_offset)
		json_u64(&json, "semaphore_offset", site->semaphore_offset);
	json_open(&json, "arg_types", '[');
	for (unsigned int i = 0; i < site->arg_count; i++)
		json_string(&json, NULL, type_text(&site->args[i]).text);
	json_close(&json, ']');
	json_string(&json, "operands", site->operands);
	json_string(&json, "unknown_reason", unknown ? unknown->reason : NULL);
	json_bool(&json, "traceable", !site->unusable);
	json_string(&json, "reason", site->unusable);
	json_end_line(&json);
}

static void site_text(struct out *out, const struct usdt_site *site)
{
	const struct usdt_arg *unknown = site_unknown(site);

	out_printf(out, "0x%-10llx %-9s  ", site->address, site->semaphore ? "yes" : "no");
	out_text(out, site->provider, 0);
	out_string(out, ":");
	out_text(out, site->name, 0);
	out_string(out, "(");
	for (unsigned int i = 0; i < site->arg_count; i++)
		out_printf(out, "%s%s", i ? ", " : "", type_text(&site->args[i]).text);
	out_string(out, ")");
	if (site->unusable)
		out_printf(out, "  # not traceable: it %s", site->unusable);
	else if (unknown)
		out_printf(out, "  # arg%td %s", unknown - site->args + 1, unknown->reason);
	out_string(out, "\n");
}

/* A probe's sites come together. */
static int compare_sites(const void *left, const void *right)
{
	const struct usdt_site *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?:
		       strcmp(a->name, b->name) ?:
						  compare_u64(&a->address, &b->address);
}

static int list_usdt_in(struct listing *listing, struct elf_file *file)
{
	struct usdt_sites sites;
	int err = usdt_sites_init(&sites, file);

	if (err)
		return err;
	array_sort(sites.items, sites.count, sizeof(*sites.items), compare_sites);
	for (size_t i = 0; i < sites.count; i++) {
		if (listing->glob && !usdt_site_matches(&sites.items[i], listing->glob))
			continue;
		list_begin_row(listing, file, "ADDRESS      SEMAPHORE  PROBE\n");
		if (listing->format == FORMAT_JSON)
			site_json(listing->out, file, &sites.items[i]);
		else
			site_text(listing->out, &sites.items[i]);
	}
	if (!listing->rows && listing->glob)
		err = usdt_sites_suggest(&sites, listing->glob, &listing->near);
	if (sites.count)
		listing->hint = "leave out the glob to see them all";
	else if (!listing->hint)
		listing->hint =
			"probes come from <sys/sdt.h>, often by a build option such as --enable-dtrace";
	usdt_sites_deinit(&sites);
	return err;
}

const struct list_kind list_usdt = { "USDT probe", list_usdt_in };
