// SPDX-License-Identifier: GPL-2.0
#include "elf/cursor.h"
#include "unwind/hotspot_code.h"

#define HEAPS_MAX    8
#define HOPS_MAX     1024
#define FREE_SEGMENT 0xff
#define INLINED_MAX  64
#define SYMBOL_SIZE  256

#define HAS_LINES	(1U << 0)
#define LINE_TABLE_SIZE (1U << 14)
#define LONG_LINE_ENTRY 0xff

/* A compressed number has at most five bytes, and ends with one below this. */
#define NUMBER_BYTES 5
#define NUMBER_MORE  192

/* Where a compiled method keeps what it knows of each call that it makes. */
struct scopes {
	u64 code;
	u64 pcs, pcs_end;
	u64 data, metadata;
};

static u32 take_number(const struct jvm *vm, struct cursor *cursor)
{
	u32 value = 0, byte = NUMBER_MORE;

	for (int i = 0; i < NUMBER_BYTES && byte >= NUMBER_MORE; i++) {
		byte = take_fixed(cursor, 1);
		value += (byte - vm->has_biased_numbers) << 6 * i;
	}
	return value;
}

/* The result is in two's complement. */
static u32 take_signed(const struct jvm *vm, struct cursor *cursor)
{
	u32 value = take_number(vm, cursor);

	return value >> 1 ^ -(value & 1);
}

/* The table has the steps from each line's first bytecode to the next's. Returns 0 if not known. */
static u32 jvm_line(struct jvm *vm, u64 table, u64 bytecode)
{
	u8 bytes[LINE_TABLE_SIZE];
	struct cursor cursor = cursor_at(bytes, jvm_read_some(vm, table, bytes, sizeof(bytes)), 0);
	u32 at = 0, line = 0, best_at = 0, best = 0;

	for (u8 step; (step = take_fixed(&cursor, 1));) {
		at += step == LONG_LINE_ENTRY ? take_signed(vm, &cursor) : step >> 3;
		line += step == LONG_LINE_ENTRY ? take_signed(vm, &cursor) : step & 7;
		if (at == bytecode)
			return line;
		if (at < bytecode && at >= best_at) {
			best_at = at;
			best = line;
		}
	}
	return cursor.bad ? 0 : best;
}

static void jvm_symbol(struct jvm *vm, u64 symbol, char text[SYMBOL_SIZE])
{
	u64 len = jvm_field(vm, symbol, JVM_SYMBOL_LENGTH, sizeof(u16));

	jvm_string(vm, symbol + vm->facts[JVM_SYMBOL_TEXT], text, min_u64(len + 1, SYMBOL_SIZE));
}

/* Java 8 keeps a mark in the lowest bit. */
static void jvm_constant(struct jvm *vm, u64 pool, u64 index, char text[SYMBOL_SIZE])
{
	u64 slot = pool + vm->facts[JVM_POOL_SIZEOF] + index * sizeof(u64);

	jvm_symbol(vm, jvm_number(vm, slot, sizeof(u64)) & ~1ULL, text);
}

/* A class that was made at run time has its address in its name. */
static void jvm_class_name(struct jvm *vm, u64 holder, char name[SYMBOL_SIZE])
{
	char *address;

	jvm_symbol(vm, jvm_pointer(vm, holder, JVM_CLASS_NAME), name);
	address = strstr(name, "+0x") ?: strstr(name, "/0x");
	if (address)
		*address = '\0';
	for (char *at = name; (at = strchr(at, '/'));)
		*at = '.';
}

