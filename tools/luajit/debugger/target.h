/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory and registers of a live process or a core file. Nothing here writes to
 * either. A process's pages are read on first use and then kept, until it is paused again.
 */
#ifndef LUAJIT_DEBUGGER_TARGET_H
#define LUAJIT_DEBUGGER_TARGET_H

#include <string.h>
#include <sys/types.h>

#include <iotrace/lua_walk.h>
#include "base/text.h"
#include "sys/maps.h"

struct target_region {
	u64 start, end;
	bool data; /* private and writable: where a VM can be */
	bool brk;  /* malloc's own heap */
	u8 *bytes;
	u8 *loaded; /* of a process: a flag for each page, or NULL once all are there */
};

struct target {
	pid_t pid;	/* 0 for a core */
	pid_t tid;	/* under which /proc has its memory */
	char name[256]; /* for messages: "process 12" or "core FILE" */
	/* Its paths are resolved here. A core does not say where that was, and gets the tool's. */
	struct fs_root root;

	struct target_region *regions, *recent; /* sorted */
	size_t region_count;
	u64 size;	   /* of them all */
	struct map *files; /* each owns its path */
	size_t file_count;
	struct lua_regs *tasks;
	size_t task_count;
	struct lua_site site; /* of the latest walk that began in a call from compiled code */

	/* The first address that was needed and is missing. target_check() reports it. */
	bool faulted;
	u64 fault;

	/* Warnings, to print once the process runs again: standard error can block. */
	struct strings notes;

	u8 *core;
	size_t core_size;
	bool cut;

	u8 page_shift; /* of a process */
	pid_t tracer;  /* keeps the process paused, or 0 */
	int tracer_fd;
	u64 paused_at, paused_ns;
	bool moving; /* it could not be paused */
};

/* Call target_close() in either case. */
int target_open_process(struct target *target, pid_t pid);
int target_open_core(struct target *target, const char *path);
void target_close(struct target *target);

/*
 * Pauses a process, takes its registers and forgets what was read before. It runs on after
 * target_resume(), or when this program ends in any way. None of the three affects a core.
 */
int target_pause(struct target *target);
void target_resume(struct target *target);
/* Copies the memory that a heap can be in, then resumes. @inside is an address in that heap. */
void target_copy_and_resume(struct target *target, u64 inside);

/* Shows @visit all data that has ever been touched, in pieces, and keeps none of it. */
typedef void (*target_scan_fn)(void *context, u64 address, const u8 *bytes, size_t size);
int target_scan(struct target *target, target_scan_fn visit, void *context);

struct target_region *target_region(struct target *target, u64 address);
const struct map *target_file(const struct target *target, u64 address);
/*
 * Opens the ELF file of one of the target's files, or returns -1. It must begin as it does in
 * the target's memory. Only a core that leaves that part out has to go by the path alone.
 */
int target_open_file(struct target *target, const struct map *file);

/* Returns @size bytes, valid until the next pause, or NULL. They may be unaligned. */
const u8 *target_at(struct target *target, u64 address, u64 size);
/* The same, but memory that is missing is a fault. */
const u8 *target_need(struct target *target, u64 address, u64 size);
void target_fault(struct target *target, u64 address);
/* Fails if there has been a fault. */
int target_check(const struct target *target);
/* What to say to a user after "cannot read" or "is corrupt". */
const char *target_advice(const struct target *target);

static inline u64 load_le(const u8 *bytes, size_t size)
{
	u64 value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

/* For an address that is only a guess: missing memory gives 0, and is no fault. */
static inline u64 target_peek(struct target *target, u64 address, size_t size)
{
	return load_le(target_at(target, address, size), size);
}

/* For process.c, ptrace_stop.c and core.c. */
int target_add_region(struct target *target, const struct target_region *region);
int target_add_file(struct target *target, const struct map *map);
int target_add_task(struct target *target, const struct lua_regs *regs);
void target_forget(struct target *target);
int target_read_maps(struct target *target);
bool target_load(struct target *target, struct target_region *region, u64 address, u64 size);
int target_scan_process(struct target *target, target_scan_fn visit, void *context);

#endif
