// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/error.h"
#include "output/outputs.h"
#include "output/overlap.h"

int outputs_check(const struct options *options)
{
	const char *output = options->output, *recording = options->recording;

	if (options->detach && !output && !recording)
		return fail_usage("--detach needs a file for its results; add -w FILE or -o FILE");
	if (output && recording && !strcmp(output, recording))
		return fail_usage("-o and -w both name %s; give each its own file", output);
	if (!recording && (options->compress || options->redact || options->max_size))
		return fail_usage(
			"--compress, --redact and --max-size shape a recording; add -w FILE");
	return 0;
}

static bool has_stdout(const struct outfile *outfile)
{
	return outfile->out == out_stdout();
}

/* A full disk shows here, before the older recording is moved. */
static int outputs_start_recording(struct outputs *outputs, const struct options *options,
				   const struct stream *stream)
{
	struct writer_options shape = {
		.compress = options->compress,
		.redact = options->redact,
		.sparing = stream->filter,
		.max_size = options->max_size,
	};
	struct out *out = outputs->recorded.out;
	int err;

	if (options->max_size && !outputs->recorded.temporary)
		return fail_usage(
			"--max-size overwrites the oldest data, which %s does not allow; give -w a regular file",
			out->name);
	err = writer_init_with(&outputs->writer, out, &shape);
	if (err || has_stdout(&outputs->recorded))
		return err;
	out_flush(out);
	errno = out->error;
	if (errno && errno != EPIPE)
		return fail("cannot write %s: %m; make room, or write elsewhere", out->name);
	return 0;
}

int outputs_open(struct outputs *outputs, const struct options *options, struct stream *stream)
{
	struct outfile *printed = &outputs->printed, *recorded = &outputs->recorded;
	int err = 0;

	if (options->recording)
		err = outfile_open_recording(recorded, options->recording);
	if (!err && (options->rows_asked || !options->recording))
		err = outfile_open_rows(printed, options->output);
	if (err)
		return err;
	if (has_stdout(printed) && has_stdout(recorded))
		return fail_usage(
			"rows and the recording cannot share standard output; add -o FILE");
	if (options->detach && (has_stdout(printed) || has_stdout(recorded)))
		return fail_usage(
			"a detached trace has no standard output; print with -o FILE, or leave off --format and --fields");
	err = overlap_check(options, printed);
	if (err)
		return err;

	if (printed->out) {
		rows_init(&outputs->rows, options->format, &options->field_lists,
			  options_use_color(options, printed->out->fd), printed->out);
		stream->view = &outputs->rows.view;
	}
	if (!recorded->out)
		return 0;
	stream->recorder = &outputs->writer.recorder;
	return outputs_start_recording(outputs, options, stream);
}

int outputs_commit(struct outputs *outputs)
{
	outputs->committed = true;
	return outfile_commit(&outputs->recorded) ?: outfile_commit(&outputs->printed);
}

int outputs_commit_rows(struct outputs *outputs)
{
	outputs->committed = true;
	return outfile_commit(&outputs->printed);
}

/* An earlier failure's message wins over one from closing. */
static int close_outfile(const struct outputs *outputs, struct outfile *outfile, int ret)
{
	if (ret < 0 && outfile->out) {
		if (outputs->committed)
			out_flush(outfile->out);
		outfile->out->error = EPIPE;
	}
	return outfile_close(outfile) ?: ret;
}

int outputs_close(struct outputs *outputs, int ret)
{
	rows_deinit(&outputs->rows);
	writer_deinit(&outputs->writer);
	ret = close_outfile(outputs, &outputs->recorded, ret);
	return close_outfile(outputs, &outputs->printed, ret);
}

bool outputs_need_stdout(const struct outputs *outputs)
{
	return has_stdout(&outputs->recorded) ||
	       (has_stdout(&outputs->printed) && outputs->rows.format != FORMAT_TEXT);
}
