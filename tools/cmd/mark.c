// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "kernel/module.h"

static int run_mark(struct options *options)
{
	char text[IOTRACE_NOTE_SIZE];
	struct module module;
	size_t len = 0;
	u64 marked = 0;
	int err;

	for (size_t i = 0; i < options->words.count && len < sizeof(text); i++)
		len += snprintf(text + len, sizeof(text) - len, "%s%s", i ? " " : "",
				options->words.items[i]);
	if (!len)
		return fail_usage("'mark' needs a note; the usage is 'iotracectl mark TEXT'");
	if (len >= sizeof(text))
		return fail_usage("the note is too long; give at most %zu bytes", sizeof(text) - 1);
	err = module_open(&module) ?: module_mark(&module, text, &marked);
	module_close(&module);
	/* A script marks its steps whether or not anyone is tracing. */
	if (!err && !marked)
		say("no trace is running, so the note went nowhere");
	return err;
}

const struct subcommand cmd_mark = {
	.name = "mark",
	.arguments = "TEXT",
	.purpose = "Put a note into every running trace",
	.examples = "  iotracectl mark 'deploy finished'\n",
	.max_words = IOTRACE_NOTE_SIZE,
	.run = run_mark,
};
