// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <libkmod.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <syslog.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "sys/library.h"
#include "sys/load.h"

/* Open-CAS has a module of the same name, which lacks this parameter. */
#define OWN_PARAMETER "max_memory_mb:"

#define DKMS_KEY   "/var/lib/dkms/mok.pub"
#define UBUNTU_KEY "/var/lib/shim-signed/mok/MOK.der"

static void *libkmod;
#define KMOD(...) library_call(libkmod, __VA_ARGS__)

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

static int explain_failure(int error)
{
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
	return fail("the iotrace module does not load (%s); see 'dmesg' and 'dkms status'",
		    strerror(error));
}

/* A file that cannot be read is taken for ours, so that loading it says what is wrong. */
static bool is_another_projects(const struct kmod_module *module)
{
	struct kmod_list *fields = NULL, *field;
	bool foreign = KMOD(kmod_module_get_info, module, &fields) >= 0;

	for (field = fields; field; field = KMOD(kmod_list_next, fields, field))
		foreign &= strncmp(KMOD(kmod_module_info_get_value, field), OWN_PARAMETER,
				   strlen(OWN_PARAMETER)) != 0;
	KMOD(kmod_module_info_free_list, fields);
	return foreign;
}

static int insert(struct kmod_module *module)
{
	int ret;

	if (!KMOD(kmod_module_get_path, module) || is_another_projects(module))
		return 0;
	if (!may_load_modules())
		return fail(
			"the iotrace module is not loaded, and loading it needs CAP_SYS_MODULE outside any user namespace; run this, or 'modprobe iotrace', as root");
	/* Above 0, it is blacklisted. */
	ret = KMOD(kmod_module_probe_insert_module, module, KMOD_PROBE_APPLY_BLACKLIST, NULL, NULL,
		   NULL, NULL);
	if (!ret && !access(SYSFS_MODULE, F_OK))
		say("loaded the iotrace module");
	return ret < 0 ? explain_failure(-ret) : 0;
}

int load_module(void)
{
	struct kmod_module *module;
	struct kmod_ctx *kmod;
	int err;

	if (!access(SYSFS_MODULE, F_OK) || access("/sys/module", F_OK))
		return 0;
	err = library_open(&libkmod, "libkmod.so.2");
	if (err)
		return err;
	kmod = KMOD(kmod_new, NULL, NULL);
	if (!kmod)
		return fail_memory();
	KMOD(kmod_set_log_priority, kmod, LOG_CRIT);
	err = KMOD(kmod_module_new_from_name, kmod, "iotrace", &module) ? fail_memory() : 0;
	if (!err) {
		err = insert(module);
		KMOD(kmod_module_unref, module);
	}
	KMOD(kmod_unref, kmod);
	return err;
}
