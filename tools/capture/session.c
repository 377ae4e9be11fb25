// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/units.h"
#include "capture/guard.h"
#include "capture/session_filters.h"
#include "probe/goroutines.h"
#include "sys/signals.h"

#define STACK_SIZE (256U << 10)

static u32 begin_flags(const struct session_spec *spec)
{
	u32 stacks = (spec->stack ? BEGIN_STACKS : 0) | (spec->lua_stack ? BEGIN_LUA_STACKS : 0) |
		     (spec->kernel_stack ? BEGIN_KERNEL_STACKS : 0) |
		     (spec->python_stack ? BEGIN_PYTHON : 0);
	u32 details = (spec->files || spec->filter->paths.count ? BEGIN_FILES : 0) |
		      (spec->waits ? BEGIN_WAITS : 0) | (spec->file_ops ? BEGIN_FILE_OPS : 0);
	u32 probes = (spec->probes.usdt.count ? BEGIN_USDT : 0) |
		     (spec->probes.spans.count ? BEGIN_SPANS : 0) |
		     (spec->probes.funcs.count || spec->lua_funcs.count ? BEGIN_CALLS : 0);

	return stacks | details | probes |
	       (probes && !details && !spec->filter->disks.count ? BEGIN_NO_DISKS : BEGIN_ORIGINS);
}

static bool probes_have_stacks(u32 flags)
{
	return (flags & BEGIN_PROBES) && (flags & BEGIN_ANY_STACKS);
}

static int check_usage(const struct session_spec *spec, u32 flags)
{
	const struct filter_spec *filter = spec->filter;

	if (filter->no_children && !filter->nr_pids && !spec->command)
		return fail_usage("--no-children narrows --pid or a COMMAND; give one of those");
	if ((flags & BEGIN_NO_DISKS) && (filter->ops || filter->min_latency || filter->min_bytes ||
					 filter->errors || filter->all_owners))
		return fail_usage(
			"a filter of I/O was given, but only probes are traced; add --disk");
	if (filter_spec_needs_file_ops(filter) && !spec->file_ops)
		return fail_usage("--op names a file operation; add --file-ops");
	if (filter->min_wait && !spec->waits)
		return fail_usage("--min-wait filters waits; add --waits");
	if (spec->kernel_stack && (flags & BEGIN_NO_DISKS))
		return fail_usage(
			"--kernel-stack is for I/Os and waits, but only probes are traced; add --disk or --waits");
	if (spec->lua_locals && !spec->lua_funcs.count)
		return fail_usage("--lua-locals is for --lua-func; add that");
	if (spec->stack_size && !spec->stack)
		return fail_usage("--stack-size is for --stack; add that");
	return 0;
}

int session_require_value(const struct session *session, const char *flag, const char *typed,
			  const char *glob, struct arg_place place)
{
	/* A Lua function and a file operation show all their values. */
	if (session->spec->lua_funcs.count || session->spec->file_ops ||
	    plan_shows(&session->plan, glob, place))
		return 0;
	return fail_usage(
		"%s '%s': nothing that is traced shows that value; trace it with --func, --usdt or --span, and give the value a format with --args or --retval, or add --auto-args",
		flag, typed);
}

/* Only the plan tells whether there are spans, and which values are shown. */
static int check_call_filters(const struct session *session)
{
	const struct filter_spec *filter = session->spec->filter;
	const struct where *where = &session->local_filter.where;
	int err = 0;

	if (!(session->begin_flags & BEGIN_TIMED) && (filter->depth || filter->min_call))
		return fail_usage(
			"--depth and --min-call filter calls; add --func or --lua-func, or --span or --file-ops");
	for (const struct condition *at = where->items; at < where->items + where->count && !err;
	     at++)
		err = session_require_value(session, "--where", at->typed, at->glob, at->place);
	return err;
}

int session_plan(struct session *session, const struct session_spec *spec)
{
	const char *command = spec->command ? spec->command[0] : NULL;
	struct filter_spec *filter = spec->filter;
	int err;

	session->spec = spec;
	session->begin_flags = begin_flags(spec);
	session->stream.slow_ns = spec->slow_ns;
	err = check_usage(spec, session->begin_flags);
	err = err ?: session_filters_plan(session);
	err = err   ?:
		      plan_init(&session->plan, &spec->probes, filter->pids, filter->nr_pids,
				command);
	err = err ?: plan_goroutines(&session->plan, !(session->begin_flags & BEGIN_NO_DISKS));
	session->begin_flags |= session->plan.nr_spans && !spec->probes.spans.count ? BEGIN_PAIRS :
										      0;
	session->begin_flags |= session->plan.has_keys ? BEGIN_KEYED : 0;
	err = err ?: check_call_filters(session);
	return err   ?:
		       lua_plan_init(&session->lua_plan, &spec->lua_funcs, filter->pids,
				     filter->nr_pids, command);
}

