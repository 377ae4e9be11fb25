// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/iotrace.h>
#include <linux/iotrace_record.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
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

int tasks_check(const u32 *pids, size_t nr_pids, const u32 *tids, size_t nr_tids)
{
	u32 pid;

	if ((nr_pids || nr_tids) && !tasks_are_the_hosts())
		return fail(
			"--pid and --tid take the host's numbers, and this is another PID namespace; run on the host, or filter by --cgroup or --comm");
	for (size_t i = 0; i < nr_pids; i++) {
		if (!task_status(pids[i], "Tgid:", &pid))
			return fail("no process %u; see ps, or filter by name with --comm",
				    pids[i]);
		if (pid != pids[i])
			return fail("%u is a thread of process %u; use --tid %u, or --pid %u",
				    pids[i], pid, pids[i], pid);
	}
	for (size_t i = 0; i < nr_tids; i++)
		if (!task_status(tids[i], "Tgid:", &pid))
			return fail("no thread %u; see 'ps -eL'", tids[i]);
	return 0;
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
