// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "output/stats/metrics.h"
#include "output/stats/prometheus.h"

/* A device's series stay this long after its number has passed on, so that they are scraped. */
#define REPLACED_KEPT_NS (3600 * NSEC_PER_SEC)

static int check_older_file(const char *path)
{
	char start[sizeof(METRICS_START)] = "";
	struct stat st;
	int fd, err;

	if (lstat(path, &st))
		return 0;
	if (!S_ISREG(st.st_mode))
		return fail(
			"%s is not a plain file, and --prometheus would replace it; name a file such as iotrace.prom in node_exporter's textfile folder",
			path);
	err = outfile_check(path);
	if (err)
		return err;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail("cannot read the older %s: %m; remove it, or choose another name",
			    path);
	if (read(fd, start, sizeof(start) - 1) < 0)
		*start = '\0';
	close(fd);
	if (st.st_size && strcmp(start, METRICS_START) != 0)
		return fail(
			"%s holds something other than iotrace's metrics, and would be replaced; remove it, or choose another name",
			path);
	return 0;
}

/* Its name until then is not *.prom, so it is not collected. node_exporter is another user. */
static int prometheus_open(const char *path, struct outfile *next)
{
	if (outfile_open_replacement(next, path, 0644))
		return fail("cannot write %s: %m; name a file in node_exporter's textfile folder",
			    path);
	return 0;
}

int prometheus_check(const char *path)
{
	const char *suffix = strrchr(path, '.');
	struct outfile trial = { 0 };
	int err;

	if (!suffix || strcmp(suffix, ".prom") != 0)
		return fail_usage(
			"--prometheus '%s': node_exporter reads only files named *.prom; give such a name",
			path);
	err = check_older_file(path) ?: prometheus_open(path, &trial);
	return outfile_close(&trial, err);
}

int prometheus_replace(struct outfile *present, const char *path,
		       void (*print)(struct out *out, void *data), void *data)
{
	struct outfile next;
	int err = prometheus_open(path, &next);

	if (!err) {
		print(next.out, data);
		err = outfile_commit(&next);
	}
	if (err)
		return outfile_close(&next, err);
	err = outfile_close(present, 0);
	*present = next;
	return err;
}

int prometheus_init(struct prometheus *prometheus, const char *path)
{
	*prometheus = (struct prometheus){
		.path = path,
		.totals = { .by = GROUPING(BY_OP), .budget = INTERVALS_BUDGET },
		.functions = { .by = GROUPING(BY_FUNCTION), .budget = INTERVALS_BUDGET },
	};
	return prometheus_check(path);
}

void prometheus_deinit(struct prometheus *prometheus)
{
	outfile_close(&prometheus->present, 0);
	groups_deinit(&prometheus->totals);
	groups_deinit(&prometheus->functions);
}

int prometheus_add(struct prometheus *prometheus, const struct intervals *interval)
{
	prometheus->stale = true;
	prometheus->now_ns = interval->to_ns;
	prometheus->waits.count += interval->waits.count;
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		prometheus->waits.cause_ns[cause] += interval->waits.cause_ns[cause];
	if (!grouping_is_of_disks(&interval->groups.by))
		return 0;
	return groups_merge(&prometheus->totals, &interval->groups);
}

static bool is_namesake(const struct part *a, const struct part *b)
{
	return a->number == b->number &&
	       !strcmp(a->texts[PART_NAME] ?: "", b->texts[PART_NAME] ?: "");
}

/* Devices can have one number, name and alias in turn. All but the first get a further label. */
static enum labels choose_labels(const struct groups *totals, const struct group *group)
{
	enum labels labels = LABELS_USUAL;

	for (const struct group *other = totals->table; other; other = other->hh.next) {
		if (!other->labels || !is_namesake(other->parts, group->parts))
			continue;
		if (other->parts->inner == group->parts->inner)
			return other->labels;
		labels = LABELS_WITH_SEQUENCE;
	}
	return labels;
}

/* Nightly snapshots would otherwise add series for ever. */
static void prometheus_retire(struct prometheus *prometheus)
{
	for (struct group *group = prometheus->totals.table, *next; group; group = next) {
		next = group->hh.next;
		if (!group->parts->replaced)
			continue;
		group->replaced_ns = group->replaced_ns ?: prometheus->now_ns;
		if (prometheus->now_ns - group->replaced_ns > REPLACED_KEPT_NS)
			groups_remove(&prometheus->totals, group);
	}
}

static void prometheus_print(struct out *out, void *data)
{
	struct prometheus *prometheus = data;

	metrics_print(out, &prometheus->totals, &prometheus->waits, prometheus->stream);
	metrics_print_functions(out, &prometheus->functions);
}

int prometheus_write(struct prometheus *prometheus, struct stream *stream)
{
	int err = charge_finish(&prometheus->totals, &stream->context);

	if (err)
		return err;
	for (struct group *group = prometheus->totals.table; group; group = group->hh.next)
		group->labels = group->labels ?: choose_labels(&prometheus->totals, group);
	prometheus_retire(prometheus);
	prometheus->stale = false;
	prometheus->stream = stream;
	return prometheus_replace(&prometheus->present, prometheus->path, prometheus_print,
				  prometheus);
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
