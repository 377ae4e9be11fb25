// SPDX-License-Identifier: GPL-2.0
#include <gelf.h>

#include "base/array.h"
#include "elf/cpu.h"
#include "elf/debug.h"
#include "elf/symbols.h"

#define MAX_VERSIONS   1024
#define MAX_NAMESAKES  256
#define VERSION_HIDDEN 0x8000

struct versions {
	Elf_Data *of_symbol;
	const char *names[MAX_VERSIONS];
};

static void read_versions(struct versions *versions, const struct elf_file *file)
{
	Elf_Scn *section = elf_file_section_of_type(file, SHT_GNU_verdef);
	Elf_Data *data = elf_section_data(section);
	GElf_Verdaux first;
	GElf_Verdef entry;
	u32 at = 0;

	versions->of_symbol = elf_section_data(elf_file_section_of_type(file, SHT_GNU_versym));
	for (int i = 0; i < MAX_VERSIONS && gelf_getverdef(data, (int)at, &entry) &&
			gelf_getverdaux(data, (int)(at + entry.vd_aux), &first);
	     i++) {
		if (entry.vd_ndx < MAX_VERSIONS && !(entry.vd_flags & VER_FLG_BASE))
			versions->names[entry.vd_ndx] =
				elf_string_at(elf_section_strings(file, section), first.vda_name);
		if (!entry.vd_next)
			return;
		at += entry.vd_next;
	}
}

static int append(struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
	symbols->name_bytes += strlen(symbol->name);
	if (symbols->count == ELF_MAX_SYMBOLS || symbols->name_bytes > ELF_MAX_NAME_BYTES)
		return fail("'%s' has over %u symbols or %u MiB of names; use a stripped copy",
			    symbols->file->name, ELF_MAX_SYMBOLS, ELF_MAX_NAME_BYTES >> 20);
	return array_add(&symbols->items, &symbols->count, symbol, sizeof(*symbol));
}

int elf_symbols_add_copy(struct elf_symbols *symbols, const struct elf_symbol *symbol)
{
	struct elf_symbol copy = *symbol;
	int err;

	copy.name = strdup(symbol->name);
	copy.owns_name = true;
	err = copy.name ? append(symbols, &copy) : fail_memory();
	if (err)
		free((char *)copy.name);
	return err;
}

static int add_symbol(struct elf_symbols *symbols, struct elf_symbol *symbol)
{
	/* .symtab spells a version as name@OLD or name@@DEFAULT. */
	const char *mark = strchr(symbol->name + 1, '@');
	int err = append(symbols, symbol);

	if (err || !mark)
		return err;
	symbol = &symbols->items[symbols->count - 1];
	symbol->outdated = mark[1] != '@';
	symbol->version = mark + (symbol->outdated ? 1 : 2);
	symbol->name = strndup(symbol->name, mark - symbol->name);
	symbol->owns_name = true;
	return symbol->name ? 0 : fail_memory();
}

/* arm64's $x and $d only mark where code and data begin. */
static bool is_marker(const struct elf_symbol *symbol)
{
	return symbol->type == STT_NOTYPE && symbol->binding == STB_LOCAL && *symbol->name == '$';
}

static int read_table(struct elf_symbols *symbols, const struct elf_file *file, u32 type)
{
	Elf_Scn *section = elf_file_section_of_type(file, type);
	const Elf_Data *strings = elf_section_strings(file, section);
	Elf_Data *data = elf_section_data(section);
	struct versions versions = { 0 };
	GElf_Versym version;
	GElf_Sym raw;
	u32 unit = 1;
	int err = 0;

	if (section && (!data || !strings))
		return fail("'%s' has a damaged symbol table, or one over %u MiB; rebuild it",
			    file->name, ELF_MAX_TABLE_SIZE >> 20);
	if (type == SHT_DYNSYM)
		read_versions(&versions, file);
	for (int i = 0; !err && gelf_getsym(data, i, &raw); i++) {
		struct elf_symbol symbol = {
			.address = raw.st_value,
			.size = raw.st_size,
			.name = elf_string_at(strings, raw.st_name),
			.type = GELF_ST_TYPE(raw.st_info),
			.binding = GELF_ST_BIND(raw.st_info),
			.exported = type == SHT_DYNSYM,
		};

		unit += symbol.type == STT_FILE;
		if (!symbol.name || !*symbol.name || raw.st_shndx == SHN_UNDEF ||
		    raw.st_shndx == SHN_ABS || is_marker(&symbol))
			continue;
		symbol.unit = symbol.binding == STB_LOCAL ? unit : 0;
		if (gelf_getversym(versions.of_symbol, i, &version) &&
		    (version & ~VERSION_HIDDEN) < MAX_VERSIONS) {
			symbol.version = versions.names[version & ~VERSION_HIDDEN];
			symbol.outdated = version & VERSION_HIDDEN;
		}
		err = add_symbol(symbols, &symbol);
	}
	return err;
}

int elf_symbols_init(struct elf_symbols *symbols, struct elf_file *file)
{
	bool has_own = elf_file_section_of_type(file, SHT_SYMTAB);
	const struct elf_file *debug = has_own ? NULL : elf_debug_file(file);
	int err;

	*symbols = (struct elf_symbols){ .file = file, .stripped = !has_own && !debug };
	err = read_table(symbols, file, SHT_DYNSYM);
	if (!err && !symbols->stripped)
		err = read_table(symbols, debug ?: file, SHT_SYMTAB);
	if (err)
		elf_symbols_deinit(symbols);
	return err;
}

