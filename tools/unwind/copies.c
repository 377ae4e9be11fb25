// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "sys/identity.h"
#include "unwind/copies.h"
#include "unwind/locate.h"

#define COPIES_MAX	 256
#define COPIES_BYTES_MAX (256U << 20)

struct copy {
	struct binary_key key;
	UT_hash_handle hh;
	int fd;
	struct stat status;
	struct file_id ids[2]; /* as perf and as /proc name the file */
	u64 from_ns, until_ns; /* between which the file surely had these contents */
	u32 pid;
	bool has_ended;
};

static void copy_destroy(struct copy *copy)
{
	if (copy->fd >= 0)
		close(copy->fd);
	free(copy);
}

void copies_init(struct copies *copies)
{
	*copies = (struct copies){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void copies_deinit(struct copies *copies)
{
	table_clear(copies->table, copy_destroy);
}

static void copies_drop(struct copies *copies, struct copy *copy)
{
	copies->bytes -= copy->key.size;
	table_remove(copies->table, copy);
	copy_destroy(copy);
}

/* The file may be deleted meanwhile, which changes its ctime alone. */
static bool copy_fill(struct copy *copy, int fd)
{
	struct binary_key after;
	struct stat status;
	off_t at = 0;

	copy->fd = memfd_create("copy", MFD_CLOEXEC);
	while (copy->fd >= 0 && at < copy->status.st_size &&
	       sendfile(copy->fd, fd, &at, copy->status.st_size - at) > 0)
		;
	if (at != copy->status.st_size || fstat(fd, &status))
		return false;
	after = binary_key_of(&status);
	return after.size == copy->key.size && after.modified_ns == copy->key.modified_ns;
}

static struct copy *copy_create(struct mmap_events *self, int fd, const struct stat *status,
				bool is_mapped)
{
	struct copy *copy = malloc(sizeof(*copy));

	if (!copy)
		return NULL;
	*copy = (struct copy){ .key = binary_key_of(status), .fd = -1, .status = *status };
	/* As locate_file() has it. */
	copy->from_ns =
		monotonic_of(is_mapped || !status->st_nlink ? &status->st_mtim : &status->st_ctim);
	if (copy_fill(copy, fd) && locate_id(self, fd, false, &copy->ids[false]) &&
	    locate_id(self, fd, true, &copy->ids[true]))
		return copy;
	copy_destroy(copy);
	return NULL;
}

void copies_add(struct copies *copies, struct mmap_events *self, int fd, const struct stat *status,
		u64 seen_ns, u32 pid)
{
	struct copy *old = table_find(copies->table, binary_key_of(status));
	struct copy *copy = old ?: copy_create(self, fd, status, !pid);

	if (!copy)
		return;
	pthread_mutex_lock(&copies->lock);
	if (old)
		table_remove(copies->table, old);
	else
		copies->bytes += copy->key.size;
	copy->until_ns = seen_ns;
	copy->pid = old && !old->pid ? 0 : pid;
	copy->has_ended = false;
	while (copies->table &&
	       (copies->bytes > COPIES_BYTES_MAX || HASH_COUNT(copies->table) == COPIES_MAX))
		copies_drop(copies, copies->table);
	if (!table_add(copies->table, copy)) {
		copies->bytes -= copy->key.size;
		copy_destroy(copy);
	}
	pthread_mutex_unlock(&copies->lock);
}

void copies_expire(struct copies *copies)
{
	pthread_mutex_lock(&copies->lock);
	for (struct copy *copy = copies->table, *next; copy; copy = next) {
		next = copy->hh.next;
		if (copy->has_ended)
			copies_drop(copies, copy);
		else
			copy->has_ended = copy->pid && kill((pid_t)copy->pid, 0) && errno == ESRCH;
	}
	pthread_mutex_unlock(&copies->lock);
}

int copies_open(struct copies *copies, const struct origin *origin, struct stat *status)
{
	const struct copy *copy;
	int fd = -1;

	pthread_mutex_lock(&copies->lock);
	/* A file's times lag by up to a tick, so of two versions that fit, the first is right. */
	for (copy = copies->table; copy; copy = copy->hh.next)
		if (!memcmp(&copy->ids[origin->from_proc], &origin->map.id, sizeof(*copy->ids)) &&
		    copy->from_ns <= origin->time_ns && origin->time_ns <= copy->until_ns)
			break;
	if (copy) {
		fd = fcntl(copy->fd, F_DUPFD_CLOEXEC, 0);
		*status = copy->status;
	}
	pthread_mutex_unlock(&copies->lock);
	return fd;
}
