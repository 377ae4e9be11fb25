// SPDX-License-Identifier: GPL-2.0
#include "wait/survey.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "sys/disks.h"

#define VALUE_SIZE 256
#define FILE_LIMIT (1U << 16)

static void survey_add(struct survey *survey, const char *folder, const char *name,
		       const char *value)
{
	char *text = survey->result.text;
	size_t len = strlen(text);

	snprintf(text + len, sizeof(survey->result.text) - len, "%s%s/%s = %s", len ? "\n" : "",
		 folder, name, value);
}

/* Returns false if it is not there, or if it is @unless. */
static bool survey_add_file(struct survey *survey, const char *folder, const char *name,
			    const char *unless)
{
	char value[VALUE_SIZE];

	if (!read_line(value, sizeof(value), "%s/%s", folder, name) ||
	    (unless && !strcmp(value, unless)))
		return false;
	survey_add(survey, folder, name, value);
	return true;
}

/* The file lists them all, with brackets around the one in use. */
static void survey_scheduler(struct survey *survey, const char *folder)
{
	char line[VALUE_SIZE], *name;

	if (!read_line(line, sizeof(line), "%s/queue/scheduler", folder))
		return;
	name = strchr(line, '[') ? strchr(line, '[') + 1 : line;
	name[strcspn(name, "]")] = '\0';
	survey_add(survey, folder, "queue/scheduler", name);
}

static void survey_disk(struct survey *survey, const char *name)
{
	char folder[sizeof("/sys/block/") + IOTRACE_DISK_NAME_SIZE];

	snprintf(folder, sizeof(folder), "/sys/block/%s", name);
	if (survey->cause == CAUSE_THROTTLE) {
		survey_add_file(survey, folder, "queue/wbt_lat_usec", NULL);
	} else if (survey->cause == CAUSE_FROZEN) {
		survey_add_file(survey, folder, "dm/suspended", "0");
	} else if (survey->cause == CAUSE_QUEUE || survey->cause == CAUSE_DEVICE) {
		survey_scheduler(survey, folder);
		if (survey->cause == CAUSE_QUEUE ||
		    !survey_add_file(survey, folder, "device/queue_depth", NULL))
			survey_add_file(survey, folder, "queue/nr_requests", NULL);
	}
}

static void survey_dirty(struct survey *survey)
{
	if (!survey_add_file(survey, "/proc/sys/vm", "dirty_bytes", "0"))
		survey_add_file(survey, "/proc/sys/vm", "dirty_ratio", NULL);
	if (!survey_add_file(survey, "/proc/sys/vm", "dirty_background_bytes", "0"))
		survey_add_file(survey, "/proc/sys/vm", "dirty_background_ratio", NULL);
}

/* Gives the line of a cgroup's file that begins with @start. */
static bool cgroup_line(const struct survey *survey, const char *folder, const char *name,
			const char *start, char value[VALUE_SIZE])
{
	char path[2 * PATH_MAX], *text, *line, *rest;
	size_t size;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	text = read_and_close(fs_root_open_regular(&survey->host->root, path), FILE_LIMIT, &size);
	line = text ? strtok_r(text, "\n", &rest) : NULL;
	while (line && strncmp(line, start, strlen(start)) != 0)
		line = strtok_r(NULL, "\n", &rest);
	snprintf(value, VALUE_SIZE, "%s", line ?: "");
	free(text);
	return *value;
}

static u64 cgroup_count(const struct survey *survey, const char *folder, const char *name,
			const char *start)
{
	char line[VALUE_SIZE];

	return cgroup_line(survey, folder, name, start, line) ?
		       strtoull(line + strlen(start), NULL, 10) :
		       0;
}

static bool survey_add_line(struct survey *survey, const char *folder, const char *name,
			    const char *start)
{
	char line[VALUE_SIZE];

	if (!cgroup_line(survey, folder, name, start, line) || !strncmp(line, "max", 3))
		return false;
	survey_add(survey, folder, name, line);
	return true;
}

/* A limit is in the way if it has been met, or if what is in swap would not fit under it. */
static bool survey_memory(struct survey *survey, const char *folder, const char *name,
			  const char *event)
{
	u64 wanted = cgroup_count(survey, folder, "memory.current", "") +
		     cgroup_count(survey, folder, "memory.swap.current", "");

	return (cgroup_count(survey, folder, "memory.events.local", event) ||
		wanted >= cgroup_count(survey, folder, name, "")) &&
	       survey_add_line(survey, folder, name, "");
}

