// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "elf/cpu.h"
#include "probe/fetched.h"
#include "probe/goroutines.h"
#include "probe/hits.h"

/* A function is hot with this many calls between two looks, if their hits take 5% of the time. */
#define HEAT_LOOK_NS (500 * NSEC_PER_MSEC)
#define HEAT_CALLS   500
#define HEAT_SHARE   20
#define HEAT_NAMES   8
/* A hit is taken to cost no more than this many trivial system calls. */
#define HIT_SYSCALLS 25

/* A longjmp that goes no further up a signal's own stack is taken to stay on it. */
#define SIGNAL_STACK_REACH (1U << 20)

/* In a program whose hits never come close together, their gaps would overstate the cost. */
static u64 hit_cost_ceiling(void)
{
	u64 least_ns = UINT64_MAX;

	for (int round = 0; round < 4; round++) {
		u64 start_ns = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < HIT_SYSCALLS; i++)
			getppid();
		least_ns = min_u64(least_ns, clock_ns(CLOCK_MONOTONIC) - start_ns);
	}
	return least_ns;
}

void hits_init(struct hits *hits, struct plan *plan, struct stream *stream, u32 command_pid)
{
	*hits = (struct hits){
		.plan = plan,
		.calls.stream = stream,
		.unborn = command_pid,
		.least_gap_ns = hit_cost_ceiling(),
	};
}

void hits_deinit(struct hits *hits)
{
	calls_deinit(&hits->calls);
	lookouts_deinit(&hits->tails.lookouts);
}

int hits_serve(struct hits *hits, struct armed *armed)
{
	return lookouts_serve(&hits->tails.lookouts, hits->plan, armed);
}

/* Where control goes from an exit's site. */
static enum elf_destination exit_destination(const struct role *role, const struct values *values)
{
	const struct elf_site *exit = role->exit;
	u64 test, address;

	switch (exit->kind) {
	case ELF_SITE_TAIL_IF:
	case ELF_SITE_LOOP_IF:
		if (!values_get(values, role->test, &test) || !elf_site_taken(exit, test))
			return ELF_GOES_INSIDE;
		return exit->kind == ELF_SITE_LOOP_IF ? ELF_GOES_TO_ENTRY : ELF_GOES_OUTSIDE;
	case ELF_SITE_INDIRECT:
		if (!values_get(values, role->test, &test) ||
		    !values_get(values, role->address, &address))
			return ELF_GOES_INSIDE;
		return elf_sites_destination(&role->point->sites, exit, (s64)(test - address));
	default:
		return exit->kind == ELF_SITE_LOOP ? ELF_GOES_TO_ENTRY : ELF_GOES_OUTSIDE;
	}
}

/* Of functions that share an exit, it is the one that was entered; failing that, the last. */
static int hits_exit(struct hits *hits, const struct role *role, const struct moment *moment,
		     const struct values *values, bool *done)
{
	enum elf_destination destination;

	if (role->next && !calls_is_open(&hits->calls, moment))
		return 0;
	*done = true;
	destination = exit_destination(role, values);
	if (destination == ELF_GOES_TO_ENTRY)
		calls_loop(&hits->calls, moment);
	if (destination != ELF_GOES_OUTSIDE)
		return 0;
	if (role->exit->kind != ELF_SITE_RETURN)
		return tails_leave(&hits->tails, hits->plan, &hits->calls, role, values, moment);
	return calls_exit(&hits->calls, moment, CALL_RETURN);
}

/* Where a call pushes nothing, its callee began with the very stack pointer that the caller has. */
static int hits_land(struct hits *hits, struct moment *moment)
{
	moment->stack += !cpu.entry_frame;
	return calls_land(&hits->calls, moment);
}

static int hits_longjmp(struct hits *hits, const struct role *role, struct moment *moment,
			const struct values *values)
{
	u64 from = moment->stack & ~IOTRACE_SIGNAL_STACK, to, guard;

	if (!values_get(values, role->test, &to) || !values_get(values, role->guard, &guard))
		return 0;
	to = cpu_unscramble(to, guard);
	moment->stack = to - from < SIGNAL_STACK_REACH ? moment->stack + (to - from) : to;
	return hits_land(hits, moment);
}

