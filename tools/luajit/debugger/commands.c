// SPDX-License-Identifier: GPL-2.0
/* Finds the command and the VM, and keeps the target paused for no longer than it is read. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "luajit/debugger/commands.h"
#include "luajit/debugger/nginx.h"
#include "luajit/debugger/query.h"

#define RETRY_WAIT_US 1000

enum scope {
	ANY_PROCESS,
	NOT_MASTER, /* it says nothing of use about nginx's master */
};

struct lua_command {
	const char *name;
	const char *toolkit_name;
	const char *usage;
	size_t min_args, max_args;
	int (*run)(struct query *query);
	enum scope scope;
};

static const struct lua_command commands[] = {
	{ "vms", "lvms", "", 0, 0, lua_vms, ANY_PROCESS },
	{ "vmst", "lvmst", " [L]", 0, 1, lua_vmst, NOT_MASTER },
	{ "mainL", "lmainL", "", 0, 0, lua_main_thread, ANY_PROCESS },
	{ "curL", "lcurL", "", 0, 0, lua_current_thread, NOT_MASTER },
	{ "g", "lg", " [L]", 0, 1, lua_global_state, ANY_PROCESS },
	{ "globtab", "lglobtab", " [L]", 0, 1, lua_globtab, ANY_PROCESS },
	{ "reg", "lreg", " [L] [KEY]", 0, 2, lua_reg, ANY_PROCESS },
	{ "bt", "lbt", " [full] [L]", 0, 2, lua_bt, NOT_MASTER },
	{ "threads", "lthreads", "", 0, 0, lua_threads, NOT_MASTER },
	{ "dumpstack", "ldumpstack", " [L]", 0, 1, lua_dumpstack, ANY_PROCESS },
	{ "threadpc", "lthreadpc", " L", 1, 1, lua_threadpc, ANY_PROCESS },
	{ "val", "lval", " ADDRESS", 1, 1, lua_val, ANY_PROCESS },
	{ "tabgets", "ltabgets", " TABLE KEY", 2, 2, lua_tabgets, ANY_PROCESS },
	{ "uv", "luv", " FUNCTION", 1, 1, lua_uv, ANY_PROCESS },
	{ "fenv", "lfenv", " ADDRESS", 1, 1, lua_fenv, ANY_PROCESS },
	{ "func", "lfunc", " FILE LINE", 1, 2, lua_func, ANY_PROCESS },
	{ "proto", "lproto", " FILE LINE", 1, 2, lua_proto, ANY_PROCESS },
	{ "pc", "lpc", " PC", 1, 1, lua_pc, ANY_PROCESS },
	{ "bc", "lbc", " (FUNCTION | START END)", 1, 2, lua_bc, ANY_PROCESS },
	{ "trace", "ltrace", " [NUMBER]", 0, 1, lua_trace, ANY_PROCESS },
	{ "tracebymcode", "ltracebymcode", " ADDRESS", 1, 1, lua_tracebymcode, ANY_PROCESS },
	{ "ir", "lir", " NUMBER", 1, 1, lua_ir, ANY_PROCESS },
	{ "gc", "lgc", " [L]", 0, 1, lua_gc, ANY_PROCESS },
	{ "gcstat", "lgcstat", "", 0, 0, lua_gcstat, ANY_PROCESS },
	{ "gcpath", "lgcpath", " (SIZE [TYPE] | ADDRESS)", 1, 2, lua_gcpath, ANY_PROCESS },
	{ "timers", "dump-all-timers", "", 0, 0, lua_timers, NOT_MASTER },
};

struct request {
	const struct lua_command *command;
	char *args[LUA_COMMAND_ARGS_MAX];
	size_t count;
	u64 vm_number; /* from 1, or 0 for the one that is running */
	bool is_json;
};

const char *lua_command_name(size_t index)
{
	return index < ARRAY_SIZE(commands) ? commands[index].name : NULL;
}

static int find_command(const char *name, const struct lua_command **found)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		*found = &commands[i];
		if (!strcmp(name, commands[i].name) || !strcmp(name, commands[i].toolkit_name))
			return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (is_near(name, commands[i].name) || !strcasecmp(name, commands[i].name))
			return fail_usage("'lua' has no command '%s'; did you mean '%s'?", name,
					  commands[i].name);
	return fail_usage("'lua' has no command '%s'; see 'iotracectl lua --help'", name);
}

