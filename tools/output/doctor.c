// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "capture/trial.h"
#include "output/doctor.h"
#include "sys/disks.h"
#include "sys/mounts.h"
#include "sys/tasks.h"

#define TRIED_FEATURES                                                              \
	(IOTRACE_FEATURE_STACKED | IOTRACE_FEATURE_FILES | IOTRACE_FEATURE_STACKS | \
	 IOTRACE_FEATURE_PROBES | IOTRACE_FEATURE_WAITS | IOTRACE_FEATURE_FILE_OPS)

enum finding {
	FINDING_OK,
	FINDING_WARN, /* tracing works, with a limit */
	FINDING_FAIL,
};

struct doctor {
	enum format format;
	bool failed;
	bool is_full;  /* the traces that are running leave no room for another */
	bool is_blind; /* the tracepoints attach, and do not see what they should */
	struct module module;
	struct trial_spec spec;
	struct trial trial; /* of all the features at once */
};

static void __printf(4, 5) report(struct doctor *doctor, const char *check, enum finding finding,
				  const char *format, ...)
{
	static const char *const names[] = { "ok", "warn", "fail" };
	struct out *out = out_stdout();
	struct json json;
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	doctor->failed |= finding == FINDING_FAIL;
	if (doctor->format == FORMAT_TEXT) {
		out_printf(out, "%-5s %-11s", names[finding], check);
		out_text(out, text, 0);
		out_string(out, "\n");
		return;
	}
	json = json_begin_line(out, "check");
	json_string(&json, "name", check);
	json_string(&json, "status", names[finding]);
	json_string(&json, "text", text);
	json_end_line(&json);
}

static void check_kernel(struct doctor *doctor)
{
	struct utsname machine;
	char line[128];

	uname(&machine);
	report(doctor, "kernel", FINDING_OK, "%s", machine.release);
	if (read_line(line, sizeof(line), "/sys/kernel/security/lockdown") &&
	    !strstr(line, "[none]"))
		report(doctor, "lockdown", FINDING_OK,
		       "on; tracing works, but the kernel loads only a signed module");
}

static void check_headers(struct doctor *doctor)
{
	struct utsname machine;
	char path[256];

	uname(&machine);
	snprintf(path, sizeof(path), "/lib/modules/%s/build/Makefile", machine.release);
	if (access(path, F_OK))
		report(doctor, "headers", FINDING_WARN,
		       "missing; to build the module, install linux-headers-%s or kernel-devel",
		       machine.release);
}

static bool check_module(struct doctor *doctor)
{
	struct module *module = &doctor->module;

	if (module_open_to_trace(module)) {
		report(doctor, module->link.error == EPERM ? "privilege" : "module", FINDING_FAIL,
		       "%s", error_text());
		if (module->link.error == ENOENT)
			check_headers(doctor);
		return false;
	}
	if (strcmp(module->version, IOTRACE_VERSION) != 0)
		report(doctor, "module", FINDING_WARN,
		       "the module is %s and iotracectl is %s; they work together, with what both have",
		       module->version, IOTRACE_VERSION);
	else
		report(doctor, "module", FINDING_OK, "%s, with %s of %s in use", module->version,
		       size_text(module->memory).text, size_text(module->max_memory).text);
	return true;
}

static bool ftrace_is_off(void)
{
	char line[8];

	return read_line(line, sizeof(line), "/proc/sys/kernel/ftrace_enabled") && *line == '0';
}

/* Sets the error to why @trial's trace did not start, or did not end well. */
static void explain_failure(struct doctor *doctor, const struct trial *trial)
{
	doctor->is_full = trial->refusal == EBUSY ||
			  (trial->refusal == EDQUOT && doctor->module.memory);
	if (trial->refusal == EOPNOTSUPP && ftrace_is_off())
		error_set(
			"kprobes do not fire while ftrace is off; set kernel.ftrace_enabled to 1");
	else if (trial->refusal == EOPNOTSUPP)
		error_set(
			"this kernel lacks its hooks, or the module's skip_hooks names one; use the other --hook");
	else
		error_set("%s", trial->error);
}