static int hits_span(struct calls *calls, const struct role *role, const struct moment *moment,
		     const struct values *values)
{
	if (!(role->point->hit_flags & HIT_KEYED))
		return role_ends_span(role) ? calls_end_span(calls, moment) :
					      calls_begin_span(calls, moment);
	if (role_ends_span(role))
		return calls_end_keyed(calls, moment, values_key(role, values));
	return calls_begin_keyed(calls, moment, values_key(role, values));
}

/* What the roles of one hit have come to. */
struct outcome {
	bool is_done;
	bool was_needed;
};

static int hits_play(struct hits *hits, const struct role *role, const struct values *values,
		     struct outcome *outcome)
{
	u8 args[MOMENT_VALUES_SIZE];
	struct moment moment = { .probe = values->probe, .point = role->point, .args = args };
	u64 value, result;

	moment.args_end = values_show(args, role, values);
	moment.stacks = role_begins(role) ? values->stacks : NULL;
	if (moment.stacks && !(role->point->hit_flags & HIT_SPAN))
		moment.args_end = script_place_put((u8 *)moment.args_end, &moment.stacks->place);
	values_get(values, role->stack, &moment.stack);
	moment.result = values_get(values, role->result, &result) ? &result : NULL;
	if (role->goroutine.is_fetched && goroutine_arrive(&hits->calls, role, values, &moment))
		return ERR_FAILED;
	if (role->kind == ROLE_LANDING)
		moment.stack -= cpu.entry_frame;
	if (role->point->is_lookout && !calls_await(&hits->calls, &moment))
		return 0;
	outcome->was_needed = true;

	switch (role->kind) {
	case ROLE_LANDING:
		return calls_end_tail(&hits->calls, &moment);
	case ROLE_IMPORT:
		importers_note(&hits->tails.importers, role, values);
		return 0;
	case ROLE_ABANDON:
		return calls_abandon(&hits->calls, &moment);
	case ROLE_RESUME:
		return 0;
	case ROLE_ENTRY:
		role->point->calls++;
		return calls_enter(&hits->calls, &moment);
	case ROLE_LONE_ENTRY:
		role->point->calls++;
		return calls_enter_alone(&hits->calls, &moment);
	case ROLE_SWITCH:
		if (!values_get(values, role->test, &value) || !value)
			return 0;
		return calls_switch(&hits->calls, &moment,
				    role->saves ? moment.stack + cpu.entry_frame : 0, value);
	case ROLE_CATCH:
		moment.stack += cpu.entry_frame;
		return hits_land(hits, &moment);
	case ROLE_LONGJMP:
		return hits_longjmp(hits, role, &moment, values);
	case ROLE_ENTRY_ENDS_SPAN:
	case ROLE_ENTRY_BEGINS_SPAN:
	case ROLE_ENDS_SPAN:
	case ROLE_BEGINS_SPAN:
		return hits_span(&hits->calls, role, &moment, values);
	case ROLE_USDT:
		values_get(values, role->address, &value);
		return calls_usdt(&hits->calls, &moment, value);
	default:
		return hits_exit(hits, role, &moment, values, &outcome->is_done);
	}
}

static void hits_note_gap(struct hits *hits, const struct iotrace_rec_probe *probe)
{
	if (probe->tid == hits->last_tid)
		hits->least_gap_ns =
			min_u64(hits->least_gap_ns, probe->rec.time_ns - hits->last_ns);
	hits->last_tid = probe->tid;
	hits->last_ns = probe->rec.time_ns;
}

static noinline int hits_put_any(struct hits *hits, const struct site *site,
				 const struct iotrace_rec_probe *probe,
				 const struct hit_stacks *stacks)
{
	struct values values;
	struct outcome outcome = { 0 };
	int err = 0;

	if (!site || !values_init(&values, site, probe))
		return stream_put_lost(hits->calls.stream, probe->rec.time_ns, probe->rec.cpu, LOSS_UNREAD, 1) ?:
			       calls_gap(&hits->calls, probe->pid, probe->tid, probe->rec.time_ns) ?:
			       calls_leave_keyed(&hits->calls, probe->pid, probe->rec.time_ns);
	if (probe->pid == hits->unborn)
		return 0;
	hits_note_gap(hits, probe);
	values.stacks = stacks;
	for (const struct role *role = site->roles; role && !err && !outcome.is_done;
	     role = role->next)
		err = hits_play(hits, role, &values, &outcome);
	if (!outcome.was_needed)
		lookouts_count_idle(&hits->tails.lookouts, site, probe->rec.time_ns);
	return err;
}

