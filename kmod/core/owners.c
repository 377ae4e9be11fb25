// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/sizes.h>

#include "core/filter.h"
#include "core/names.h"
#include "core/owners.h"
#include "core/words.h"

/* Between its flags, a number has the owner's place and the low bits of that place's sequence. */
#define OWNER_PLACE_SHIFT 3
#define OWNER_PLACE_BITS  18
#define OWNER_AGE_SHIFT	  (OWNER_PLACE_SHIFT + OWNER_PLACE_BITS)

#define OWNER_FACTS (sizeof(struct iotrace_owner) - sizeof(struct iotrace_slot))

static u32 owners_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 4, SZ_1K, BIT(OWNER_PLACE_BITS));
}

static u32 errands_count(const struct iotrace_config *config)
{
	return iotrace_config_scale(config, 1, SZ_1K, SZ_64K);
}

size_t iotrace_owners_memory(const struct iotrace_config *config)
{
	return iotrace_cache_memory(owners_count(config), sizeof(struct iotrace_owner)) +
	       iotrace_cache_memory(errands_count(config), sizeof(struct iotrace_errand)) +
	       sizeof(struct iotrace_selves) * num_possible_cpus();
}

int iotrace_owners_init(struct iotrace_trace *trace)
{
	trace->selves = alloc_percpu(struct iotrace_selves);
	if (!trace->selves)
		return -ENOMEM;
	return iotrace_cache_init(&trace->owners, owners_count(trace->config), sizeof(struct iotrace_owner)) ?:
		       iotrace_cache_init(&trace->errands, errands_count(trace->config),
					  sizeof(struct iotrace_errand));
}

void iotrace_owners_deinit(struct iotrace_trace *trace)
{
	iotrace_cache_deinit(&trace->owners);
	iotrace_cache_deinit(&trace->errands);
	free_percpu(trace->selves);
}

static u32 owner_number(u32 at, const struct iotrace_owner *owner)
{
	return IOTRACE_OWNER_LISTED | owner->slot.sequence / 2 << OWNER_AGE_SHIFT |
	       at << OWNER_PLACE_SHIFT | (owner->above_devs[0] ? IOTRACE_OWNER_BENEATH : 0) |
	       (owner->filter_result == IOTRACE_KEEP ? IOTRACE_OWNER_KEPT : 0) |
	       (owner->is_chosen ? IOTRACE_OWNER_CHOSEN : 0);
}

/* A thread chooses its name, so only the thread itself can be hurt by a collision. */
static u64 owner_key(const struct iotrace_owner *owner)
{
	const u64 *words = &owner->cgroup;
	unsigned int i;
	u64 mixed = 0;

#pragma GCC unroll 16
	for (i = 0; i < OWNER_FACTS / sizeof(u64); i++)
		mixed = (rol64(mixed, 29) ^ words[i]) * GOLDEN_RATIO_64;
	return (u64)owner->tid << 32 | mixed >> 32 | 1;
}

static bool owners_are_same(const struct iotrace_owner *a, const struct iotrace_owner *b)
{
	return !iotrace_words_differ(&a->cgroup, &b->cgroup, OWNER_FACTS);
}

/* Another CPU may have just listed the same owner, whose number must then stay good. */
static noinline int owner_write(struct iotrace_cache *owners, u64 key,
				const struct iotrace_owner *owner)
{
	struct iotrace_owner *listed;
	bool is_new;
	int at = iotrace_cache_lock(owners, key, &is_new);

	if (at < 0)
		return at;
	listed = iotrace_cache_slot(owners, at);
	if (!is_new && owners_are_same(owner, listed)) {
		iotrace_cache_unlock_unchanged(owners, at);
		return at;
	}
	/* A reader that sees this half done does not use its copy. */
	data_race(memcpy((void *)listed + sizeof(listed->slot), (void *)owner + sizeof(owner->slot),
			 OWNER_FACTS));
	iotrace_cache_unlock(owners, at, false);
	return at;
}

static u32 owner_list(struct iotrace_trace *trace, const struct iotrace_owner *owner)
{
	struct iotrace_cache *owners = &trace->owners;
	struct iotrace_owner listed;
	u64 key = owner_key(owner);
	int at = iotrace_cache_read(owners, key, &listed, sizeof(listed));

	if (unlikely(at < 0 || !owners_are_same(owner, &listed))) {
		at = owner_write(owners, key, owner);
		if (at < 0 || iotrace_cache_copy(owners, at, &listed, sizeof(listed)) != key)
			return IOTRACE_OWNER_UNKNOWN(IOTRACE_UNKNOWN_FORGOTTEN);
	}
	iotrace_cache_use(owners, at, false);
	return owner_number(at, &listed);
}

