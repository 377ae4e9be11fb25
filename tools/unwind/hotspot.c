// SPDX-License-Identifier: GPL-2.0
#include "base/table.h"
#include "unwind/hotspot.h"
#include "unwind/hotspot_code.h"
#include "unwind/runtime.h"

#define SITES_BYTES_MAX (16U << 20)

/*
 * Words below the frame pointer of an interpreted method. Which word has its place in the bytecode
 * depends on the release and the processor.
 */
#define SLOT_CALLER_SP 1
#define SLOT_METHOD    3
#define SLOT_PLACES    7
#define NR_PLACES      3

struct site_key {
	u64 code;  /* a program counter, or an interpreted method */
	u64 place; /* in that method's bytecode; or 1 for a return address */
};

/* A place that a stack has passed through. */
struct site {
	struct site_key key;
	UT_hash_handle hh;
	u64 batch; /* in which it was last found to hold */
	/* The JVM reuses the memory of code that it has dropped. This word then changes. */
	u64 witness_at, witness;
	u64 frame_size; /* or 0 if it has a frame pointer */
	/* The JVM has given up this code, and made a call in it return to this handler. */
	bool is_handler;
	u64 saved_pc_offset;	     /* of the true return address, from the stack pointer */
	u64 bytecode, bytecode_size; /* of an interpreted method */
	bool is_dead_end;
	size_t len;
	char text[];
};

struct hotspot {
	struct jvm vm;
	bool is_alive, has_lacked_name;
	u64 batch;
	u64 interpreter, interpreter_size;
	u64 entry_return; /* into the stub through which C calls Java */
	struct site *sites;
	size_t bytes;
	struct lines lines;
};

struct hotspot *hotspot_create(u32 pid, struct elf_file *file, const struct map *map)
{
	struct hotspot *hotspot = calloc(1, sizeof(*hotspot));
	struct jvm *vm = hotspot ? &hotspot->vm : NULL;

	if (vm && jvm_init(vm, pid, file, map)) {
		u64 queue = jvm_pointer(vm, 0, JVM_INTERPRETER);

		hotspot->interpreter = jvm_pointer(vm, queue, JVM_QUEUE_START);
		hotspot->interpreter_size = jvm_field(vm, queue, JVM_QUEUE_SIZE, sizeof(u32));
		hotspot->entry_return = jvm_pointer(vm, 0, JVM_CALL_STUB_RETURN);
		hotspot->is_alive = true;
		if (!vm->failed)
			return hotspot;
	}
	free(hotspot);
	return NULL;
}

void hotspot_destroy(struct hotspot *hotspot)
{
	if (hotspot)
		table_clear(hotspot->sites, free);
	free(hotspot);
}

size_t hotspot_bytes(const struct hotspot *hotspot)
{
	return hotspot ? sizeof(*hotspot) + hotspot->bytes : 0;
}

void hotspot_refresh(struct hotspot *hotspot, bool is_alive)
{
	hotspot->is_alive = is_alive;
	hotspot->batch++;
}

bool hotspot_has_lacked_name(const struct hotspot *hotspot)
{
	return hotspot->has_lacked_name;
}

static void hotspot_forget(struct hotspot *hotspot, struct site *site)
{
	hotspot->bytes -= sizeof(*site) + site->len;
	table_remove(hotspot->sites, site);
	free(site);
}

/* Also begins a new run of reads. */
static const struct site *hotspot_recall(struct hotspot *hotspot, struct site_key key)
{
	struct site *site = table_find(hotspot->sites, key);
	struct jvm *vm = &hotspot->vm;

	vm->failed = !hotspot->is_alive;
	hotspot->lines.len = 0;
	if (!site || site->batch == hotspot->batch)
		return site;
	site->batch = hotspot->batch;
	if (jvm_number(vm, site->witness_at, sizeof(u64)) == site->witness || vm->failed)
		return site;
	hotspot_forget(hotspot, site);
	return NULL;
}

/* Keeps @given with the lines that were made for it. NULL if a read has failed. */
static const struct site *hotspot_keep(struct hotspot *hotspot, struct site given)
{
	struct site *site;

	given.witness = jvm_number(&hotspot->vm, given.witness_at, sizeof(u64));
	given.batch = hotspot->batch;
	given.len = hotspot->lines.len;
	site = hotspot->vm.failed ? NULL : malloc(sizeof(*site) + given.len + 1);
	if (!site)
		return NULL;
	*site = given;
	*(char *)mempcpy(site->text, hotspot->lines.text, given.len) = '\0';
	while (hotspot->sites && hotspot->bytes > SITES_BYTES_MAX)
		hotspot_forget(hotspot, hotspot->sites);
	if (!table_add(hotspot->sites, site)) {
		free(site);
		return NULL;
	}
	hotspot->bytes += sizeof(*site) + site->len;
	return site;
}

