// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/uprobes.h>

static_assert(__same_type(((struct uprobe_consumer *)0)->handler,
			  int (*)(struct uprobe_consumer *, struct pt_regs *, __u64 *)));
