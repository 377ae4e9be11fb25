// SPDX-License-Identifier: GPL-2.0
/* Reads the memory of a live process. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "luajit/debugger/target.h"
#include "sys/threads.h"

#define PAGEMAP_IN_USE (3ULL << 62) /* present or swapped */
#define BATCH_PAGES    512
#define SCAN_PAGES     32
/* A mapping beyond this size only reserves addresses, and even its page map is slow to read. */
#define REGION_MAX (1ULL << 38)

static u64 page_size(const struct target *target)
{
	return 1ULL << target->page_shift;
}

static int refuse(const struct target *target)
{
	if (errno == ENOENT || errno == ESRCH)
		return fail("there is no %s; give a PID from ps", target->name);
	return fail("cannot read %s: %m; run as root, or with CAP_SYS_PTRACE", target->name);
}

static int add_mapping(struct target *target, const struct map *map)
{
	struct target_region region = {
		.start = map->start,
		.end = map->end,
		.data = map->writable && !map->shared && *map->path != '/',
		.brk = !strcmp(map->path, "[heap]"),
	};
	const char *path = fs_root_strip(&target->root, map->path);

	if (*path == '/' && target_add_file(target, map))
		return ERR_FAILED;
	/* To read a device's memory can have effects. */
	if (!map->readable || (!strncmp(path, "/dev/", 5) && strcmp(path, "/dev/zero") != 0))
		return 0;
	return target_add_region(target, &region);
}

int target_read_maps(struct target *target)
{
	struct maps maps;
	struct map map;
	int err = 0;

	target->tid = (pid_t)thread_standing_for(target->pid);
	if (!maps_open(&maps, target->pid, target->tid))
		return refuse(target);
	while (!err && maps_next(&maps, &map))
		err = add_mapping(target, &map);
	maps_close(&maps);
	if (!err && !target->region_count)
		return fail("%s has no memory: it has exited, or is a kernel thread; give another",
			    target->name);
	return err;
}

static bool read_memory(const struct target *target, u64 address, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(target->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

int target_open_process(struct target *target, pid_t pid)
{
	u8 byte;

	*target = (struct target){ .pid = pid,
				   .tid = (pid_t)thread_standing_for(pid),
				   .root.fd = -1,
				   .page_shift = __builtin_ctz(getpagesize()) };
	snprintf(target->name, sizeof(target->name), "process %d", pid);
	/* Its maps can be open to us while its memory is not. */
	if (!read_memory(target, 0, &byte, 1) && errno == EPERM)
		return refuse(target);
	if (fs_root_init(&target->root, target->tid))
		return target_read_maps(target);
	/* One that has exited has no root, and its maps tell that from there being none. */
	if (errno != ENOENT)
		return refuse(target);
	return target_read_maps(target) ?: fail("cannot find the root of %s", target->name);
}

/* Gives a region room for its copy, which costs nothing until it is used. */
static bool reserve(const struct target *target, struct target_region *region)
{
	size_t size = region->end - region->start;
	void *bytes;

	if (region->bytes)
		return true;
	bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return false;
	region->loaded = calloc(size / page_size(target), 1);
	if (region->loaded)
		region->bytes = bytes;
	else
		munmap(bytes, size);
	return region->bytes;
}

bool target_load(struct target *target, struct target_region *region, u64 address, u64 size)
{
	u64 page = (address - region->start) >> target->page_shift;
	u64 end = (address - region->start + size + page_size(target) - 1) >> target->page_shift;

	if (!reserve(target, region))
		return false;
	while (page < end) {
		u64 run = 0;

		while (page + run < end && run < BATCH_PAGES && !region->loaded[page + run])
			run++;
		if (run &&
		    !read_memory(target, region->start + page * page_size(target),
				 region->bytes + page * page_size(target), run * page_size(target)))
			return false;
		memset(region->loaded + page, 1, run);
		page += run ?: 1;
	}
	return true;
}

/* Finds the runs of a region's pages that are in use. To read the others would map them. */
struct page_runs {
	int pagemap; /* if it is not open, every page counts */
	u64 page_size, next, end;
	u64 entries[BATCH_PAGES];
	size_t at, count;
};

static void runs_open(struct page_runs *runs, const struct target *target)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/pagemap", target->tid);
	runs->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	runs->page_size = page_size(target);
}

static void runs_close(struct page_runs *runs)
{
	if (runs->pagemap >= 0)
		close(runs->pagemap);
}

static bool runs_start(struct page_runs *runs, const struct target_region *region)
{
	runs->next = region->start;
	runs->end = region->end;
	runs->at = 0;
	runs->count = 0;
	return region->data && region->end - region->start <= REGION_MAX;
}

/* Returns the size of the next run, of at most @limit pages, or 0. */
static size_t runs_next(struct page_runs *runs, size_t limit, u64 *start)
{
	size_t pages = 0;

	while (runs->next < runs->end && pages < limit) {
		if (runs->at == runs->count) {
			ssize_t size;

			runs->at = 0;
			runs->count =
				min_u64(BATCH_PAGES, (runs->end - runs->next) / runs->page_size);
			size = (ssize_t)(runs->count * sizeof(u64));
			if (pread(runs->pagemap, runs->entries, size,
				  (off_t)(runs->next / runs->page_size * sizeof(u64))) != size)
				memset(runs->entries, 0xff, size);
		}
		if (runs->entries[runs->at] & PAGEMAP_IN_USE)
			pages++;
		else if (pages)
			break;
		runs->at++;
		runs->next += runs->page_size;
	}
	*start = runs->next - pages * runs->page_size;
	return pages * runs->page_size;
}

int target_scan_process(struct target *target, target_scan_fn visit, void *context)
{
	u8 *buffer = malloc(SCAN_PAGES * page_size(target));
	struct page_runs runs;
	size_t size;
	u64 start;

	if (!buffer)
		return fail_memory();
	runs_open(&runs, target);
	for (size_t i = 0; i < target->region_count; i++) {
		if (!runs_start(&runs, &target->regions[i]))
			continue;
		while ((size = runs_next(&runs, SCAN_PAGES, &start)))
			if (read_memory(target, start, buffer, size))
				visit(context, start, buffer, size);
	}
	runs_close(&runs);
	free(buffer);
	return 0;
}

static void copy_region(struct target *target, struct target_region *region, struct page_runs *runs)
{
	size_t size;
	u64 start;

	if (!runs_start(runs, region) || !reserve(target, region) || !region->loaded)
		return;
	while ((size = runs_next(runs, 16 * BATCH_PAGES, &start))) {
		u8 *to = region->bytes + (start - region->start);

		/* Page faults on the copy would be most of the pause. */
		madvise(to, size, MADV_HUGEPAGE);
		if (!target_load(target, region, start, size))
			return;
	}
	free(region->loaded);
	region->loaded = NULL;
}

void target_copy_and_resume(struct target *target, u64 inside)
{
	const struct target_region *home = target_region(target, inside);
	struct page_runs runs;

	if (!target->pid)
		return;
	runs_open(&runs, target);
	/* LuaJIT's own allocator maps its memory, and leaves the break to malloc. */
	for (size_t i = 0; i < target->region_count; i++)
		if (!target->regions[i].brk || &target->regions[i] == home)
			copy_region(target, &target->regions[i], &runs);
	runs_close(&runs);
	target_resume(target);
}
