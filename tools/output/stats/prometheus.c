// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/intervals.h"
#include "base/error.h"
#include "output/stats/metrics.h"
#include "output/stats/prometheus.h"

static int check_older_file(const char *path)
{
	char start[sizeof(METRICS_START)] = "";
	struct stat st;
	bool busy;
	int fd;

	if (lstat(path, &st))
		return 0;
	if (!S_ISREG(st.st_mode))
		return fail(
			"%s is not a plain file, and --prometheus would replace it; name a file such as iotrace.prom in node_exporter's textfile folder",
			path);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail("cannot read the older %s: %m; remove it, or choose another name",
			    path);
	busy = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
	if (read(fd, start, sizeof(start) - 1) < 0)
		*start = '\0';
	close(fd);
	if (busy)
		return fail(
			"%s is being written by another trace; stop that, or choose another name",
			path);
	if (st.st_size && strcmp(start, METRICS_START) != 0)
		return fail(
			"%s holds something other than iotrace's metrics, and would be replaced; remove it, or choose another name",
			path);
	return 0;
}

/* Beside the file, so that it can be renamed, and not *.prom, so that it is not collected. */
static int open_temporary(const char *path, char name[PATH_MAX])
{
	int fd = -1;

	errno = ENAMETOOLONG;
	if (snprintf(name, PATH_MAX, "%s.XXXXXX", path) < PATH_MAX)
		fd = mkostemp(name, O_CLOEXEC);
	if (fd < 0)
		return fail("cannot write %s: %m; name a file in node_exporter's textfile folder",
			    path);
	return fd;
}

int prometheus_init(struct prometheus *prometheus, const char *path)
{
	const char *suffix = strrchr(path, '.');
	char name[PATH_MAX];
	int ret;

	*prometheus = (struct prometheus){
		.path = path,
		.totals = { .by = BY_OP, .budget = INTERVALS_BUDGET },
		.held = -1,
	};
	if (!suffix || strcmp(suffix, ".prom") != 0)
		return fail_usage(
			"--prometheus '%s': node_exporter reads only files named *.prom; give such a name",
			path);
	ret = check_older_file(path) ?: open_temporary(path, name);
	if (ret < 0)
		return ret;
	close(ret);
	unlink(name);
	return 0;
}

void prometheus_deinit(struct prometheus *prometheus)
{
	if (prometheus->held >= 0)
		close(prometheus->held);
	groups_clear(&prometheus->totals);
}

int prometheus_add(struct prometheus *prometheus, const struct groups *interval)
{
	prometheus->stale = true;
	return groups_merge(&prometheus->totals, interval);
}

int prometheus_write(struct prometheus *prometheus, struct stream *stream)
{
	static struct out out;
	char name[PATH_MAX];
	int fd = open_temporary(prometheus->path, name);

	prometheus->stale = false;
	if (fd < 0)
		return fd;
	flock(fd, LOCK_EX | LOCK_NB);
	out_init(&out, fd, prometheus->path);
	groups_sort(&prometheus->totals);
	metrics_print(&out, &prometheus->totals, stream);
	out_flush(&out);
	errno = out.error;
	/* node_exporter runs as another user. */
	if (errno || fchmod(fd, 0644) || rename(name, prometheus->path)) {
		error_set("cannot write %s: %m; make room, or write elsewhere", prometheus->path);
		close(fd);
		unlink(name);
		return ERR_FAILED;
	}
	if (prometheus->held >= 0)
		close(prometheus->held);
	prometheus->held = fd;
	return 0;
}

void prometheus_refresh(struct prometheus *prometheus, struct stream *stream)
{
	bool was_failing = prometheus->failing;

	if (!prometheus->stale)
		return;
	prometheus->failing = prometheus_write(prometheus, stream);
	if (prometheus->failing && !was_failing)
		say("%s; counting goes on", error_text());
	else if (was_failing && !prometheus->failing)
		say("%s is up to date again", prometheus->path);
}
