// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's tallies are guarded by its is_taken. A handler never waits for that: while the command
 * has it, the I/O gets a record. A handler has it inside a write to the ring, so the tallies have
 * every I/O from before a watermark.
 */
#include <linux/iotrace_tally.h>
#include <linux/math64.h>
#include <linux/nospec.h>

#include "block/source.h"
#include "block/tally.h"
#include "core/netlink.h"
#include "core/table.h"

#define TALLY_SLOT_BITS 5
#define TALLY_SLOTS	BIT(TALLY_SLOT_BITS)
#define TALLY_PROBES	4
#define TALLY_PLACES	(TALLY_SLOTS + TALLY_PROBES - 1)
#define TALLY_PAGES	256 /* a byte numbers them, and 0 is none */
#define TALLY_TIMES	__IOTRACE_TALLY_TIME_COUNT

#define TALLY_REPLY_SIZE                              \
	nla_total_size(sizeof(struct iotrace_tally) + \
		       IOTRACE_TALLY_MAX_PAGES * sizeof(struct iotrace_tally_page))

struct tally_key {
	u64 disk, kind, owner, file, nearest, furthest;
};

struct tally_slot {
	struct tally_key key;
	u64 until_ns; /* the end of its interval */
	u32 seen;     /* at most as many as have had records in that */
	u8 pages[TALLY_TIMES][IOTRACE_TALLY_POWERS];
	struct iotrace_tally tally; /* its count is 0 once it has been handed over */
};

struct iotrace_tallies {
	int is_taken;
	u32 nr_free;
	u64 by_owner, by_file;			/* all ones, or 0 */
	struct tally_slot *latest[TALLY_SLOTS]; /* for each hash; never NULL */
	u8 free[TALLY_PAGES];
	struct tally_slot slots[TALLY_PLACES];
	u16 pages[TALLY_PAGES][IOTRACE_TALLY_BUCKETS];
} ____cacheline_aligned;

size_t iotrace_tally_memory(const struct iotrace_config *config)
{
	return config->flags & IOTRACE_F_TALLIES ? sizeof(struct iotrace_tallies) * nr_cpu_ids : 0;
}

static void tallies_init(struct iotrace_tallies *tallies, u32 flags)
{
	unsigned int i;

	tallies->by_owner = flags & IOTRACE_F_TALLY_OWNERS ? U64_MAX : 0;
	tallies->by_file = flags & IOTRACE_F_TALLY_FILES ? U64_MAX : 0;
	for (i = 0; i < TALLY_SLOTS; i++)
		tallies->latest[i] = tallies->slots;
	for (i = 1; i < TALLY_PAGES; i++)
		tallies->free[tallies->nr_free++] = i;
}

int iotrace_tally_init(struct iotrace_trace *trace)
{
	struct iotrace_tallies *all, *tallies;

	if (!(trace->config->flags & IOTRACE_F_TALLIES))
		return 0;
	all = iotrace_table_alloc(iotrace_tally_memory(trace->config));
	if (!all)
		return -ENOMEM;
	for (tallies = all; tallies < all + nr_cpu_ids; tallies++)
		tallies_init(tallies, trace->config->flags);
	iotrace_block(trace)->tallies = all;
	return 0;
}

void iotrace_tally_deinit(struct iotrace_trace *trace)
{
	vfree(iotrace_block(trace)->tallies);
}

static __always_inline bool tally_take(struct iotrace_tallies *tallies)
{
	/* Pairs with tally_leave(). */
	return !cmpxchg_acquire(&tallies->is_taken, 0, 1);
}

static __always_inline void tally_leave(struct iotrace_tallies *tallies)
{
	/* Pairs with tally_take(). */
	smp_store_release(&tallies->is_taken, 0);
}

/* A file's ID tells its content too. The word of the flags also has the operation and the partition. */
static __always_inline struct tally_key tally_key(const struct iotrace_tallies *tallies,
						  const struct iotrace_inflight_entry *entry,
						  u32 sequence)
{
	return (struct tally_key){
		.disk = (u64)sequence << 32 | entry->io.dev,
		.kind = iotrace_inflight_word(entry, io.flags),
		.owner = ((u64)entry->io.tid << 32 | entry->owner) & tallies->by_owner,
		.file = (entry->detail.file ?: entry->detail.content) & tallies->by_file,
		.nearest = iotrace_inflight_word(entry, origin.above_devs[0]),
		.furthest = iotrace_inflight_word(entry, origin.above_devs[2]),
	};
}

static __always_inline bool tally_is_for(const struct tally_slot *slot, struct tally_key key,
					 u64 now)
{
	const struct tally_key *its = &slot->key;

	return its->disk == key.disk && its->kind == key.kind && its->owner == key.owner &&
	       its->file == key.file && its->nearest == key.nearest &&
	       its->furthest == key.furthest && now < slot->until_ns;
}

static __always_inline u32 tally_hash(struct tally_key key)
{
	return hash_64(key.disk + key.kind + key.owner + key.file, TALLY_SLOT_BITS);
}