void jvm_add_method(struct jvm *vm, struct lines *lines, u64 method, u64 bytecode)
{
	u64 body = jvm_pointer(vm, method, JVM_METHOD_BODY);
	u64 pool = jvm_pointer(vm, body, JVM_BODY_POOL),
	    holder = jvm_pointer(vm, pool, JVM_POOL_CLASS);
	u64 size = jvm_field(vm, body, JVM_BODY_CODE_SIZE, sizeof(u16));
	u64 source = jvm_has(vm, JVM_POOL_SOURCE) ?
			     jvm_field(vm, pool, JVM_POOL_SOURCE, sizeof(u16)) :
			     jvm_field(vm, holder, JVM_CLASS_SOURCE, sizeof(u16));
	char type[SYMBOL_SIZE], name[SYMBOL_SIZE], file[SYMBOL_SIZE] = "java";
	u32 line = 0;

	jvm_class_name(vm, holder, type);
	jvm_constant(vm, pool, jvm_field(vm, body, JVM_BODY_NAME, sizeof(u16)), name);
	if (source)
		jvm_constant(vm, pool, source, file);
	if (source && bytecode < size && (jvm_field(vm, body, JVM_BODY_FLAGS, 1) & HAS_LINES))
		line = jvm_line(vm, body + vm->facts[JVM_BODY_SIZEOF] + size, bytecode);
	if (line)
		lines_add(lines, "%s.%s (%s:%u)", type, name, file, line);
	else
		lines_add(lines, "%s.%s (%s)", type, name, file);
}

static u64 jvm_offset(struct jvm *vm, u64 blob, enum jvm_fact field)
{
	return jvm_field(vm, blob, field, sizeof(u32));
}

/* These were all inside the blob until Java 23 moved some out, and Java 25 the rest. */
static struct scopes jvm_scopes(struct jvm *vm, u64 blob)
{
	bool is_apart = jvm_has(vm, JVM_CODE_IMMUTABLE);
	u64 base = is_apart ? jvm_pointer(vm, blob, JVM_CODE_IMMUTABLE) : blob;
	struct scopes scopes = { .pcs = base + jvm_offset(vm, blob, JVM_CODE_PCS_OFFSET) };

	scopes.code = jvm_has(vm, JVM_BLOB_CODE) ?
			      jvm_pointer(vm, blob, JVM_BLOB_CODE) :
			      blob + jvm_offset(vm, blob, JVM_BLOB_CODE_OFFSET);
	scopes.data = jvm_has(vm, JVM_CODE_SCOPES) ?
			      jvm_pointer(vm, blob, JVM_CODE_SCOPES) :
			      base + jvm_offset(vm, blob, JVM_CODE_SCOPES_OFFSET);
	scopes.pcs_end = is_apart ? scopes.data :
				    blob + jvm_offset(vm, blob, JVM_CODE_PCS_END_OFFSET);
	if (jvm_has(vm, JVM_BLOB_MUTABLE))
		scopes.metadata = jvm_pointer(vm, blob, JVM_BLOB_MUTABLE) +
				  jvm_offset(vm, blob, JVM_BLOB_RELOCATION_SIZE);
	else if (is_apart)
		scopes.metadata = blob + jvm_offset(vm, blob, JVM_BLOB_DATA_OFFSET) +
				  jvm_field(vm, blob, JVM_CODE_METADATA_OFFSET, sizeof(u16));
	else
		scopes.metadata = blob + jvm_offset(vm, blob, JVM_CODE_METADATA_OFFSET);
	return scopes;
}

