// SPDX-License-Identifier: GPL-2.0
#include <linux/fsnotify_backend.h>

int probe = FSNOTIFY_PRIO_CONTENT;