/* Fails if the trial should have shown @feature, which is @what, and has not. */
static int judge(const struct trial *trial, u64 feature, const char *what)
{
	if (trial->seen & feature)
		return 0;
	if (*trial->error)
		return fail("%s", trial->error);
	if (!trial->is_done)
		return fail("cannot tell: a read took over %d s; look for a disk that hangs",
			    TRIAL_SECONDS);
	if (!(trial->provoked & feature))
		return 0;
	if (trial->lost)
		return fail("a trace did not show %s, but it lost events; try again", what);
	return fail("a trace did not show %s; please report this, with the kernel's name", what);
}

/* Tries @more features too. If those are what keeps the trace from starting, it does without. */
static void try_engine(struct doctor *doctor, enum iotrace_engine engine, u64 more,
		       struct trial *trial)
{
	doctor->spec.engine = engine;
	doctor->spec.features = more;
	trial_run(&doctor->spec, trial);
	if (trial->started && more) {
		doctor->trial = *trial;
	} else if (more) {
		doctor->spec.features = 0;
		trial_run(&doctor->spec, trial);
	}
}

/* Returns false if the engine is known not to work. */
static bool check_engine(struct doctor *doctor, enum iotrace_engine engine, u64 needed)
{
	u64 more = doctor->trial.started ? 0 : doctor->module.features & TRIED_FEATURES;
	const char *check = engine_name(engine), *disk = doctor->spec.disk;
	struct strings hooks = { 0 };
	struct trial trial;
	char what[80];

	if (!(doctor->module.features & needed)) {
		report(doctor, check, FINDING_WARN, "%s", module_feature_lack(needed));
		return false;
	}
	try_engine(doctor, engine, more, &trial);
	if (!trial.started) {
		explain_failure(doctor, &trial);
		report(doctor, doctor->is_full ? "traces" : check, FINDING_WARN, "%s",
		       error_text());
		return false;
	}
	snprintf(what, sizeof(what), "a read of %s", disk);
	if (judge(&trial, IOTRACE_FEATURE_BLOCK, what)) {
		report(doctor, check, FINDING_WARN, "%s", error_text());
		if (!*trial.error && (!trial.is_done || trial.lost))
			return true;
		doctor->is_blind |= engine == IOTRACE_ENGINE_TRACEPOINT;
		return false;
	}
	/* The engine's own hooks come first, and end with that of merges. */
	for (size_t i = 0; i < trial.info.nr_hooks; i++) {
		strings_add(&hooks, "%s", trial.info.hooks[i].name);
		if (strstr(trial.info.hooks[i].name, ":block_rq_merge"))
			break;
	}
	if (trial.seen & IOTRACE_FEATURE_BLOCK)
		report(doctor, check, FINDING_OK, "saw %s with %s", what, strings_summary(&hooks));
	else if (*disk)
		report(doctor, check, FINDING_WARN,
		       "a trace starts, but %s cannot be read to try it: %s", disk,
		       strerror(trial.disk_error));
	else
		report(doctor, check, FINDING_WARN,
		       "a trace starts, but there is no disk to try it on");
	strings_deinit(&hooks);
	return true;
}

static void check_engines(struct doctor *doctor)
{
	bool tracepoint, kprobe;

	trial_choose_disks(&doctor->spec);
	tracepoint = check_engine(doctor, IOTRACE_ENGINE_TRACEPOINT, IOTRACE_FEATURE_TRACEPOINT);
	kprobe = !doctor->is_full &&
		 check_engine(doctor, IOTRACE_ENGINE_KPROBE, IOTRACE_FEATURE_KPROBE);
	if (doctor->is_blind)
		report(doctor, "engine", kprobe ? FINDING_WARN : FINDING_FAIL,
		       "--hook auto uses tracepoints, which miss I/O here%s",
		       kprobe ? "; use --hook kprobe" : "");
	else if (tracepoint || kprobe)
		report(doctor, "engine", FINDING_OK, "--hook auto uses %s",
		       tracepoint ? "tracepoints" : "kprobes");
	else if (!doctor->is_full)
		report(doctor, "engine", FINDING_FAIL, "no trace works; mend one of the two above");
}

