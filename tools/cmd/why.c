// SPDX-License-Identifier: GPL-2.0
#include "output/why.h"

#include "base/error.h"
#include "cmd/cmd.h"
#include "output/printing.h"

#define STALL_AFTER_NS (2 * NSEC_PER_SEC)

static int attach(struct why *why, struct outputs *outputs, struct stream *stream,
		  const char *source)
{
	why_init(why, outputs->spec->format, outputs->color, outputs->printed.out, source);
	stream->view = &why->view;
	return outputs_attach_recording(outputs, stream);
}

static int why_live(struct options *options, struct why *why)
{
	static struct session session;
	struct outputs outputs = { 0 };
	int ret;

	options->trace.waits = true;
	options->trace.stuck_ns = options->trace.stuck_ns ?: STALL_AFTER_NS;
	ret = session_plan(&session, &options->trace) ?: session_open(&session);
	ret = ret ?: outputs_open(&outputs, &options->output, NULL);
	ret = ret ?: attach(why, &outputs, &session.stream, "the trace");
	ret = ret ?: printing_run(&session, &outputs, -1, NULL);
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}

static int why_recorded(struct options *options, struct why *why)
{
	static struct reading reading;
	struct outputs outputs = { 0 };
	int ret = options_refuse_live_flags(options);

	options->input.needs_waits = true;
	ret = ret ?: options_open_reading(options, "why", &reading);
	ret = ret ?: outputs_open(&outputs, &options->output, reading.spec);
	ret = ret ?: attach(why, &outputs, &reading.stream, reading.reader.name);
	ret = ret ?: outputs_replay(&outputs, &reading);
	ret = outputs_close(&outputs, ret);
	reading_close(&reading);
	return ret;
}

static int run_why(struct options *options)
{
	struct why why = { 0 };
	int ret = outputs_check(&options->output);

	options->output.prints = true;
	if (!ret)
		ret = options->words.count ? why_recorded(options, &why) : why_live(options, &why);
	why_deinit(&why);
	return ret;
}

const struct subcommand cmd_why = {
	.name = "why",
	.arguments = "[FILE] [FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Say why programs wait for storage, and who makes them wait",
	.examples = "  iotracectl why --duration 10\n"
		    "  iotracectl why --comm postgres --duration 30\n"
		    "  iotracectl why -w commit.iot -- git commit -m test\n"
		    "  iotracectl why night.iot --container db --min-wait 50ms --format json\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_LIVE | GROUP_WHY | GROUP_STRICT,
	.max_words = 1,
	.run = run_why,
};
