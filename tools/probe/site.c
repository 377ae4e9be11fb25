// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "probe/site.h"

/* Kept free of values that are only shown, since a hit means nothing without the others. */
#define VALUES_IN_RESERVE 2

static size_t site_find_fetch(const struct site *site, struct iotrace_fetch fetch)
{
	const struct site_request *request = &site->request;
	size_t at = 0;

	while (at < request->nr_fetches &&
	       memcmp(&request->fetches[at], &fetch, sizeof(fetch)) != 0)
		at++;
	return at;
}

bool site_has_fetch(const struct site *site, struct iotrace_fetch fetch)
{
	return site_find_fetch(site, fetch) < site->request.nr_fetches;
}

static u8 site_fetch_within(struct site *site, struct iotrace_fetch fetch, size_t limit)
{
	struct site_request *request = &site->request;
	size_t at = site_find_fetch(site, fetch);

	if (at < request->nr_fetches)
		return at;
	if (at >= limit)
		return NO_VALUE;
	request->fetches[request->nr_fetches++] = fetch;
	if (fetch.flags & (IOTRACE_FETCH_STRING | IOTRACE_FETCH_FILE))
		site->strings |= 1U << at;
	return at;
}

u8 site_fetch(struct site *site, struct iotrace_fetch fetch)
{
	return site_fetch_within(site, fetch, IOTRACE_MAX_VALUES);
}

u8 site_fetch_shown(struct site *site, struct iotrace_fetch fetch)
{
	return site_fetch_within(site, fetch, IOTRACE_MAX_VALUES - VALUES_IN_RESERVE);
}

struct role *site_add_role(struct site *site, enum role_kind kind, struct point *point,
			   size_t nr_shown)
{
	struct role *role = calloc(1, sizeof(*role) + nr_shown * sizeof(role->shown[0]));
	struct role **link = &site->roles;

	if (!role) {
		error_set("out of memory");
		return NULL;
	}
	role->kind = kind;
	role->point = point;
	role->stack = role->address = role->test = role->guard = role->missed = NO_VALUE;
	role->result = NO_VALUE;
	while (*link && (*link)->kind <= kind)
		link = &(*link)->next;
	role->next = *link;
	*link = role;
	return role;
}

static struct shown site_shown(struct site *site, const struct iotrace_fetch *fetch,
			       enum shown_as as, const struct usdt_arg *declared, size_t limit)
{
	struct shown shown = { .value = NO_VALUE, .high = NO_VALUE, .as = as, .declared = declared };

	if (fetch && as != SHOWN_NOT) {
		struct iotrace_fetch own = *fetch;

		own.flags |= as == SHOWN_AS_STRING ? IOTRACE_FETCH_STRING : 0;
		own.flags |= as == SHOWN_AS_FILE ? IOTRACE_FETCH_FILE : 0;
		shown.value = site_fetch_within(site, own, limit);
		if (declared && declared->high.size && as == SHOWN_AS_DECLARED)
			shown.high = site_fetch_within(site, declared->high, limit);
	}
	return shown;
}

void site_show(struct site *site, struct role *role, const struct iotrace_fetch *fetch,
	       enum shown_as as, const struct usdt_arg *declared)
{
	role->shown[role->nr_shown++] =
		site_shown(site, fetch, as, declared, IOTRACE_MAX_VALUES - VALUES_IN_RESERVE);
}

bool site_count_by(struct site *site, struct iotrace_fetch *string, struct iotrace_fetch length)
{
	u32 place = site_fetch_shown(site, length);

	string->flags |= IOTRACE_FETCH_COUNTED | place << IOTRACE_FETCH_LENGTH_AT_SHIFT;
	return place != NO_VALUE;
}

void site_match_by(struct site *site, struct role *role, const struct iotrace_fetch *fetch,
		   enum shown_as as, const struct usdt_arg *declared)
{
	role->missed =
		site_fetch(site, (struct iotrace_fetch){ .base = IOTRACE_REG_MISSED, .size = 4 });
	role->key = site_shown(site, fetch, as, declared, IOTRACE_MAX_VALUES);
}

void site_destroy(struct site *site)
{
	while (site->roles) {
		struct role *role = site->roles;

		site->roles = role->next;
		free(role);
	}
	free(site);
}
