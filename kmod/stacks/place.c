// SPDX-License-Identifier: GPL-2.0
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sched/task_stack.h>

#include <net/genetlink.h>

#include "arch/arch.h"
#include "core/netlink.h"
#include "stacks/place.h"

#define PLACES	     SZ_4K
#define PLACE_FRAMES 64
/* Of a function's name, with its newline. A longer one is cut. */
#define PLACE_NAME_SIZE 64

struct place {
	struct iotrace_slot slot;
	unsigned long frames[PLACE_FRAMES]; /* return addresses, and then 0 */
	u16 slots[PLACE_FRAMES];
	u8 count;
};

size_t iotrace_place_memory(void)
{
	return iotrace_cache_memory(PLACES, sizeof(struct place));
}

int iotrace_place_init(struct iotrace_trace *trace)
{
	struct iotrace_stacks *stacks = iotrace_stacks(trace);

	get_random_bytes(&stacks->secret, sizeof(stacks->secret));
	return iotrace_cache_init(&stacks->places, PLACES, sizeof(struct place));
}

u64 iotrace_place_of(struct iotrace_trace *trace, struct task_struct *task, struct pt_regs *probed)
{
	struct iotrace_stacks *stacks = iotrace_stacks(trace);
	struct place place = {};
	unsigned int i;
	u64 id = 0;

	place.count = iotrace_arch_unwind(task, probed, place.frames, place.slots, PLACE_FRAMES);
	if (!place.count)
		return 0;
	for (i = 0; i < place.count; i++)
		id = (rol64(id, 29) ^ place.frames[i]) * GOLDEN_RATIO_64;
	id = siphash_1u64(id, &stacks->secret) ?: 1;
	if (iotrace_cache_find(&stacks->places, id) < 0 &&
	    iotrace_cache_write(&stacks->places, id, &place, sizeof(place), false) < 0)
		return 0;
	return id;
}

/*
 * Each return address fixes where the next lies, so if all are where they were, it is the same
 * stack. The outermost is left out, since a random gap comes before it and it is always the same.
 */
static bool place_is(struct iotrace_cache *places, u64 id, struct task_struct *task)
{
	const unsigned long *stack = iotrace_arch_saved_stack(task);
	size_t words = (unsigned long *)(task_stack_page(task) + THREAD_SIZE) - stack;
	int at = id ? iotrace_cache_find(places, id) : -1;
	const struct place *place;
	unsigned int count, i;
	u32 sequence;

	if (at < 0 || words > THREAD_SIZE / sizeof(long))
		return false;
	place = iotrace_cache_slot(places, at);
	/* Pairs with iotrace_cache_unlock(). */
	sequence = smp_load_acquire(&place->slot.sequence);
	count = min_t(unsigned int, READ_ONCE(place->count), PLACE_FRAMES);
	for (i = 0; i < count - (count < PLACE_FRAMES && count > 1); i++) {
		u16 slot = READ_ONCE(place->slots[i]);

		if (slot >= words || READ_ONCE_NOCHECK(stack[slot]) != READ_ONCE(place->frames[i]))
			return false;
	}
	if (READ_ONCE(places->keys[at]) != id)
		return false;
	iotrace_cache_use(places, at, false);
	/* The entry and its key are read before its sequence is again. */
	smp_rmb();
	return !(sequence & 1) && READ_ONCE(place->slot.sequence) == sequence;
}

u64 iotrace_place_guess(struct iotrace_trace *trace, struct task_struct *task, u64 *guess)
{
	u64 id = READ_ONCE(*guess);

	if (!IOTRACE_ARCH_SLOW_UNWIND)
		return iotrace_place_of(trace, task, NULL);
	if (likely(place_is(&iotrace_stacks(trace)->places, id, task)))
		return id;
	id = iotrace_place_of(trace, task, NULL);
	WRITE_ONCE(*guess, id);
	return id;
}

struct place_names {
	char symbol[KSYM_SYMBOL_LEN];
	char text[PLACE_FRAMES * PLACE_NAME_SIZE + sizeof("...\n")];
};

static void place_name(const struct place *place, struct place_names *names)
{
	size_t len = 0;
	unsigned int i;

	for (i = 0; i < PLACE_FRAMES && place->frames[i]; i++) {
		/* The frames of the hook, in a stack that the task took of itself. */
		if (!len && within_module(place->frames[i], THIS_MODULE))
			continue;
		/* A call can be a function's last instruction. */
		sprint_symbol_no_offset(names->symbol, place->frames[i] - 1);
		/* For code that has no name, or has been unloaded, that gives the address. */
		if (str_has_prefix(names->symbol, "0x"))
			strscpy(names->symbol, "?", sizeof(names->symbol));
		len += scnprintf(names->text + len, sizeof(names->text) - len, "%.*s\n",
				 min_t(int, strcspn(names->symbol, " ."), PLACE_NAME_SIZE - 1),
				 names->symbol);
	}
	if (i == PLACE_FRAMES)
		strscpy(names->text + len, "...\n", sizeof(names->text) - len);
}

static int place_describe(struct sk_buff *skb, void *text)
{
	return nla_put_string(skb, IOTRACE_A_TEXT, text);
}

static int place_reply(struct genl_info *info, struct iotrace_trace *trace)
{
	const struct nlattr *id = info->attrs[IOTRACE_A_PLACE];
	struct iotrace_cache *places = &iotrace_stacks(trace)->places;
	struct place_names *names;
	struct place place;
	int err;

	if (!id || !nla_get_u64(id) || !iotrace_cache_count(places) ||
	    iotrace_cache_read(places, nla_get_u64(id), &place, sizeof(place)) < 0)
		return refuse(info->extack, id, -ENOENT, "no such place");
	names = kzalloc(sizeof(*names), GFP_KERNEL);
	if (!names)
		return -ENOMEM;
	place_name(&place, names);
	err = iotrace_netlink_reply(info, nla_total_size(sizeof(names->text)), place_describe,
				    names->text);
	kfree(names);
	return err;
}

int iotrace_place_command(struct sk_buff *skb, struct genl_info *info)
{
	return iotrace_netlink_on_trace(skb, info, IOTRACE_OWNER_ONLY, place_reply);
}
