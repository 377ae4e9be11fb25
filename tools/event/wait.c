// SPDX-License-Identifier: GPL-2.0
#include "event/wait.h"

const char *cause_name(unsigned int cause)
{
	static const char *const names[CAUSE_COUNT] = {
		[CAUSE_UNKNOWN] = "unknown",
		[CAUSE_DEVICE] = "device",
		[CAUSE_QUEUE] = "queue",
		[CAUSE_THROTTLE] = "throttle",
		[CAUSE_DIRTY_LIMIT] = "dirty_limit",
		[CAUSE_JOURNAL] = "journal",
		[CAUSE_PAGE] = "page",
		[CAUSE_LOCK] = "lock",
		[CAUSE_FROZEN] = "frozen",
		[CAUSE_STACKED] = "stacked",
		[CAUSE_RECLAIM] = "reclaim",
		[CAUSE_REMOTE] = "remote",
		[CAUSE_CPU] = "cpu",
	};

	return names[cause_known(cause)];
}
