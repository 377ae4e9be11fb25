// SPDX-License-Identifier: GPL-2.0
#include "elf/landings.h"
#include "base/array.h"
#include "elf/flow.h"
#include "elf/transfers.h"

/* A call that may come to the callee, or a function that may jump to it. */
struct way {
	u64 address;
	struct elf_callee *callee;
	bool is_direct; /* it names the callee itself, or is that */
};

struct ways {
	struct way *items;
	size_t count;
};

struct search {
	struct elf_functions *functions;
	size_t sites;
	struct elf_transfers transfers;
	struct ways targets, calls;
	size_t nr_named;    /* of the calls: those that come before the ones through pointers */
	size_t nr_followed; /* of the targets */
	struct elf_callee *unnamed; /* one that seems to be called through a pointer, or NULL */
};

/* The decoded function around the latest address that was asked for. Set the first. */
struct caller {
	struct elf_functions *functions;
	struct elf_sites sites;
	struct elf_flow flow;
};

static int caller_move_to(struct caller *caller, u64 address)
{
	const struct elf_function *function;
	struct elf_function nameless;

	if (elf_sites_contain(&caller->sites, address))
		return 0;
	elf_flow_deinit(&caller->flow);
	*caller = (struct caller){ .functions = caller->functions };
	function = elf_functions_around(caller->functions, address, &nameless);
	if (!function || function->abi != ELF_ABI_C ||
	    elf_sites_refusal(caller->functions, function))
		return 0;
	caller->sites.start = function->address;
	return elf_flow_init(&caller->flow, caller->functions, function, &caller->sites);
}

/* The instruction after the call that holds @address, if that can be a site; or NULL. */
static const struct insn *caller_landing(const struct caller *caller, u64 address, u64 *offset)
{
	const struct elf_flow *flow = &caller->flow;
	size_t rank = array_rank(flow->insns, flow->count, sizeof(*flow->insns), address);
	const struct insn *call, *next;

	if (flow->doubt || !rank || rank == flow->count)
		return NULL;
	call = &flow->insns[rank - 1];
	next = call + 1;
	if (call->kind != INSN_CALL || !call->reached || !next->safe ||
	    next->address != call->address + call->length ||
	    !elf_file_locate_code(caller->functions->file, next->address, next->length, offset))
		return NULL;
	return next;
}

int elf_landing_at(struct elf_functions *functions, u64 address, u64 *offset)
{
	struct caller caller = { .functions = functions };
	int err = caller_move_to(&caller, address - 1);
	const struct insn *landing = err ? NULL : caller_landing(&caller, address - 1, offset);

	if (!landing || landing->address != address)
		*offset = 0;
	elf_flow_deinit(&caller.flow);
	return err;
}

static int ways_add(struct ways *ways, u64 address, struct elf_callee *callee, bool is_direct)
{
	return array_add(&ways->items, &ways->count, &(struct way){ address, callee, is_direct },
			 sizeof(*ways->items));
}

static int search_follow(struct search *search, struct way target)
{
	struct elf_transfer *first;
	size_t count = elf_transfers_to(&search->transfers, target.address, &first);
	int err = 0;

	if (!count && !(target.is_direct && target.callee->is_public))
		search->unnamed = search->unnamed ?: target.callee;
	if (!count || first->is_taken)
		return 0;
	first->is_taken = true;
	for (const struct elf_transfer *at = first; at < first + count && !err; at++) {
		const struct elf_function *jumper;
		struct elf_function nameless;

		if (at->is_call) {
			err = ways_add(&search->calls, at->at, target.callee, target.is_direct);
			continue;
		}
		jumper = elf_functions_around(search->functions, at->at, &nameless);
		if (!jumper || jumper->address == target.address)
			continue;
		target.callee->has_other |= target.is_direct;
		err = ways_add(&search->targets, jumper->address, target.callee, false);
	}
	return err;
}

/* Each target is followed once, so this ends. Near ones come first. */
static int search_follow_all(struct search *search)
{
	int err = 0;

	while (!err && search->nr_followed < search->targets.count)
		err = search_follow(search, search->targets.items[search->nr_followed++]);
	return err;
}

static int search_follow_pointers(struct search *search)
{
	size_t most = search->sites + (search->unnamed ? ELF_MAX_BLIND_LANDINGS : 0);
	struct elf_callee *callee = search->unnamed ?: search->targets.items->callee;
	int err = ways_add(&search->targets, ELF_ANYWHERE, callee, false) ?:
									    search_follow_all(search);

	if (search->calls.count - search->nr_named > most)
		search->calls.count = search->nr_named;
	return err;
}

/* Drops the calls that there is no room for, which are the least likely. */
static void search_ration(struct search *search)
{
	size_t more = 2 * search->sites, kept = 0;

	for (size_t i = 0; i < search->calls.count; i++) {
		struct way call = search->calls.items[i];

		if (kept == ELF_MAX_FILE_LANDINGS + more ||
		    (i < search->nr_named && call.callee->found == ELF_MAX_LANDINGS + more)) {
			call.callee->has_other |= call.is_direct;
			continue;
		}
		call.callee->found++;
		search->calls.items[kept++] = call;
	}
	search->calls.count = kept;
}

static int search_land(struct search *search, struct elf_landings *landings)
{
	struct caller caller = { .functions = search->functions };
	int err = 0;

	search_ration(search);
	array_sort(search->calls.items, search->calls.count, sizeof(struct way), compare_u64);
	for (size_t i = 0; i < search->calls.count && !err; i++) {
		const struct way *call = &search->calls.items[i];
		struct elf_landing landing = { .callee = call->callee };
		const struct insn *next;

		err = caller_move_to(&caller, call->address);
		next = err ? NULL : caller_landing(&caller, call->address, &landing.offset);
		landing.is_exact = next && next[-1].address == call->address && call->is_direct &&
				   !next->is_target;
		call->callee->exact += landing.is_exact;
		call->callee->has_other |= call->is_direct && !landing.is_exact;
		if (next)
			err = array_add(&landings->items, &landings->count, &landing,
					sizeof(landing));
	}
	elf_flow_deinit(&caller.flow);
	return err;
}

int elf_landings_find(struct elf_functions *functions, struct elf_callee *callees, size_t count,
		      size_t sites, struct elf_landings *landings)
{
	struct search search = { .functions = functions, .sites = sites };
	int err;

	*landings = (struct elf_landings){ 0 };
	if (!count)
		return 0;
	err = elf_transfers_init(&search.transfers, functions);
	for (size_t i = 0; i < count && !err; i++)
		err = ways_add(&search.targets, callees[i].address, &callees[i], true);
	err = err ?: search_follow_all(&search);
	search.nr_named = search.calls.count;
	err = err ?: search_follow_pointers(&search);
	err = err ?: search_land(&search, landings);
	free(search.targets.items);
	free(search.calls.items);
	elf_transfers_deinit(&search.transfers);
	return err;
}