static bool has_partitions(const struct trace_request *request)
{
	for (size_t i = 0; i < request->nr_disks; i++)
		if (request->disks[i] >> 32)
			return true;
	return false;
}

static u64 needed_features(const struct session *session)
{
	const struct trace_request *request = &session->request;
	const struct session_spec *spec = session->spec;
	u32 asked = session->begin_flags;
	u64 needed = 0;

	needed |= spec->engine == IOTRACE_ENGINE_KPROBE ? IOTRACE_FEATURE_KPROBE : 0;
	needed |= spec->engine == IOTRACE_ENGINE_TRACEPOINT ? IOTRACE_FEATURE_TRACEPOINT : 0;
	if (spec->filter->cgroups.count || spec->filter->containers.count)
		needed |= IOTRACE_FEATURE_CGROUP;
	if ((request->flags & IOTRACE_F_STACKED) || has_partitions(request) || spec->stuck_ns)
		needed |= IOTRACE_FEATURE_STACKED;
	needed |= asked & BEGIN_FILES ? IOTRACE_FEATURE_FILES : 0;
	needed |= asked & BEGIN_STACKS ? IOTRACE_FEATURE_STACKS : 0;
	needed |= spec->kernel_stack ? IOTRACE_FEATURE_PLACES | IOTRACE_FEATURE_FILES : 0;
	needed |= asked & BEGIN_PROBES ? IOTRACE_FEATURE_PROBES : 0;
	needed |= (asked & BEGIN_SPANS) || probes_have_stacks(asked) ? IOTRACE_FEATURE_SPANS : 0;
	needed |= spec->lua_stack || spec->lua_funcs.count ? IOTRACE_FEATURE_LUA : 0;
	needed |= spec->python_stack ? IOTRACE_FEATURE_PYTHON : 0;
	needed |= plan_fetches(&session->plan, IOTRACE_FETCH_FILE) ? IOTRACE_FEATURE_SPANS : 0;
	needed |= spec->lua_funcs.count ? IOTRACE_FEATURE_LUA_EXTRAS : 0;
	if (plan_fetches(&session->plan, IOTRACE_FETCH_COUNTED) ||
	    plan_fetches_from(&session->plan, IOTRACE_REG_VECTOR))
		needed |= IOTRACE_FEATURE_VALUES;
	if (plan_fetches_from(&session->plan, IOTRACE_REG_HIGH_VECTOR))
		needed |= IOTRACE_FEATURE_HIGH_VECTORS;
	needed |= session->plan.later.is_on ? IOTRACE_FEATURE_HOLD : 0;
	needed |= session->plan.later.has_semaphores ? IOTRACE_FEATURE_LOADS : 0;
	needed |= spec->file_ops ? IOTRACE_FEATURE_FILE_OPS : 0;
	needed |= spec->waits ? IOTRACE_FEATURE_WAITS : 0;
	return needed;
}

int session_open(struct session *session)
{
	int err = module_open_to_trace(&session->module);

	return err ?: module_require(&session->module, needed_features(session));
}

static u32 request_flags(const struct session *session)
{
	const struct session_spec *spec = session->spec;
	u64 features = session->module.features;
	u32 asked = session->begin_flags;
	/* Our own I/O is left out, or writing to a traced disk would feed itself. */
	u32 flags = IOTRACE_F_NOT_OWNER;

	flags |= spec->detached ? IOTRACE_F_DETACHED : 0;
	flags |= spec->strict ? IOTRACE_F_STRICT : 0;
	flags |= spec->recorded && (features & IOTRACE_FEATURE_TRACEPOINT) ? IOTRACE_F_FORKS : 0;
	flags |= asked & BEGIN_PROBES ? IOTRACE_F_PROBES : 0;
	flags |= spec->lua_stack ? IOTRACE_F_LUA_STACKS : 0;
	flags |= spec->python_stack ? IOTRACE_F_PYTHON : 0;
	flags |= spec->stack && (features & IOTRACE_FEATURE_MIRROR) ? IOTRACE_F_MIRROR : 0;
	/* Only its stack tells which coroutine, if any, an I/O or a call of C code comes from. */
	flags |= spec->lua_funcs.count ? IOTRACE_F_LUA_STACKS : 0;
	flags |= spec->lua_locals ? IOTRACE_F_LUA_LOCALS : 0;
	if (asked & BEGIN_NO_DISKS)
		return flags;
	flags |= features & IOTRACE_FEATURE_FILES ? IOTRACE_F_FILES : 0;
	if ((flags & IOTRACE_F_FILES) && (features & IOTRACE_FEATURE_DELTAS))
		flags |= IOTRACE_F_DELTAS;
	flags |= spec->command ? IOTRACE_F_DIRTY : 0;
	flags |= spec->kernel_stack ? IOTRACE_F_PLACES : 0;
	if ((asked & BEGIN_ANY_STACKS) && (flags & IOTRACE_F_FILES) &&
	    (features & IOTRACE_FEATURE_DEFERRED))
		flags |= IOTRACE_F_DEFERRED;
	flags |= spec->waits ? IOTRACE_F_WAITS : 0;
	flags |= spec->file_ops ? IOTRACE_F_FILE_OPS : 0;
	/* The tool then follows --pid itself. */
	flags |= spec->waits && (spec->command || spec->filter->nr_pids) ? IOTRACE_F_FORKS : 0;
	if (asked & BEGIN_TIMED)
		flags |= IOTRACE_F_SUBMITS;
	else if ((asked & BEGIN_ANY_STACKS) && (features & IOTRACE_FEATURE_TALLIES))
		flags |= IOTRACE_F_BEGUN;
	if (!session->request.nr_disks)
		flags |= IOTRACE_F_ALL_DISKS |
			 (features & IOTRACE_FEATURE_STACKED ? IOTRACE_F_STACKED : 0);
	return flags;
}