void elf_symbols_deinit(struct elf_symbols *symbols)
{
	for (size_t i = 0; i < symbols->count; i++)
		if (symbols->items[i].owns_name)
			free((char *)symbols->items[i].name);
	free(symbols->items);
	free(symbols->slots);
	*symbols = (struct elf_symbols){ 0 };
}

int elf_symbol_compare(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;
	int order = compare_u64(a, b);

	order = order ?: (b->type != STT_NOTYPE) - (a->type != STT_NOTYPE);
	order = order ?: b->exported - a->exported;
	order = order ?: a->outdated - b->outdated;
	order = order ?: (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
	order = order ?: (a->binding == STB_LOCAL) - (b->binding == STB_LOCAL);
	order = order ?: (int)strlen(a->name) - (int)strlen(b->name);
	return order ?: strcmp(a->name, b->name);
}

const struct elf_symbol *elf_symbols_at(const struct elf_symbols *symbols, u64 address)
{
	const struct elf_symbol *best = NULL;

	for (size_t i = 0; i < symbols->count; i++) {
		const struct elf_symbol *symbol = &symbols->items[i];

		if (symbol->address == address && symbol->type != STT_TLS &&
		    (!best || elf_symbol_compare(symbol, best) < 0))
			best = symbol;
	}
	return best;
}

const struct elf_symbol *elf_symbols_named(const struct elf_symbols *symbols, const char *name)
{
	for (size_t i = 0; i < symbols->count; i++) {
		const struct elf_symbol *symbol = &symbols->items[i];

		if (symbol->type != STT_TLS && !symbol->outdated && !strcmp(symbol->name, name))
			return symbol;
	}
	return NULL;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare_u64(a, b) ?: b->exported - a->exported;
}

static int compare_slots(const void *a, const void *b)
{
	return strcmp(((const struct elf_slot *)a)->name, ((const struct elf_slot *)b)->name);
}

int elf_slots_each(const struct elf_file *file,
		   int (*each)(void *data, const struct elf_slot *slot), void *data)
{
	static const char *const sections[] = { ".rela.plt", ".rela.dyn" };
	Elf_Scn *table = elf_file_section_of_type(file, SHT_DYNSYM);
	const Elf_Data *strings = elf_section_strings(file, table);
	Elf_Data *symbols = elf_section_data(table);
	GElf_Rela entry;
	GElf_Sym raw;
	int err = 0;

	for (size_t at = 0; at < ARRAY_SIZE(sections); at++) {
		Elf_Data *entries = elf_section_data(elf_file_section(file, sections[at]));

		for (int i = 0; !err && gelf_getrela(entries, i, &entry); i++) {
			u32 type = GELF_R_TYPE(entry.r_info);
			struct elf_slot slot = { .address = entry.r_offset,
						 .of_plt = type == cpu.plt_relocation };

			if ((!slot.of_plt && type != cpu.got_relocation) ||
			    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &raw))
				continue;
			slot.name = elf_string_at(strings, raw.st_name);
			slot.imported = raw.st_shndx == SHN_UNDEF;
			slot.own = slot.imported ? 0 : raw.st_value;
			err = slot.name ? each(data, &slot) : 0;
		}
	}
	return err;
}

/* A slot of the PLT may be filled only at the first call. */
static int add_slot(void *data, const struct elf_slot *slot)
{
	struct elf_symbols *symbols = data;

	if (slot->of_plt || symbols->slot_count == ELF_MAX_SYMBOLS)
		return 0;
	return array_add(&symbols->slots, &symbols->slot_count, slot, sizeof(*slot));
}

int elf_symbols_index(struct elf_symbols *symbols)
{
	int err = elf_slots_each(symbols->file, add_slot, symbols);

	array_sort(symbols->slots, symbols->slot_count, sizeof(*symbols->slots), compare_slots);
	array_sort(symbols->items, symbols->count, sizeof(*symbols->items), compare_symbols);
	return err;
}

/* How many symbols have a name before @name, or with @through, not after it. */
static size_t rank_name(const struct elf_symbols *symbols, const char *name, bool through)
{
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = strcmp(symbols->items[middle].name, name);

		if (order < 0 || (through && !order))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *symbols, const char *name)
{
	size_t first = rank_name(symbols, name, false), end = rank_name(symbols, name, true);

	if (first == end || symbols->items[first].address != symbols->items[end - 1].address)
		return NULL;
	return &symbols->items[first];
}

const struct elf_symbol *elf_symbols_find_in(const struct elf_symbols *symbols, const char *name,
					     u32 unit)
{
	size_t first = rank_name(symbols, name, false), end = rank_name(symbols, name, true);
	const struct elf_symbol *global = NULL;

	if (end - first > MAX_NAMESAKES)
		return NULL;
	for (size_t i = first; i < end; i++) {
		const struct elf_symbol *symbol = &symbols->items[i];

		if (symbol->unit == unit)
			return symbol;
		if (!symbol->unit && !symbol->version)
			global = symbol;
	}
	return global;
}

u64 elf_symbols_slot(const struct elf_symbols *symbols, const char *name)
{
	const struct elf_slot key = { .name = name }, *slot = NULL;

	if (symbols->slot_count)
		slot = bsearch(&key, symbols->slots, symbols->slot_count, sizeof(key),
			       compare_slots);
	return slot ? slot->address : 0;
}