/* Whether the cgroup in @folder has the limit. @disk is "MAJOR:MINOR ", or empty. */
static bool survey_limit(struct survey *survey, const char *folder, const char *disk)
{
	switch (survey->limit) {
	case LIMIT_IO_MAX:
		return survey_add_line(survey, folder, "io.max", disk);
	case LIMIT_IO_COST:
		if (!(*disk && survey_add_line(survey, folder, "io.weight", disk)) &&
		    !survey_add_line(survey, folder, "io.weight", "default"))
			return false;
		survey_add_line(survey, survey->host->cgroups, "io.cost.qos", disk);
		return true;
	case LIMIT_IO_LATENCY:
		return survey_add_line(survey, folder, "io.latency", disk);
	case LIMIT_MEMORY:
		return survey_memory(survey, folder, "memory.high", "high ") ||
		       survey_memory(survey, folder, "memory.max", "max ");
	case LIMIT_CPU:
		survey->result.times_met =
			cgroup_count(survey, folder, "cpu.stat", "nr_throttled ");
		return survey->result.times_met && survey_add_line(survey, folder, "cpu.max", "");
	case LIMIT_NONE:
		break;
	}
	return false;
}

/* A limit on the cgroup of whoever is in the way. It is listed even if it is not set. */
static void survey_remedy(struct survey *survey, const char *disk)
{
	char folder[PATH_MAX + IOTRACE_CGROUP_PATH_SIZE];

	snprintf(folder, sizeof(folder), "%s%s", survey->host->cgroups, survey->result.cgroup);
	if (strlen(survey->result.cgroup) > 1 && !survey_add_line(survey, folder, "io.max", disk))
		survey_add(survey, folder, "io.max", "not set");
}

static void survey_cgroups(struct survey *survey, const char *disk)
{
	struct survey_result *result = &survey->result;
	char folder[PATH_MAX + IOTRACE_CGROUP_PATH_SIZE], *slash;
	struct stat st;
	DIR *found;

	for (; (slash = strrchr(result->cgroup, '/')); *slash = '\0') {
		snprintf(folder, sizeof(folder), "%s%s", survey->host->cgroups, result->cgroup);
		if (!survey_limit(survey, folder, disk))
			continue;
		found = fs_root_open_folder(&survey->host->root, folder);
		if (found && !fstat(dirfd(found), &st))
			result->cgroup_id = st.st_ino;
		if (found)
			closedir(found);
		return;
	}
}

static void survey_run(struct errand *errand)
{
	struct survey *survey = (void *)errand;
	struct disk_part part;
	bool has_disk = survey->dev && disk_locate(survey->dev, &part);
	char disk[24] = "";

	if (has_disk) {
		survey->result.disk = part.dev;
		snprintf(disk, sizeof(disk), "%u:%u ", IOTRACE_DEV_MAJOR(part.dev),
			 IOTRACE_DEV_MINOR(part.dev));
	}
	if (survey->limit && *survey->host->cgroups)
		survey_cgroups(survey, disk);
	else if (has_disk && *survey->host->cgroups &&
		 (survey->cause == CAUSE_QUEUE || survey->cause == CAUSE_DEVICE))
		survey_remedy(survey, disk);
	if (survey->limit == LIMIT_MEMORY)
		survey_add_file(survey, "/proc/sys/vm", "swappiness", NULL);
	else if (survey->cause == CAUSE_DIRTY_LIMIT)
		survey_dirty(survey);
	else if (has_disk && !survey->limit)
		survey_disk(survey, part.name);
}

struct survey *survey_start(enum cause cause, enum limit limit, u32 dev, const char *cgroup)
{
	struct survey *survey = errand_create(sizeof(*survey), survey_run, NULL);

	if (!survey)
		return NULL;
	survey->host = host_get();
	survey->cause = cause;
	survey->limit = limit;
	survey->dev = dev;
	snprintf(survey->result.cgroup, sizeof(survey->result.cgroup), "%s", cgroup ?: "");
	errand_run(&survey->errand);
	return survey;
}