void session_allow_tallies(struct session *session, u32 flags, u64 interval_ns)
{
	const u64 features = IOTRACE_FEATURE_TALLIES | IOTRACE_FEATURE_FILES;
	const struct stream *stream = &session->stream;

	if ((session->begin_flags & ~(BEGIN_ORIGINS | BEGIN_FILES)) || stream->filter ||
	    stream->recorder || stream->slow_ns ||
	    (session->module.features & features) != features)
		return;
	session->request.flags |= IOTRACE_F_TALLIES | flags;
	/* One of over a century has no end. */
	session->request.tally_interval = interval_ns >> 62 ? 0 : interval_ns;
}

/* For 'status'. NULL if there are no probes. */
static const char *session_describe_sources(struct session *session)
{
	const struct session_spec *spec = session->spec;
	const struct {
		const char *flag;
		const struct strings *values;
	} kinds[] = {
		{ "usdt", &spec->probes.usdt },	  { "span", &spec->probes.spans },
		{ "func", &spec->probes.funcs },  { "no-func", &spec->probes.no_funcs },
		{ "lua-func", &spec->lua_funcs },
	};
	size_t len = 0, size = sizeof(session->sources);

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
		for (size_t i = 0; i < kinds[kind].values->count && len < size; i++)
			len += snprintf(session->sources + len, size - len, "%s--%s %s",
					len ? "\n" : "", kinds[kind].flag,
					kinds[kind].values->items[i]);
	if (len >= size)
		memcpy(session->sources + size - sizeof("..."), "...", sizeof("..."));
	return len ? session->sources : NULL;
}

static int session_arm_probes(struct session *session)
{
	bool with_stacks = probes_have_stacks(session->begin_flags);
	struct lua_plan *lua_plan = &session->lua_plan;
	struct live *live = &session->live;

	hits_init(&session->hits, &session->plan, &session->stream, session->command.pid);
	live->resolver.hits = &session->hits;
	session->lua_calls = (struct lua_calls){
		.stream = &session->stream,
		.patterns = lua_plan->patterns,
		.nr_patterns = lua_plan->nr_patterns,
		.sees_ends = lua_plan_sees_ends(lua_plan, &session->module),
	};
	if (lua_plan->nr_patterns)
		live->resolver.lua_calls = &session->lua_calls;
	session->probed = (struct armed){ .module = &session->module, .id = live->info.id };
	live->resolver.armed = &session->probed;
	if (session->plan.nr_sites || session->plan.later.is_on || lua_plan->nr_patterns)
		armed_warn_of_debuggers();
	return plan_arm(&session->plan, &session->probed, with_stacks || lua_plan->nr_patterns) ?:
		       later_arm(&session->plan.later, &session->probed)			?:
		       lua_plan_arm(lua_plan, &session->probed, with_stacks);
}

