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
#include "luajit/debugger/shapes.h"
#include "sys/tasks.h"

#define RETRY_WAIT_US 1000
#define DEFAULT_LIMIT 20

enum scope {
	ANY_PROCESS,
	NOT_MASTER,   /* it says nothing of use about nginx's master */
	EACH_WORKER,  /* given the master, it goes through the workers */
	WHOLE_SERVER, /* the master and its workers give the same answer */
};

struct lua_command {
	const char *name;
	const char *toolkit_name;
	const char *usage;
	size_t min_args, max_args;
	int (*run)(struct query *query);
	enum scope scope;
	/* Either may be NULL. They run once, however many targets there are. */
	int (*prepare)(struct query *query);
	int (*finish)(struct query *query);
};

static const struct lua_command commands[] = {
	{ "vms", "lvms", "", 0, 0, lua_vms, .scope = ANY_PROCESS },
	{ "vmst", "lvmst", " [L]", 0, 1, lua_vmst, .scope = NOT_MASTER },
	{ "mainL", "lmainL", "", 0, 0, lua_main_thread, .scope = ANY_PROCESS },
	{ "curL", "lcurL", "", 0, 0, lua_current_thread, .scope = NOT_MASTER },
	{ "g", "lg", " [L]", 0, 1, lua_global_state, .scope = ANY_PROCESS },
	{ "globtab", "lglobtab", " [L]", 0, 1, lua_globtab, .scope = ANY_PROCESS },
	{ "reg", "lreg", " [L] [KEY]", 0, 2, lua_reg, .scope = ANY_PROCESS },
	{ "bt", "lbt", " [full] [L]", 0, 2, lua_bt, .scope = NOT_MASTER },
	{ "threads", "lthreads", "", 0, 0, lua_threads, .scope = NOT_MASTER },
	{ "dumpstack", "ldumpstack", " [L]", 0, 1, lua_dumpstack, .scope = ANY_PROCESS },
	{ "threadpc", "lthreadpc", " L", 1, 1, lua_threadpc, .scope = ANY_PROCESS },
	{ "val", "lval", " (ADDRESS | PATH)", 1, 1, lua_val, .scope = ANY_PROCESS },
	{ "tabgets", "ltabgets", " TABLE KEY", 2, 2, lua_tabgets, .scope = ANY_PROCESS },
	{ "uv", "luv", " FUNCTION", 1, 1, lua_uv, .scope = ANY_PROCESS },
	{ "fenv", "lfenv", " ADDRESS", 1, 1, lua_fenv, .scope = ANY_PROCESS },
	{ "func", "lfunc", " FILE LINE", 1, 2, lua_func, .scope = ANY_PROCESS },
	{ "proto", "lproto", " FILE LINE", 1, 2, lua_proto, .scope = ANY_PROCESS },
	{ "pc", "lpc", " PC", 1, 1, lua_pc, .scope = ANY_PROCESS },
	{ "bc", "lbc", " (FUNCTION | START END)", 1, 2, lua_bc, .scope = ANY_PROCESS },
	{ "trace", "ltrace", " [NUMBER]", 0, 1, lua_trace, .scope = ANY_PROCESS },
	{ "tracebymcode", "ltracebymcode", " ADDRESS", 1, 1, lua_tracebymcode,
	  .scope = ANY_PROCESS },
	{ "ir", "lir", " NUMBER", 1, 1, lua_ir, .scope = ANY_PROCESS },
	{ "gc", "lgc", " [L]", 0, 1, lua_gc, .scope = ANY_PROCESS },
	{ "gcstat", "lgcstat", "", 0, 0, lua_gcstat, .scope = ANY_PROCESS },
	{ "gcpath", "lgcpath", " (SIZE [TYPE] | ADDRESS)", 1, 2, lua_gcpath, .scope = ANY_PROCESS },
	{ "heap", "lheap", "", 0, 0, lua_count_heap, .scope = EACH_WORKER,
	  .finish = lua_heap_finish },
	{ "retained", "lretained", " [ADDRESS]", 0, 1, lua_retained, .scope = EACH_WORKER },
	{ "snapshot", "lsnapshot", " FILE", 1, 1, lua_count_heap, .scope = EACH_WORKER,
	  .prepare = lua_snapshot_prepare, .finish = lua_snapshot_finish },
	{ "diff", "ldiff", " OLD [NEW]", 1, 2, lua_count_heap, .scope = EACH_WORKER,
	  .prepare = lua_diff_prepare, .finish = lua_diff_finish },
	{ "memory", "lmemory", "", 0, 0, lua_memory, .scope = EACH_WORKER },
	{ "dicts", "ldicts", "", 0, 0, lua_dicts, .scope = WHOLE_SERVER },
	{ "timers", "dump-all-timers", "", 0, 0, lua_timers, .scope = NOT_MASTER },
};