/* With @place 0 it has no line, and tells where the bytecode is. */
static const struct site *hotspot_method_site(struct hotspot *hotspot, u64 method, u64 place)
{
	struct site site = { .key = { method, place } };
	const struct site *known = hotspot_recall(hotspot, site.key);
	struct jvm *vm = &hotspot->vm;
	u64 body;

	if (known)
		return known;
	body = jvm_pointer(vm, method, JVM_METHOD_BODY);
	site.bytecode = body + vm->facts[JVM_BODY_SIZEOF];
	site.bytecode_size = jvm_field(vm, body, JVM_BODY_CODE_SIZE, sizeof(u16));
	/* The indexes of its name and its signature follow. */
	site.witness_at = body + vm->facts[JVM_BODY_CODE_SIZE];
	jvm_add_method(vm, &hotspot->lines, method, place ? place - site.bytecode : NO_BYTECODE);
	return hotspot_keep(hotspot, site);
}

static enum step hotspot_step_interpreted(struct hotspot *hotspot, struct unwinding *state,
					  bool at_call, struct lines *lines)
{
	u64 frame = state->registers[stack_cpu.frame_pointer], method, caller_sp, place;
	const struct site *site;

	if (!(state->known & 1ULL << stack_cpu.frame_pointer) ||
	    !unwinding_read(state, frame - SLOT_CALLER_SP * sizeof(u64), &caller_sp) ||
	    !unwinding_read(state, frame - SLOT_METHOD * sizeof(u64), &method))
		return unwinding_follow_pointer(state) ?: STEP_INVALID;
	site = hotspot_method_site(hotspot, method, 0);
	/* The place is stored only for a call. */
	for (u64 i = 0; site && at_call && i < NR_PLACES; i++)
		if (unwinding_read(state, frame - (SLOT_PLACES + i) * sizeof(u64), &place) &&
		    place - site->bytecode < site->bytecode_size) {
			site = hotspot_method_site(hotspot, method, place) ?:
				       hotspot_method_site(hotspot, method, 0);
			break;
		}
	hotspot->has_lacked_name |= !site;
	if (!(site ? lines_append(lines, site->text, site->len) :
		     lines_append(lines, INTERPRETED_FRAME, strlen(INTERPRETED_FRAME))))
		return STEP_TOO_DEEP;
	/* On arm64 a frame may lie in the room that an interpreted caller has not used. */
	if (stack_cpu.link_register)
		caller_sp = max_u64(caller_sp, frame + FRAME_RECORD_SIZE);
	/* The interpreter may have made room on top of a compiled caller's frame. */
	return unwinding_return(state, frame, caller_sp);
}

static const struct site *hotspot_code_site(struct hotspot *hotspot, u64 pc, bool at_call)
{
	struct site site = { .key = { pc, at_call } };
	const struct site *known = hotspot_recall(hotspot, site.key);
	struct jvm *vm = &hotspot->vm;
	struct jvm_blob blob;

	if (known || !jvm_find_blob(vm, pc - at_call, &blob))
		return known;
	site.frame_size = blob.frame_size;
	site.witness_at = blob.address + vm->facts[blob.method ? JVM_CODE_ID : JVM_BLOB_NAME];
	if (blob.method) {
		u64 stubs = jvm_field(vm, blob.address, JVM_CODE_STUBS_OFFSET, sizeof(u32));

		site.is_handler = at_call && pc - blob.address >= stubs;
		site.saved_pc_offset =
			jvm_field(vm, blob.address, JVM_CODE_SAVED_PC_OFFSET, sizeof(u32));
		jvm_add_compiled(vm, &hotspot->lines, &blob, at_call ? pc : 0);
	} else {
		lines_add(&hotspot->lines, "%s (java)", blob.name);
	}
	/*
	 * The routines that copy memory keep a frame pointer. Any other stub that has no size has
	 * no frame, or stands for frames of a virtual thread that are on the heap.
	 */
	site.is_dead_end = !blob.frame_size && (at_call || strncmp(blob.name, "StubRoutines",
								   strlen("StubRoutines")) != 0);
	return hotspot_keep(hotspot, site);
}

enum step hotspot_step(struct hotspot *hotspot, struct unwinding *state, bool at_call,
		       struct lines *lines)
{
	u64 pc = state->registers[stack_cpu.program_counter];
	u64 sp = state->registers[cpu.stack_register], saved;
	const struct site *site;

	if (pc - hotspot->interpreter < hotspot->interpreter_size)
		return hotspot_step_interpreted(hotspot, state, at_call, lines);
	if (pc == hotspot->entry_return)
		return unwinding_follow_pointer(state);
	site = hotspot_code_site(hotspot, pc, at_call);
	if (site && site->is_handler && unwinding_read(state, sp + site->saved_pc_offset, &saved))
		site = hotspot_code_site(hotspot, saved & state->code_mask, true) ?:
			       hotspot_code_site(hotspot, pc, true);
	if (!site)
		return STEP_NO_CODE;
	if (!lines_append(lines, site->text, site->len))
		return STEP_TOO_DEEP;
	if (site->is_dead_end)
		return STEP_NO_RULES;
	if (!site->frame_size)
		return unwinding_follow_pointer(state);
	return unwinding_return(state, sp + site->frame_size - FRAME_RECORD_SIZE,
				sp + site->frame_size);
}
