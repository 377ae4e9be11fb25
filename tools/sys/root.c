// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/root.h"

#define PROC_PATH_SIZE 48
/* openat2() gives up when a rename or a mount races with it. */
#define OPEN_TRIES 8
/* As the kernel's. */
#define LINKS_MAX 40

bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;

	return !stat(one, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static void read_link(const char *link, char *path)
{
	ssize_t len = readlink(link, path, PATH_MAX - 1);

	path[len < 0 ? 0 : len] = '\0';
}

const char *path_from_our_root(u32 pid, const char *path, char to[PROC_ROOT_PATH_MAX])
{
	if (pid)
		snprintf(to, PROC_ROOT_PATH_MAX, "/proc/%u/root%s", pid, *path ? path : "/");
	else
		snprintf(to, PROC_ROOT_PATH_MAX, "%s", *path ? path : "/");
	return to;
}

void path_follow(u32 pid, const char *path, char to[PATH_MAX])
{
	char left[2 * PATH_MAX], target[2 * PATH_MAX], whole[PROC_ROOT_PATH_MAX];
	unsigned int links = 0;
	size_t len = 0;

	*to = '\0';
	snprintf(left, sizeof(left), "%s", path);
	for (char *at = left; *(at += strspn(at, "/"));) {
		size_t part = strcspn(at, "/");

		if (len + 1 + part >= PATH_MAX)
			break;
		snprintf(to + len, PATH_MAX - len, "/%.*s", (int)part, at);
		at += part;
		read_link(path_from_our_root(pid, to, whole), target);
		if (!strcmp(to + len, "/..")) {
			len = len ? (char *)memrchr(to, '/', len) - to : 0;
		} else if (*target && links++ < LINKS_MAX) {
			len = *target == '/' ? 0 : len;
			snprintf(target + strlen(target), PATH_MAX, "%s", at);
			at = memcpy(left, target, strlen(target) + 1);
		} else if (strcmp(to + len, "/.") != 0) {
			len += 1 + part;
		}
		to[len] = '\0';
	}
}

static void read_target_link(const struct fs_root *root, const char *link, char *path)
{
	const char *own;

	read_link(link, path);
	own = fs_root_strip(root, path);
	memmove(path, own, strlen(own) + 1);
}

bool fs_root_init(struct fs_root *root, u32 pid)
{
	char link[PROC_PATH_SIZE];

	*root = (struct fs_root){ .fd = -1 };
	if (!pid)
		return true;
	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	root->fd = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root->fd < 0)
		return false;
	read_link(link, root->prefix);
	if (!strcmp(root->prefix, "/"))
		root->prefix[0] = '\0';
	snprintf(link, sizeof(link), "/proc/%u/cwd", pid);
	read_target_link(root, link, root->cwd);
	return true;
}

void fs_root_deinit(struct fs_root *root)
{
	if (root->fd >= 0)
		close(root->fd);
	root->fd = -1;
}

const char *fs_root_strip(const struct fs_root *root, const char *path)
{
	return path_under(path, root->prefix) ?: path;
}

static int fs_root_open(const struct fs_root *root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char whole[PATH_MAX];
	int fd, tries = 0;

	if (root->fd < 0)
		return open(path, flags | O_CLOEXEC);
	if (snprintf(whole, sizeof(whole), "%s/%s", *path == '/' ? "" : root->cwd, path) >=
	    PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	do {
		fd = (int)syscall(__NR_openat2, root->fd, whole, &how, sizeof(how));
	} while (fd < 0 && errno == EAGAIN && ++tries < OPEN_TRIES);
	return fd;
}

DIR *fs_root_open_folder(const struct fs_root *root, const char *path)
{
	int fd = fs_root_open(root, path, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (fd >= 0 && !folder)
		close(fd);
	return folder;
}

/* Closes @place, an O_PATH descriptor. O_NONBLOCK keeps a lease from holding the tool up. */
static int reopen_regular(int place)
{
	char link[PROC_PATH_SIZE];
	struct stat status;
	int fd = -1, saved;

	if (place < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	if (!fstat(place, &status)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : ENXIO;
		if (S_ISREG(status.st_mode))
			fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	saved = errno;
	close(place);
	errno = saved;
	return fd;
}

int fs_root_open_regular(const struct fs_root *root, const char *path)
{
	return reopen_regular(fs_root_open(root, path, O_PATH));
}

int open_regular(const char *path)
{
	return reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

char *read_and_close(int fd, size_t limit, size_t *size)
{
	size_t room = min_u64(limit, 1U << 16);
	char *text = fd < 0 ? NULL : malloc(room + 1), *larger;
	ssize_t len;

	*size = 0;
	while (text && (len = read(fd, text + *size, room - *size)) > 0) {
		*size += len;
		if (*size < room || room == limit)
			continue;
		room = min_u64(limit, 4 * room);
		larger = realloc(text, room + 1);
		if (!larger)
			free(text);
		text = larger;
	}
	if (text)
		text[*size] = '\0';
	if (fd >= 0)
		close(fd);
	return text;
}

void fs_root_path_of(const struct fs_root *root, int fd, char *path)
{
	char link[PROC_PATH_SIZE];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	read_target_link(root, link, path);
}
