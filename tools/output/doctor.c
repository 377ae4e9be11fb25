// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "capture/live.h"
#include "output/doctor.h"
#include "sys/mounts.h"
#include "sys/tasks.h"

enum finding {
	FINDING_OK,
	FINDING_WARN, /* tracing works, with a limit */
	FINDING_FAIL,
};

struct doctor {
	enum format format;
	bool failed;
	bool is_full; /* the traces that are running leave no room for another */
	struct module module;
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
	if (strverscmp(machine.release, "5.10") < 0)
		report(doctor, "kernel", FINDING_FAIL, "%s is too old; boot Linux 6.1 or later",
		       machine.release);
	else if (strverscmp(machine.release, "5.11") < 0)
		report(doctor, "kernel", FINDING_WARN,
		       "%s does not tell a flush's partition, or the disk of a command that was not sent to a block device; Linux 6.1 does",
		       machine.release);
	else if (strverscmp(machine.release, "6.1") < 0)
		report(doctor, "kernel", FINDING_WARN,
		       "%s is not tested, and the module may refuse to build; Linux 5.10, and 6.1 or later, are supported",
		       machine.release);
	else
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

/* Runs a real trace for a moment, which tests the hooks and the way to the buffers. */
static bool check_engine(struct doctor *doctor, enum iotrace_engine engine)
{
	const struct filter_spec filter = { 0 };
	const struct trace_request request = {
		.filter = &filter,
		.flags = IOTRACE_F_ALL_DISKS,
		.engine = engine,
		.buffer_size = IOTRACE_MIN_BUFFER_SIZE,
		.table_size = 1,
	};
	struct strings hooks = { 0 };
	struct live live;
	int err = live_init(&live, &doctor->module, &request, NULL) ?: live_start(&live);

	doctor->is_full = err && (doctor->module.link.error == EBUSY ||
				  (doctor->module.link.error == EDQUOT && doctor->module.memory));
	if (doctor->module.link.error == EOPNOTSUPP && ftrace_is_off())
		error_set(
			"kprobes do not fire while ftrace is off; set kernel.ftrace_enabled to 1");
	else if (doctor->module.link.error == EOPNOTSUPP)
		error_set(
			"this kernel lacks its hooks, or the module's skip_hooks names one; use the other --hook");
	for (size_t i = 0; i < live.info.nr_hooks && !err; i++)
		err = strings_add(&hooks, "%s", live.info.hooks[i].name);
	if (doctor->is_full)
		report(doctor, "traces", FINDING_WARN, "%s", error_text());
	else
		report(doctor, engine_name(engine), err ? FINDING_WARN : FINDING_OK, "%s",
		       err ? error_text() : strings_summary(&hooks));
	strings_deinit(&hooks);
	live_deinit(&live);
	if (live.info.id)
		module_command(&doctor->module, IOTRACE_CMD_DEL, live.info.id, NULL);
	return !err;
}

static void check_engines(struct doctor *doctor)
{
	bool tracepoint = check_engine(doctor, IOTRACE_ENGINE_TRACEPOINT);
	bool kprobe = !doctor->is_full && check_engine(doctor, IOTRACE_ENGINE_KPROBE);

	if (tracepoint || kprobe)
		report(doctor, "engine", FINDING_OK, "--hook auto uses %s",
		       tracepoint ? "tracepoints" : "kprobes");
	else if (!doctor->is_full)
		report(doctor, "engine", FINDING_FAIL,
		       "no trace can start; mend one of the two above");
}

static void check_filters(struct doctor *doctor)
{
	const char *point = cgroup_mount_point();

	if (!point || !(doctor->module.features & IOTRACE_FEATURE_CGROUP))
		report(doctor, "cgroups", FINDING_WARN,
		       "version 2 is not in use, and --cgroup and --container need it; boot with systemd.unified_cgroup_hierarchy=1");
	else
		report(doctor, "cgroups", FINDING_OK, "version 2, at %s", point);

	if (!tasks_are_the_hosts())
		report(doctor, "pids", FINDING_WARN,
		       "this is not the host's PID namespace; rows have the host's PIDs, and --stack needs the host");
}

static void check_features(struct doctor *doctor)
{
	static const struct {
		u64 bit;
		const char *check;
	} features[] = {
		{ IOTRACE_FEATURE_STACKED, "stacked" }, { IOTRACE_FEATURE_FILES, "files" },
		{ IOTRACE_FEATURE_STACKS, "stacks" },	{ IOTRACE_FEATURE_PROBES, "probes" },
		{ IOTRACE_FEATURE_LUA, "lua" },		{ IOTRACE_FEATURE_WAITS, "waits" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		bool has = doctor->module.features & features[i].bit;

		report(doctor, features[i].check, has ? FINDING_OK : FINDING_WARN, "%s%s",
		       has ? "" : "this kernel does not support ",
		       module_feature_name(features[i].bit));
	}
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
		check_features(&doctor);
	}
	check_disks(&doctor);
	module_close(&doctor.module);

	if (doctor.format == FORMAT_TEXT)
		out_printf(out_stdout(), "\n%s\n", verdict(&doctor));
	return !doctor.failed;
}
