// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"
#include "sys/identity.h"
#include "unwind/locate.h"
#include "unwind/rescue.h"

/* A file that is newer than this may have been made only to be run once. */
#define NEW_FILE_NS (600 * NSEC_PER_SEC)
/* While one is being copied, its file system cannot be unmounted. */
#define FILE_SIZE_MAX (64U << 20)
/* Unlike a new file, a container's may have to be read from its disk. */
#define CONTAINED_SIZE_MAX (16U << 20)
#define SETTLED_MAX	   4096
#define EXPIRE_EVERY_MS	   10000

enum {
	POLL_STOP,
	POLL_WATCHES,
	POLL_CPUS
};

struct settled_key {
	struct file_id id;
	u64 from_proc;
};

/* A file that needs no copy, as long as nothing happens to it. */
struct settled {
	struct settled_key key;
	UT_hash_handle hh;
	int watch; /* or -1 */
};

/* Once the thread runs, only it uses what follows the copies, but for the descriptor that stops it. */
struct rescue {
	atomic_uint users;
	struct copies copies;
	struct mmap_events self;
	struct settled *settled; /* the oldest first */
	DIR *proc;		 /* while the processes are being gone through */
	bool needs_scan;
	size_t nr_cpus;
	struct mmap_events *cpus;
	struct pollfd polls[];
};

static void rescue_put(struct rescue *rescue)
{
	if (--rescue->users)
		return;
	for (size_t i = 0; i < POLL_CPUS + rescue->nr_cpus; i++)
		if (rescue->polls[i].fd >= 0)
			close(rescue->polls[i].fd);
	for (size_t i = 0; i < rescue->nr_cpus; i++)
		mmap_events_close(&rescue->cpus[i]);
	if (rescue->proc)
		closedir(rescue->proc);
	mmap_events_close(&rescue->self);
	table_clear(rescue->settled, free);
	copies_deinit(&rescue->copies);
	free(rescue->cpus);
	free(rescue);
}

static void rescue_unsettle(struct rescue *rescue, struct settled *settled)
{
	table_remove(rescue->settled, settled);
	free(settled);
}

/* A watch keeps no file system busy. @fd is -1 for a file that will never be copied. */
static void rescue_settle(struct rescue *rescue, struct settled_key key, int fd)
{
	int watches = rescue->polls[POLL_WATCHES].fd;
	struct settled *settled;
	char path[32];

	if (HASH_COUNT(rescue->settled) == SETTLED_MAX) {
		inotify_rm_watch(watches, rescue->settled->watch);
		rescue_unsettle(rescue, rescue->settled);
	}
	settled = table_get(rescue->settled, key);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (settled)
		settled->watch = fd < 0 ? -1 :
					  inotify_add_watch(watches, path,
							    IN_ATTRIB | IN_MODIFY | IN_ONESHOT);
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, ELFMAG, sizeof(magic));
}

/* Whether the tool could not find the file by itself, once @origin's process has gone. */
static bool is_contained(const struct origin *origin, const struct stat *status)
{
	struct stat ours;

	return stat(origin->path, &ours) || ours.st_dev != status->st_dev ||
	       ours.st_ino != status->st_ino;
}

static bool is_at_risk(const struct origin *origin, const struct stat *status)
{
	u64 changed_ns = status->st_ctim.tv_sec * NSEC_PER_SEC;

	return !status->st_nlink || clock_ns(CLOCK_REALTIME) - changed_ns < NEW_FILE_NS ||
	       (!origin->from_proc && status->st_size <= CONTAINED_SIZE_MAX &&
		is_contained(origin, status));
}

static void rescue_consider(struct rescue *rescue, u32 pid, const struct map *map, u64 time_ns,
			    bool from_proc)
{
	const struct settled_key key = { map->id, from_proc };
	const struct address_space space = { .key = pid };
	u64 seen_ns = clock_ns(CLOCK_MONOTONIC);
	struct origin *origin;
	struct fs_root root;
	struct stat status;
	int fd;

	if (!map_has_file(map) || table_find(rescue->settled, key))
		return;
	origin = origin_create(map, time_ns, from_proc);
	fd = origin ? locate_file(&rescue->self, &space, 0, origin, &root) : -1;
	if (fd >= 0) {
		fs_root_deinit(&root);
		if (fstat(fd, &status) || status.st_size > FILE_SIZE_MAX)
			rescue_settle(rescue, key, -1);
		else if (!is_at_risk(origin, &status))
			rescue_settle(rescue, key, fd);
		else if (is_elf(fd))
			copies_add(&rescue->copies, &rescue->self, fd, &status, seen_ns,
				   from_proc ? 0 : pid);
		close(fd);
	}
	free(origin);
}

