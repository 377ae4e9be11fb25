// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "output/outputs.h"
#include "output/summary.h"
#include "recording/reading.h"

/* A recording that takes the place of its source does so only once it is whole. */
static int replay_in_place(struct reading *reading, struct outputs *outputs)
{
	struct outfile *recorded = &outputs->recorded;
	int err = outputs_commit_rows(outputs) ?: reading_play(reading);

	if (err)
		return err;
	if (stream_is_blocked(&reading->stream)) {
		const struct out *failed = recorded->out->error ? recorded->out :
								  outputs->printed.out;

		return fail(
			"cannot write %s: %s; %s is unchanged, so try again with another output",
			failed->name, strerror(failed->error), reading->options->recording);
	}
	err = outfile_commit(recorded);
	if (!err)
		say("the original is kept as %s" OLD_SUFFIX "%s", reading->options->recording,
		    reading->options->redact ? ", and is not redacted" : "");
	return err;
}

static int replay(struct reading *reading, struct outputs *outputs)
{
	if (outfile_replaces(&outputs->recorded, reading->reader.fd))
		return replay_in_place(reading, outputs);
	return outputs_commit(outputs) ?: reading_play(reading);
}

static int run_replay(struct options *options)
{
	static struct reading reading;
	struct outputs outputs = { 0 };
	int ret = outputs_check(options);

	ret = ret ?: reading_open(&reading, options, "replay");
	ret = ret ?: outputs_open(&outputs, options, &reading.stream);
	ret = ret ?: replay(&reading, &outputs);
	if (!ret && !stream_is_blocked(&reading.stream)) {
		summary_say(&reading.stream);
		ret = reading_exit_status(&reading);
	}
	ret = outputs_close(&outputs, ret);
	reading_close(&reading);
	return ret;
}

const struct subcommand cmd_replay = {
	.name = "replay",
	.arguments = "FILE [FLAG...]",
	.purpose = "Print a recording as the live trace would have; needs no root or module",
	.examples =
		"  iotracectl replay night.iot --min-lat 100ms -f +wall\n"
		"  iotracectl replay night.iot --pid 4211 --format csv -o postgres.csv\n"
		"  iotracectl replay night.iot --from +2h --to +125m --notes app.log\n"
		"  iotracectl replay night.iot --min-lat 10ms --redact --compress -w shared.iot\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_FIELDS | GROUP_WRITE | GROUP_NOTES |
		  GROUP_STRICT,
	.max_words = 1,
	.run = run_replay,
};