int session_start(struct session *session, const char *label, bool stdout_is_data)
{
	const struct session_spec *spec = session->spec;
	struct trace_request *request = &session->request;
	struct live *live = &session->live;
	int err = spec->command ? command_fork(&session->command, spec->command, stdout_is_data) :
				  0;

	err = err ?: session_filters_start(session);
	if (err)
		return err;
	signals_catch();
	request->flags |= request_flags(session);
	request->engine = spec->engine;
	request->buffer_size = spec->buffer_size;
	request->table_size = spec->table_size;
	request->stack_size = spec->stack ? spec->stack_size ?: STACK_SIZE : 0;
	if (!(session->module.features & IOTRACE_FEATURE_DEEP_STACKS))
		request->stack_size = min_u64(request->stack_size, IOTRACE_MAX_STACK_SIZE);
	request->command_pid = session->command.pid;
	request->label = label;
	request->sources = session_describe_sources(session);
	lua_plan_narrow(&session->lua_plan, request);

	session->armed = true;
	err = live_init(live, &session->module, request, &session->stream);
	live->resolver.disks.chosen = session->chosen;
	live->resolver.disks.nr_chosen = request->nr_disks;
	live->leaves_no_outcome = spec->is_trial;
	live->stuck.after_ns = spec->stuck_ns ?: STUCK_AFTER_NS;
	if (!err && (request->flags & IOTRACE_F_PROBES))
		err = session_arm_probes(session);
	err = err ?: live_start(live);
	err = err ?: guard_start(session);
	return err ?: command_release(&session->command);
}

int session_begin(struct session *session)
{
	int err = live_put_header(&session->live, &session->disks, session->spec->command,
				  session->begin_flags);

	/* The time of --to is known now, and the first flush may wait. */
	if (!err)
		guard_update(session);
	return err;
}

static int add_disk_names(const struct session *session, struct strings *parts)
{
	const struct trace_request *request = &session->request;
	char name[PARTITION_NAME_SIZE];
	int err = request->nr_disks ? 0 : strings_add(parts, "every disk");

	for (size_t i = 0; i < request->nr_disks && !err; i++) {
		const struct disk *disk = disks_find(&session->disks, (u32)request->disks[i]);

		err = strings_add(parts, "%s",
				  partition_name(name, disk->name, request->disks[i] >> 32) ?:
					  disk_label(disk));
	}
	return err;
}

void session_announce(const struct session *session)
{
	const struct session_spec *spec = session->spec;
	bool has_disks = !(session->begin_flags & BEGIN_NO_DISKS);
	const struct plan *plan = &session->plan;
	struct strings parts = { 0 };

	if (plan->nr_functions)
		strings_add(&parts, "%zu function%s", plan->nr_functions,
			    plan->nr_functions == 1 ? "" : "s");
	if (plan->nr_usdt)
		strings_add(&parts, "%zu USDT site%s", plan->nr_usdt,
			    plan->nr_usdt == 1 ? "" : "s");
	if (plan->nr_spans)
		strings_add(&parts, "%zu span%s", plan->nr_spans, plan->nr_spans == 1 ? "" : "s");
	if (plan->later.is_on)
		strings_add(&parts, "USDT probes in what is loaded later");
	for (size_t i = 0; i < session->lua_plan.nr_libraries; i++)
		strings_add(&parts, "Lua calls in %s",
			    basename(session->lua_plan.libraries[i].file->name));
	if (spec->file_ops)
		strings_add(&parts, "file operations");
	if (spec->waits)
		strings_add(&parts, "waits");
	if (has_disks)
		add_disk_names(session, &parts);
	say("tracing %s%s%s%s, as trace %llu%s", strings_summary(&parts), has_disks ? " with " : "",
	    has_disks ? engine_name(session->live.info.engine) : "", has_disks ? "s" : "",
	    session->live.info.id, spec->command || spec->duration_ns ? "" : "; Ctrl-C ends it");
	strings_deinit(&parts);
}

int session_exit_status(const struct session *session)
{
	const struct command *command = &session->command;
	const struct stream *stream = &session->stream;

	if (stream->slow_at_ns)
		say("stopped for something slow, which ended %s ms into the trace",
		    ms_text(stream->slow_at_ns - stream->context.begin.rec.time_ns).text);
	if (command->pid && !command->ended && !stream_is_blocked(stream) && !signals_want_stop())
		say("%s is still running, as PID %d", command->argv[0], command->pid);
	if (!command->status && session->plan.later.awaited.count)
		return EXIT_FAILURE;
	if (command->status || !session->spec->strict)
		return command->status;
	return has_loss(stream->totals.lost + session->plan.later.unheld, &stream->totals.lacks) ?
		       EXIT_LOST :
		       0;
}

void session_deinit(struct session *session)
{
	command_deinit(&session->command);
	if (session->armed)
		live_deinit(&session->live);
	module_close(&session->module);
	armed_deinit(&session->probed);
	lua_calls_deinit(&session->lua_calls);
	lua_plan_deinit(&session->lua_plan);
	hits_deinit(&session->hits);
	plan_deinit(&session->plan);
	session_filters_deinit(session);
	stream_deinit(&session->stream);
	disks_deinit(&session->disks);
}
