// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/iotrace.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/load.h"

/* Unlike the name, the alias is not also another project's, and it honours a blacklist. */
#define ALIAS "net-pf-16-proto-16-family-" IOTRACE_GENL_NAME

#define DKMS_KEY   "/var/lib/dkms/mok.pub"
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK.der"

bool load_is_needed(void)
{
	return access("/sys/module/iotrace", F_OK) && !access("/sys/module", F_OK);
}

/* Returns 0 or an errno. */
static int spawn_modprobe(int output, pid_t *pid)
{
	/* No locale, so that its words for an error are strerror()'s. */
	char *const env[] = { "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL };
	char *const argv[] = { "modprobe", ALIAS, NULL };
	posix_spawn_file_actions_t actions;
	int err = posix_spawn_file_actions_init(&actions);

	if (err)
		return err;
	err = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	err = err ?: posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	if (!err && posix_spawn(pid, "/sbin/modprobe", &actions, NULL, argv, env))
		err = posix_spawnp(pid, argv[0], &actions, NULL, argv, env);
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

/* Keeps the last line that modprobe prints, which is where it gives up. */
static int run_modprobe(char *said, size_t size)
{
	char line[512];
	int ends[2], err;
	FILE *from;
	pid_t pid;

	*said = '\0';
	if (pipe2(ends, O_CLOEXEC))
		return fail("cannot make a pipe for modprobe: %m; run 'modprobe iotrace' as root");
	from = fdopen(ends[0], "r");
	err = from ? spawn_modprobe(ends[1], &pid) : ENOMEM;
	close(ends[1]);
	while (!err && fgets(line, sizeof(line), from))
		snprintf(said, size, "%.*s", (int)strcspn(line, "\n"), line);
	if (from)
		fclose(from);
	else
		close(ends[0]);
	if (!err)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (err && err != ENOENT)
		return fail("cannot run modprobe: %s; load the iotrace module by hand, as root",
			    strerror(err));
	return 0;
}

static bool may_load_modules(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	char map[64];

	/* Only the first user namespace maps every ID, and only its capabilities count. */
	if (read_line(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, "4294967295"))
		return false;
	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(CAP_SYS_MODULE)].effective & CAP_TO_MASK(CAP_SYS_MODULE));
}

static int explain_signature(const char *cause)
{
	return fail(
		"the kernel rejects the iotrace module's signature (%s), as under Secure Boot; enrol DKMS's key: run 'mokutil --import %s', reboot, and choose 'Enroll MOK'",
		cause, access(UBUNTU_KEY, F_OK) ? DKMS_KEY : UBUNTU_KEY);
}

static int explain_failure(const char *said)
{
	static const int key_errors[] = { EKEYREJECTED, ENOKEY, EKEYEXPIRED, EKEYREVOKED };
	char line[128];

	for (size_t i = 0; i < ARRAY_SIZE(key_errors); i++)
		if (strstr(said, strerror(key_errors[i])))
			return explain_signature(strerror(key_errors[i]));
	if (!may_load_modules())
		return fail(
			"the iotrace module is not loaded, and loading it needs CAP_SYS_MODULE outside any user namespace; run this, or 'modprobe iotrace', as root");
	if (read_line(line, sizeof(line), "/proc/sys/kernel/modules_disabled") && *line == '1')
		return fail(
			"the iotrace module is not loaded, and kernel.modules_disabled is set; name it in /etc/modules-load.d, and reboot");
	/* Lockdown alone refuses an untrusted module with EPERM. */
	if (strstr(said, strerror(EPERM)) &&
	    read_line(line, sizeof(line), "/sys/kernel/security/lockdown") &&
	    !strstr(line, "[none]"))
		return explain_signature("lockdown is on");
	return fail("the iotrace module does not load (%s); see 'dmesg' and 'dkms status'", said);
}

int load_module(void)
{
	char said[512];
	int err;

	if (!load_is_needed())
		return 0;
	err = run_modprobe(said, sizeof(said));
	if (err)
		return err;
	if (!load_is_needed()) {
		say("loaded the iotrace module");
		return 0;
	}
	/* It says nothing of a blacklisted module. */
	return !*said || strstr(said, ALIAS " not found") ? 0 : explain_failure(said);
}
