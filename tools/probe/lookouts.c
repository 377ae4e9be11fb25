// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "base/units.h"
#include "probe/tails.h"

/* Idle hits are allowed at this rate, which is well under 1% of a processor, and for each jump. */
#define IDLE_EVERY_NS (500 * NSEC_PER_USEC)
#define IDLE_PER_JUMP 4
#define IDLE_AT_ONCE  4096
/* What a withdrawal gives back. The next to overdraw is again most likely the busiest. */
#define IDLE_REFUND 256

struct wanted_landing {
	struct wanted_key {
		struct plan_file *file;
		u64 address;
	} key;
	struct point *callee;
	UT_hash_handle hh;
};

static void lookouts_refund(struct lookouts *lookouts, u64 hits)
{
	lookouts->spent -= min_u64(lookouts->spent, hits);
}

void lookouts_count_jump(struct lookouts *lookouts)
{
	lookouts_refund(lookouts, IDLE_PER_JUMP);
}

enum site_need {
	SITE_UNNEEDED,
	SITE_AWAITED, /* it has only lookouts that are withdrawn, but a call still relies on one */
	SITE_POSTED,
	SITE_ASKED_FOR,
};

static enum site_need site_need(const struct site *site)
{
	enum site_need need = SITE_UNNEEDED;

	if (!site->roles || site->request.loads)
		return SITE_ASKED_FOR;
	for (const struct role *role = site->roles; role; role = role->next) {
		const struct lookout *lookout = &role->point->lookout;

		if (!role->point->is_lookout)
			return SITE_ASKED_FOR;
		if (!lookout->is_withdrawn)
			need = SITE_POSTED;
		else if (lookout->awaited && need == SITE_UNNEEDED)
			need = SITE_AWAITED;
	}
	return need;
}

void lookouts_count_idle(struct lookouts *lookouts, const struct site *site, u64 time_ns)
{
	u64 earned = (time_ns - min_u64(time_ns, lookouts->spent_ns)) / IDLE_EVERY_NS;

	if (site_need(site) != SITE_POSTED)
		return;
	lookouts->spent_ns += earned * IDLE_EVERY_NS;
	lookouts_refund(lookouts, earned);
	if (++lookouts->spent < IDLE_AT_ONCE)
		return;
	for (const struct role *role = site->roles; role; role = role->next)
		role->point->lookout.is_withdrawn = true;
	lookouts->has_withdrawn = true;
	lookouts_refund(lookouts, IDLE_REFUND);
}

void lookouts_want(struct lookouts *lookouts, struct plan_file *file, u64 address,
		   struct point *callee)
{
	struct wanted_key key = { file, address };
	struct wanted_landing *wanted;

	if (HASH_COUNT(lookouts->wanted) == LOOKOUTS_LATE_MAX ||
	    !elf_file_locate_code(file->file, address, 1, NULL) ||
	    table_find(lookouts->wanted, key))
		return;
	wanted = table_get(lookouts->wanted, key);
	if (!wanted)
		return;
	wanted->callee = callee;
	lookouts->untried = lookouts->untried ?: wanted;
}

/* If the module refuses, the hits of the site are only wasted. */
static void lookouts_dismiss(struct lookouts *lookouts, const struct plan *plan,
			     const struct armed *armed)
{
	lookouts->has_withdrawn = false;
	for (size_t i = 0; i < plan->nr_armed; i++) {
		struct site *site = plan->sites[i];
		enum site_need need = site_need(site);

		lookouts->has_withdrawn |= need == SITE_AWAITED;
		if (need != SITE_UNNEEDED || site->is_dismissed)
			continue;
		site->is_dismissed = true;
		module_dismiss(armed->module, armed->id, site->request.cookie);
	}
}

/* A stuck process may refuse them, and it is then no time to try again. */
static int lookouts_post(struct lookouts *lookouts, struct plan *plan, struct armed *armed)
{
	struct point *added[LOOKOUTS_AT_ONCE];
	size_t count = 0;
	u64 since_ns;

	while (lookouts->untried && count < ARRAY_SIZE(added)) {
		const struct wanted_landing *wanted = lookouts->untried;
		struct plan_file *file = wanted->key.file;
		u64 offset;

		lookouts->untried = wanted->hh.next;
		added[count] = NULL;
		if (elf_landing_at(&file->functions, wanted->key.address, &offset) ||
		    (offset &&
		     plan_add_landing(plan, file, offset, wanted->callee, false, &added[count])))
			return ERR_FAILED;
		count += !!added[count];
	}
	lookouts->has_failed = plan_arm(plan, armed, plan->with_stacks);
	since_ns = lookouts->has_failed ? UINT64_MAX : clock_ns(CLOCK_MONOTONIC);
	while (count)
		added[--count]->lookout.since_ns = since_ns;
	return 0;
}

int lookouts_serve(struct lookouts *lookouts, struct plan *plan, struct armed *armed)
{
	if (lookouts->has_withdrawn && (armed->module->features & IOTRACE_FEATURE_DISMISS))
		lookouts_dismiss(lookouts, plan, armed);
	return lookouts->untried && !lookouts->has_failed ? lookouts_post(lookouts, plan, armed) :
							    0;
}

void lookouts_deinit(struct lookouts *lookouts)
{
	table_clear(lookouts->wanted, free);
}
