// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "sys/issued.h"
#include "sys/mounts.h"

struct issued_request {
	u64 address; /* as the kernel has hashed it */
	u64 age_ms;  /* where the driver tells, as SCSI's does; else 0 */
	bool found;
};

/* A line is "ADDRESS {.op=READ, ...}". */
static bool issued_take(struct issued *issued, const char *line, bool is_first)
{
	static const char allocated[] = "allocated ";
	struct issued_request request = { .found = true }, *kept;
	const char *age = strstr(line, allocated);
	char *end;

	request.address = strtoull(line, &end, 16);
	if (end == line || *end != ' ')
		return false;
	if (age) {
		request.age_ms = strtoull(age + strlen(allocated), &end, 10) * 1000;
		request.age_ms += *end == '.' ? strtoull(end + 1, NULL, 10) : 0;
	}
	issued->nr_now++;
	if (is_first)
		return !array_add(&issued->kept, &issued->nr_kept, &request, sizeof(request));
	kept = bsearch(&request, issued->kept, issued->nr_kept, sizeof(request), compare_u64);
	if (kept && request.age_ms >= kept->age_ms)
		*kept = request;
	return true;
}

static FILE *issued_open_file(struct issued *issued, const char *queue, const char *name)
{
	char path[2 * NAME_MAX];
	FILE *file;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", queue, name);
	fd = openat(dirfd(issued->folder), path, O_RDONLY | O_CLOEXEC);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (fd >= 0 && !file)
		close(fd);
	return file;
}

static bool issued_read_queue(struct issued *issued, const char *queue, bool is_first)
{
	FILE *file = issued_open_file(issued, queue, "busy");
	char *line = NULL;
	size_t size = 0;
	bool whole = true;

	if (!file)
		return false;
	while (whole && getline(&line, &size, file) > 0)
		whole = issued_take(issued, line, is_first);
	whole &= !ferror(file);
	free(line);
	fclose(file);
	return whole;
}

static bool issued_read(struct issued *issued, bool is_first)
{
	const struct dirent *entry;
	size_t queues = 0;

	issued->nr_now = 0;
	rewinddir(issued->folder);
	while ((entry = readdir(issued->folder))) {
		if (strncmp(entry->d_name, "hctx", 4) != 0)
			continue;
		if (!issued_read_queue(issued, entry->d_name, is_first))
			return false;
		queues++;
	}
	return queues;
}

bool issued_open(struct issued *issued, const char *disk)
{
	int root = debugfs_open(), fd;
	char path[NAME_MAX + 8];

	*issued = (struct issued){ 0 };
	if (root < 0)
		return false;
	snprintf(path, sizeof(path), "block/%s", disk);
	fd = openat(root, path, O_DIRECTORY | O_CLOEXEC);
	close(root);
	issued->folder = fd < 0 ? NULL : fdopendir(fd);
	if (fd >= 0 && !issued->folder)
		close(fd);
	if (!issued->folder || !issued_read(issued, true)) {
		issued_close(issued);
		return false;
	}
	array_sort(issued->kept, issued->nr_kept, sizeof(*issued->kept), compare_u64);
	return true;
}

/* By default only a disk with one queue, or whose queues share their tags, has a scheduler. */
u64 issued_count_scheduled(struct issued *issued)
{
	FILE *file = issued->folder ? issued_open_file(issued, "hctx0", "sched_tags") : NULL;
	char line[64];
	u64 count = 0;

	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "busy=", 5)) {
			count = strtoull(line + 5, NULL, 10);
			break;
		}
	}
	fclose(file);
	return count;
}

void issued_look(struct issued *issued)
{
	size_t kept = 0;

	if (!issued->folder || !issued->nr_kept)
		return;
	for (size_t i = 0; i < issued->nr_kept; i++)
		issued->kept[i].found = false;
	if (!issued_read(issued, false)) {
		issued_close(issued);
		return;
	}
	for (size_t i = 0; i < issued->nr_kept; i++)
		if (issued->kept[i].found)
			issued->kept[kept++] = issued->kept[i];
	issued->steady = kept == issued->nr_kept ? issued->steady + 1 : 0;
	issued->nr_kept = kept;
}

void issued_close(struct issued *issued)
{
	if (issued->folder)
		closedir(issued->folder);
	free(issued->kept);
	*issued = (struct issued){ 0 };
}