static int parse_request(struct request *request, const struct lua_spec *spec)
{
	const struct lua_command *command;
	size_t given = 0;
	int err;

	if (!spec->words->count)
		return fail_usage(
			"'lua' needs a COMMAND, such as 'bt'; see 'iotracectl lua --help'");
	err = find_command(spec->words->items[0], &command);
	if (err)
		return err;
	*request = (struct request){ .command = command, .is_json = spec->is_json };
	for (size_t i = 1; i < spec->words->count; i++) {
		char *word = spec->words->items[i];

		if (strncmp(word, "vm=", 3) != 0) {
			if (given++ < LUA_COMMAND_ARGS_MAX)
				request->args[request->count++] = word;
		} else if (!parse_u64(word + 3, &request->vm_number) || !request->vm_number) {
			return fail_usage(
				"'%s' names no VM; give a number from 'iotracectl lua vms'", word);
		}
	}
	if (given < command->min_args || given > command->max_args)
		return fail_usage("too %s arguments; the usage is 'iotracectl lua %s%s'",
				  given < command->min_args ? "few" : "many", command->name,
				  command->usage);
	if (!spec->process == !spec->core)
		return fail_usage(
			"'lua' looks into one thing; give either --pid PID or --core FILE");
	return 0;
}

static int choose_vm(struct query *query, u64 number)
{
	const struct vms *vms = query->vms;
	size_t chosen = 0;

	if (number > vms->count)
		return fail("%s has no VM %llu; 'iotracectl lua vms' lists its %zu",
			    query->target->name, number, vms->count);
	while (!number && chosen < vms->count && !vm_running(&vms->items[chosen]))
		chosen++;
	if (chosen == vms->count)
		chosen = 0;
	query_choose(query, &vms->items[number ? number - 1 : chosen]);
	return 0;
}

static int try_command(struct query *query, const struct request *request)
{
	int err = target_pause(query->target) ?: choose_vm(query, request->vm_number);

	query->tries = 1;
	err = err ?: request->command->run(query);
	target_resume(query->target);
	/* What a command says after a fault is only a symptom of that. */
	if (query->target->faulted && query->tries == 1)
		return target_check(query->target);
	return err ?: target_check(query->target);
}

static int copy_out(struct out *held)
{
	int err = out_finish(held);
	ssize_t size;

	for (off_t at = 0; !err && (size = pread(held->fd, held->data, OUT_SIZE, at)) > 0;
	     at += size)
		out_bytes(out_stdout(), held->data, size);
	return err;
}

/* The output is held back, since a reader that is slow, such as a pager, would prolong the pause. */
static int run_held(struct query *query, const struct request *request)
{
	struct out *held = malloc(sizeof(*held));
	int fd = memfd_create("iotracectl", MFD_CLOEXEC), err = 0;

	for (unsigned int tried = 1; held && fd >= 0; tried++) {
		out_init(held, fd, "the held output");
		query->print.out = held;
		err = try_command(query, request);
		if (!query->target->pid || tried >= query->tries || ftruncate(fd, 0) ||
		    lseek(fd, 0, SEEK_SET))
			break;
		usleep(RETRY_WAIT_US);
	}
	err = held && fd >= 0 ? copy_out(held) ?: err : fail("cannot hold the output: %m");
	if (fd >= 0)
		close(fd);
	free(held);
	return err;
}

static int point_to_workers(struct target *target, struct exports *exports,
			    const struct request *request)
{
	struct strings workers = { 0 };
	int found = nginx_workers(target, exports, &workers), err = found < 0 ? found : 0;

	if (found > 0) {
		error_set(
			"%s is nginx's master, which serves no requests; give one of its workers: %s",
			target->name, strings_summary(&workers));
		if (request->command->scope == NOT_MASTER)
			err = ERR_FAILED;
		else
			say("%s", error_text());
	}
	strings_deinit(&workers);
	return err;
}

static int run_on(struct target *target, const struct request *request)
{
	struct vms vms = { 0 };
	struct query query = {
		.target = target,
		.vms = &vms,
		.naming.exports = exports_create(target),
		.print.is_json = request->is_json,
		.args = request->args,
		.count = request->count,
	};
	int err;

	if (!query.naming.exports)
		return fail_memory();
	err = point_to_workers(target, query.naming.exports, request) ?: vms_find(&vms, target);
	err = err ?: run_held(&query, request);
	/* Of a cut core, a failure's own message says so. */
	for (size_t i = 0; !(err && target->cut) && i < target->notes.count; i++)
		say("%s", target->notes.items[i]);
	if (!err && vms.count > 1 && !request->vm_number && request->command->run != lua_vms)
		say("this is VM %td of %zu; add vm=NUMBER for another", query.vm - vms.items + 1,
		    vms.count);
	naming_deinit(&query.naming);
	exports_destroy(query.naming.exports);
	vms_deinit(&vms);
	return err;
}

int lua_command_run(const struct lua_spec *spec)
{
	struct request request;
	struct target target;
	int err = parse_request(&request, spec);

	if (err)
		return err;
	if (spec->core)
		err = target_open_core(&target, spec->core);
	else
		err = target_open_process(&target, (pid_t)spec->process);
	err = err ?: run_on(&target, &request);
	target_close(&target);
	return err;
}
