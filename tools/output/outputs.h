/* SPDX-License-Identifier: GPL-2.0 */
/* Where the results of a run go: what it prints, and a recording. */
#ifndef OUTPUT_OUTPUTS_H
#define OUTPUT_OUTPUTS_H

#include "output/rows.h"
#include "recording/reading.h"
#include "recording/writer.h"
#include "sys/outfile.h"

enum color {
	COLOR_AUTO,
	COLOR_ALWAYS,
	COLOR_NEVER,
};

struct output_spec {
	/* Paths, or NULL. Whoever takes one of the last two writes it. */
	const char *printed, *recording, *html, *prometheus;
	bool prints; /* even beside one of the last three */
	enum format format;
	enum color color;
	struct strings field_lists;
	struct writer_options shape; /* of the recording */
	bool detach;
};

/* Zeroed, it is closed. An outfile that is not wanted has no out. */
struct outputs {
	const struct output_spec *spec;
	struct outfile printed, recorded;
	bool color; /* of what is printed */
	struct rows rows;
	struct writer writer;
};

bool uses_color(enum color color, int fd);

int outputs_check(const struct output_spec *spec);
/* No file that is there changes yet. @inputs is NULL for a live trace. Close it in either case. */
int outputs_open(struct outputs *outputs, const struct output_spec *spec,
		 const struct reading_spec *inputs);
/* Makes rows the view of @stream, and the recording its writer. */
int outputs_attach(struct outputs *outputs, struct stream *stream);
/* Only the second of those. */
int outputs_attach_recording(struct outputs *outputs, struct stream *stream);
int outputs_commit(struct outputs *outputs);
/*
 * Commits them and plays a recording into them, which may be the one that they replace. Then says
 * the summary, and returns the exit status.
 */
int outputs_replay(struct outputs *outputs, struct reading *reading);
/* Returns @ret, unless that is no failure and a write has failed. */
int outputs_close(struct outputs *outputs, int ret);

/* Whether standard output carries something that COMMAND's output would spoil. */
bool outputs_need_stdout(const struct outputs *outputs);

#endif
