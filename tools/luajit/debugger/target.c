// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "luajit/debugger/target.h"

/* The start of a file, which holds its headers and build ID, and which cores keep. */
#define IDENTITY_SIZE 1024

int target_add_region(struct target *target, const struct target_region *region)
{
	size_t count = target->region_count;
	struct target_region *last = count ? &target->regions[count - 1] : NULL;

	if (region->start >= region->end || (last && region->start < last->end))
		return 0;
	target->size += region->end - region->start;
	/* An object may lie across two mappings that the kernel did not join. */
	if (last && last->end == region->start && last->data == region->data &&
	    last->brk == region->brk &&
	    (!region->bytes || last->bytes + (last->end - last->start) == region->bytes)) {
		last->end = region->end;
		return 0;
	}
	return array_add(&target->regions, &target->region_count, region, sizeof(*region));
}

int target_add_file(struct target *target, const struct map *map)
{
	char *path = strdup(fs_root_strip(&target->root, map->path));
	struct map file = *map;
	int err;

	if (!path)
		return fail_memory();
	path_drop_deleted(path);
	file.path = path;
	err = array_add(&target->files, &target->file_count, &file, sizeof(file));
	if (err)
		free(path);
	return err;
}

int target_add_task(struct target *target, const struct lua_regs *regs)
{
	return array_add(&target->tasks, &target->task_count, regs, sizeof(*regs));
}

void target_forget(struct target *target)
{
	for (size_t i = 0; target->pid && i < target->region_count; i++) {
		struct target_region *region = &target->regions[i];

		if (region->bytes)
			munmap(region->bytes, region->end - region->start);
		free(region->loaded);
	}
	for (size_t i = 0; i < target->file_count; i++)
		free((char *)target->files[i].path);
	target->region_count = 0;
	target->file_count = 0;
	target->task_count = 0;
	target->size = 0;
	target->recent = NULL;
	target->faulted = false;
}

void target_close(struct target *target)
{
	target_resume(target);
	target_forget(target);
	free(target->regions);
	free(target->files);
	free(target->tasks);
	strings_deinit(&target->notes);
	fs_root_deinit(&target->root);
	if (target->core)
		munmap(target->core, target->core_size);
}

struct target_region *target_region(struct target *target, u64 address)
{
	struct target_region *region = target->recent;
	size_t rank;

	if (region && address >= region->start && address < region->end)
		return region;
	rank = array_rank(target->regions, target->region_count, sizeof(*region), address);
	if (!rank || address >= target->regions[rank - 1].end)
		return NULL;
	target->recent = &target->regions[rank - 1];
	return target->recent;
}

const struct map *target_file(const struct target *target, u64 address)
{
	for (size_t i = 0; i < target->file_count; i++)
		if (address >= target->files[i].start && address < target->files[i].end)
			return &target->files[i];
	return NULL;
}

static bool begins_with(const void *identity, int fd, enum map_route route)
{
	u8 start[IDENTITY_SIZE];

	return !identity || (pread(fd, start, sizeof(start), 0) == sizeof(start) &&
			     !memcmp(start, identity, sizeof(start)));
}

int target_open_file(struct target *target, const struct map *file)
{
	const struct map *first = file;
	const u8 *identity;

	while (first->offset || strcmp(first->path, file->path) != 0) {
		if (first == target->files)
			return -1;
		first--;
	}
	identity = target_at(target, first->start, IDENTITY_SIZE);
	if (identity ? memcmp(identity, ELFMAG, SELFMAG) != 0 : target->pid)
		return -1;
	return map_open_file(file, target->tid, &target->root, begins_with, identity);
}

const u8 *target_at(struct target *target, u64 address, u64 size)
{
	struct target_region *region = target_region(target, address);

	if (!region || size > region->end - address)
		return NULL;
	if ((!region->bytes || region->loaded) && !target_load(target, region, address, size))
		return NULL;
	return region->bytes + (address - region->start);
}

void target_fault(struct target *target, u64 address)
{
	if (!target->faulted)
		target->fault = address;
	target->faulted = true;
}

const u8 *target_need(struct target *target, u64 address, u64 size)
{
	const u8 *bytes = target_at(target, address, size);

	if (!bytes)
		target_fault(target, address);
	return bytes;
}

const char *target_advice(const struct target *target)
{
	if (target->cut)
		return "the core is cut short, so take another with more room";
	if (target->moving)
		return "it was not paused, so try again";
	return "an address that you gave is stale, or the heap is corrupt";
}

int target_check(const struct target *target)
{
	if (!target->faulted)
		return 0;
	return fail("%s has nothing valid at 0x%llx; %s", target->name, target->fault,
		    target_advice(target));
}

int target_scan(struct target *target, target_scan_fn visit, void *context)
{
	if (target->pid)
		return target_scan_process(target, visit, context);
	for (size_t i = 0; i < target->region_count; i++) {
		const struct target_region *region = &target->regions[i];

		if (region->data)
			visit(context, region->start, region->bytes, region->end - region->start);
	}
	return 0;
}
