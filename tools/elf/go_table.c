// SPDX-License-Identifier: GPL-2.0
#include <gelf.h>
#include <stdlib.h>

#include "elf/go_table.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* In words of the runtime's moduledata, which begins with the header's address and the parts. */
#define MODULE_TEXT	 22
#define MODULE_DATA_1_18 38
#define MODULE_DATA_1_20 40
#define MODULE_WORDS	 41

#define MIN_HEADER_SIZE 64
#define MAX_PADDING	256
#define MAX_TRIES	4096

/* Among the values and the data that follow a function's record. */
#define INDEX_OF_CALLS 2
#define INDEX_OF_TREE  3

struct go_header {
	u32 magic;
	u8 zeros[2], step, pointer_size;
	u64 functions, files;
	u64 text;	    /* is not there before 1.18 */
	u64 parts[GO_DATA]; /* from the header */
};

struct go_slice {
	u64 address, count, room;
};

bool elf_file_is_go(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo") ||
	       elf_file_section(file, ".note.go.buildid") || elf_file_section(file, ".gopclntab");
}

/* The inlined calls have no end of their own. The rest of the table follows them, or nothing. */
static u64 data_size(const struct elf_file *file, u64 address, u64 header)
{
	const Elf64_Phdr *segment = elf_file_locate(file, address, 1, NULL);
	u64 size = segment ? segment->p_vaddr + segment->p_filesz - address : 0;

	return min_u64(size, header - address);
}

/* LLVM's linker leaves zeros where the loader is to put an address. */
static void relocate(const struct elf_file *file, u64 address, u64 *words, size_t count)
{
	Elf_Data *entries = elf_section_data(elf_file_section(file, ".rela.dyn"));
	GElf_Rela entry;

	for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
		u64 index = (entry.r_offset - address) / sizeof(*words);

		if (index < count && !GELF_R_SYM(entry.r_info))
			words[index] = entry.r_addend;
	}
}

/* With @data 0, it has no GO_DATA. */
static struct go_table *copy_table(const struct elf_file *file, const u64 *module,
				   const struct go_header *header, u64 data)
{
	const struct go_slice *slices = (const void *)(module + 1);
	struct go_table head = { .text = module[MODULE_TEXT],
				 .count = header->functions,
				 .step = header->step,
				 .data = data ?: module[MODULE_TEXT],
				 .is_before_1_20 = header->magic != MAGIC_1_20,
				 .is_before_1_18 = header->magic == MAGIC_1_16 };
	struct go_table *table;
	size_t used = 0;

	for (int i = 0; i < GO_PARTS; i++) {
		/* Where a part's count is not of bytes, the next part shows its end. */
		u64 size = i == GO_DATA	 ? (data ? data_size(file, data, module[0]) : 0) :
			   i == GO_UNITS ? slices[i + 1].address - slices[i].address :
					   slices[i].count;

		if (size > min_u64(file->size, ELF_MAX_TABLE_SIZE - used))
			return NULL;
		head.parts[i].at = used;
		head.parts[i].size = size;
		used += ALIGN_UP(size, sizeof(u64));
	}
	head.size = sizeof(head) + used;
	head.count = min_u64(head.count, head.parts[GO_FUNCTIONS].size / sizeof(u64));
	table = calloc(1, head.size);
	if (!table)
		return NULL;
	*table = head;
	for (int i = 0; i < GO_PARTS; i++)
		table->parts[i].size = elf_file_read(file, i == GO_DATA ? data : slices[i].address,
						     table->bytes + head.parts[i].at,
						     head.parts[i].size);
	if (table->is_before_1_18)
		relocate(file, slices[GO_FUNCTIONS].address,
			 (void *)(table->bytes + table->parts[GO_FUNCTIONS].at),
			 table->parts[GO_FUNCTIONS].size / sizeof(u64));
	return table;
}

