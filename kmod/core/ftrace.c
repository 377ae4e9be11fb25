// SPDX-License-Identifier: GPL-2.0
#include <linux/ftrace.h>
#include <linux/mutex.h>

#include "compat/hook.h"
#include "core/ftrace.h"

#ifdef CONFIG_KPROBES_ON_FTRACE

static DEFINE_MUTEX(hold_lock); /* guards the two below, and is held while ftrace is called */
static unsigned int holders;

/* Never called: the one function that it is attached to is not. */
static void notrace ftrace_ignore(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				  IOTRACE_FTRACE_REGS)
{
}

static struct ftrace_ops hold_ops = {
	.func = ftrace_ignore,
	.flags = FTRACE_OPS_FL_PERMANENT,
};

/* With an empty filter, every function in the kernel would be traced. */
static noinline void ftrace_anchor(void)
{
	barrier();
}

static int ftrace_filter(bool remove)
{
	return ftrace_set_filter_ip(&hold_ops, (unsigned long)ftrace_anchor, remove, 0);
}

int iotrace_ftrace_hold(void)
{
	int err = 0;

	mutex_lock(&hold_lock);
	if (!holders) {
		err = ftrace_filter(false) ?: register_ftrace_function(&hold_ops);
		if (err)
			ftrace_filter(true);
	}
	holders += !err;
	mutex_unlock(&hold_lock);
	return err;
}

void iotrace_ftrace_release(void)
{
	mutex_lock(&hold_lock);
	/* If ftrace has broken down, it keeps the hold, and we must keep that in memory. */
	if (holders == 1 && unregister_ftrace_function(&hold_ops))
		__module_get(THIS_MODULE);
	else if (!--holders)
		ftrace_filter(true);
	mutex_unlock(&hold_lock);
}

#else

int iotrace_ftrace_hold(void)
{
	return 0;
}

void iotrace_ftrace_release(void)
{
}

#endif