/* Returns the offset of the innermost scope of the call that returns to @pc, or 0. */
static u32 jvm_scope_at(struct jvm *vm, const struct scopes *scopes, u64 pc)
{
	u64 size = vm->facts[JVM_PC_SIZEOF], low = 0;
	u64 high = size ? (scopes->pcs_end - scopes->pcs) / size : 0;

	while (low < high && !vm->failed) {
		u64 middle = low + (high - low) / 2, entry = scopes->pcs + middle * size;
		u64 at = scopes->code + (s32)jvm_offset(vm, entry, JVM_PC_OFFSET);

		if (at == pc)
			return jvm_offset(vm, entry, JVM_PC_SCOPE);
		if (at < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope begins with its caller's offset, and then its method and bytecode, counted from 1. */
static bool jvm_add_scopes(struct jvm *vm, struct lines *lines, const struct jvm_blob *blob, u64 pc)
{
	const struct scopes scopes = jvm_scopes(vm, blob->address);
	u32 scope = jvm_scope_at(vm, &scopes, pc);
	u64 method = 0;

	for (int i = 0; scope && i < INLINED_MAX; i++) {
		u8 bytes[3 * NUMBER_BYTES];
		size_t len = jvm_read_some(vm, scopes.data + scope, bytes, sizeof(bytes));
		struct cursor cursor = cursor_at(bytes, len, 0);
		u32 bytecode;

		scope = take_number(vm, &cursor);
		method = jvm_number(vm,
				    scopes.metadata + (take_number(vm, &cursor) - 1) * sizeof(u64),
				    sizeof(u64));
		bytecode = take_number(vm, &cursor);
		jvm_add_method(vm, lines, method, bytecode - !!bytecode);
	}
	return !scope && method == blob->method && !vm->failed;
}

void jvm_add_compiled(struct jvm *vm, struct lines *lines, const struct jvm_blob *blob, u64 pc)
{
	size_t before = lines->len;

	if (vm->failed || (pc && jvm_add_scopes(vm, lines, blob, pc)))
		return;
	vm->failed = false;
	lines->len = before;
	jvm_add_method(vm, lines, blob->method, NO_BYTECODE);
}

/* The heap's map has a byte for each segment, which leads towards the first of its block. */
static u64 jvm_blob_in(struct jvm *vm, u64 heap, u64 address)
{
	u64 memory = heap + vm->facts[JVM_HEAP_MEMORY],
	    low = jvm_pointer(vm, memory, JVM_SPACE_LOW);
	u64 map, shift, segment;

	if (address < low || address >= jvm_pointer(vm, memory, JVM_SPACE_HIGH))
		return 0;
	map = jvm_pointer(vm, heap + vm->facts[JVM_HEAP_MAP], JVM_SPACE_LOW);
	shift = jvm_offset(vm, heap, JVM_HEAP_SHIFT) % 64;
	segment = (address - low) >> shift;
	for (int i = 0; i < HOPS_MAX; i++) {
		u64 back = jvm_number(vm, map + segment, 1), block = low + (segment << shift);

		if (back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return jvm_field(vm, block, JVM_BLOCK_USED, 1) ?
				       block + vm->facts[JVM_BLOCK_SIZEOF] :
				       0;
		segment -= back;
	}
	return 0;
}

static u64 jvm_blob_at(struct jvm *vm, u64 address)
{
	u64 heaps, count, items, blob = 0;

	if (!jvm_has(vm, JVM_HEAPS))
		return jvm_blob_in(vm, jvm_pointer(vm, 0, JVM_HEAP), address);
	heaps = jvm_pointer(vm, 0, JVM_HEAPS);
	count = min_u64(jvm_offset(vm, heaps, JVM_ARRAY_LENGTH), HEAPS_MAX);
	items = jvm_pointer(vm, heaps, JVM_ARRAY_ITEMS);
	for (u64 i = 0; i < count && !blob; i++)
		blob = jvm_blob_in(vm, jvm_number(vm, items + i * sizeof(u64), sizeof(u64)),
				   address);
	return blob;
}

bool jvm_find_blob(struct jvm *vm, u64 address, struct jvm_blob *blob)
{
	*blob = (struct jvm_blob){ .address = jvm_blob_at(vm, address) };
	if (!blob->address)
		return false;
	blob->size = jvm_offset(vm, blob->address, JVM_BLOB_SIZE);
	blob->frame_size = jvm_offset(vm, blob->address, JVM_BLOB_FRAME_SIZE) * sizeof(u64);
	/* The JVM has -1 for some stubs. */
	if (blob->frame_size > INT32_MAX)
		blob->frame_size = 0;
	jvm_string(vm, jvm_pointer(vm, blob->address, JVM_BLOB_NAME), blob->name,
		   sizeof(blob->name));
	if (!strcmp(blob->name, "nmethod") || !strcmp(blob->name, "native nmethod"))
		blob->method = jvm_pointer(vm, blob->address, JVM_CODE_METHOD);
	return !vm->failed && address - blob->address < blob->size;
}
