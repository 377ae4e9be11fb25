// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/error.h"
#include "cmd/cmd.h"
#include "output/printing.h"
#include "viewer/viewer.h"

#define HISTORY_SIZE (64U << 20)

static int read_filters(const struct strings *words, struct filter_spec *filter)
{
	static const struct subcommand replay = {
		.name = "replay",
		.arguments = "FILE [FLAG...]",
		.groups = GROUP_FILTER,
	};
	char **argv = calloc(words->count + 2, sizeof(*argv));
	static struct options options;
	int err;

	if (!argv)
		return fail_memory();
	argv[0] = (char *)replay.name;
	for (size_t i = 0; i < words->count; i++)
		argv[1 + i] = words->items[i];
	if (words->count && *words->items[0] != '-')
		err = fail_usage("'%s' is not a flag; write --comm %s, or look for it with /",
				 words->items[0], words->items[0]);
	else
		err = options_parse(&options, &replay, (int)words->count + 1, argv);
	if (!err && options.help)
		err = fail_usage("'iotracectl replay --help' lists the filters");
	*filter = options.filter;
	options.filter = (struct filter_spec){ 0 };
	options_deinit(&options);
	memset(&options, 0, sizeof(options));
	free(argv);
	return err;
}

static int trace(void *data, struct view *ready)
{
	struct options *options = data;
	static struct session session;
	struct outputs outputs = { 0 };
	int ret;

	options->output.recording = options->output.recording ?: "-";
	options->trace.recorded = true;
	options->trace.waits = true;
	ret = session_plan(&session, &options->trace) ?: session_open(&session);
	ret = ret ?: outputs_open(&outputs, &options->output, NULL);
	ret = ret ?: outputs_attach_recording(&outputs, &session.stream);
	session.stream.view = ready;
	ret = ret ?: printing_run(&session, &outputs, -1, NULL);
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}

static int check_live(const struct options *options)
{
	const char *recording = options->output.recording;

	if (options->input.notes.count || options->viewer.at)
		return fail_usage("%s is for a recording, and this trace is live; name a recording",
				  options->viewer.at ? "--at" : "--notes");
	if (recording && (path_is_stdout(recording) || path_is_special(recording)))
		return fail_usage("the viewer reads what -w writes, so give that a regular file");
	if (recording && options->watch.history_size)
		return fail_usage(
			"with -w all of the past is kept, in the file; leave off --history");
	return outputs_check(&options->output);
}

static int run_view(struct options *options)
{
	struct viewer_spec spec = options->viewer;
	bool is_live = !options->words.count;
	int err = is_live ? check_live(options) : options_refuse_live_flags(options);

	if (!err && !is_live && (options->output.recording || options->output.shape.compress))
		err = fail_usage(
			"'view' never changes or copies a recording; 'replay -w' makes a copy");
	if (!err && strings_has(&options->input.notes, "-"))
		err = fail_usage("standard input is the viewer's keyboard; give --notes a file");
	spec.input = &options->input;
	spec.input->path = is_live ? options->output.recording : options->words.items[0];
	spec.trace = is_live ? trace : NULL;
	spec.trace_data = options;
	spec.history_size = options->watch.history_size ?: HISTORY_SIZE;
	spec.read_filters = read_filters;
	spec.sort = options->table.sort;
	spec.color = uses_color(options->output.color, STDOUT_FILENO);
	return err ?: viewer_run(&spec);
}

const struct subcommand cmd_view = {
	.name = "view",
	.arguments = "[FILE] [FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Explore a recording or a live trace in the terminal, and write notes in it",
	.examples = "  iotracectl view night.iot\n"
		    "  iotracectl view night.iot --notes app.log --open waits --at +2h\n"
		    "  iotracectl view --comm postgres --stack -w now.iot\n",
	.groups = GROUP_FILTER | GROUP_NOTES | GROUP_LIVE | GROUP_VIEW,
	.max_words = 1,
	.run = run_view,
};
