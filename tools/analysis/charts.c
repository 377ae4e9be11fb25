// SPDX-License-Identifier: GPL-2.0
#include "analysis/charts.h"

/* Files multiply the stacks. Past this they are left out, so that the code can still be seen. */
#define WITH_FILES_BYTES (3U << 19)
/* Past this, the lighter half of the stacks goes. */
#define FLAME_BYTES (6U << 20)

static void flame_trim(struct flame *flame)
{
	if (flame->bytes <= FLAME_BYTES)
		return;
	flame_sort_lightest_first(flame);
	while (flame->bytes > FLAME_BYTES / 2)
		flame_remove_first(flame);
}

int charts_add_io(struct charts *charts, struct context *context, const struct iotrace_rec_io *io,
		  const struct call_node *call)
{
	int err = timeline_add_io(&charts->timeline, context, io, call);
	struct flame *flame = &charts->without_files;
	u64 whole_ns = io->rec.time_ns - io_submit_ns(io);

	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	charts->flame_ns += whole_ns;
	charts->flame_ios++;
	err = flame_add_io(flame, context, io, call, whole_ns, false);
	flame_trim(flame);
	if (err || charts->too_many_files)
		return err;
	err = flame_add_io(&charts->with_files, context, io, call, whole_ns, true);
	charts->too_many_files = charts->with_files.bytes > WITH_FILES_BYTES;
	if (charts->too_many_files)
		flame_deinit(&charts->with_files);
	return err;
}

int charts_add_wait(struct charts *charts, struct context *context, struct calltree *tree,
		    const struct record_wait *wait)
{
	int err = flame_add_wait(&charts->waits, context, tree, wait);

	flame_trim(&charts->waits);
	return err;
}

int charts_follow(struct charts *charts, const struct renames *renames)
{
	return timeline_follow(&charts->timeline, renames) ?:
		       flame_follow(&charts->with_files, renames);
}

int charts_finish(struct charts *charts)
{
	flame_sort_lightest_first(charts_flame(charts));
	flame_sort_lightest_first(&charts->waits);
	return timeline_finish(&charts->timeline);
}

void charts_deinit(struct charts *charts)
{
	timeline_deinit(&charts->timeline);
	flame_deinit(&charts->with_files);
	flame_deinit(&charts->without_files);
	flame_deinit(&charts->waits);
}
