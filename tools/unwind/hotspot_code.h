/* SPDX-License-Identifier: GPL-2.0 */
/* What a JVM's memory says of its methods and of the code that it has made. */
#ifndef UNWIND_HOTSPOT_CODE_H
#define UNWIND_HOTSPOT_CODE_H

#include "unwind/hotspot_vm.h"
#include "unwind/lines.h"

#define NO_BYTECODE UINT64_MAX

/* One piece of code, which the JVM calls a blob. */
struct jvm_blob {
	u64 address, size;
	u64 frame_size; /* in bytes; 0 if the JVM does not say */
	u64 method;	/* or 0, for a stub */
	char name[64];
};

/* False if @address is in none. */
bool jvm_find_blob(struct jvm *vm, u64 address, struct jvm_blob *blob);

/* Adds a compiled method's frames, inlined ones first. @pc is a return address, or else 0. */
void jvm_add_compiled(struct jvm *vm, struct lines *lines, const struct jvm_blob *blob, u64 pc);
/* Adds the frame of @method, at an offset in its bytecode. */
void jvm_add_method(struct jvm *vm, struct lines *lines, u64 method, u64 bytecode);

#endif