/* Before 1.18, only the functions say where their trees of inlined calls are. */
static struct go_table *read_table(const struct elf_file *file, const u64 *module,
				   const struct go_header *header)
{
	struct go_function function;
	struct go_table *table;
	u32 first = UINT32_MAX;

	if (header->magic != MAGIC_1_16)
		return copy_table(
			file, module, header,
			module[header->magic == MAGIC_1_18 ? MODULE_DATA_1_18 : MODULE_DATA_1_20]);
	table = copy_table(file, module, header, 0);
	for (u64 i = 0; table && i < table->count; i++)
		if (go_table_function(table, i, &function))
			first = min_u64(first, function.tree);
	if (first == UINT32_MAX)
		return table;
	free(table);
	return copy_table(file, module, header, module[MODULE_TEXT] + first);
}

/* Whether these words could point to a header, and to two parts that come straight after it. */
static bool may_be_module(const u64 *words)
{
	const struct go_slice *names = (const void *)(words + 1), *units = names + 1;

	return names->count && names->count == names->room &&
	       names->address - words[0] - MIN_HEADER_SIZE < MAX_PADDING &&
	       units->address - names->address - names->count < MAX_PADDING;
}

static bool read_header(const struct elf_file *file, const u64 *module, struct go_header *header)
{
	const struct go_slice *slices = (const void *)(module + 1);

	if (elf_file_read(file, module[0], header, sizeof(*header)) != sizeof(*header))
		return false;
	if (header->magic == MAGIC_1_16)
		memmove(header->parts, (u8 *)header + offsetof(struct go_header, text),
			sizeof(header->parts));
	for (int i = 0; i < GO_DATA; i++)
		if (slices[i].address != module[0] + header->parts[i])
			return false;
	return (header->magic == MAGIC_1_16 || header->magic == MAGIC_1_18 ||
		header->magic == MAGIC_1_20) &&
	       header->step && header->pointer_size == sizeof(u64);
}

static struct go_table *search_segment(const struct elf_file *file, u64 address, size_t count)
{
	u64 *words = calloc(count + 1, sizeof(*words));
	struct go_table *table = NULL;
	struct go_header header;
	int tries = 0;

	if (!words)
		return NULL;
	elf_file_read(file, address, words, count * sizeof(*words));
	relocate(file, address, words, count);
	for (size_t i = 0; i + MODULE_WORDS <= count && tries < MAX_TRIES; i++) {
		if (!may_be_module(&words[i]))
			continue;
		tries++;
		if (read_header(file, &words[i], &header)) {
			table = read_table(file, &words[i], &header);
			break;
		}
	}
	free(words);
	return table;
}

/*
 * An outside linker may merge the table's section into another, and only the moduledata says where
 * the code and the inlined calls are. So this looks for that, which has no symbol either.
 */
struct go_table *go_table_read(const struct elf_file *file)
{
	u64 budget = min_u64(file->size, ELF_MAX_TABLE_SIZE);
	struct go_table *table = NULL;

	for (size_t i = file->segment_count; i-- && !table;) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
		    segment->p_filesz > budget)
			continue;
		budget -= segment->p_filesz;
		table = search_segment(file, ALIGN_UP(segment->p_vaddr, sizeof(u64)),
				       segment->p_filesz / sizeof(u64));
	}
	return table;
}

struct cursor go_table_cursor(const struct go_table *table, enum go_part part, u64 offset)
{
	return cursor_at(table->bytes + table->parts[part].at, table->parts[part].size, offset);
}

const char *go_table_string(const struct go_table *table, enum go_part part, u64 offset)
{
	const Elf_Data strings = { .d_buf = (void *)(table->bytes + table->parts[part].at),
				   .d_size = table->parts[part].size };

	return elf_string_at(&strings, offset);
}

static size_t word_size(const struct go_table *table)
{
	return table->is_before_1_18 ? 8 : 4;
}

/* The part begins with each function's start and its record's place, and then the last's end. */
static u64 start_of(const struct go_table *table, u64 index)
{
	struct cursor entry = go_table_cursor(table, GO_FUNCTIONS, index * 2 * word_size(table));

	return (table->is_before_1_18 ? 0 : table->text) + take_fixed(&entry, word_size(table));
}

/* Takes an array of @count numbers, and gives one of them. */
static u32 take_one_of(struct cursor *record, u64 count, u64 index, u32 absent)
{
	struct cursor array = take_part(record, count * 4);

	take_part(&array, index * 4);
	return index < count ? take_fixed(&array, 4) : absent;
}