/* Only the cgroups of those that are kept are named. */
static void owner_filter(struct iotrace_trace *trace, struct iotrace_owner *owner,
			 struct cgroup *cgroup)
{
	const char *comm = owner->flags & IOTRACE_IO_NO_OWNER ? NULL : owner->comm;

	owner->filter_result = iotrace_filter_owner(trace, owner->pid, owner->tid, comm, cgroup);
	owner->is_chosen = comm && owner->filter_result == IOTRACE_KEEP &&
			   iotrace_pid_set_has(trace, owner->pid);
	if (cgroup && owner->filter_result == IOTRACE_KEEP) {
		owner->cgroup = cgroup_id(cgroup);
		iotrace_names_cgroup(trace, cgroup);
	}
}

u32 iotrace_owner_unknown(struct iotrace_trace *trace, enum iotrace_unknown why, struct bio *bio)
{
	struct iotrace_owner owner = { .flags = IOTRACE_IO_NO_OWNER, .unknown = why };

	owner_filter(trace, &owner, iotrace_io_cgroup(bio, NULL));
	return owner_list(trace, &owner);
}

/* Addresses are odd keys, and tasks even ones. */
static u64 errand_key(void)
{
	return (unsigned long)current ^ (u64)current->pid << 40;
}

static u32 owner_of_worker(struct iotrace_trace *trace, struct bio *bio, u64 *above)
{
	struct iotrace_errand errand;

	if (!above || !iotrace_is_loop_worker() ||
	    iotrace_cache_read(&trace->errands, errand_key(), &errand, sizeof(errand)) < 0 ||
	    !errand.owner)
		return iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_PASSED_ON, bio);
	*above = errand.above;
	return errand.owner;
}

static u32 owner_place(u32 number)
{
	return number >> OWNER_PLACE_SHIFT & (BIT(OWNER_PLACE_BITS) - 1);
}

static __always_inline u32 owner_traits(struct iotrace_trace *trace)
{
	return (current->flags & PF_KTHREAD) | iotrace_pid_set_has(trace, current->tgid);
}

static bool owner_is_unchanged(struct iotrace_trace *trace, const struct iotrace_self *self,
			       struct cgroup *cgroup)
{
	return iotrace_self_is_current(self, cgroup) && self->traits == owner_traits(trace);
}

static noinline u32 owner_list_self(struct iotrace_trace *trace, struct iotrace_self *self,
				    struct cgroup *cgroup)
{
	const struct task_struct *leader = READ_ONCE(current->group_leader);
	struct pid *pid = task_tgid(current);
	struct iotrace_owner owner = {
		.pid = current->tgid,
		.tid = current->pid,
		.ns_pid = pid && pid->level ? pid->numbers[pid->level].nr : 0,
		.flags = current->flags & PF_KTHREAD ? IOTRACE_IO_KERNEL : 0,
	};
	u32 number;

	*self = (struct iotrace_self){
		.names = { iotrace_raw_name(current, 0), iotrace_raw_name(current, 1),
			   iotrace_raw_name(leader, 0), iotrace_raw_name(leader, 1) },
		.start_time = current->start_time,
		.cgroup = cgroup_id(cgroup),
		.serial = iotrace_new_id(trace),
		.fresh_in = jiffies - 1,
		.traits = owner_traits(trace),
	};
	iotrace_names_current(owner.comm);
	iotrace_names_task(owner.process, leader);
	owner_filter(trace, &owner, cgroup);
	number = owner_list(trace, &owner);
	/* Another CPU can take the entry, or rename the thread, at any time. */
	if ((number & IOTRACE_OWNER_LISTED) &&
	    iotrace_cache_copy(&trace->owners, owner_place(number), &self->listed, sizeof(owner)) &&
	    owners_are_same(&owner, &self->listed) && owner_is_unchanged(trace, self, cgroup))
		self->number = owner_number(owner_place(number), &self->listed);
	return number;
}

/* A thread's I/Os come in runs, so a CPU keeps its number for as long as its entry stays. */
static noinline u32 owner_refresh(struct iotrace_trace *trace, struct iotrace_self *self,
				  struct cgroup *cgroup)
{
	u32 at = owner_place(self->number);
	const struct iotrace_slot *slot = iotrace_cache_slot(&trace->owners, at);

