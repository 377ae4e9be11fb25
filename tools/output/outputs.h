/* SPDX-License-Identifier: GPL-2.0 */
/* The two things that 'start' and 'replay' can make of a stream: printed rows and a recording. */
#ifndef OUTPUT_OUTPUTS_H
#define OUTPUT_OUTPUTS_H

#include "cmd/options.h"
#include "output/rows.h"
#include "recording/writer.h"
#include "sys/outfile.h"

/* Zeroed, it is closed. */
struct outputs {
	struct outfile printed, recorded;
	struct rows rows;
	struct writer writer;
	bool committed;
};

/* Needs nothing but the options. */
int outputs_check(const struct options *options);
/* Makes them the view and the writer of @stream. No file that is there changes yet. */
int outputs_open(struct outputs *outputs, const struct options *options, struct stream *stream);
int outputs_commit(struct outputs *outputs);
/* Leaves the recording for destination_commit(), without which it is thrown away. */
int outputs_commit_rows(struct outputs *outputs);
/* Returns @ret, unless that is no failure and a write has failed. */
int outputs_close(struct outputs *outputs, int ret);

/* Whether standard output carries something that COMMAND's output would spoil. */
bool outputs_need_stdout(const struct outputs *outputs);

#endif
