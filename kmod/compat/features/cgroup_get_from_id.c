// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>

typeof(cgroup_get_from_id) *probe;
