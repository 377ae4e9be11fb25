// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "output/outputs.h"
#include "output/summary.h"
#include "output/overlap.h"

int outputs_check(const struct output_spec *spec)
{
	const char *printed = spec->printed, *recording = spec->recording;

	if (spec->detach && !printed && !recording)
		return fail_usage("--detach needs a file for its results; add -w FILE or -o FILE");
	if (printed && recording && !strcmp(printed, recording))
		return fail_usage("-o and -w both name %s; give each its own file", printed);
	if (printed && spec->prometheus && !strcmp(printed, spec->prometheus))
		return fail_usage("-o and --prometheus both name %s; give each its own file",
				  printed);
	if (!recording && (spec->shape.compress || spec->shape.redact || spec->shape.max_size))
		return fail_usage(
			"--compress, --redact and --max-size shape a recording; add -w FILE");
	return 0;
}

static bool has_stdout(const struct outfile *outfile)
{
	return outfile->out == out_stdout();
}

static int open_printed(struct outfile *printed, const char *path)
{
	if (path_is_stdout(path) || recording_state(path) == RECORDING_NONE)
		return outfile_open(printed, path);
	return outfile_check(path) ?:
		       fail("%s is a recording, which -o would overwrite; choose another name",
			    path);
}

static int open_recorded(struct outfile *recorded, const char *path)
{
	int err;

	if (path_is_stdout(path) && isatty(STDOUT_FILENO))
		return fail_usage(
			"a recording is binary, and standard output is a terminal; give -w a file");
	if (path_is_stdout(path) || path_is_special(path))
		return outfile_open(recorded, path);
	/* It is a new, private file, whatever the old one was or pointed to. */
	err = outfile_check(path) ?: outfile_open_replacement(recorded, path, 0600);
	recorded->keeps_older = true;
	recorded->companion = NOTEBOOK_SUFFIX;
	return err;
}

bool uses_color(enum color color, int fd)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	if (color != COLOR_AUTO)
		return color == COLOR_ALWAYS;
	return isatty(fd) && !(no_color && *no_color) && term && strcmp(term, "dumb") != 0;
}

int outputs_open(struct outputs *outputs, const struct output_spec *spec,
		 const struct reading_spec *inputs)
{
	struct outfile *printed = &outputs->printed, *recorded = &outputs->recorded;
	int err = spec->recording ? open_recorded(recorded, spec->recording) : 0;

	outputs->spec = spec;
	if (!err && (spec->prints || !(spec->recording || spec->html || spec->prometheus)))
		err = open_printed(printed, spec->printed);
	if (err)
		return err;
	if (has_stdout(printed) && has_stdout(recorded))
		return fail_usage(
			"rows and the recording cannot share standard output; add -o FILE");
	if (has_stdout(printed) && spec->html && path_is_stdout(spec->html))
		return fail_usage(
			"the page and the report cannot share standard output; add -o FILE");
	if (spec->detach && (has_stdout(printed) || has_stdout(recorded)))
		return fail_usage(
			"a detached trace has no standard output; print with -o FILE, or leave off --format and --fields");
	outputs->color = printed->out && uses_color(spec->color, printed->out->fd);
	return overlap_check(outputs, inputs);
}

/* A full disk shows here, before the older recording is moved. */
static int outputs_start_recording(struct outputs *outputs, const struct stream *stream)
{
	struct writer_options shape = outputs->spec->shape;
	struct out *out = outputs->recorded.out;
	int err;

	shape.sparing = stream->filter;
	if (shape.max_size && !outputs->recorded.temporary)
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

int outputs_attach_recording(struct outputs *outputs, struct stream *stream)
{
	if (!outputs->recorded.out)
		return 0;
	stream->recorder = &outputs->writer.recorder;
	return outputs_start_recording(outputs, stream);
}

int outputs_attach(struct outputs *outputs, struct stream *stream)
{
	const struct output_spec *spec = outputs->spec;

	if (outputs->printed.out) {
		rows_init(&outputs->rows, spec->format, &spec->field_lists, outputs->color,
			  outputs->printed.out);
		stream->view = &outputs->rows.view;
	}
	return outputs_attach_recording(outputs, stream);
}

int outputs_commit(struct outputs *outputs)
{
	return outfile_commit(&outputs->recorded) ?: outfile_commit(&outputs->printed);
}

/* A recording that takes the place of its source does so only once it is whole. */
static int replay_in_place(struct outputs *outputs, struct reading *reading)
{
	struct outfile *recorded = &outputs->recorded;
	int err = outfile_commit(&outputs->printed) ?: reading_play(reading);

	if (err)
		return err;
	if (stream_is_blocked(&reading->stream)) {
		const struct out *failed = recorded->out->error ? recorded->out :
								  outputs->printed.out;

		return fail(
			"cannot write %s: %s; %s is unchanged, so try again with another output",
			failed->name, strerror(failed->error), outputs->spec->recording);
	}
	err = outfile_commit(recorded);
	if (!err)
		say("the original is kept as %s" OLD_SUFFIX "%s", outputs->spec->recording,
		    outputs->spec->shape.redact ? ", and is not redacted" : "");
	return err;
}

int outputs_replay(struct outputs *outputs, struct reading *reading)
{
	int err;

	if (outfile_replaces(&outputs->recorded, reading->reader.fd))
		err = replay_in_place(outputs, reading);
	else
		err = outputs_commit(outputs) ?: reading_play(reading);
	if (err || stream_is_blocked(&reading->stream))
		return err;
	summary_say(&reading->stream);
	return reading_exit_status(reading);
}

int outputs_close(struct outputs *outputs, int ret)
{
	rows_deinit(&outputs->rows);
	writer_deinit(&outputs->writer);
	return outfile_close(&outputs->printed, outfile_close(&outputs->recorded, ret));
}

bool outputs_need_stdout(const struct outputs *outputs)
{
	return has_stdout(&outputs->recorded) ||
	       (has_stdout(&outputs->printed) && outputs->spec->format != FORMAT_TEXT);
}
