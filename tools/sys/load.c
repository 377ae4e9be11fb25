// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/capability.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/load.h"

/* Open-CAS has a module of the same name, which lacks this parameter. */
#define OWN_PARAMETER "max_memory_mb:"

#define DKMS_KEY   "/var/lib/dkms/mok.pub"
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK.der"

#define OUTPUT_SIZE 4096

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

/* modprobe ends its message with the text of the errno. 0 if it does not. */
static int errno_in(const char *message)
{
	const char *text = strrchr(message, ':');
	int found = 0;

	for (int error = 1; text && text[1] && error <= EHWPOISON; error++)
		if (strcspn(text + 2, "\n") == strlen(strerror(error)) &&
		    !strncmp(text + 2, strerror(error), strlen(strerror(error))))
			found = error;
	return found;
}

static int explain_failure(const char *message)
{
	int error = errno_in(message);
	char line[128];

	if (error == EKEYREJECTED || error == ENOKEY || error == EKEYEXPIRED ||
	    error == EKEYREVOKED)
		return explain_signature(strerror(error));
	if (read_line(line, sizeof(line), "/proc/sys/kernel/modules_disabled") && *line == '1')
		return fail(
			"the iotrace module is not loaded, and kernel.modules_disabled is set; name it in /etc/modules-load.d, and reboot");
	/* Lockdown alone refuses an untrusted module with EPERM. */
	if (error == EPERM && read_line(line, sizeof(line), "/sys/kernel/security/lockdown") &&
	    !strstr(line, "[none]"))
		return explain_signature("lockdown is on");
	return fail("the iotrace module does not load (%.*s); see 'dmesg' and 'dkms status'",
		    (int)strcspn(message, "\n"), message);
}

/*
 * Runs one of kmod's programs on the module, and puts what it prints in @output. Returns its exit
 * status, or -1 if it did not run.
 */
static int run_kmod(const char *program, const char *flag, char output[OUTPUT_SIZE])
{
	char *const argv[] = { (char *)program, (char *)flag, "iotrace", NULL };
	int fd = memfd_create("kmod", MFD_CLOEXEC), status = -1;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	memset(output, 0, OUTPUT_SIZE);
	if (fd < 0)
		return -1;
	posix_spawn_file_actions_init(&actions);
	if (!posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO) &&
	    !posix_spawn_file_actions_adddup2(&actions, fd, STDERR_FILENO) &&
	    !posix_spawn(&pid, program, &actions, NULL, argv, (char *[]){ NULL })) {
		/* This fails only once it has ended, if SIGCHLD was ignored when the tool began. */
		if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
			status = 0;
		if (pread(fd, output, OUTPUT_SIZE - 1, 0) < 0)
			status = -1;
	}
	posix_spawn_file_actions_destroy(&actions);
	close(fd);
	return status;
}

int load_module(void)
{
	char output[OUTPUT_SIZE];

	if (!access(SYSFS_MODULE, F_OK) || access("/sys/module", F_OK))
		return 0;
	/* A file that cannot be read is taken for ours, so that loading it says what is wrong. */
	if (run_kmod("/sbin/modinfo", "--filename", output) ||
	    (!run_kmod("/sbin/modinfo", "--parameters", output) && !strstr(output, OWN_PARAMETER)))
		return 0;
	if (!may_load_modules())
		return fail(
			"the iotrace module is not loaded, and loading it needs CAP_SYS_MODULE outside any user namespace; run this, or 'modprobe iotrace', as root");
	if (run_kmod("/sbin/modprobe", "--use-blacklist", output))
		return explain_failure(output);
	if (!access(SYSFS_MODULE, F_OK))
		say("loaded the iotrace module");
	return 0;
}
