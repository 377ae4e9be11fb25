// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/uprobes.h>

typeof(uprobe_unregister_nosync) *probe;
