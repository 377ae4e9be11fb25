// SPDX-License-Identifier: GPL-2.0
/*
 * Lengauer and Tarjan's method, with path compression, which takes O(E log V) on any graph.
 * Nothing recurses, since a linked list is as deep as it is long.
 */
#include <stdlib.h>

#include "base/error.h"
#include "luajit/debugger/dominators.h"

/* The neighbours of vertex v are items[first[v]] up to items[first[v + 1]]. */
struct neighbours {
	u32 *first, *items;
};

/* A vertex, under its number in depth-first order. Numbers start at 1, so 0 is none. */
struct numbered {
	u32 vertex, parent;
	u32 semi, dominator;
	u32 ancestor, least; /* in the forest of those that are done */
	u32 bucket, next;    /* a list of those whose semidominator this is */
};

struct search {
	struct neighbours neighbours;
	struct numbered *at;
	u32 *number; /* of each vertex */
};

static void list_neighbours(struct neighbours *list, const struct graph *graph, bool backward)
{
	const struct graph_edge *end = graph->edges + graph->edge_count, *edge;

	for (size_t i = 0; i <= graph->vertex_count; i++)
		list->first[i] = 0;
	for (edge = graph->edges; edge < end; edge++)
		list->first[backward ? edge->to : edge->from]++;
	for (size_t i = 0; i < graph->vertex_count; i++)
		list->first[i + 1] += list->first[i];
	for (edge = graph->edges; edge < end; edge++)
		list->items[--list->first[backward ? edge->to : edge->from]] =
			backward ? edge->from : edge->to;
}

/* Returns the last number. @tried, which has room for every vertex, counts each one's edges. */
static u32 number_vertices(struct search *search, u32 *tried)
{
	const struct neighbours *out = &search->neighbours;
	u32 last = 1;

	search->number[0] = last;
	search->at[last] = (struct numbered){ .semi = last, .least = last };
	tried[0] = 0;
	for (u32 here = last; here;) {
		u32 vertex = search->at[here].vertex, edge = out->first[vertex] + tried[vertex]++;

		if (edge == out->first[vertex + 1]) {
			here = search->at[here].parent;
		} else if (!search->number[out->items[edge]]) {
			vertex = out->items[edge];
			search->number[vertex] = ++last;
			search->at[last] = (struct numbered){
				.vertex = vertex, .parent = here, .semi = last, .least = last
			};
			tried[vertex] = 0;
			here = last;
		}
	}
	return last;
}

/* Of @from and its ancestors below the top of its tree, the one with the least semidominator. */
static u32 least_above(struct numbered *at, u32 from, u32 *stack)
{
	size_t depth = 0;

	for (u32 here = from; at[at[here].ancestor].ancestor; here = at[here].ancestor)
		stack[depth++] = here;
	while (depth) {
		struct numbered *here = &at[stack[--depth]];
		const struct numbered *above = &at[here->ancestor];

		if (at[above->least].semi < at[here->least].semi)
			here->least = above->least;
		here->ancestor = above->ancestor;
	}
	return at[from].least;
}

static void find_semidominator(struct search *search, u32 number, u32 *stack)
{
	const struct neighbours *in = &search->neighbours;
	struct numbered *at = search->at, *here = &at[number], *parent = &at[here->parent];

	for (u32 edge = in->first[here->vertex]; edge < in->first[here->vertex + 1]; edge++) {
		u32 least = least_above(at, search->number[in->items[edge]], stack);

		here->semi = min_u64(here->semi, at[least].semi);
	}
	here->next = at[here->semi].bucket;
	at[here->semi].bucket = number;
	here->ancestor = here->parent;
	for (u32 held = parent->bucket; held; held = at[held].next) {
		u32 least = least_above(at, held, stack);

		at[held].dominator = at[least].semi < at[held].semi ? least : here->parent;
	}
	parent->bucket = 0;
}

/* Until the last step, @nearest is scratch space. */
static void search_graph(struct search *search, const struct graph *graph, u32 *nearest)
{
	struct numbered *at = search->at;
	u32 last;

	list_neighbours(&search->neighbours, graph, false);
	last = number_vertices(search, nearest);
	list_neighbours(&search->neighbours, graph, true);
	for (u32 number = last; number > 1; number--)
		find_semidominator(search, number, nearest);
	nearest[0] = 0;
	for (u32 number = 2; number <= last; number++) {
		struct numbered *here = &at[number];

		if (here->dominator != here->semi)
			here->dominator = at[here->dominator].dominator;
		nearest[here->vertex] = at[here->dominator].vertex;
	}
}

int dominators_find(const struct graph *graph, u32 *nearest)
{
	struct search search = {
		.neighbours.first = calloc(graph->vertex_count + 1, sizeof(u32)),
		.neighbours.items = calloc(graph->edge_count + 1, sizeof(u32)),
		.at = calloc(graph->vertex_count + 1, sizeof(*search.at)),
		.number = calloc(graph->vertex_count, sizeof(u32)),
	};
	bool has_room = search.neighbours.first && search.neighbours.items && search.at &&
			search.number;

	if (has_room)
		search_graph(&search, graph, nearest);
	free(search.neighbours.first);
	free(search.neighbours.items);
	free(search.at);
	free(search.number);
	return has_room ? 0 : fail_memory();
}