/* Whether it is only an entry or a return, and its one value is the stack pointer. */
static bool site_is_bare(const struct site *site)
{
	const struct role *role = site->roles;

	return site->request.nr_fetches == 1 && role && !role->next && !role->nr_shown &&
	       !role->stack &&
	       (role->kind == ROLE_ENTRY ||
		(role->kind == ROLE_EXIT && role->exit->kind == ELF_SITE_RETURN));
}

int hits_put(struct hits *hits, const struct iotrace_rec_probe *probe,
	     const struct hit_stacks *stacks)
{
	const struct site *site =
		probe->cookie < hits->plan->nr_sites ? hits->plan->sites[probe->cookie] : NULL;
	struct moment moment;

	if (!site || !site_is_bare(site) || probe->rec.size < sizeof(*probe) + sizeof(u64) ||
	    probe->pid == hits->unborn || stacks)
		return hits_put_any(hits, site, probe, stacks);
	hits_note_gap(hits, probe);
	moment = (struct moment){ probe, site->roles->point, .stack = probe->values[0] };
	if (site->roles->kind == ROLE_EXIT)
		return calls_exit(&hits->calls, &moment, CALL_RETURN);
	moment.point->calls++;
	return calls_enter(&hits->calls, &moment);
}

int hits_leave(struct hits *hits, const struct iotrace_rec_leave *leave)
{
	int err = calls_leave(&hits->calls, leave->tid, leave->rec.time_ns);

	if (leave->pid == hits->unborn)
		hits->unborn = 0;
	if (err || !(leave->is_last || leave->is_exec))
		return err;
	importers_forget(&hits->tails.importers, hits->plan, leave->pid);
	return calls_leave_process(&hits->calls, leave->pid, leave->rec.time_ns);
}

int hits_gap(struct hits *hits, const struct iotrace_rec_gap *gap)
{
	if (gap->rec.size < sizeof(*gap))
		return 0;
	return calls_gap(&hits->calls, gap->pid, gap->tid, gap->rec.time_ns);
}

static void hits_look_for_heat(struct hits *hits, u64 now_ns)
{
	u64 span_ns = now_ns - (hits->looked_ns ?: hits->calls.stream->context.begin.rec.time_ns);
	struct strings names = { 0 };
	char remedy[1024] = "";
	size_t len = 0;

	for (size_t i = 0; i < hits->plan->nr_points; i++) {
		struct point *point = hits->plan->points[i];

		if (!point->warned && point->calls >= HEAT_CALLS && names.count < HEAT_NAMES &&
		    2 * point->calls * hits->least_gap_ns >= span_ns / HEAT_SHARE &&
		    !strings_add(&names, "%s (%.0f calls a second)", point->name.text,
				 (double)point->calls * NSEC_PER_SEC / (double)span_ns)) {
			point->warned = true;
			len += snprintf(remedy + len, sizeof(remedy) - len, " --no-func '%.100s%s'",
					point->name.text,
					strlen(point->name.text) > 100 ? "*" : "");
		}
		point->calls = 0;
	}
	if (names.count)
		say("the probes on %s slow the program; add%s", strings_summary(&names), remedy);
	strings_deinit(&names);
	hits->looked_ns = now_ns;
}

void hits_watch_heat(struct hits *hits, u64 now_ns)
{
	if (now_ns >=
	    (hits->looked_ns ?: hits->calls.stream->context.begin.rec.time_ns) + HEAT_LOOK_NS)
		hits_look_for_heat(hits, now_ns);
}

int hits_end(struct hits *hits, u64 time_ns)
{
	hits_look_for_heat(hits, time_ns + 1);
	return calls_end(&hits->calls, time_ns);
}
