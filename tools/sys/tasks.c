// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <linux/iotrace.h>
#include <linux/iotrace_record.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "sys/root.h"
#include "sys/tasks.h"

/* The kernel gives the initial PID namespace this inode number. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

bool tasks_are_the_hosts(void)
{
	struct stat st;

	/* Without the file, the kernel has no PID namespaces. */
	return stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NAMESPACE;
}

/* Reads the number after @key in a task's status, where no name can pass for a key. */
static bool task_status(u32 tid, const char *key, u32 *value)
{
	size_t len = strlen(key);
	bool found = false;
	char line[256];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%u/status", tid);
	file = fopen(line, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, key, len);
	fclose(file);
	*value = found ? strtoul(line + len, NULL, 10) : 0;
	return found;
}

struct task_text task_describe(u32 pid)
{
	struct task_text described = { "a process that is ending" };
	char comm[IOTRACE_COMM_SIZE];

	if (pid == IOTRACE_NO_PROCESS)
		return described;
	if (tasks_are_the_hosts() && read_line(comm, sizeof(comm), "/proc/%u/comm", pid))
		snprintf(described.text, sizeof(described.text), "process %u (%s)", pid, comm);
	else
		snprintf(described.text, sizeof(described.text), "the host's process %u", pid);
	return described;
}

void tasks_say_blocker(u32 blocker)
{
	if (blocker)
		say("the breakpoints cannot be removed safely until %s goes on or ends; they see nothing meanwhile, and 'iotracectl status' shows when they are gone",
		    task_describe(blocker).text);
}

bool tasks_proc_is_ours(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* These go by our PID namespace, as the module does, even where /proc is another's. */
static bool is_thread(u32 tid)
{
	return !kill((pid_t)tid, 0) || errno != ESRCH;
}

static bool is_process(u32 pid)
{
	return !tgkill((pid_t)pid, (pid_t)pid, 0) || errno != ESRCH;
}

int tasks_check(const u32 *pids, size_t nr_pids, const u32 *tids, size_t nr_tids)
{
	const char *where = tasks_are_the_hosts() ? "" : " in this PID namespace";
	u32 pid;

	for (size_t i = 0; i < nr_pids; i++) {
		if (is_process(pids[i]))
			continue;
		if (tasks_proc_is_ours() && task_status(pids[i], "Tgid:", &pid))
			return fail("%u is a thread of process %u; use --tid %u, or --pid %u",
				    pids[i], pid, pids[i], pid);
		return fail("no process %u%s; see ps, or filter by name with --comm", pids[i],
			    where);
	}
	for (size_t i = 0; i < nr_tids; i++)
		if (!is_thread(tids[i]))
			return fail("no thread %u%s; see 'ps -eL'", tids[i], where);
	return 0;
}

int tasks_each_other_namespace(int (*each)(void *data, u32 pid), void *data)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	size_t count = 0;
	u64 *seen = NULL, pid;
	struct stat ours, st;
	char path[48];
	int ret = 0;

	if (!proc)
		return 0;
	if (stat("/proc/self/ns/mnt", &ours))
		ours.st_ino = 0;
	while (!ret && (entry = readdir(proc))) {
		bool is_new = parse_u64(entry->d_name, &pid) &&
			      snprintf(path, sizeof(path), "/proc/%llu/ns/mnt", pid) &&
			      !stat(path, &st) && st.st_ino != ours.st_ino;

		for (size_t i = 0; is_new && i < count; i++)
			is_new = seen[i] != st.st_ino;
		if (is_new)
			ret = array_add(&seen, &count, &(u64){ st.st_ino }, sizeof(*seen)) ?:
				      each(data, pid);
	}
	closedir(proc);
	free(seen);
	return ret;
}

u32 tasks_root_in(const char *path, const char **rest)
{
	char namespace[48], *end;
	u64 pid;

	if (strncmp(path, "/proc/", 6) != 0)
		return 0;
	pid = strtoull(path + 6, &end, 10);
	*rest = path_under(end, "/root");
	snprintf(namespace, sizeof(namespace), "/proc/%llu/ns/mnt", pid);
	return *rest && pid < PID_LIMIT && !is_same_file(namespace, "/proc/self/ns/mnt") ? pid : 0;
}

static int compare_pids(const void *a, const void *b)
{
	return (int)((const struct process_entry *)a)->pid -
	       (int)((const struct process_entry *)b)->pid;
}

static int compare_depths(const void *a, const void *b)
{
	return (int)((const struct process_entry *)a)->depth -
	       (int)((const struct process_entry *)b)->depth;
}

/* PIDs wrap, so a child's may be lower than its parent's. */
static void sort_parents_first(struct process_entry *processes, size_t count)
{
	qsort(processes, count, sizeof(*processes), compare_pids);
	for (size_t i = 0; i < count; i++) {
		const struct process_entry *at = &processes[i];
		u32 depth = 0;

		/* /proc is read while it changes, so even a cycle is possible. */
		for (; at && !at->depth && depth <= count; depth++)
			at = bsearch(&(struct process_entry){ .pid = at->parent }, processes, count,
				     sizeof(*processes), compare_pids);
		processes[i].depth = min_u64(depth + (at ? at->depth : 0), PID_LIMIT);
	}
	qsort(processes, count, sizeof(*processes), compare_depths);
}

int tasks_snapshot(struct process_entry **snapshot, size_t *count)
{
	struct process_entry *processes;
	struct dirent **entries;
	int found = scandir("/proc", &entries, NULL, NULL);
	u64 pid;

	*count = 0;
	if (found < 0)
		return fail("cannot read /proc: %m; mount it");
	processes = calloc(found + 1, sizeof(*processes));
	for (int i = 0; i < found; i++) {
		if (processes && parse_u64(entries[i]->d_name, &pid) &&
		    task_status(pid, "PPid:", &processes[*count].parent))
			processes[(*count)++].pid = pid;
		free(entries[i]);
	}
	free(entries);
	if (!processes)
		return fail_memory();
	sort_parents_first(processes, *count);
	*snapshot = processes;
	return 0;
}
