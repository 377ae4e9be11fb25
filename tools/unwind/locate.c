// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "unwind/locate.h"
#include "unwind/procmaps.h"

struct comparison {
	u64 address;
	const struct file_id *wanted;
	bool same;
};

static int compare_mapping(void *data, const struct change *change)
{
	struct comparison *comparison = data;

	if (change->kind == CHANGE_MAP && change->start == comparison->address)
		comparison->same = !memcmp(&change->id, comparison->wanted, sizeof(change->id));
	return 0;
}

static int ignore_change(void *data, const struct change *change)
{
	return 0;
}

/* Maps the file, to ask the source that named @origin's what it calls this one. */
static bool has_id(struct ring *self, int fd, const struct origin *origin)
{
	struct comparison comparison = { .wanted = &origin->id };
	void *page;

	ring_read(self, ignore_change, NULL);
	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	comparison.address = (uintptr_t)page;
	if (origin->from_proc)
		procmaps_read(getpid(), getpid(), false, compare_mapping, &comparison);
	else
		ring_read(self, compare_mapping, &comparison);
	munmap(page, 1);
	return comparison.same;
}

/* A time in the future comes from another machine's clock, and says nothing. */
static bool is_since(const struct timespec *stamp, u64 time_ns)
{
	u64 age_ns = clock_ns(CLOCK_REALTIME) - (stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec);

	return age_ns < clock_ns(CLOCK_MONOTONIC) - time_ns;
}

/*
 * Returns @fd, or closes it. An inode may have been rewritten since. Only its ctime is sure
 * to show that, but unlinking sets it too, so a file that is still mapped goes by mtime.
 */
static int keep_if_same(struct ring *self, int fd, const struct origin *origin, bool is_mapped)
{
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status) &&
	    !is_since(is_mapped ? &status.st_mtim : &status.st_ctim, origin->time_ns) &&
	    has_id(self, fd, origin))
		return fd;
	close(fd);
	return -1;
}

static int open_mapped(struct ring *self, u32 task, const struct origin *origin)
{
	char link[80];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/map_files/%llx-%llx", task, origin->start,
		 origin->end);
	fd = keep_if_same(self, open_regular(link), origin, true);
	if (fd >= 0)
		return fd;
	snprintf(link, sizeof(link), "/proc/%u/exe", task);
	return keep_if_same(self, open_regular(link), origin, true);
}

/* @task 0 is the tool. */
static int open_through(struct ring *self, u32 task, const struct origin *origin,
			struct elf_root *root)
{
	const char *path = origin->path;
	int fd;

	if (!elf_root_init(root, task))
		return -1;
	fd = task ? open_mapped(self, task, origin) : -1;
	if (origin->from_proc)
		path = elf_root_strip(root, path);
	if (fd < 0)
		fd = keep_if_same(self, elf_root_open_regular(root, path), origin, false);
	if (fd < 0)
		elf_root_deinit(root);
	return fd;
}

/* Every process that the module takes a stack from has the same one as the tool. */
static int open_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	size_t size;

	if (fd < 0)
		return -1;
	size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	if (write(fd, header, size) == (ssize_t)size)
		return fd;
	close(fd);
	return -1;
}

int locate_file(struct ring *self, const struct space *space, u32 tid, const struct origin *origin,
		struct elf_root *root)
{
	int fd;

	if (!origin->id.inode) {
		elf_root_init(root, 0);
		return open_vdso();
	}
	fd = open_through(self, space->key, origin, root);
	if (fd < 0 && tid && tid != space->key)
		fd = open_through(self, tid, origin, root);
	/* The container of a process that has gone is likely to be its parent's. */
	for (size_t i = 0; fd < 0 && i < SPACE_ANCESTORS && space->ancestors[i]; i++)
		fd = open_through(self, space->ancestors[i], origin, root);
	return fd < 0 ? open_through(self, 0, origin, root) : fd;
}
