/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the memory of a running HotSpot JVM. For its own debuggers, a JVM exports tables that say
 * where each field of its structures is. The process is not stopped, and nothing in it is trusted.
 */
#ifndef UNWIND_HOTSPOT_VM_H
#define UNWIND_HOTSPOT_VM_H

#include "elf/file.h"
#include "sys/maps.h"

/* Each is an offset, the address of a static field, or a size. Some are only in some releases. */
enum jvm_fact {
	JVM_VERSION,
	JVM_HEAP,
	JVM_HEAPS,
	JVM_ARRAY_LENGTH,
	JVM_ARRAY_ITEMS,
	JVM_HEAP_MEMORY,
	JVM_HEAP_MAP,
	JVM_HEAP_SHIFT,
	JVM_SPACE_LOW,
	JVM_SPACE_HIGH,
	JVM_BLOCK_USED,
	JVM_BLOCK_SIZEOF,
	JVM_INTERPRETER,
	JVM_QUEUE_START,
	JVM_QUEUE_SIZE,
	JVM_CALL_STUB_RETURN,
	JVM_BLOB_NAME,
	JVM_BLOB_SIZE,
	JVM_BLOB_FRAME_SIZE,
	JVM_BLOB_CODE,
	JVM_BLOB_CODE_OFFSET,
	JVM_BLOB_DATA_OFFSET,
	JVM_BLOB_MUTABLE,
	JVM_BLOB_RELOCATION_SIZE,
	JVM_CODE_METHOD,
	JVM_CODE_ID,
	JVM_CODE_STUBS_OFFSET,
	JVM_CODE_SAVED_PC_OFFSET,
	JVM_CODE_METADATA_OFFSET,
	JVM_CODE_IMMUTABLE,
	JVM_CODE_SCOPES,
	JVM_CODE_SCOPES_OFFSET,
	JVM_CODE_PCS_OFFSET,
	JVM_CODE_PCS_END_OFFSET,
	JVM_PC_OFFSET,
	JVM_PC_SCOPE,
	JVM_PC_SIZEOF,
	JVM_METHOD_BODY,
	JVM_BODY_POOL,
	JVM_BODY_FLAGS,
	JVM_BODY_CODE_SIZE,
	JVM_BODY_NAME,
	JVM_BODY_SIZEOF,
	JVM_POOL_CLASS,
	JVM_POOL_SOURCE,
	JVM_POOL_SIZEOF,
	JVM_CLASS_NAME,
	JVM_CLASS_SOURCE,
	JVM_SYMBOL_LENGTH,
	JVM_SYMBOL_TEXT,
	JVM_FACTS,
};

#define JVM_ABSENT UINT64_MAX

struct jvm {
	u32 pid;
	bool failed; /* a read has, since the caller cleared this */
	bool has_biased_numbers;
	u64 facts[JVM_FACTS];
};

/* @file is libjvm.so, of which @map is a part. False if the tables cannot be read. */
bool jvm_init(struct jvm *vm, u32 pid, struct elf_file *file, const struct map *map);

static inline bool jvm_has(const struct jvm *vm, enum jvm_fact fact)
{
	return vm->facts[fact] != JVM_ABSENT;
}

/* All that follow give 0 or "" once a read has failed. This returns how much of @size it read. */
size_t jvm_read_some(struct jvm *vm, u64 address, void *to, size_t size);
/* @size is at most 8. */
u64 jvm_number(struct jvm *vm, u64 address, size_t size);
/* @base is 0 for a static field. It fails if the JVM has no such field. */
u64 jvm_field(struct jvm *vm, u64 base, enum jvm_fact field, size_t size);
void jvm_string(struct jvm *vm, u64 address, char *to, size_t size);

static inline u64 jvm_pointer(struct jvm *vm, u64 base, enum jvm_fact field)
{
	return jvm_field(vm, base, field, sizeof(u64));
}

#endif