static u64 tally_interval_end(const struct iotrace_trace *trace, u64 now)
{
	u64 interval = trace->config->tally_interval, into;

	if (!interval)
		return U64_MAX;
	div64_u64_rem(now - trace->start_ns, interval, &into);
	return now - into + interval;
}

/*
 * Returns @key's slot once enough like it have had records, or NULL. Each miss wears down the
 * slots that are in the way, so that the frequent kinds of I/O come to have them.
 */
static struct tally_slot *tally_find(struct iotrace_trace *trace, struct iotrace_tallies *tallies,
				     struct tally_key key, u64 now)
{
	struct tally_slot *first = &tallies->slots[tally_hash(key)], *slot, *spare = NULL;

	for (slot = first; slot < first + TALLY_PROBES; slot++) {
		if (tally_is_for(slot, key, now)) {
			if (slot->tally.count || slot->seen >= IOTRACE_TALLY_AFTER)
				return slot;
			slot->seen++;
			return NULL;
		}
		if (!spare && !slot->tally.count && (!slot->seen || now >= slot->until_ns))
			spare = slot;
	}
	if (spare) {
		spare->key = key;
		spare->until_ns = tally_interval_end(trace, now);
		spare->seen = 1;
		return NULL;
	}
	for (slot = first; slot < first + TALLY_PROBES; slot++)
		slot->seen -= !slot->tally.count;
	return NULL;
}

static __always_inline u32 tally_bucket(u32 ns)
{
	u32 shift = __fls(ns | IOTRACE_TALLY_BUCKETS) - IOTRACE_TALLY_BITS;

	return (shift << IOTRACE_TALLY_BITS) + (ns >> shift);
}

static __always_inline u32 tally_time(const struct iotrace_rec_io *io, u64 now, unsigned int time)
{
	if (time == IOTRACE_TALLY_LATENCY)
		return now - io->start_ns;
	if (unlikely(!io->issue_ns))
		return 0;
	return time == IOTRACE_TALLY_QUEUE ? io->issue_ns - io->start_ns : now - io->issue_ns;
}

/* Adds one of an I/O's times. There is a page to spare, in case it needs one. */
static __always_inline void tally_count(struct iotrace_tallies *tallies, struct tally_slot *slot,
					unsigned int time, u32 ns)
{
	struct iotrace_tally_sum *sum = &slot->tally.times[time];
	u32 bucket = tally_bucket(ns);
	u8 *page = &slot->pages[time][bucket >> IOTRACE_TALLY_BITS];

	if (unlikely(!*page)) {
		*page = tallies->free[--tallies->nr_free];
		slot->tally.nr_pages++;
	}
	tallies->pages[*page][bucket % IOTRACE_TALLY_BUCKETS]++;
	sum->sum_ns += ns;
	if (unlikely(ns > sum->max_ns))
		sum->max_ns = ns;
}

static __always_inline bool tally_has_room(const struct iotrace_tallies *tallies,
					   const struct tally_slot *slot)
{
	return slot->tally.count < U16_MAX && tallies->nr_free >= TALLY_TIMES &&
	       slot->tally.nr_pages <= IOTRACE_TALLY_MAX_PAGES - TALLY_TIMES;
}

static __always_inline void tally_add(struct iotrace_tallies *tallies, struct tally_slot *slot,
				      const struct iotrace_rec_io *io, u64 now)
{
	unsigned int time;

#pragma GCC unroll 4
	for (time = 0; time < TALLY_TIMES; time++)
		tally_count(tallies, slot, time, tally_time(io, now, time));
	slot->tally.bytes += io->bytes;
	WRITE_ONCE(slot->tally.count, slot->tally.count + 1);
}

/* For an I/O that is not like the last with its hash, or is its tally's first. It leaves @tallies. */
static noinline bool tally_add_slowly(struct iotrace_trace *trace,
				      const struct iotrace_inflight_entry *entry, u64 now,
				      u32 sequence, struct iotrace_tallies *tallies)
{
	struct tally_key key = tally_key(tallies, entry, sequence);
	struct tally_slot *slot = tally_find(trace, tallies, key, now);
	bool is_added = slot && tally_has_room(tallies, slot);

	if (is_added && !slot->tally.count) {
		slot->tally.io = entry->io;
		slot->tally.io.rec = (struct iotrace_rec){ IOTRACE_REC_IO,
							   sizeof(struct iotrace_rec_io_origin),
							   smp_processor_id(), now };
		slot->tally.detail = entry->detail;
		slot->tally.origin = entry->origin;
	}
	if (is_added) {
		tally_add(tallies, slot, &entry->io, now);
		tallies->latest[tally_hash(key)] = slot;
	}
	tally_leave(tallies);
	return is_added;
}

