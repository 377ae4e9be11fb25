// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "elf/cpu.h"
#include "elf/namesakes.h"
#include "elf/suggest.h"
#include "elf/usdt.h"

#define NOTE_OWNER  "stapsdt"
#define NOTE_TYPE   3
#define PERF_PREFIX "sdt_"

struct note_head {
	u64 address;
	u64 base; /* where .stapsdt.base was when the note was written */
	u64 semaphore;
};

struct reader {
	struct elf_file *file;
	u64 base;
	struct namesakes names;
};

/* Reads "SIZE@", and returns the operand that follows. The oldest notes give no sizes. */
static const char *parse_type(const char *text, struct usdt_arg *arg)
{
	const char *digits = text + (*text == '-');
	char *end;
	u64 size = strtoull(digits, &end, 10);
	bool is_float = *end == 'f';

	if (end == digits || end[is_float] != '@') {
		arg->size = sizeof(u64);
		return text;
	}
	arg->is_float = is_float;
	arg->is_signed = *text == '-' && !is_float;
	arg->size = size <= 16 && !(size & (size - 1)) ? size : 0;
	return end + is_float + 1;
}

static size_t operand_length(const char *text)
{
	bool enclosed = false;
	size_t len;

	for (len = 0; text[len] && (enclosed || text[len] != ' '); len++)
		if (strchr(cpu.operand_brackets, text[len]))
			enclosed = text[len] == *cpu.operand_brackets;
	return len;
}

/* Of two general registers, an operand names only the first. */
static bool place_high_half(struct usdt_arg *arg, const char *text)
{
	struct iotrace_fetch *high = &arg->high;
	unsigned int next = arg->fetch.base + 1U - IOTRACE_REG_CPU;

	*high = arg->fetch;
	if (high->flags & IOTRACE_FETCH_MEMORY) {
		high->offset = (s64)((u64)high->offset + sizeof(u64));
		return true;
	}
	if (high->base == IOTRACE_REG_NONE) {
		high->offset = strchr(text, '-') ? -1 : 0;
		return true;
	}
	high->base++;
	return arg->fetch.size == sizeof(u64) && !high->offset &&
	       (high->base > IOTRACE_REG_VECTOR ||
		(next < cpu.general_registers && next != cpu.stack_register));
}

/* GCC writes a number that needs over 63 bits in hex, and with no mark of a constant. */
static bool parse_wide_constant(const char *text, struct usdt_arg *arg)
{
	size_t len = strncmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdef");
	u64 halves[2] = { 0 };

	if (arg->size != sizeof(halves) || len < 16 || len > 32 || text[2 + len])
		return false;
	for (const char *at = text + 2; *at; at++) {
		halves[1] = halves[1] << 4 | halves[0] >> 60;
		halves[0] = halves[0] << 4 | (*at <= '9' ? *at - '0' : *at - 'a' + 10);
	}
	arg->fetch = (struct iotrace_fetch){ .offset = (s64)halves[0], .size = sizeof(u64) };
	arg->high = (struct iotrace_fetch){ .offset = (s64)halves[1], .size = sizeof(u64) };
	return true;
}

static bool parse_operand(struct reader *reader, const char *text, struct usdt_arg *arg)
{
	u8 size = arg->size;
	bool known;

	if (parse_wide_constant(text, arg))
		return true;
	arg->size = min_u64(size, sizeof(u64));
	known = size && cpu_parse_operand(&reader->names, text, arg);
	arg->size = arg->is_extended ? 2 * sizeof(u64) : size;
	return known && (arg->size <= sizeof(u64) || place_high_half(arg, text));
}

static int parse_args(struct reader *reader, struct usdt_site *site)
{
	const char *at = site->operands + strspn(site->operands, " ");
	char text[ELF_MAX_NAME];

	reader->names.site = site->address;
	for (; *at && site->arg_count < USDT_MAX_ARGS; at += strspn(at, " ")) {
		struct usdt_arg *arg = &site->args[site->arg_count++];
		size_t len = operand_length(at);

		*(char *)mempcpy(text, at, len) = '\0';
		at += len;
		reader->names.failure = NULL;
		arg->known = parse_operand(reader, parse_type(text, arg), arg);
		if (!arg->known)
			arg->reason =
				reader->names.failure ?:
					"has a form that does not say where the value is; " USDT_REBUILD;
	}
	return reader->names.err;
}

/*
 * The kernel raises a semaphore in the first writable mapping of its page. lld may have the
 * segment before the semaphore's map that page too, until the loader makes it read-only.
 */
static const char *check_other_mappings(const struct elf_file *file, const Elf64_Phdr *own,
					struct usdt_site *site)
{
	const Elf64_Phdr *relro = elf_file_segment(file, PT_GNU_RELRO);
	u64 page_size = getpagesize(), page = site->semaphore_offset & -page_size;

	for (const Elf64_Phdr *other = file->segments; other < own; other++) {
		u64 address = other->p_vaddr + (page - other->p_offset);

		if (other->p_type != PT_LOAD || !(other->p_flags & PF_W) ||
		    page < (other->p_offset & -page_size) ||
		    page >= other->p_offset + other->p_filesz)
			continue;
		if (!relro || address < (relro->p_vaddr & -page_size) ||
		    address + page_size > relro->p_vaddr + relro->p_memsz)
			return "has a semaphore in a page that is mapped twice; " USDT_RELINK;
		site->only_once_loaded = true;
	}
	return NULL;
}