	if (unlikely(!self->number || !owner_is_unchanged(trace, self, cgroup) ||
		     READ_ONCE(slot->sequence) != self->listed.slot.sequence))
		return owner_list_self(trace, self, cgroup);
	iotrace_cache_use(&trace->owners, at, false);
	if (!(self->number & IOTRACE_OWNER_KEPT) || iotrace_names_cgroup(trace, cgroup))
		self->fresh_in = jiffies;
	return self->number;
}

u32 iotrace_owner_self(struct iotrace_trace *trace, struct bio *bio)
{
	struct cgroup *cgroup = iotrace_io_cgroup(bio, current);
	struct iotrace_self *self = iotrace_self(trace);

	if (likely(iotrace_self_is_fresh(self, cgroup)))
		return self->number;
	return owner_refresh(trace, self, cgroup);
}

u32 iotrace_owner_current(struct iotrace_trace *trace, struct bio *bio, u64 *above)
{
	if (unlikely(!iotrace_in_task()))
		return iotrace_owner_unknown(trace, IOTRACE_UNKNOWN_INTERRUPT, bio);
	if (unlikely(current->flags & PF_KTHREAD) &&
	    ((current->flags & (PF_WQ_WORKER | PF_IO_WORKER)) || iotrace_is_loop_worker()))
		return owner_of_worker(trace, bio, above);
	return iotrace_owner_self(trace, bio);
}

bool iotrace_owner_may_be_kept(struct iotrace_trace *trace)
{
	return (current->flags & PF_KTHREAD) ||
	       iotrace_filter_owner(trace, current->tgid, current->pid, current->comm,
				    iotrace_io_cgroup(NULL, current)) == IOTRACE_KEEP;
}

void iotrace_owner_get(struct iotrace_trace *trace, u32 number, struct iotrace_owner *owner)
{
	u32 at = owner_place(number);

	if (likely(number & IOTRACE_OWNER_LISTED)) {
		if (likely(iotrace_cache_copy(&trace->owners, at, owner, sizeof(*owner)) &&
			   owner_number(at, owner) == number))
			return;
		iotrace_count(trace, owners_lost);
		at = IOTRACE_UNKNOWN_FORGOTTEN;
	}
	*owner = (struct iotrace_owner){ .flags = IOTRACE_IO_NO_OWNER, .unknown = at };
	owner_filter(trace, owner, NULL);
}

u32 iotrace_owner_beneath(struct iotrace_trace *trace, u32 number, const u32 *devs)
{
	struct iotrace_owner owner;

	iotrace_owner_get(trace, number, &owner);
	memcpy(owner.above_devs, devs, sizeof(owner.above_devs));
	return owner_list(trace, &owner);
}

void iotrace_errand_leave(struct iotrace_trace *trace, u64 address,
			  const struct iotrace_errand *errand)
{
	struct iotrace_errand other, left = *errand;

	/* Two requests that wait with one buffer cannot be told apart. */
	if (iotrace_cache_read(&trace->errands, address | 1, &other, sizeof(other)) >= 0 &&
	    iotrace_slot_is_needed(&other.slot) &&
	    iotrace_cache_stamp(true) - other.slot.use < 2 * HZ) {
		left.owner = other.owner == left.owner ? left.owner : 0;
		left.above = other.above == left.above ? left.above : 0;
	}
	iotrace_cache_write(&trace->errands, address | 1, &left, sizeof(left), true);
}

/*
 * Older kernels take a request a page at a time, and only its first page has an errand. An errand
 * stays once it is taken, since the pieces of a split bio can all seem to begin at one address.
 */
void iotrace_errand_take(struct iotrace_trace *trace, u64 address, size_t bytes)
{
	struct iotrace_cache *errands = &trace->errands;
	struct iotrace_errand left, own;
	int at = iotrace_cache_read(errands, address | 1, &left, sizeof(left));

	if (iotrace_cache_read(errands, errand_key(), &own, sizeof(own)) < 0 || own.bytes < bytes)
		own = (struct iotrace_errand){};
	if (at >= 0 && (iotrace_slot_is_needed(&left.slot) || !own.owner)) {
		own = left;
		iotrace_cache_use(errands, at, false);
	}
	own.bytes -= min_t(size_t, own.bytes, bytes);
	iotrace_cache_write(errands, errand_key(), &own, sizeof(own), true);
}
