// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "elf/symbols.h"
#include "unwind/hotspot_vm.h"

#define ENTRIES_MAX 8192
#define NAME_SIZE   48
/* From this release on, the JVM's compressed numbers avoid the byte 0. */
#define BIASED_SINCE 20

/* A field has moved between a class and its base, so a fact may have two rows. */
static const struct {
	const char *type, *field; /* no field stands for the type's size */
	enum jvm_fact fact;
} wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", JVM_VERSION },
	{ "CodeCache", "_heap", JVM_HEAP },
	{ "CodeCache", "_heaps", JVM_HEAPS },
	{ "GrowableArrayBase", "_len", JVM_ARRAY_LENGTH },
	{ "GenericGrowableArray", "_len", JVM_ARRAY_LENGTH },
	{ "GrowableArray<int>", "_data", JVM_ARRAY_ITEMS },
	{ "CodeHeap", "_memory", JVM_HEAP_MEMORY },
	{ "CodeHeap", "_segmap", JVM_HEAP_MAP },
	{ "CodeHeap", "_log2_segment_size", JVM_HEAP_SHIFT },
	{ "VirtualSpace", "_low", JVM_SPACE_LOW },
	{ "VirtualSpace", "_high", JVM_SPACE_HIGH },
	{ "HeapBlock::Header", "_used", JVM_BLOCK_USED },
	{ "HeapBlock", "", JVM_BLOCK_SIZEOF },
	{ "AbstractInterpreter", "_code", JVM_INTERPRETER },
	{ "StubQueue", "_stub_buffer", JVM_QUEUE_START },
	{ "StubQueue", "_buffer_limit", JVM_QUEUE_SIZE },
	{ "StubRoutines", "_call_stub_return_address", JVM_CALL_STUB_RETURN },
	{ "CodeBlob", "_name", JVM_BLOB_NAME },
	{ "CodeBlob", "_size", JVM_BLOB_SIZE },
	{ "CodeBlob", "_frame_size", JVM_BLOB_FRAME_SIZE },
	{ "CodeBlob", "_code_begin", JVM_BLOB_CODE },
	{ "CodeBlob", "_code_offset", JVM_BLOB_CODE_OFFSET },
	{ "CodeBlob", "_data_offset", JVM_BLOB_DATA_OFFSET },
	{ "CodeBlob", "_mutable_data", JVM_BLOB_MUTABLE },
	{ "CodeBlob", "_relocation_size", JVM_BLOB_RELOCATION_SIZE },
	{ "nmethod", "_method", JVM_CODE_METHOD },
	{ "CompiledMethod", "_method", JVM_CODE_METHOD },
	{ "nmethod", "_compile_id", JVM_CODE_ID },
	{ "nmethod", "_stub_offset", JVM_CODE_STUBS_OFFSET },
	{ "nmethod", "_orig_pc_offset", JVM_CODE_SAVED_PC_OFFSET },
	{ "nmethod", "_metadata_offset", JVM_CODE_METADATA_OFFSET },
	{ "nmethod", "_immutable_data", JVM_CODE_IMMUTABLE },
	{ "CompiledMethod", "_scopes_data_begin", JVM_CODE_SCOPES },
	{ "nmethod", "_scopes_data_offset", JVM_CODE_SCOPES_OFFSET },
	{ "nmethod", "_scopes_pcs_offset", JVM_CODE_PCS_OFFSET },
	{ "nmethod", "_dependencies_offset", JVM_CODE_PCS_END_OFFSET },
	{ "PcDesc", "_pc_offset", JVM_PC_OFFSET },
	{ "PcDesc", "_scope_decode_offset", JVM_PC_SCOPE },
	{ "PcDesc", "", JVM_PC_SIZEOF },
	{ "Method", "_constMethod", JVM_METHOD_BODY },
	{ "ConstMethod", "_constants", JVM_BODY_POOL },
	{ "ConstMethod", "_flags", JVM_BODY_FLAGS },
	{ "ConstMethod", "_flags._flags", JVM_BODY_FLAGS },
	{ "ConstMethod", "_code_size", JVM_BODY_CODE_SIZE },
	{ "ConstMethod", "_name_index", JVM_BODY_NAME },
	{ "ConstMethod", "", JVM_BODY_SIZEOF },
	{ "ConstantPool", "_pool_holder", JVM_POOL_CLASS },
	{ "ConstantPool", "_source_file_name_index", JVM_POOL_SOURCE },
	{ "ConstantPool", "", JVM_POOL_SIZEOF },
	{ "Klass", "_name", JVM_CLASS_NAME },
	{ "InstanceKlass", "_source_file_name_index", JVM_CLASS_SOURCE },
	{ "Symbol", "_length", JVM_SYMBOL_LENGTH },
	{ "Symbol", "_body", JVM_SYMBOL_TEXT },
};

struct exports {
	struct jvm *vm;
	struct elf_symbols symbols;
	u64 bias;
};

size_t jvm_read_some(struct jvm *vm, u64 address, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const struct iovec local = { to, size }, remote = { (void *)address, size };
	ssize_t len = vm->failed ? -1 : process_vm_readv((pid_t)vm->pid, &local, 1, &remote, 1, 0);

	vm->failed = len <= 0;
	return vm->failed ? 0 : len;
}

