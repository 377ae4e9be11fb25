// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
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

#include "base/array.h"
#include "base/error.h"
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

struct mount_table {
	char *text; /* which the entries point into */
	struct mount_entry *entries;
	size_t count;
};

/* Takes a field off *@line, and turns the kernel's \ooo back into bytes. */
static const char *take_field(char **line)
{
	char *field = strsep(line, " "), *to = field;

	if (!field)
		return "";
	for (const char *at = field; *at; at++) {
		bool is_octal = *at == '\\' && strspn(at + 1, "01234567") >= 3;

		*to++ = (char)(is_octal ? (at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7) : *at);
		at += is_octal ? 3 : 0;
	}
	*to = '\0';
	return field;
}

static int mount_table_add(struct mount_table *table, char *line)
{
	struct mount_entry mount = { .id = strtoull(take_field(&line), NULL, 10) };
	unsigned long major_number;
	char *minor_text;

	take_field(&line);
	major_number = strtoul(take_field(&line), &minor_text, 10);
	if (*minor_text != ':')
		return 0;
	mount.dev = IOTRACE_DEV(major_number, strtoul(minor_text + 1, NULL, 10));
	mount.root = take_field(&line);
	mount.point = take_field(&line);
	while (line && strcmp(take_field(&line), "-") != 0)
		continue;
	mount.type = take_field(&line);
	mount.source = take_field(&line);
	mount.options = take_field(&line);
	return array_add(&table->entries, &table->count, &mount, sizeof(mount));
}

/* With no text if it cannot be read. A last line with no end was cut short. */
static int mount_table_init(struct mount_table *table, const char *path, size_t max)
{
	int err = 0;
	size_t size;

	*table = (struct mount_table){ .text = read_and_close(open_regular(path), max, &size) };
	for (char *rest = table->text, *line; !err && (line = strsep(&rest, "\n")) && rest;)
		err = mount_table_add(table, line);
	return err;
}

static void mount_table_deinit(struct mount_table *table)
{
	free(table->entries);
	free(table->text);
}

static int mount_table_each(const struct mount_table *table,
			    int (*each)(void *data, const struct mount_entry *mount), void *data)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < table->count; i++)
		ret = each(data, &table->entries[i]);
	return ret;
}

/* Parsed when first needed, and again only after a change. For the main thread alone. */
static struct {
	struct mount_table table;
	int watch;
	u64 generation;
} mounts = { .watch = -1 };

int mounts_refresh(u64 *generation)
{
	struct pollfd watch = { .fd = mounts.watch, .events = POLLPRI };
	int err = 0;

	if (!mounts.table.text || poll(&watch, 1, 0) > 0) {
		if (mounts.watch < 0)
			mounts.watch = open(MOUNTINFO, O_RDONLY | O_CLOEXEC);
		mount_table_deinit(&mounts.table);
		err = mount_table_init(&mounts.table, MOUNTINFO, INT_MAX);
		mounts.generation++;
	}
	if (generation)
		*generation = mounts.generation;
	return mounts.table.text ? err : fail("cannot read " MOUNTINFO ": %m; mount /proc");
}

int mounts_each(int (*each)(void *data, const struct mount_entry *mount), void *data)
{
	return mounts_refresh(NULL) ?: mount_table_each(&mounts.table, each, data);
}

int mounts_each_in(const char *path, int (*each)(void *data, const struct mount_entry *mount),
		   void *data)
{
	struct mount_table table;
	int ret = mount_table_init(&table, path, MOUNTINFO_MAX) ?:
			  mount_table_each(&table, each, data);

	mount_table_deinit(&table);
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
