// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "cmd/cmd.h"
#include "watch/listing.h"

static int run_incidents(struct options *options)
{
	struct listing listing = { 0 };
	int ret;

	if (!options->words.count)
		return fail_usage(
			"'incidents' needs a folder; the usage is 'iotracectl incidents DIR...'");
	ret = listing_read(&listing, &options->words);
	if (!ret && options->output.format == FORMAT_JSON)
		listing_json(out_stdout(), &listing);
	else if (!ret)
		listing_text(out_stdout(), &listing);
	listing_deinit(&listing);
	return ret ?: !!listing.nr_unreadable;
}

const struct subcommand cmd_incidents = {
	.name = "incidents",
	.arguments = "DIR... [FLAG...]",
	.purpose = "List what 'watch' has saved, by time and by cause, for one host or many",
	.examples = "  iotracectl incidents /var/lib/iotrace\n"
		    "  iotracectl incidents db1 db2 db3 --format json\n",
	.groups = GROUP_FORMAT,
	.max_words = SIZE_MAX,
	.run = run_incidents,
};
