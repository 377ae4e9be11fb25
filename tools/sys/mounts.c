// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/library.h"
#include "sys/mounts.h"
#include "sys/root.h"

#define DEBUGFS	  "/sys/kernel/debug"
#define MOUNTINFO "/proc/self/mountinfo"
/* Any user can make a namespace, and fill it. */
#define MOUNTINFO_MAX (16U << 20)

bool path_is_on(const char *path, long magic)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == magic;
}

/* Only recent C libraries wrap these system calls. */
static int debugfs_mount(void)
{
	int context = (int)syscall(SYS_fsopen, "debugfs", FSOPEN_CLOEXEC), root = -1, saved;

	if (context < 0)
		return -1;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	saved = errno;
	close(context);
	errno = saved;
	return root;
}

int debugfs_open(void)
{
	int root = path_is_on(DEBUGFS, DEBUGFS_MAGIC) ? open(DEBUGFS, O_DIRECTORY | O_CLOEXEC) :
							debugfs_mount();

	if (root < 0)
		return fail(
			"cannot reach debugfs, which holds the buffers: %m; as root, run 'mount -t debugfs none " DEBUGFS
			"'");
	return root;
}

bool kprobes_are_enabled(void)
{
	int root = debugfs_open();
	int fd = root < 0 ? -1 : openat(root, "kprobes/enabled", O_RDONLY | O_CLOEXEC);
	char state;
	bool off = fd >= 0 && read(fd, &state, 1) == 1 && state == '0';

	if (fd >= 0)
		close(fd);
	if (root >= 0)
		close(root);
	return !off;
}

static void *libmount;
#define MNT(...) library_call(libmount, __VA_ARGS__)

/* Parsed when first needed, and again only after a change. For the main thread alone. */
static struct {
	struct libmnt_table *table;
	int watch;
	u64 generation;
} mounts = { .watch = -1 };

int mounts_refresh(u64 *generation)
{
	struct pollfd watch = { .fd = mounts.watch, .events = POLLPRI };
	int err = library_open(&libmount, "libmount.so.1");

	if (err)
		return err;
	if (!mounts.table || poll(&watch, 1, 0) > 0) {
		if (mounts.watch < 0)
			mounts.watch = open(MOUNTINFO, O_RDONLY | O_CLOEXEC);
		MNT(mnt_unref_table, mounts.table);
		mounts.table = mounts.watch < 0 ? NULL : MNT(mnt_new_table_from_file, MOUNTINFO);
		mounts.generation++;
	}
	if (generation)
		*generation = mounts.generation;
	return mounts.table ? 0 : fail("cannot read " MOUNTINFO ": %m; mount /proc");
}

static int table_each(struct libmnt_table *table,
		      int (*each)(void *data, const struct mount_entry *mount), void *data)
{
	struct libmnt_iter *iter = MNT(mnt_new_iter, MNT_ITER_FORWARD);
	struct libmnt_fs *fs;
	int ret = 0;

	if (!iter)
		return fail_memory();
	while (!ret && !MNT(mnt_table_next_fs, table, iter, &fs)) {
		const struct mount_entry mount = {
			.id = MNT(mnt_fs_get_id, fs),
			.dev = dev_of(MNT(mnt_fs_get_devno, fs)),
			.root = MNT(mnt_fs_get_root, fs) ?: "",
			.point = MNT(mnt_fs_get_target, fs) ?: "",
			.source = MNT(mnt_fs_get_source, fs) ?: "",
			.type = MNT(mnt_fs_get_fstype, fs) ?: "",
			.options = MNT(mnt_fs_get_fs_options, fs) ?: "",
		};

		ret = each(data, &mount);
	}
	MNT(mnt_free_iter, iter);
	return ret;
}

int mounts_each(int (*each)(void *data, const struct mount_entry *mount), void *data)
{
	return mounts_refresh(NULL) ?: table_each(mounts.table, each, data);
}

int mounts_each_in(const char *path, int (*each)(void *data, const struct mount_entry *mount),
		   void *data)
{
	int ret = library_open(&libmount, "libmount.so.1");
	size_t size;
	char *text = ret ? NULL : read_and_close(open_regular(path), MOUNTINFO_MAX, &size);
	char *end = text ? strrchr(text, '\n') : NULL;
	FILE *file = end ? fmemopen(text, end + 1 - text, "r") : NULL;
	struct libmnt_table *table = file ? MNT(mnt_new_table) : NULL;

	if (table && !MNT(mnt_table_parse_stream, table, file, path))
		ret = table_each(table, each, data);
	if (table)
		MNT(mnt_unref_table, table);
	if (file)
		fclose(file);
	free(text);
	return ret;
}

u32 mount_disk(u32 dev, const char *source)
{
	struct stat st;

	/* Btrfs, for one, gives its files a number that is no disk's. */
	if (IOTRACE_DEV_MAJOR(dev))
		return dev;
	if (*source != '/' || stat(source, &st) || !S_ISBLK(st.st_mode))
		return 0;
	return dev_of(st.st_rdev);
}

struct holder_search {
	const char *path;
	u32 disk;
	size_t len; /* of the mount point */
};

static int take_holder(void *data, const struct mount_entry *mount)
{
	struct holder_search *search = data;
	size_t len = strcmp(mount->point, "/") ? strlen(mount->point) : 0;

	if (len >= search->len && !strncmp(search->path, mount->point, len) &&
	    (search->path[len] == '/' || !search->path[len])) {
		search->disk = mount_disk(mount->dev, mount->source);
		search->len = len;
	}
	return 0;
}

u32 mounts_disk_under(const char *path)
{
	struct holder_search search = { .path = path };

	return mounts_each(take_holder, &search) ? 0 : search.disk;
}

static int take_cgroup(void *point, const struct mount_entry *mount)
{
	return !strcmp(mount->type, "cgroup2") && snprintf(point, PATH_MAX, "%s", mount->point);
}

const char *cgroup_mount_point(void)
{
	static char point[PATH_MAX];

	return mounts_each(take_cgroup, point) > 0 ? point : NULL;
}
