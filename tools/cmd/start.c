// SPDX-License-Identifier: GPL-2.0
#include "capture/guard.h"
#include "cmd/cmd.h"
#include "output/outputs.h"
#include "output/overlap.h"
#include "output/printing.h"
#include "sys/detach.h"

static int check_probed_files(const struct session *session, const struct outfile *printed)
{
	const struct lua_plan *lua_plan = &session->lua_plan;
	int err = 0;

	for (const struct plan_file *at = session->plan.files; at && !err; at = at->next)
		err = overlap_check_probed(session->options, printed, at->file);
	for (size_t i = 0; i < lua_plan->nr_libraries && !err; i++)
		err = overlap_check_probed(session->options, printed, lua_plan->libraries[i].file);
	return err;
}

/* @ready is to the parent of a detached trace, or -1. */
static int trace(struct session *session, struct outputs *outputs, int ready)
{
	int err = session_arm(session, outputs->recorded.path ?: outputs->printed.path,
			      ready >= 0 || outputs_need_stdout(outputs));

	err = err ?: guard_start(session);
	/* No file that was there is touched until the trace and COMMAND both run. */
	err = err ?: session_release(session);
	err = err ?: outputs_commit(outputs);
	err = err ?: session_begin(session);
	if (!err) {
		/* The time of --to is known now, and the first flush may wait. */
		guard_update(session);
		printing_announce(session);
		if (ready >= 0)
			detach_ready(ready, session->live.info.id);
		err = session_follow(session, outputs->recorded.out ?: outputs->printed.out);
	}
	guard_end();
	return err ?: printing_finish(session);
}

static int run_start(struct options *options)
{
	static struct session session;
	struct outputs outputs = { 0 };
	int ready = -1, ret = outputs_check(options);

	ret = ret ?: session_plan(&session, options);
	ret = ret ?: rows_check(options->format, &options->field_lists, session.begin_flags);
	if (!ret && options->detach)
		ret = detach_fork(&ready);
	if (!options->detach || ready >= 0) {
		ret = ret ?: session_open(&session);
		ret = ret ?: outputs_open(&outputs, options, &session.stream);
		ret = ret ?: check_probed_files(&session, &outputs.printed);
		ret = ret ?: printing_start(&session);
		ret = ret ?: trace(&session, &outputs, ready);
	}
	ret = outputs_close(&outputs, ret);
	session_deinit(&session);
	return ret;
}

const struct subcommand cmd_start = {
	.name = "start",
	.arguments = "[FLAG...] [-- COMMAND [ARG...]]",
	.purpose = "Trace until Ctrl-C, --duration, 'stop', or the end of COMMAND",
	.examples =
		"  iotracectl start --disk sda\n"
		"  iotracectl start --min-lat 50ms --files --stack\n"
		"  iotracectl start --pid 4211 --usdt 'query__start' --args 'query__start=str'\n"
		"  iotracectl start --disk sda --func 'sqlite3_*@libsqlite3' -- sqlite3 db vacuum\n"
		"  iotracectl start --disk nvme0n1 -w night.iot --detach\n",
	.groups = GROUP_FILTER | GROUP_ROWS | GROUP_FIELDS | GROUP_LIVE | GROUP_START |
		  GROUP_WRITE | GROUP_STRICT,
	.run = run_start,
};
