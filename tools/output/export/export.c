// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "base/error.h"
#include "event/wait_text.h"
#include "output/export/export.h"
#include "output/summary.h"

static const struct export_format *const formats[] = {
	&export_blktrace,
	&export_uftrace,
	&export_chrome,
	&export_folded,
};

const char *export_format_name(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index]->name : NULL;
}

/* "a, b or c" */
static const char *format_names(struct event_text *names)
{
	names->len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (i)
			event_text_add(names, i + 1 < ARRAY_SIZE(formats) ? ", " : " or ");
		event_text_add(names, formats[i]->name);
	}
	return names->text;
}

int export_find(const struct export_spec *spec, const struct export_format **found)
{
	const char *name = spec->format;
	struct event_text names;

	if (!name)
		return fail_usage("'export' needs --format, which is %s", format_names(&names));
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*found = formats[i];
		if (strcmp(name, formats[i]->name) != 0)
			continue;
		if (spec->by && !formats[i]->weighs)
			return fail_usage(
				"--by weighs the stacks of --format folded; leave it off");
		return 0;
	}
	return fail_usage("'export' has no format '%s'; use %s", name, format_names(&names));
}

static int export_begin(struct view *view, struct stream *stream)
{
	struct exporter *exporter = (struct exporter *)view;

	return exporter->format->begin ? exporter->format->begin(exporter) : 0;
}

static void export_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	struct exporter *exporter = (struct exporter *)view;
	const struct export_format *format = exporter->format;
	struct event_text words;

	switch (record_kind(rec)) {
	case KIND_IO:
		format->io(exporter, (const void *)rec);
		break;
	case KIND_WAIT:
		if (format->wait)
			format->wait(exporter, (const void *)rec);
		break;
	case KIND_NOTE:
	case KIND_LOST:
	case KIND_WAITING:
	case KIND_OLDER:
		words.len = 0;
		if (format->remark)
			format->remark(exporter, rec,
				       event_text_remark(&words, &stream->context, rec));
		break;
	case KIND_STALL:
		words.len = 0;
		if (format->remark)
			format->remark(exporter, rec,
				       event_text_stall(&words, &stream->context,
							(const void *)rec));
		break;
	case KIND_ENTER: /* these eight are for the tree */
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
	case KIND_USDT:
	case KIND_SUBMIT:
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_BEGIN:
	case KIND_RENAME:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_FIRST_NOT_SHOWN ... KIND_UNKNOWN:
		break;
	}
	if (format->follows_calls && calltree_put(&exporter->tree, rec))
		view->error = exporter->tree.error;
	else if (format->submit && rec->type == IOTRACE_REC_SUBMIT)
		format->submit(exporter, (const void *)rec);
}

static void export_end(struct view *view, struct stream *stream)
{
	struct exporter *exporter = (struct exporter *)view;

	calltree_end(&exporter->tree, stream->totals.end_ns);
	if (!view->error && exporter->format->end)
		view->error = exporter->format->end(exporter);
}

int export_run(const struct export_format *format, const struct export_spec *spec,
	       struct reading *reading)
{
	struct exporter *exporter = calloc(1, format->size);
	bool whole;
	int ret;

	if (!exporter)
		return fail_memory();
	exporter->view =
		(struct view){ .begin = export_begin, .put = export_put, .end = export_end };
	exporter->format = format;
	exporter->spec = spec;
	exporter->source = reading;
	exporter->context = &reading->stream.context;
	reading->stream.view = &exporter->view;
	ret = format->init(exporter);
	exporter->view.out = exporter->outfile.out;
	ret = ret ?: reading_play(reading);
	whole = !stream_is_blocked(&reading->stream);
	reading->stream.view = NULL;
	if (format->deinit)
		format->deinit(exporter);
	calltree_deinit(&exporter->tree);
	if (!ret && format->folder)
		ret = export_folder_commit(&exporter->outfile, reading, format->folder);
	else if (!ret)
		ret = export_file_commit(&exporter->outfile);
	ret = outfile_close(&exporter->outfile, ret);
	free(exporter);
	if (ret || !whole)
		return ret;
	summary_say(&reading->stream);
	return reading_exit_status(reading);
}
