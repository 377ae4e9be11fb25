// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/error.h"
#include "kernel/tallies.h"

/* An attribute is not aligned for a tally, so the copy comes first. */
static int tallies_add(void *data, const void *bytes, size_t size)
{
	struct iotrace_tally *tally = malloc(max_u64(size, 1));
	struct tallies *tallies = data;

	if (!tally)
		return fail_memory();
	memcpy(tally, bytes, size);
	if (!tally_is_valid(tally, size)) {
		free(tally);
		return fail("the module has sent something that is not a tally");
	}
	if (!array_add(&tallies->items, &tallies->count, &tally, sizeof(struct iotrace_tally *)))
		return 0;
	free(tally);
	return ERR_FAILED;
}

static int compare_tallies(const void *a, const void *b)
{
	const struct iotrace_tally *const *this = a, *const *that = b;

	return compare_u64(&(*that)->io.rec.time_ns, &(*this)->io.rec.time_ns);
}

int tallies_fetch(struct tallies *tallies, struct module *module, u32 id)
{
	int err = module_each_tally(module, id, tallies_add, tallies);

	array_sort(tallies->items, tallies->count, sizeof(struct iotrace_tally *), compare_tallies);
	return err;
}

int tallies_release(struct tallies *tallies, u64 time_ns,
		    int (*put)(void *data, struct iotrace_tally *tally), void *data)
{
	int err = 0;

	while (!err && tallies->count &&
	       tallies->items[tallies->count - 1]->io.rec.time_ns < time_ns) {
		struct iotrace_tally *tally = tallies->items[--tallies->count];

		err = put(data, tally);
		free(tally);
	}
	return err;
}

void tallies_deinit(struct tallies *tallies)
{
	while (tallies->count)
		free(tallies->items[--tallies->count]);
	free(tallies->items);
	tallies->items = NULL;
}
