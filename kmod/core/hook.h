/* SPDX-License-Identifier: GPL-2.0 */
/* Attaches a trace's handlers to tracepoints and kprobes. Process context. */
#ifndef IOTRACE_CORE_HOOK_H
#define IOTRACE_CORE_HOOK_H

#include <linux/netlink.h>

#include "compat/hook.h"

#define IOTRACE_MAX_HOOKS 64
/* Tasks that a hook around a call follows at once. It skips any more. */
#define IOTRACE_MAX_CALLERS 1024

struct iotrace_trace;

/* A place in the kernel, and its handler: one of the three kinds. */
struct iotrace_hook_point {
	const char *name;
	const char *module; /* that has it, unless that is built in. It stays loaded meanwhile */
	void *tracepoint;   /* gets the trace as its first argument */
	kprobe_pre_handler_t kprobe;
	kretprobe_handler_t enter, leave; /* around a call; it gets both or neither */
	size_t data_size;		  /* that those two share */
	bool absent;	  /* this kernel has no such place, or one that means something else */
	bool is_static;	  /* a static function, whose arguments are the compiler's business */
	bool is_built_in; /* its module is */
	bool optional;	  /* attach it if it is there */
};

/* A point with those members, for a list. */
#define IOTRACE_POINT(...) (&(const struct iotrace_hook_point){ __VA_ARGS__ })

struct iotrace_hook {
	const struct iotrace_hook_point *point;
	struct iotrace_trace *trace;
	struct tracepoint *tracepoint;
	struct module *module;
	union {
		struct kprobe kprobe;
		struct kretprobe kretprobe; /* begins with its kprobe */
	};
};

/* Zeroed, it is empty. One task at a time changes it. */
struct iotrace_hooks {
	struct iotrace_hook hooks[IOTRACE_MAX_HOOKS];
	unsigned int count;
	bool holds_ftrace;
	bool ftrace_is_off; /* so no kprobe could be attached */
	bool stuck;	    /* the kernel has kept a hook, so none of this may be freed or reused */
};

/* Attaches all of @points, which end with NULL, or none. */
int iotrace_hooks_attach(struct iotrace_hooks *hooks, struct iotrace_trace *trace,
			 const struct iotrace_hook_point *const *points);

/* Turns any failure to attach but -ENOMEM into a refusal with @text, which must be a literal. */
#define iotrace_hooks_refuse(extack, result, text)    \
	({                                            \
		int __err = (result);                 \
		if (__err && __err != -ENOMEM) {      \
			NL_SET_ERR_MSG(extack, text); \
			__err = -EOPNOTSUPP;          \
		}                                     \
		__err;                                \
	})

/*
 * Detaches the hooks from number @first on, and returns once none of their
 * handlers is running. They stay listed, for descriptions, until count is lowered.
 */
void iotrace_hooks_detach(struct iotrace_hooks *hooks, unsigned int first);

/* Call once all are detached. */
void iotrace_hooks_deinit(struct iotrace_hooks *hooks);

/* Returns the hook that is attached at @point, or NULL. */
const struct iotrace_hook *iotrace_hooks_find(const struct iotrace_hooks *hooks,
					      const struct iotrace_hook_point *point);

/* Any context. How many hits the kernel has skipped. */
static inline u64 iotrace_hook_skipped(const struct iotrace_hook *hook)
{
	return READ_ONCE(hook->kprobe.nmissed) +
	       (hook->point->enter ? READ_ONCE(hook->kretprobe.nmissed) : 0);
}

/* Argument @n of the function at whose entry a kprobe has fired. */
static inline void *iotrace_kprobe_pointer(struct pt_regs *regs, unsigned int n)
{
	return (void *)regs_get_kernel_argument(regs, n);
}

static inline struct iotrace_trace *iotrace_kprobe_trace(struct kprobe *kprobe)
{
	return container_of(kprobe, struct iotrace_hook, kprobe)->trace;
}

/* The same, for a hook around a @call. On some processors it is NULL while the hook is removed. */
static inline struct iotrace_trace *iotrace_kretprobe_trace(struct kretprobe_instance *call)
{
	struct kretprobe *kretprobe = get_kretprobe(call);

	return kretprobe ? iotrace_kprobe_trace(&kretprobe->kp) : NULL;
}

#endif
