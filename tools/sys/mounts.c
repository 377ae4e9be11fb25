// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "event/filter.h"
#include "sys/mounts.h"

#define DEBUGFS "/sys/kernel/debug"

static bool is_on(const char *path, long magic)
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
	int root = is_on(DEBUGFS, DEBUGFS_MAGIC) ? open(DEBUGFS, O_DIRECTORY | O_CLOEXEC) :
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

/* Takes the next word of *@line, in which the kernel writes a space and its kin in octal. */
static const char *mount_word(char **line)
{
	char *word = strsep(line, "\n "), *to = word;

	for (const char *at = word; at && *at; at++) {
		bool octal = *at == '\\' && strspn(at + 1, "01234567") >= 3;

		*to++ = (char)(octal ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') :
				       *at);
		at += octal ? 3 : 0;
	}
	if (to)
		*to = '\0';
	return word ?: "";
}

int mounts_each(int (*each)(void *data, const struct mount_entry *mount), void *data)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t size = 0;
	int ret = 0;

	if (!file)
		return fail("cannot read /proc/self/mountinfo: %m; mount /proc");
	while (!ret && getline(&line, &size, file) > 0) {
		struct mount_entry mount;
		char *at = line;

		mount.id = strtoull(mount_word(&at), NULL, 10);
		mount_word(&at);
		if (!parse_dev(mount_word(&at), &mount.dev))
			continue;
		mount.root = mount_word(&at);
		mount.point = mount_word(&at);
		while (at && strcmp(mount_word(&at), "-") != 0)
			;
		mount_word(&at);
		mount.source = mount_word(&at);
		ret = each(data, &mount);
	}
	free(line);
	fclose(file);
	return ret;
}

u32 mount_disk(const struct mount_entry *mount)
{
	struct stat st;

	/* Btrfs, for one, gives its files a number that is no disk's. */
	if (IOTRACE_DEV_MAJOR(mount->dev))
		return mount->dev;
	if (*mount->source != '/' || stat(mount->source, &st) || !S_ISBLK(st.st_mode))
		return 0;
	return IOTRACE_DEV(major(st.st_rdev), minor(st.st_rdev));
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
		search->disk = mount_disk(mount);
		search->len = len;
	}
	return 0;
}

u32 mounts_disk_under(const char *path)
{
	struct holder_search search = { .path = path };

	return mounts_each(take_holder, &search) ? 0 : search.disk;
}

const char *cgroup_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	static char point[PATH_MAX];
	struct mntent *mount = NULL;

	if (!mounts)
		return NULL;
	do
		mount = getmntent(mounts);
	while (mount && strcmp(mount->mnt_type, "cgroup2") != 0);
	if (mount)
		snprintf(point, sizeof(point), "%s", mount->mnt_dir);
	endmntent(mounts);
	return mount ? point : NULL;
}

int cgroup_find(const char *typed, u64 *id)
{
	const char *point = cgroup_mount_point();
	char path[2 * PATH_MAX], probe[sizeof(path) + 32];
	struct stat st;

	if (!point)
		return fail(
			"--cgroup needs cgroup version 2, which is not mounted; mount it, or filter by --pid");
	if (typed[0] == '/' && is_on(typed, CGROUP2_SUPER_MAGIC))
		snprintf(path, sizeof(path), "%s", typed);
	else
		snprintf(path, sizeof(path), "%s/%s", point, typed + strspn(typed, "/"));
	if (stat(path, &st) || !S_ISDIR(st.st_mode) || !is_on(path, CGROUP2_SUPER_MAGIC))
		return fail("no cgroup '%s' in %s; /proc/PID/cgroup names the cgroup of a process",
			    typed, point);

	/* Otherwise its I/O is charged to an ancestor, and the filter would hide all of it. */
	snprintf(probe, sizeof(probe), "%s/io.stat", path);
	if (access(probe, F_OK))
		return fail(
			"the kernel does not charge I/O to cgroup '%s'; write +io to cgroup.subtree_control in each cgroup above it, or set IOAccounting=yes on its systemd unit",
			typed);
	*id = st.st_ino;
	return 0;
}