/* Takes the aligned pointers that end a record before 1.18. */
static u32 take_old_tree(const struct go_table *table, struct cursor *record, u64 count)
{
	struct cursor array;
	u64 address;

	take_part(record, count && record->at ? (record->at - table->bytes) % sizeof(u64) : 0);
	array = take_part(record, count * sizeof(u64));
	take_part(&array, INDEX_OF_TREE * sizeof(u64));
	address = count > INDEX_OF_TREE ? take_fixed(&array, sizeof(u64)) : 0;
	return min_u64(address - table->data, UINT32_MAX);
}

/* Go 1.16 has no flags, and its runtime knows these functions by name. */
static u8 old_flags(const char *name)
{
	static const struct {
		const char *name;
		u8 flags;
	} known[] = {
		{ "runtime.goexit", GO_OUTERMOST },
		{ "runtime.mstart", GO_OUTERMOST },
		{ "runtime.rt0_go", GO_OUTERMOST },
		{ "runtime.mcall", GO_SWITCHES_STACK },
		{ "runtime.morestack", GO_SWITCHES_STACK },
		{ "runtime.systemstack", GO_SWITCHES_STACK },
		{ "runtime.asmcgocall", GO_SWITCHES_STACK },
		{ "runtime.cgocallback", GO_SWITCHES_STACK },
	};

	for (size_t i = 0; name && i < ARRAY_SIZE(known); i++)
		if (!strcmp(name, known[i].name))
			return GO_ASSEMBLY | known[i].flags;
	return GO_ASSEMBLY;
}

bool go_table_function(const struct go_table *table, u64 index, struct go_function *function)
{
	size_t word = word_size(table);
	struct cursor entry = go_table_cursor(table, GO_FUNCTIONS, (2 * index + 1) * word);
	struct cursor record = go_table_cursor(table, GO_FUNCTIONS, take_fixed(&entry, 4) + word);
	u64 end = start_of(table, index + 1), value_count, data_count;

	function->address = start_of(table, index);
	function->room = end - function->address;
	function->name = go_table_string(table, GO_NAMES, take_fixed(&record, 4));
	/* The size of its arguments, and where it runs deferred calls. */
	take_part(&record, 8);
	function->depths = take_fixed(&record, 4);
	function->files = take_fixed(&record, 4);
	function->lines = take_fixed(&record, 4);
	value_count = take_fixed(&record, 4);
	function->unit = take_fixed(&record, 4);
	/* From 1.20 its first line, and then its kind. */
	take_part(&record, table->is_before_1_20 ? 1 : 5);
	function->flags = take_fixed(&record, 2);
	data_count = take_fixed(&record, 1);
	function->calls = take_one_of(&record, value_count, INDEX_OF_CALLS, 0);
	if (table->is_before_1_18) {
		function->flags |= old_flags(function->name);
		function->tree = take_old_tree(table, &record, data_count);
	} else {
		function->tree = take_one_of(&record, data_count, INDEX_OF_TREE, UINT32_MAX);
	}
	return !entry.bad && !record.bad && function->name && end > function->address;
}

bool go_table_function_at(const struct go_table *table, u64 address, struct go_function *function)
{
	u64 low = 0, high = table->count;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_table_function(table, low - 1, function) &&
	       address - function->address < function->room;
}

/*
 * Each pair of numbers is a change of the value, and the length of the code for which it then
 * holds. Goes on until that passes @offset, and returns how far it got.
 */
static u64 follow(const struct go_table *table, u32 values, u64 offset, u32 *value)
{
	struct cursor cursor = go_table_cursor(table, GO_VALUES, values);
	u64 end = 0;

	for (*value = UINT32_MAX; values && end <= offset;) {
		u32 change = take_leb(&cursor);
		u32 length = change || !end ? take_leb(&cursor) : 0;

		if (!length)
			break;
		*value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (u64)length * table->step;
	}
	return end;
}

int go_function_value(const struct go_table *table, const struct go_function *function, u32 values,
		      u64 offset)
{
	u32 value;

	if (offset >= function->room || follow(table, values, offset, &value) <= offset)
		return -1;
	return (int)value;
}

u64 go_function_size(const struct go_table *table, const struct go_function *function)
{
	u32 value;

	return min_u64(follow(table, function->depths, function->room, &value), function->room);
}