struct request {
	const struct lua_command *command;
	char *args[LUA_COMMAND_ARGS_MAX];
	size_t count;
	u64 vm_number; /* from 1, or 0 for the one that is running */
	u64 limit;     /* or 0 */
	bool is_json;
	struct shapes *shapes;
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

static int parse_limit(struct request *request, const char *word)
{
	const struct lua_command *command = request->command;

	if (command->run != lua_retained && command->finish != lua_heap_finish &&
	    command->finish != lua_diff_finish)
		return fail_usage("only heap, retained and diff take a limit; leave off '%s'",
				  word);
	if (!parse_u64(strchr(word, '=') + 1, &request->limit) || !request->limit)
		return fail_usage("'%s' gives no number of rows; write limit=50", word);
	return 0;
}

static int check_target(const struct request *request, const struct lua_spec *spec)
{
	bool is_diff = request->command->finish == lua_diff_finish;

	if (is_diff && (request->count > 1) + !!spec->process + !!spec->core != 1)
		return fail_usage(
			"'diff' compares OLD with one thing; give NEW, --pid PID or --core FILE");
	if (!is_diff && !spec->process == !spec->core)
		return fail_usage(
			"'lua' looks into one thing; give either --pid PID or --core FILE");
	return 0;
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

		if (!strncmp(word, "limit=", 6)) {
			err = parse_limit(request, word);
			if (err)
				return err;
		} else if (strncmp(word, "vm=", 3) != 0) {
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
	return check_target(request, spec);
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

static struct query query_for(const struct request *request)
{
	return (struct query){
		.print = { .out = out_stdout(), .is_json = request->is_json },
		.args = request->args,
		.count = request->count,
		.limit = request->limit ?: DEFAULT_LIMIT,
		.shapes = request->shapes,
	};
}

static int run_on(struct target *target, struct exports *exports, const struct request *request,
		  bool is_one_of_many)
{
	const struct lua_command *command = request->command;
	struct query query = query_for(request);
	struct vms vms;
	int err = vms_find(&vms, target);

	query.target = target;
	query.vms = &vms;
	query.naming.exports = exports;
	query.is_one_of_many = is_one_of_many;
	err = err ?: run_held(&query, request);
	/* Of a cut core, a failure's own message says so. */
	for (size_t i = 0; !(err && target->cut) && i < target->notes.count; i++)
		say("%s", target->notes.items[i]);
	if (!err && vms.count > 1 && !request->vm_number && command->run != lua_vms &&
	    command->run != lua_memory)
		say("this is VM %td of %zu; add vm=NUMBER for another", query.vm - vms.items + 1,
		    vms.count);
	naming_deinit(&query.naming);
	vms_deinit(&vms);
	return err;
}

/* Counts it in *@found, and runs the command, if the process is a worker. */
static int run_on_child(u32 pid, const struct request *request, size_t *found)
{
	struct exports *exports = NULL;
	struct target target;
	int err = target_open_process(&target, (pid_t)pid);

	if (!err) {
		exports = exports_create(&target);
		err = exports ? 0 : fail_memory();
	}
	if (!err && nginx_is_worker(&target, exports)) {
		++*found;
		err = run_on(&target, exports, request, true);
	}
	if (exports)
		exports_destroy(exports);
	target_close(&target);
	return err;
}

/*
 * One at a time, so the others go on serving, and only one heap is ever copied. The master's own
 * list will not do: its PIDs may be those of a container, and anything could be written there.
 */
static int run_on_workers(const struct target *master, const struct request *request)
{
	struct process_entry *processes = NULL;
	size_t count = 0, found = 0;
	int err = tasks_snapshot(&processes, &count);

	for (size_t i = 0; !err && i < count; i++)
		if (processes[i].parent == (u32)master->pid)
			err = run_on_child(processes[i].pid, request, &found);
	free(processes);
	if (!err && !found)
		return fail("%s is nginx's master, and has no workers now; try again",
			    master->name);
	return err;
}

static int run_on_master(struct target *target, struct exports *exports,
			 const struct request *request, const struct strings *workers)
{
	enum scope scope = request->command->scope;

	if (scope == EACH_WORKER && target->pid)
		return run_on_workers(target, request);
	error_set("%s is nginx's master, which serves no requests; give one of its workers: %s",
		  target->name, strings_summary(workers));
	if (scope == NOT_MASTER)
		return ERR_FAILED;
	if (scope != WHOLE_SERVER)
		say("%s", error_text());
	return run_on(target, exports, request, false);
}

static int run_on_given(struct target *target, const struct request *request)
{
	struct exports *exports = exports_create(target);
	struct strings workers = { 0 };
	int ret;

	if (!exports)
		return fail_memory();
	ret = nginx_workers(target, exports, &workers);
	if (ret > 0)
		ret = run_on_master(target, exports, request, &workers);
	else if (!ret)
		ret = run_on(target, exports, request, false);
	strings_deinit(&workers);
	exports_destroy(exports);
	return ret;
}

static int open_and_run(const struct lua_spec *spec, const struct request *request)
{
	struct target target;
	int err;

	if (spec->core)
		err = target_open_core(&target, spec->core);
	else
		err = target_open_process(&target, (pid_t)spec->process);
	err = err ?: run_on_given(&target, request);
	target_close(&target);
	return err;
}

int lua_command_run(const struct lua_spec *spec)
{
	struct shapes shapes = { 0 };
	struct request request;
	struct query query;
	int err = parse_request(&request, spec);

	if (err)
		return err;
	request.shapes = &shapes;
	query = query_for(&request);
	if (request.command->prepare)
		err = request.command->prepare(&query);
	if (!err && (spec->process || spec->core))
		err = open_and_run(spec, &request);
	if (!err && request.command->finish)
		err = request.command->finish(&query);
	shapes_deinit(&shapes);
	return err;
}
