// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/string.h>

#include "compat/hook.h"
#include "core/ftrace.h"
#include "core/hook.h"

static_assert(!offsetof(struct kretprobe, kp));

static char skip_hooks[256];
module_param_string(skip_hooks, skip_hooks, sizeof(skip_hooks), 0644);
MODULE_PARM_DESC(skip_hooks,
		 "Tracepoints and functions that new traces avoid, with commas between");

static bool hook_is_skipped(const char *name)
{
	const char *at = skip_hooks;
	bool found = false;

	kernel_param_lock(THIS_MODULE);
	while (*at && !found) {
		size_t len = strcspn(at, ",\n");

		found = len == strlen(name) && !strncmp(at, name, len);
		at += len + !!at[len];
	}
	kernel_param_unlock(THIS_MODULE);
	return found;
}

/* Few block tracepoints are exported, so they are found by name. */
static void hook_match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct iotrace_hook *hook = data;

	if (!strcmp(tracepoint->name, hook->point->name))
		hook->tracepoint = tracepoint;
}

#ifdef CONFIG_TRACEPOINTS

struct hook_search {
	struct notifier_block notifier;
	struct iotrace_hook *hook;
};

/* Under the kernel's lock of its list of modules with tracepoints. */
static int hook_match_module(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct iotrace_hook *hook = container_of(notifier, struct hook_search, notifier)->hook;
	struct module *module = ((struct tp_module *)data)->mod;
	unsigned int i;

	/* One whose init fails is freed, whoever holds it. */
	if (state != MODULE_STATE_COMING || hook->module ||
	    strcmp(module->name, hook->point->module) || module->state != MODULE_STATE_LIVE ||
	    !try_module_get(module))
		return NOTIFY_DONE;
	hook->module = module;
	for (i = 0; i < module->num_tracepoints; i++)
		hook_match_tracepoint(tracepoint_ptr_deref(&module->tracepoints_ptrs[i]), hook);
	return NOTIFY_DONE;
}

/* A new notifier is told of each module that is already there. */
static void hook_hold_module(struct iotrace_hook *hook)
{
	struct hook_search search = { .notifier.notifier_call = hook_match_module, .hook = hook };

	if (!register_tracepoint_module_notifier(&search.notifier))
		unregister_tracepoint_module_notifier(&search.notifier);
}

#else

static void hook_hold_module(struct iotrace_hook *hook)
{
}

#endif

static int hooks_hold_ftrace(struct iotrace_hooks *hooks)
{
	int err = hooks->holds_ftrace ? 0 : iotrace_ftrace_hold();

	hooks->holds_ftrace = !err;
	hooks->ftrace_is_off = err == -EBUSY;
	return err;
}

static int hook_attach(struct iotrace_hooks *hooks, struct iotrace_hook *hook)
{
	const struct iotrace_hook_point *point = hook->point;
	int err;

	if (point->absent || hook_is_skipped(point->name))
		return -ENOENT;
	if (point->is_static && !IOTRACE_STATIC_ARGS_HOLD)
		return -EOPNOTSUPP;
	if (point->module)
		hook_hold_module(hook);
	if (point->module && !hook->module && !point->is_built_in)
		return -ENOENT;
	err = point->tracepoint ? 0 : hooks_hold_ftrace(hooks);
	if (err)
		return err;
	if (point->kprobe) {
		hook->kprobe.symbol_name = point->name;
		hook->kprobe.pre_handler = point->kprobe;
		return register_kprobe(&hook->kprobe);
	}
	if (point->enter) {
		hook->kretprobe.kp.symbol_name = point->name;
		hook->kretprobe.entry_handler = point->enter;
		hook->kretprobe.handler = point->leave;
		hook->kretprobe.data_size = point->data_size;
		hook->kretprobe.maxactive = IOTRACE_MAX_CALLERS;
		return register_kretprobe(&hook->kretprobe);
	}
	for_each_kernel_tracepoint(hook_match_tracepoint, hook);
	if (!hook->tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(hook->tracepoint, point->tracepoint, hook->trace);
}

int iotrace_hooks_attach(struct iotrace_hooks *hooks, struct iotrace_trace *trace,
			 const struct iotrace_hook_point *const *points)
{
	unsigned int first = hooks->count;
	int err = 0;

	for (; *points && !err; points++) {
		struct iotrace_hook *hook = &hooks->hooks[hooks->count];

		if (hooks->count == IOTRACE_MAX_HOOKS || hooks->stuck) {
			err = -ENOSPC;
			break;
		}
		memset(hook, 0, sizeof(*hook));
		hook->point = *points;
		hook->trace = trace;
		err = hook_attach(hooks, hook);
		if (!err) {
			hooks->count++;
			continue;
		}
		module_put(hook->module);
		if ((*points)->optional && err != -ENOMEM)
			err = 0;
	}
	if (err) {
		iotrace_hooks_detach(hooks, first);
		hooks->count = first;
	}
	return err;
}

static void hooks_keep(struct iotrace_hooks *hooks, const struct iotrace_hook *hook)
{
	pr_err("the kernel cannot remove the hook on %s; it is inert, and the module stays loaded\n",
	       hook->point->name);
	hooks->stuck = true;
}

void iotrace_hooks_detach(struct iotrace_hooks *hooks, unsigned int first)
{
	struct kretprobe *kretprobes[IOTRACE_MAX_HOOKS];
	struct kprobe *kprobes[IOTRACE_MAX_HOOKS];
	unsigned int i, nr_kprobes = 0, nr_kretprobes = 0;

	if (first == hooks->count)
		return;
	for (i = first; i < hooks->count; i++) {
		struct iotrace_hook *hook = &hooks->hooks[i];

		if (hook->point->kprobe)
			kprobes[nr_kprobes++] = &hook->kprobe;
		else if (hook->point->enter)
			kretprobes[nr_kretprobes++] = &hook->kretprobe;
		else if (tracepoint_probe_unregister(hook->tracepoint, hook->point->tracepoint,
						     hook->trace))
			hooks_keep(hooks, hook);
	}
	/* Both kinds of kprobe wait for their running handlers themselves. */
	if (nr_kprobes)
		unregister_kprobes(kprobes, nr_kprobes);
	if (nr_kretprobes)
		unregister_kretprobes(kretprobes, nr_kretprobes);
	tracepoint_synchronize_unregister();

	/* Clearing its address is how the kernel says that it could not disarm one. */
	for (i = first; i < hooks->count; i++)
		if (!hooks->hooks[i].point->tracepoint && !hooks->hooks[i].kprobe.addr)
			hooks_keep(hooks, &hooks->hooks[i]);
	for (i = first; i < hooks->count && !hooks->stuck; i++)
		module_put(hooks->hooks[i].module);
}

void iotrace_hooks_deinit(struct iotrace_hooks *hooks)
{
	if (hooks->holds_ftrace && !hooks->stuck)
		iotrace_ftrace_release();
	hooks->holds_ftrace = false;
}

const struct iotrace_hook *iotrace_hooks_find(const struct iotrace_hooks *hooks,
					      const struct iotrace_hook_point *point)
{
	unsigned int i;

	for (i = 0; i < hooks->count; i++)
		if (hooks->hooks[i].point == point)
			return &hooks->hooks[i];
	return NULL;
}