u64 jvm_number(struct jvm *vm, u64 address, size_t size)
{
	u64 value = 0;

	vm->failed = jvm_read_some(vm, address, &value, size) != size;
	return vm->failed ? 0 : value;
}

u64 jvm_field(struct jvm *vm, u64 base, enum jvm_fact field, size_t size)
{
	vm->failed |= !jvm_has(vm, field);
	return jvm_number(vm, base + vm->facts[field], size);
}

void jvm_string(struct jvm *vm, u64 address, char *to, size_t size)
{
	to[jvm_read_some(vm, address, to, size - 1)] = '\0';
}

/* Reads the variable gHotSpotVM@name. */
static u64 exported(const struct exports *exports, const char *name)
{
	const struct elf_symbol *symbol;
	char whole[64];

	snprintf(whole, sizeof(whole), "gHotSpotVM%s", name);
	symbol = elf_symbols_named(&exports->symbols, whole);
	exports->vm->failed |= !symbol;
	return symbol ? jvm_number(exports->vm, exports->bias + symbol->address, sizeof(u64)) : 0;
}

/* False at the entry that ends a table. */
static bool jvm_name_at(struct jvm *vm, u64 place, char name[NAME_SIZE])
{
	u64 address = jvm_number(vm, place, sizeof(u64));

	if (address)
		jvm_string(vm, address, name, NAME_SIZE);
	return address && !vm->failed;
}

/* Returns NULL if that is not wanted. */
static u64 *jvm_fact_for(struct jvm *vm, const char *type, const char *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!strcmp(wanted[i].type, type) && !strcmp(wanted[i].field, field))
			return &vm->facts[wanted[i].fact];
	return NULL;
}

static void jvm_read_fields(struct jvm *vm, const struct exports *exports)
{
	u64 entry = exported(exports, "Structs");
	u64 stride = exported(exports, "StructEntryArrayStride");
	u64 type_at = exported(exports, "StructEntryTypeNameOffset");
	u64 field_at = exported(exports, "StructEntryFieldNameOffset");
	u64 is_static_at = exported(exports, "StructEntryIsStaticOffset");
	u64 offset_at = exported(exports, "StructEntryOffsetOffset");
	u64 address_at = exported(exports, "StructEntryAddressOffset");
	char type[NAME_SIZE], field[NAME_SIZE];

	for (int i = 0; i < ENTRIES_MAX && jvm_name_at(vm, entry + type_at, type) &&
			jvm_name_at(vm, entry + field_at, field);
	     i++, entry += stride) {
		u64 *fact = jvm_fact_for(vm, type, field);

		if (fact && jvm_number(vm, entry + is_static_at, sizeof(u32)))
			*fact = jvm_number(vm, entry + address_at, sizeof(u64));
		else if (fact)
			*fact = jvm_number(vm, entry + offset_at, sizeof(u64));
	}
}

static void jvm_read_sizes(struct jvm *vm, const struct exports *exports)
{
	u64 entry = exported(exports, "Types"), stride = exported(exports, "TypeEntryArrayStride");
	u64 type_at = exported(exports, "TypeEntryTypeNameOffset");
	u64 size_at = exported(exports, "TypeEntrySizeOffset");
	char type[NAME_SIZE];

	for (int i = 0; i < ENTRIES_MAX && jvm_name_at(vm, entry + type_at, type);
	     i++, entry += stride) {
		u64 *fact = jvm_fact_for(vm, type, "");

		if (fact)
			*fact = jvm_number(vm, entry + size_at, sizeof(u64));
	}
}

/* A mapping begins at a page, and its segment need not. */
static bool find_bias(const struct elf_file *file, const struct map *map, u64 *bias)
{
	const Elf64_Phdr *at, *end = file->segments + file->segment_count;

	for (at = file->segments; at < end; at++)
		if (at->p_type == PT_LOAD && (at->p_flags & PF_X) &&
		    map->offset + getpagesize() > at->p_offset &&
		    map->offset < at->p_offset + at->p_filesz) {
			*bias = map->start - map->offset + at->p_offset - at->p_vaddr;
			return true;
		}
	return false;
}

bool jvm_init(struct jvm *vm, u32 pid, struct elf_file *file, const struct map *map)
{
	struct exports exports = { .vm = vm };

	*vm = (struct jvm){ .pid = pid };
	memset(vm->facts, 0xff, sizeof(vm->facts));
	if (!find_bias(file, map, &exports.bias) || elf_symbols_init(&exports.symbols, file))
		return false;
	jvm_read_fields(vm, &exports);
	jvm_read_sizes(vm, &exports);
	elf_symbols_deinit(&exports.symbols);
	/* Java 8, which has one heap of code, calls its JVM release 25. */
	vm->has_biased_numbers = jvm_has(vm, JVM_HEAPS) &&
				 jvm_field(vm, 0, JVM_VERSION, sizeof(u32)) >= BIASED_SINCE;
	return !vm->failed && jvm_has(vm, JVM_BLOCK_SIZEOF) && jvm_has(vm, JVM_BODY_SIZEOF) &&
	       jvm_has(vm, JVM_POOL_SIZEOF);
}