/* A plain I/O has nothing else against it. */
static __always_inline bool tally_takes(const struct iotrace_inflight_entry *entry, u64 now)
{
	const struct iotrace_rec_io *io = &entry->io;

	if (unlikely(upper_32_bits(now - io->start_ns)))
		return false;
	if (likely(entry->stage))
		return true;
	return !(entry->list | entry->origin.held_ns | io->error) &&
	       !(io->flags & IOTRACE_IO_NO_START) &&
	       (io->flags & IOTRACE_IO_NO_ISSUE ?
			!io->issue_ns :
			io->issue_ns >= io->start_ns && io->issue_ns <= now);
}

bool iotrace_tally_add(struct iotrace_trace *trace, const struct iotrace_inflight_entry *entry,
		       u64 now, u32 sequence)
{
	struct iotrace_tallies *tallies = iotrace_block(trace)->tallies + smp_processor_id();
	struct tally_slot *slot;
	struct tally_key key;

	if (unlikely(!tally_takes(entry, now) || !tally_take(tallies)))
		return false;
	key = tally_key(tallies, entry, sequence);
	slot = tallies->latest[tally_hash(key)];
	if (unlikely(!tally_is_for(slot, key, now) || !slot->tally.count ||
		     !tally_has_room(tallies, slot)))
		return tally_add_slowly(trace, entry, now, sequence, tallies);
	tally_add(tallies, slot, &entry->io, now);
	tally_leave(tallies);
	return true;
}

/* Moves @slot's tally to @skb, if that has room. */
static bool tally_hand_over(struct iotrace_tallies *tallies, struct tally_slot *slot,
			    struct sk_buff *skb)
{
	struct iotrace_tally *tally = &slot->tally;
	int size = sizeof(*tally) + tally->nr_pages * sizeof(struct iotrace_tally_page);
	struct iotrace_tally_page *page;
	unsigned int time, power;
	struct nlattr *attr;

	if (skb_tailroom(skb) < nla_total_size(size) + nla_total_size(sizeof(u32)))
		return false;
	attr = nla_reserve(skb, IOTRACE_A_RECORD, size);
	if (!attr)
		return false;
	memcpy(nla_data(attr), tally, sizeof(*tally));
	page = nla_data(attr) + sizeof(*tally);
	for (time = 0; time < TALLY_TIMES; time++) {
		for (power = 0; power < IOTRACE_TALLY_POWERS; power++) {
			u8 number = slot->pages[time][power];

			if (!number)
				continue;
			memset(page, 0, offsetof(typeof(*page), buckets));
			page->time = time;
			page->power = power;
			memcpy(page++->buckets, tallies->pages[number], sizeof(page->buckets));
			memset(tallies->pages[number], 0, sizeof(page->buckets));
			tallies->free[tallies->nr_free++] = number;
		}
	}
	memset(slot->pages, 0, sizeof(slot->pages));
	memset(tally->times, 0, sizeof(tally->times));
	tally->bytes = 0;
	tally->nr_pages = 0;
	WRITE_ONCE(tally->count, 0);
	return true;
}

struct tally_request {
	struct iotrace_tallies *all;
	u32 at; /* among the slots of all CPUs */
};

/* Moves on to a slot that has a count. An I/O that adds the first just now is after the watermark. */
static bool tally_seek(struct tally_request *request)
{
	for (; request->at < nr_cpu_ids * TALLY_PLACES; request->at++) {
		struct iotrace_tallies *tallies = &request->all[request->at / TALLY_PLACES];

		if (READ_ONCE(tallies->slots[request->at % TALLY_PLACES].tally.count))
			return true;
	}
	return false;
}

/* A handler has them for moments, but its CPU may be a virtual one that is not running. */
static int tally_describe(struct sk_buff *skb, void *data)
{
	struct tally_request *request = data;
	unsigned long until = jiffies + HZ;
	bool has_room = true;

	while (has_room && time_before(jiffies, until) && tally_seek(request)) {
		struct iotrace_tallies *tallies = &request->all[request->at / TALLY_PLACES];

		preempt_disable();
		if (tally_take(tallies)) {
			has_room = tally_hand_over(
				tallies, &tallies->slots[request->at % TALLY_PLACES], skb);
			request->at += has_room;
			tally_leave(tallies);
		}
		preempt_enable();
		cond_resched();
	}
	return tally_seek(request) ? nla_put_u32(skb, IOTRACE_A_CURSOR, request->at) : 0;
}

int iotrace_tally_command(struct genl_info *info, struct iotrace_trace *trace)
{
	const struct nlattr *cursor = info->attrs[IOTRACE_A_CURSOR];
	struct tally_request request = { iotrace_block(trace)->tallies,
					 cursor ? nla_get_u32(cursor) : 0 };

	if (!request.all)
		return refuse(info->extack, NULL, -EINVAL, "the trace has no tallies");
	if (request.at >= nr_cpu_ids * TALLY_PLACES)
		return refuse(info->extack, cursor, -ERANGE, "no reply has given that cursor");
	request.at = array_index_nospec(request.at, nr_cpu_ids * TALLY_PLACES);
	return iotrace_netlink_reply(
		info, (tally_seek(&request) ? TALLY_REPLY_SIZE : 0) + nla_total_size(sizeof(u32)),
		tally_describe, &request);
}
