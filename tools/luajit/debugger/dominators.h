/* SPDX-License-Identifier: GPL-2.0 */
/* One vertex of a graph dominates another if every path from the root to that leads through it. */
#ifndef LUAJIT_DEBUGGER_DOMINATORS_H
#define LUAJIT_DEBUGGER_DOMINATORS_H

#include "base/base.h"

struct graph_edge {
	u32 from, to;
};

/* Vertex 0 is the root, and a path leads from it to every other. Both counts fit in 32 bits. */
struct graph {
	struct graph_edge *edges;
	size_t edge_count, vertex_count;
};

/* Fills @nearest with the nearest dominator of each vertex, and with 0 for the root. */
int dominators_find(const struct graph *graph, u32 *nearest);

#endif