/* Sets the site's offsets, and returns why it is unusable, or NULL. */
static const char *place_site(const struct elf_file *file, struct usdt_site *site)
{
	const Elf64_Phdr *segment;
	u8 code[16];
	u64 offset;

	if (!elf_file_locate_code(file, site->address, 1, &site->offset))
		return "is not in the file's code";
	if (!cpu_is_nop(code, elf_file_read(file, site->address, code, sizeof(code))))
		return "is not on a nop";
	if (!site->semaphore)
		return NULL;
	segment = elf_file_locate(file, site->semaphore, sizeof(u16), &offset);
	if (!segment || !(segment->p_flags & PF_W))
		return "has a semaphore outside the file's writable data";
	if (!offset || offset % sizeof(u16))
		return "has a misaligned semaphore";
	site->semaphore_offset = offset;
	return check_other_mappings(file, segment, site);
}

static int fail_note(const struct elf_file *file)
{
	return fail(
		"'%s' is a damaged ELF file: a probe's note cannot be read; reinstall or rebuild it",
		file->name);
}

static int add_site(struct usdt_sites *sites, struct reader *reader, const Elf_Data *note)
{
	struct usdt_site site = { 0 };
	const char **strings[] = { &site.provider, &site.name, &site.operands };
	struct note_head head;
	size_t at = sizeof(head);
	u64 moved;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = elf_string_at(note, at);
		if (!*strings[i])
			return fail_note(reader->file);
		at += strlen(*strings[i]) + 1;
	}
	memcpy(&head, note->d_buf, sizeof(head));
	/* The linker dropped the code, and kept its note. */
	if (!head.address)
		return 0;
	if (sites->count == USDT_MAX_SITES)
		return fail("'%s' has over %u probe sites; build it with fewer", reader->file->name,
			    USDT_MAX_SITES);

	moved = head.base && reader->base ? reader->base - head.base : 0;
	site.address = head.address + moved;
	site.semaphore = head.semaphore ? head.semaphore + moved : 0;
	site.unusable = place_site(reader->file, &site);
	return parse_args(reader, &site) ?:
		       array_add(&sites->items, &sites->count, &site, sizeof(site));
}

int usdt_sites_init(struct usdt_sites *sites, struct elf_file *file)
{
	const Elf64_Shdr *base = elf64_getshdr(elf_file_section(file, ".stapsdt.base"));
	struct reader reader = { .file = file,
				 .base = base ? base->sh_addr : 0,
				 .names.file = file };
	Elf_Scn *section = elf_file_section(file, ".note.stapsdt");
	Elf_Data *data = elf_section_data(section);
	size_t at = 0, owner_at, body_at;
	GElf_Nhdr note;
	int err = section && !data ? fail_note(file) : 0;

	*sites = (struct usdt_sites){ 0 };
	while (!err && data && at < data->d_size) {
		char *bytes = data->d_buf;

		at = gelf_getnote(data, at, &note, &owner_at, &body_at);
		if (!at)
			err = fail_note(file);
		else if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
			 !memcmp(bytes + owner_at, NOTE_OWNER, sizeof(NOTE_OWNER)))
			err = add_site(sites, &reader,
				       &(Elf_Data){ .d_buf = bytes + body_at,
						    .d_size = note.n_descsz });
	}
	namesakes_deinit(&reader.names);
	if (err)
		usdt_sites_deinit(sites);
	return err;
}

void usdt_sites_deinit(struct usdt_sites *sites)
{
	free(sites->items);
	*sites = (struct usdt_sites){ 0 };
}

bool usdt_site_matches(const struct usdt_site *site, const char *glob)
{
	char whole[sizeof(PERF_PREFIX) + 2 * ELF_MAX_NAME];
	bool both = strchr(glob, ':');

	if (!both && !fnmatch(glob, site->name, 0))
		return true;
	snprintf(whole, sizeof(whole), PERF_PREFIX "%s%s%s", site->provider, both ? ":" : "",
		 both ? site->name : "");
	return !fnmatch(glob, whole + strlen(PERF_PREFIX), 0) ||
	       (!strncmp(glob, PERF_PREFIX, strlen(PERF_PREFIX)) && !fnmatch(glob, whole, 0));
}

int usdt_sites_suggest(const struct usdt_sites *sites, const char *glob, struct strings *near)
{
	const char *colon = strchr(glob, ':');
	char whole[2 * ELF_MAX_NAME];
	int err = 0;

	for (enum likeness how = 0; how < LIKENESS_COUNT; how++)
		for (size_t i = 0; !err && i < sites->count; i++) {
			const struct usdt_site *site = &sites->items[i];

			snprintf(whole, sizeof(whole), "%s:%s", site->provider, site->name);
			if (looks_like(colon ? colon + 1 : glob, site->name, how))
				err = suggest(near, whole);
		}
	return err;
}
