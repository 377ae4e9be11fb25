// SPDX-License-Identifier: GPL-2.0
#include "analysis/pictures.h"

/* Files multiply the stacks. Past this they are left out, so that the code can still be seen. */
#define WITH_FILES_BYTES (1U << 20)
/* Past this, the lighter half of the stacks goes. */
#define FLAME_BYTES (6U << 20)

static int pictures_add_stack(struct pictures *pictures, struct context *context,
			      const struct iotrace_rec_io *io, const struct span *span)
{
	struct flame *flame = &pictures->without_files;
	u64 latency_ns = io->rec.time_ns - io->start_ns;
	int err = flame_add_io(flame, context, io, span, latency_ns);

	pictures->flame_ns += latency_ns;
	pictures->flame_ios++;
	if (flame->bytes > FLAME_BYTES) {
		flame_sort_lightest_first(flame);
		while (flame->bytes > FLAME_BYTES / 2)
			flame_remove_first(flame);
	}
	if (err || pictures->flame == flame)
		return err;
	err = flame_add_io(&pictures->with_files, context, io, span, latency_ns);
	if (pictures->with_files.bytes > WITH_FILES_BYTES) {
		flame_deinit(&pictures->with_files);
		pictures->flame = flame;
	}
	return err;
}

static int pictures_add_io(struct pictures *pictures, struct context *context,
			   const struct iotrace_rec_io *io)
{
	const struct span *span = nest_origin(&pictures->nest, io).span;
	int err = timeline_add_io(&pictures->timeline, context, io, span);

	if (err || (io->flags & IOTRACE_IO_NO_START))
		return err;
	return pictures_add_stack(pictures, context, io, span);
}

static void pictures_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct pictures *pictures = (struct pictures *)view;
	int err = 0;

	if (rec->type == IOTRACE_REC_IO && !stream_is_covered(stream, (const void *)rec))
		err = pictures_add_io(pictures, &stream->context, (const void *)rec);
	else if (rec->type == RECORD_LOST)
		timeline_add_lost(&pictures->timeline, (const void *)rec);
	nest_put(&pictures->nest, rec);
	pictures->next->put(pictures->next, stream, rec);
	view->error = err ?: pictures->nest.error ?: pictures->next->error;
}

static int pictures_begin(struct view *view, struct stream *stream)
{
	struct view *next = ((struct pictures *)view)->next;

	return next->begin(next, stream);
}

static void pictures_end(struct view *view, struct stream *stream)
{
	struct pictures *pictures = (struct pictures *)view;

	flame_sort_lightest_first(pictures->flame);
	pictures->next->end(pictures->next, stream);
	view->error = pictures->next->error;
}

void pictures_init(struct pictures *pictures, struct view *next)
{
	memset(pictures, 0, sizeof(*pictures));
	pictures->view =
		(struct view){ .begin = pictures_begin, .put = pictures_put, .end = pictures_end };
	pictures->next = next;
	pictures->without_files.skips_files = true;
	pictures->flame = &pictures->with_files;
}

void pictures_deinit(struct pictures *pictures)
{
	timeline_deinit(&pictures->timeline);
	flame_deinit(&pictures->with_files);
	flame_deinit(&pictures->without_files);
	nest_deinit(&pictures->nest);
}
