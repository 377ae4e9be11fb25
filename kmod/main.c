// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "block/source.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/netlink.h"
#include "fileop/source.h"
#include "fs/source.h"
#include "stacks/source.h"
#include "user/source.h"
#include "wait/source.h"

/* The event sources. Their indexes run from 0 with no gap, and at least one NULL follows. */
static const struct iotrace_source *const sources[IOTRACE_MAX_SOURCES + 1] = {
	[IOTRACE_BLOCK_SOURCE] = &iotrace_block_source,
	[IOTRACE_FS_SOURCE] = &iotrace_fs_source,
	[IOTRACE_USER_SOURCE] = &iotrace_user_source,
	[IOTRACE_WAIT_SOURCE] = &iotrace_wait_source,
	[IOTRACE_FILEOP_SOURCE] = &iotrace_fileop_source,
	[IOTRACE_STACKS_SOURCE] = &iotrace_stacks_source,
	[IOTRACE_CONTEXT_SOURCE] = &iotrace_context_source,
};

static int __init iotrace_init(void)
{
	int err = iotrace_buffer_module_init();

	if (err) {
		pr_err("cannot use debugfs (%d); was the kernel booted with debugfs=off?\n", err);
		return err;
	}
	iotrace_sources = sources;
	iotrace_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	err = iotrace_workqueue ? iotrace_netlink_init() : -ENOMEM;
	if (!err)
		return 0;
	if (iotrace_workqueue)
		destroy_workqueue(iotrace_workqueue);
	iotrace_buffer_module_exit();
	return err;
}

/* Traces and open buffers pin the module, so there are none. */
static void __exit iotrace_exit(void)
{
	iotrace_netlink_exit();
	destroy_workqueue(iotrace_workqueue);
	iotrace_sources_exit();
	iotrace_buffer_module_exit();
}

module_init(iotrace_init);
module_exit(iotrace_exit);

MODULE_DESCRIPTION("Traces block I/O, with its owner and latency");
MODULE_VERSION(IOTRACE_VERSION);
MODULE_LICENSE("GPL");
