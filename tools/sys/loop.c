// SPDX-License-Identifier: GPL-2.0
/*
 * sysfs gives a loop device's file by its path in the mount namespace that set it up, where it
 * may mean something else than here. The device itself knows the number of the file's disk.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/loop.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "sys/disks.h"
#include "sys/loop.h"
#include "sys/mounts.h"

#define ASK_MS 1000

/* By the device's sequence number, which changes with its file. */
static struct {
	u64 sequence;
	u32 dev;
} answers[64];

/* After one wait in vain, no device is asked again. */
static bool has_hung;

/* Keeps no other descriptor, since the module's socket would keep a trace alive. */
static void __attribute__((noreturn)) loop_answer(const char *node, int to)
{
	struct loop_info64 info;
	u32 dev;
	int fd;

	if (dup2(to, STDIN_FILENO) < 0)
		_exit(1);
	closefrom(STDIN_FILENO + 1);
	fd = open(node, O_RDONLY | O_NONBLOCK);
	if (fd < 0 || ioctl(fd, LOOP_GET_STATUS64, &info))
		_exit(1);
	close(fd);
	dev = dev_of(info.lo_rdevice ?: info.lo_device);
	_exit(write(STDIN_FILENO, &dev, sizeof(dev)) != sizeof(dev));
}

/* Opening the device, and its look at its file, can each wait for a hung disk. So a child asks. */
static u32 loop_ask(const char *name)
{
	struct pollfd answer = { .events = POLLIN };
	char node[sizeof("/dev/") + IOTRACE_DISK_NAME_SIZE];
	u32 own, dev = 0;
	struct stat st;
	int ends[2], ready = 0;
	pid_t child;

	snprintf(node, sizeof(node), "/dev/%s", name);
	if (has_hung || !disk_number(name, &own) || stat(node, &st) || !S_ISBLK(st.st_mode) ||
	    dev_of(st.st_rdev) != own || access(node, R_OK) || pipe2(ends, O_CLOEXEC))
		return 0;
	child = fork();
	if (!child)
		loop_answer(node, ends[1]);
	close(ends[1]);
	answer.fd = ends[0];
	if (child > 0)
		ready = TEMP_FAILURE_RETRY(poll(&answer, 1, ASK_MS));
	if (ready > 0) {
		if (read(ends[0], &dev, sizeof(dev)) != sizeof(dev))
			dev = 0;
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	} else if (child > 0) {
		kill(child, SIGKILL);
		has_hung = true;
	}
	close(ends[0]);
	return dev;
}

static u32 loop_ask_once(const char *name)
{
	char line[32];
	u64 sequence;
	size_t at;

	if (!read_line(line, sizeof(line), "/sys/block/%s/diskseq", name) ||
	    !parse_u64(line, &sequence))
		return loop_ask(name);
	at = sequence % ARRAY_SIZE(answers);
	if (answers[at].sequence != sequence || !answers[at].dev) {
		answers[at].sequence = sequence;
		answers[at].dev = loop_ask(name);
	}
	return answers[at].dev;
}

static int has_number(void *dev, const struct mount_entry *mount)
{
	return mount->dev == *(u32 *)dev;
}

u32 loop_lower(const char *name)
{
	char path[PATH_MAX];
	u32 asked, by_path = 0;

	if (!read_line(path, sizeof(path), "/sys/block/%s/loop/backing_file", name))
		return 0;
	asked = loop_ask_once(name);
	if (IOTRACE_DEV_MAJOR(asked))
		return asked;
	if (!strncmp(path, "/dev/", 5) && !strchr(path + 5, '/'))
		disk_number(path + 5, &by_path);
	else
		by_path = mounts_disk_under(path);
	/* A number that is no disk's may be Btrfs's. It is not that of ext4, say, at that path here. */
	return asked && mounts_each(has_number, &by_path) ? 0 : by_path;
}