static int rescue_take_change(void *data, const struct change *change)
{
	if (change->kind == CHANGE_MAP)
		rescue_consider(data, change->pid, &change->map, change->time_ns, false);
	return 0;
}

/* Takes one process, so that new mappings need not wait for them all. */
static void rescue_scan(struct rescue *rescue)
{
	const struct dirent *entry;
	struct maps maps;
	struct map map;
	u64 pid;

	if (!rescue->proc) {
		rescue->needs_scan = false;
		rescue->proc = opendir("/proc");
		return;
	}
	entry = readdir(rescue->proc);
	if (!entry) {
		closedir(rescue->proc);
		rescue->proc = NULL;
	}
	if (!entry || !parse_u64(entry->d_name, &pid) || pid == (u64)getpid() ||
	    !maps_open(&maps, pid, pid))
		return;
	while (maps_next(&maps, &map))
		if (map.executable)
			rescue_consider(rescue, pid, &map, clock_ns(CLOCK_MONOTONIC), true);
	maps_close(&maps);
}

/* Only a process that still has the file leads to it now. An event of a file has no name. */
static void rescue_take_watches(struct rescue *rescue)
{
	struct inotify_event event;

	while (read(rescue->polls[POLL_WATCHES].fd, &event, sizeof(event)) == sizeof(event)) {
		rescue->needs_scan |= event.mask & IN_ATTRIB;
		for (struct settled *at = rescue->settled, *next; at; at = next) {
			next = at->hh.next;
			if (at->watch == event.wd)
				rescue_unsettle(rescue, at);
		}
	}
}

static void *rescue_run(void *data)
{
	struct rescue *rescue = data;
	struct pollfd *polls = rescue->polls;
	u64 expired_ns = clock_ns(CLOCK_MONOTONIC);
	bool can_run = mmap_events_open_self(&rescue->self);

	while (can_run && !polls[POLL_STOP].revents) {
		bool is_scanning = rescue->proc || rescue->needs_scan;

		poll(polls, POLL_CPUS + rescue->nr_cpus, is_scanning ? 0 : EXPIRE_EVERY_MS);
		if (polls[POLL_WATCHES].revents)
			rescue_take_watches(rescue);
		for (size_t i = 0; i < rescue->nr_cpus; i++)
			if (polls[POLL_CPUS + i].revents)
				mmap_events_read(&rescue->cpus[i], rescue_take_change, rescue);
		if (is_scanning)
			rescue_scan(rescue);
		if (clock_ns(CLOCK_MONOTONIC) - expired_ns >= EXPIRE_EVERY_MS * NSEC_PER_MSEC) {
			copies_expire(&rescue->copies);
			expired_ns = clock_ns(CLOCK_MONOTONIC);
		}
	}
	rescue_put(rescue);
	return NULL;
}

/* It does without the watches, or a CPU that is offline. A stack says so if it then lacks a file. */
int rescue_start(struct rescue **result)
{
	size_t count = sysconf(_SC_NPROCESSORS_CONF);
	struct rescue *rescue =
		calloc(1, sizeof(*rescue) + (POLL_CPUS + count) * sizeof(*rescue->polls));
	pthread_t thread;
	int err = 0;

	if (rescue)
		rescue->cpus = calloc(count, sizeof(*rescue->cpus));
	if (!rescue || !rescue->cpus) {
		free(rescue);
		return fail_memory();
	}
	copies_init(&rescue->copies);
	rescue->needs_scan = true;
	rescue->nr_cpus = count;
	rescue->polls[POLL_STOP].fd = eventfd(0, EFD_CLOEXEC);
	if (rescue->polls[POLL_STOP].fd < 0)
		err = fail(
			"cannot make an eventfd, for --stack: %m; raise the limit on open files");
	rescue->polls[POLL_WATCHES].fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	for (size_t i = 0; i < count; i++)
		rescue->polls[POLL_CPUS + i].fd = mmap_events_open_polled(&rescue->cpus[i], (int)i);
	for (size_t i = 0; i < POLL_CPUS + count; i++)
		rescue->polls[i].events = POLLIN;
	rescue->users = 2;
	err = err ?: thread_start(rescue_run, rescue, &thread);
	if (err) {
		rescue->users = 1;
		rescue_put(rescue);
		return err;
	}
	pthread_detach(thread);
	*result = rescue;
	return 0;
}

void rescue_stop(struct rescue *rescue)
{
	if (!rescue)
		return;
	eventfd_write(rescue->polls[POLL_STOP].fd, 1);
	rescue_put(rescue);
}

struct copies *rescue_copies(struct rescue *rescue)
{
	return &rescue->copies;
}
