// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"
#include "luajit/debugger/census.h"
#include "luajit/debugger/fold.h"

/* The tree of dominators, by the graph's vertices. The root is nobody's child, so 0 is none. */
struct tree {
	u32 *parent, *child, *sibling;
};

static void enter(struct census *census, u32 index)
{
	struct shape *shape = census->shapes.items[census->shape_of[index]];
	const struct reach_node *node = &census->reach.nodes[index];

	census->retained[index] = object_size(census->reach.vm, node->object, node->type);
	census->is_inner[index] = shape->open++;
	shape->sums[MOMENT_NOW].count++;
	shape->sums[MOMENT_NOW].bytes += census->retained[index];
}

static void leave(struct census *census, u32 index)
{
	struct shape *shape = census->shapes.items[census->shape_of[index]];

	if (!--shape->open)
		shape->sums[MOMENT_NOW].retained += census->retained[index];
}

static void add_up(struct census *census, const struct tree *tree)
{
	u32 vertex;

	for (vertex = census->reach.count; vertex; vertex--) {
		tree->sibling[vertex] = tree->child[tree->parent[vertex]];
		tree->child[tree->parent[vertex]] = vertex;
	}
	/* Each child is taken off its parent's list as the walk goes down to it. */
	while (vertex || tree->child[0]) {
		u32 child = tree->child[vertex], parent = tree->parent[vertex];

		if (child) {
			tree->child[vertex] = tree->sibling[child];
			enter(census, child - 1);
			vertex = child;
			continue;
		}
		leave(census, vertex - 1);
		if (parent)
			census->retained[parent - 1] += census->retained[vertex - 1];
		vertex = parent;
	}
}

static int find_retained(struct census *census)
{
	size_t count = census->reach.graph.vertex_count;
	struct tree tree = { .parent = calloc(count, sizeof(u32)) };
	int err = tree.parent ? dominators_find(&census->reach.graph, tree.parent) : fail_memory();

	/* Only now, since the search has just needed the most memory. */
	tree.child = calloc(count, sizeof(u32));
	tree.sibling = calloc(count, sizeof(u32));
	census->retained = calloc(count, sizeof(*census->retained));
	census->is_inner = calloc(count, sizeof(*census->is_inner));
	if (!err && (!tree.child || !tree.sibling || !census->retained || !census->is_inner))
		err = fail_memory();
	if (!err)
		add_up(census, &tree);
	free(tree.parent);
	free(tree.child);
	free(tree.sibling);
	return err;
}

int census_init(struct census *census, const struct vm *vm)
{
	int err;

	*census = (struct census){
		.shapes.heaps[MOMENT_NOW] = { .processes = 1, .bytes = vm_heap_bytes(vm) },
	};
	err = reach_init_graph(&census->reach, vm);
	if (err)
		return err;
	census->shape_of = calloc(census->reach.count + 1, sizeof(*census->shape_of));
	if (!census->shape_of)
		return fail_memory();
	err = fold_paths(&census->reach, &census->shapes, census->shape_of);
	return err ?: find_retained(census) ?: target_check(vm->target);
}

void census_deinit(struct census *census)
{
	reach_deinit(&census->reach);
	shapes_deinit(&census->shapes);
	free(census->shape_of);
	free(census->retained);
	free(census->is_inner);
}
