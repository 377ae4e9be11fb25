// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/units.h"
#include "sys/identity.h"
#include "sys/root.h"

#define FILE_SIZE_MAX (2U << 20)
/* In /proc/PID/stat, counted from the state. */
#define START_FIELD 19

static char *read_proc(u32 pid, const char *name, size_t *size)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return read_and_close(open(path, O_RDONLY | O_CLOEXEC), FILE_SIZE_MAX, size);
}

/* Gives the last number on the line that begins with @label, and returns how many there are. */
static size_t last_number(const char *status, const char *label, u32 *number)
{
	char *at = strstr(status, label);
	size_t count = 0;

	for (at = at ? at + strlen(label) : NULL; at && *at == '\t'; count++)
		*number = strtoul(at + 1, &at, 10);
	return count;
}

static u64 less(u64 time_ns, u64 age_ns)
{
	return time_ns - min_u64(time_ns, age_ns);
}

static bool read_start(u32 pid, u64 *start_ns)
{
	size_t size;
	char *text = read_proc(pid, "stat", &size), *at = text ? strrchr(text, ')') : NULL;

	for (int field = 0; at && field <= START_FIELD; field++)
		at = strchr(at + 1, ' ');
	/* That clock also counts the time for which the machine was suspended. */
	if (at)
		*start_ns = less(strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)),
				 less(clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_MONOTONIC)));
	free(text);
	return at;
}

bool identity_read(u32 pid, struct identity *identity)
{
	size_t size;
	char *status = read_proc(pid, "status", &size);
	u32 threads = 0;
	bool is_alive;

	*identity = (struct identity){ .own_pid = pid };
	if (!status)
		return false;
	identity->is_nested = last_number(status, "\nNStgid:", &identity->own_pid) > 1;
	last_number(status, "\nPPid:", &identity->parent);
	last_number(status, "\nThreads:", &threads);
	is_alive = last_number(status, "\nUid:", &identity->uid) &&
		   (threads > 1 || strstr(status, "\nVmSize:"));
	free(status);
	return is_alive && read_start(pid, &identity->start_ns);
}

static bool file_has_word(u32 pid, const char *name, const char *word)
{
	size_t size;
	char *text = read_proc(pid, name, &size);
	bool found = text && memmem(text, size, word, strlen(word));

	free(text);
	return found;
}

bool identity_has_word(u32 pid, const char *word)
{
	return file_has_word(pid, "cmdline", word) || file_has_word(pid, "environ", word);
}

u64 monotonic_of(const struct timespec *stamp)
{
	u64 stamp_ns = stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec;

	return less(stamp_ns + clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME));
}
