// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "unwind/locate.h"

struct search {
	struct mmap_events *self;
	const struct origin *origin;
};

static int note_map(void *data, const struct change *change)
{
	struct map *wanted = data;

	if (change->kind == CHANGE_MAP && change->map.start == wanted->start)
		wanted->id = change->map.id;
	return 0;
}

static void find_own_map(struct map *wanted)
{
	struct maps maps;
	struct map map;

	if (!maps_open(&maps, getpid(), getpid()))
		return;
	while (maps_next(&maps, &map))
		if (map.start == wanted->start)
			wanted->id = map.id;
	maps_close(&maps);
}

/* Only a file that is mapped has such a name. */
bool locate_id(struct mmap_events *self, int fd, bool from_proc, struct file_id *id)
{
	struct map own = { 0 };
	void *page;

	/* What is there already is of no use, and could fill the buffer. */
	mmap_events_read(self, note_map, &own);
	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return false;
	own = (struct map){ .start = (uintptr_t)page };
	if (from_proc)
		find_own_map(&own);
	else
		mmap_events_read(self, note_map, &own);
	munmap(page, 1);
	*id = own.id;
	return id->inode;
}

/* A time in the future comes from another machine's clock, and says nothing. */
static bool is_since(const struct timespec *stamp, u64 time_ns)
{
	u64 age_ns = clock_ns(CLOCK_REALTIME) - (stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec);

	return age_ns < clock_ns(CLOCK_MONOTONIC) - time_ns;
}

/*
 * An inode may have been rewritten since. Only its ctime is sure to show that, but unlinking
 * sets it too, so a file that is still mapped goes by mtime.
 */
static bool is_same(const void *data, int fd, enum map_route route)
{
	const struct search *search = data;
	struct stat status;
	struct file_id id;

	return !fstat(fd, &status) &&
	       !is_since(route == MAP_BY_PATH ? &status.st_ctim : &status.st_mtim,
			 search->origin->time_ns) &&
	       locate_id(search->self, fd, search->origin->from_proc, &id) &&
	       !memcmp(&id, &search->origin->map.id, sizeof(id));
}

/* @task 0 is the tool. */
static int open_through(const struct search *search, u32 task, struct fs_root *root)
{
	struct map map = search->origin->map;
	int fd;

	if (!fs_root_init(root, task))
		return -1;
	if (search->origin->from_proc)
		map.path = fs_root_strip(root, map.path);
	fd = map_open_file(&map, task, root, is_same, search);
	if (fd < 0)
		fs_root_deinit(root);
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

int locate_file(struct mmap_events *self, const struct address_space *space, u32 tid,
		const struct origin *origin, struct fs_root *root)
{
	const struct search search = { self, origin };
	int fd;

	if (!origin->map.id.inode) {
		fs_root_init(root, 0);
		return open_vdso();
	}
	fd = open_through(&search, space->key, root);
	if (fd < 0 && tid && tid != space->key)
		fd = open_through(&search, tid, root);
	/* The container of a process that has gone is likely to be its parent's. */
	for (size_t i = 0; fd < 0 && i < ANCESTORS_MAX && space->ancestors[i]; i++)
		fd = open_through(&search, space->ancestors[i], root);
	return fd < 0 ? open_through(&search, 0, root) : fd;
}