static void check_filters(struct doctor *doctor)
{
	const char *point = cgroup_mount_point();

	if (!(doctor->module.features & IOTRACE_FEATURE_CGROUP))
		report(doctor, "cgroups", FINDING_WARN, "%s",
		       module_feature_lack(IOTRACE_FEATURE_CGROUP));
	else if (!point)
		report(doctor, "cgroups", FINDING_WARN,
		       "version 2 is not in use, and --cgroup and --container need it; boot with systemd.unified_cgroup_hierarchy=1");
	else
		report(doctor, "cgroups", FINDING_OK, "version 2, at %s", point);

	if (!tasks_are_the_hosts())
		report(doctor, "pids", FINDING_WARN,
		       "this is not the host's PID namespace; rows have the host's PIDs, and --stack needs the host");
}

static const struct feature {
	u64 bit;
	const char *check;
	const char *what;   /* a trial shows of it */
	const char *excuse; /* for not trying it */
} features[] = {
	{ IOTRACE_FEATURE_STACKED, "stacked", "a read of a stacked device",
	  "no stacked device could be read" },
	{ IOTRACE_FEATURE_FILES, "files", "the file of a read",
	  "iotracectl's own file could not be read from a disk" },
	{ IOTRACE_FEATURE_STACKS, "stacks", "the stack of a read", "no disk could be read" },
	{ IOTRACE_FEATURE_PROBES, "probes", "a probe's hit", "no probe was passed" },
	{ IOTRACE_FEATURE_LUA, "lua", NULL, "that takes a program that runs LuaJIT" },
	{ IOTRACE_FEATURE_PYTHON, "python", NULL, "that takes a program that runs CPython" },
	{ IOTRACE_FEATURE_WAITS, "waits", "the wait for a read", "no read had to wait" },
	{ IOTRACE_FEATURE_FILE_OPS, "file-ops", "a file operation", "none was made" },
};

static void check_feature(struct doctor *doctor, const struct feature *feature)
{
	const char *name = module_feature_name(feature->bit), *check = feature->check;
	struct trial trial = doctor->trial;

	if (!(doctor->module.features & feature->bit)) {
		report(doctor, check, FINDING_WARN, "%s", module_feature_lack(feature->bit));
		return;
	}
	if (!feature->what || doctor->is_full || doctor->failed) {
		report(doctor, check, FINDING_OK, "%s: not tried, since %s", name,
		       feature->what ? "no trace could run" : feature->excuse);
		return;
	}
	/* One of them has kept the trace of all from starting. */
	if (!trial.started) {
		doctor->spec.engine = IOTRACE_ENGINE_AUTO;
		doctor->spec.features = feature->bit;
		trial_run(&doctor->spec, &trial);
	}
	if (judge(&trial, feature->bit, feature->what))
		report(doctor, check, FINDING_WARN, "%s: %s", name, error_text());
	else if (trial.seen & feature->bit)
		report(doctor, check, FINDING_OK, "%s: saw %s", name, feature->what);
	else
		report(doctor, check, FINDING_OK, "%s: not tried, since %s", name, feature->excuse);
}

static void check_disks(struct doctor *doctor)
{
	struct strings names = { 0 };
	struct disks disks;
	int err = disks_init(&disks);

	err = err ?: disks_name_traceable(&disks, &names);
	if (err)
		report(doctor, "disks", FINDING_FAIL, "%s", error_text());
	else
		report(doctor, "disks", names.count ? FINDING_OK : FINDING_WARN, "%s",
		       names.count ? strings_summary(&names) : "there are none to trace yet");
	strings_deinit(&names);
	disks_deinit(&disks);
}

static const char *verdict(const struct doctor *doctor)
{
	if (doctor->failed)
		return "Not ready: see the lines that say fail.";
	return doctor->is_full ? "Ready, once one of the running traces has ended." :
				 "Ready. Try: iotracectl start";
}

bool doctor_run(enum format format)
{
	struct doctor doctor = { .format = format };

	check_kernel(&doctor);
	if (check_module(&doctor)) {
		check_engines(&doctor);
		check_filters(&doctor);
		for (size_t i = 0; i < ARRAY_SIZE(features); i++)
			check_feature(&doctor, &features[i]);
	}
	check_disks(&doctor);
	module_close(&doctor.module);

	if (doctor.format == FORMAT_TEXT)
		out_printf(out_stdout(), "\n%s\n", verdict(&doctor));
	return !doctor.failed;
}
