// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "elf/cpu.h"
#include "event/args.h"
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

struct values {
	const struct iotrace_rec_probe *probe;
	const char *strings[IOTRACE_MAX_VALUES]; /* only those that the site asks for are set */
};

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
}

static bool values_init(struct values *values, const struct site *site,
			const struct iotrace_rec_probe *probe)
{
	const char *at = (const char *)(probe->values + site->request.nr_fetches);
	const char *end = (const char *)probe + probe->rec.size;

	values->probe = probe;
	if (at > end)
		return false;
	for (unsigned int left = site->strings; left; left &= left - 1) {
		unsigned int i = __builtin_ctz(left);

		values->strings[i] = (probe->unread | probe->unread_string) >> i & 1 ? NULL : at;
		if (!values->strings[i])
			continue;
		at = memchr(at, '\0', end - at);
		if (!at++)
			return false;
	}
	return true;
}

static bool values_get(const struct values *values, u8 place, u64 *value)
{
	bool known = place != NO_VALUE && !(values->probe->unread >> place & 1);

	*value = known ? values->probe->values[place] : 0;
	return known;
}

static noinline u8 *put_float(u8 *to, enum arg_role role, u64 bits, size_t size)
{
	char text[32];
	double wide;
	float narrow;

	if (size == sizeof(wide))
		return arg_put_number(to, role, ARG_FLOAT, bits);
	if (size != sizeof(narrow))
		return arg_put_number(to, role, ARG_HEX, bits);
	/* The double that reads as the float does: 0.1, not 0.10000000149. */
	memcpy(&narrow, &bits, sizeof(narrow));
	for (int digits = 6; digits <= 9; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, (double)narrow);
		if (strtof(text, NULL) == narrow)
			break;
	}
	wide = strtod(text, NULL);
	memcpy(&bits, &wide, sizeof(bits));
	return arg_put_number(to, role, ARG_FLOAT, bits);
}

static u64 sign_extend(u64 value, size_t size)
{
	return (u64)((s64)(value << (64 - 8 * size)) >> (64 - 8 * size));
}

static u8 *put_shown(u8 *to, enum arg_role role, const struct shown *shown,
		     const struct values *values)
{
	const struct usdt_arg *declared = shown->declared;
	size_t size = declared ? declared->size : sizeof(u64);
	u64 value;

	if (!values_get(values, shown->value, &value))
		return arg_put_unknown(to, role);
	if (declared)
		value = usdt_arg_value(declared, value);
	if (declared && shown->as == SHOWN_AS_DECLARED && declared->is_float)
		return put_float(to, role, value, size);
	if (declared && shown->as == SHOWN_AS_DECLARED)
		return arg_put_number(to, role, declared->is_signed ? ARG_INT : ARG_UINT, value);

	value &= UINT64_MAX >> (64 - 8 * size);
	switch (shown->as) {
	case SHOWN_AS_INT:
		size = declared || value >> 32 ? size : sizeof(u32);
		return arg_put_number(to, role, ARG_INT, sign_extend(value, size));
	case SHOWN_AS_INT32:
		return arg_put_number(to, role, ARG_INT, sign_extend(value, min_u64(size, 4)));
	case SHOWN_AS_INT64:
		return arg_put_number(to, role, ARG_INT, sign_extend(value, size));
	case SHOWN_AS_UINT32:
		return arg_put_number(to, role, ARG_UINT, (u32)value);
	case SHOWN_AS_HEX:
		return arg_put_number(to, role, ARG_HEX, value);
	case SHOWN_AS_CHAR:
		return arg_put_number(to, role, ARG_CHAR, (u8)value);
	case SHOWN_AS_STRING:
		if (!values->strings[shown->value])
			return arg_put_unknown(to, role);
		return arg_put_text(to, role, ARG_STRING, values->strings[shown->value]);
	default:
		return arg_put_number(to, role, ARG_UINT, value);
	}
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
	return calls_exit(&hits->calls, moment,
			  role->exit->kind == ELF_SITE_RETURN ? CALL_RETURN : CALL_TAIL);
}

static int hits_longjmp(struct hits *hits, const struct role *role, struct moment *moment,
			const struct values *values)
{
	u64 from = moment->stack & ~IOTRACE_SIGNAL_STACK, to, guard;

	if (!values_get(values, role->test, &to) || !values_get(values, role->guard, &guard))
		return 0;
	to = cpu_unscramble(to, guard);
	moment->stack = to - from < SIGNAL_STACK_REACH ? moment->stack + (to - from) : to;
	return calls_land(&hits->calls, moment);
}

static int hits_play(struct hits *hits, const struct role *role, const struct values *values,
		     bool *done)
{
	u8 args[USDT_MAX_ARGS * (ARG_TEXT_MAX + 2)], *end = args;
	struct moment moment = { .probe = values->probe, .point = role->point, .args = args };
	u64 value;

	for (size_t i = 0; i < role->nr_shown; i++)
		end = put_shown(end, role->kind == ROLE_EXIT ? ROLE_RESULT : ROLE_ARGUMENT,
				&role->shown[i], values);
	moment.args_end = end;
	values_get(values, role->stack, &moment.stack);

	switch (role->kind) {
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
		return calls_land(&hits->calls, &moment);
	case ROLE_LONGJMP:
		return hits_longjmp(hits, role, &moment, values);
	case ROLE_USDT:
		values_get(values, role->address, &value);
		return calls_usdt(&hits->calls, &moment, value);
	default:
		return hits_exit(hits, role, &moment, values, done);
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
				 const struct iotrace_rec_probe *probe)
{
	struct values values;
	bool done = false;
	int err = 0;

	if (!site || !values_init(&values, site, probe))
		return stream_put_lost(hits->calls.stream, probe->rec.time_ns, probe->rec.cpu, LOSS_UNREAD, 1) ?:
			       calls_gap(&hits->calls, probe->pid, probe->tid, probe->rec.time_ns);
	if (probe->pid == hits->unborn)
		return 0;
	hits_note_gap(hits, probe);
	for (const struct role *role = site->roles; role && !err && !done; role = role->next)
		err = hits_play(hits, role, &values, &done);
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

int hits_put(struct hits *hits, const struct iotrace_rec_probe *probe)
{
	const struct site *site =
		probe->cookie < hits->plan->nr_sites ? hits->plan->sites[probe->cookie] : NULL;
	struct moment moment;

	if (!site || !site_is_bare(site) || probe->rec.size < sizeof(*probe) + sizeof(u64) ||
	    probe->pid == hits->unborn)
		return hits_put_any(hits, site, probe);
	hits_note_gap(hits, probe);
	moment = (struct moment){ probe, site->roles->point, probe->values[0], NULL, NULL };
	if (site->roles->kind == ROLE_EXIT)
		return calls_exit(&hits->calls, &moment, CALL_RETURN);
	moment.point->calls++;
	return calls_enter(&hits->calls, &moment);
}

int hits_leave(struct hits *hits, const struct iotrace_rec_leave *leave)
{
	if (leave->pid == hits->unborn)
		hits->unborn = 0;
	return calls_leave(&hits->calls, leave->tid, leave->rec.time_ns);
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
