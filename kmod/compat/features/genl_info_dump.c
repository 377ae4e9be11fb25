// SPDX-License-Identifier: GPL-2.0
#include <net/genetlink.h>

typeof(genl_info_dump) *probe;
