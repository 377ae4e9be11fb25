// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>

#include "base/array.h"
#include "base/units.h"
#include "sys/identity.h"
#include "sys/threads.h"
#include "unwind/address_space.h"

#define ADDRESS_SPACES_BYTES_MAX (64U << 20)
#define MAPPINGS_MAX		 4096
/* Kept a while, as other threads may outlive the first. */
#define ENDED_MAX 256

/* A shared origin is charged to each of its users. */
static size_t mapping_bytes(const struct mapping *mapping)
{
	return sizeof(*mapping) + sizeof(*mapping->origin) + strlen(mapping->origin->path);
}

static void address_space_get(struct address_space *space, const struct mapping *mapping)
{
	mapping->origin->users++;
	space->bytes += mapping_bytes(mapping);
}

static void address_space_put(struct address_space *space, const struct mapping *mapping)
{
	space->bytes -= mapping_bytes(mapping);
	if (!--mapping->origin->users)
		free(mapping->origin);
}

static void address_space_destroy(struct address_space *space)
{
	for (size_t i = 0; i < space->count; i++)
		address_space_put(space, &space->mappings[i]);
	free(space->mappings);
	free(space);
}

static struct address_space *address_space_create(u32 pid, u64 born_ns)
{
	static u64 serial;
	struct address_space *space = calloc(1, sizeof(*space));

	if (space) {
		space->key = pid;
		space->serial = ++serial;
		space->born_ns = born_ns;
		space->bytes = sizeof(*space);
	}
	return space;
}

struct origin *address_space_origin_at(const struct address_space *space, u64 address)
{
	size_t rank = array_rank(space->mappings, space->count, sizeof(*space->mappings), address);

	return rank && address < space->mappings[rank - 1].end ? space->mappings[rank - 1].origin :
								 NULL;
}

struct origin *origin_create(const struct map *map, u64 time_ns, bool from_proc)
{
	size_t size = strlen(map->path) + 1;
	struct origin *origin = malloc(sizeof(*origin) + size);

	if (!origin)
		return NULL;
	*origin = (struct origin){ .map = *map, .time_ns = time_ns, .from_proc = from_proc };
	origin->map.path = memcpy(origin->path, map->path, size);
	if (!from_proc)
		path_drop_deleted(origin->path);
	if (!strcmp(map->path, VDSO_PATH))
		origin->map.offset = 0;
	return origin;
}

/* Code that has no file, or finds no room, only removes what it covers. */
static int address_space_map(struct address_space *space, const struct map *map, u64 time_ns,
			     bool from_proc)
{
	struct mapping *all = reallocarray(space->mappings, space->count + 2, sizeof(*all));
	bool has_room = space->count < MAPPINGS_MAX;
	struct mapping parts[3];
	size_t first, end, count = 0;

	if (!all)
		return fail_memory();
	space->mappings = all;
	space->version++;
	end = array_rank(all, space->count, sizeof(*all), map->end - 1);
	for (first = end; first && all[first - 1].end > map->start;)
		first--;

	if (first < end && all[first].start < map->start)
		parts[count++] =
			(struct mapping){ all[first].start, map->start, all[first].origin };
	if (has_room && (map_has_file(map) || !strcmp(map->path, VDSO_PATH))) {
		parts[count] = (struct mapping){ map->start, map->end,
						 origin_create(map, time_ns, from_proc) };
		if (!parts[count++].origin)
			return fail_memory();
	}
	if (has_room && first < end && all[end - 1].end > map->end)
		parts[count++] =
			(struct mapping){ map->end, all[end - 1].end, all[end - 1].origin };

	for (size_t i = 0; i < count; i++)
		address_space_get(space, &parts[i]);
	for (size_t i = first; i < end; i++)
		address_space_put(space, &all[i]);
	memmove(all + first + count, all + end, (space->count - end) * sizeof(*all));
	memcpy(all + first, parts, count * sizeof(*all));
	space->count += count - (end - first);
	return 0;
}

static struct address_space *address_spaces_lookup(struct address_spaces *spaces, u32 pid)
{
	return table_find(spaces->living, pid) ?: table_find(spaces->ended, pid);
}

static void address_spaces_detach(struct address_spaces *spaces, struct address_space *space)
{
	if (space->ended)
		table_remove(spaces->ended, space);
	else
		table_remove(spaces->living, space);
	spaces->bytes -= space->bytes;
}

static void address_spaces_forget(struct address_spaces *spaces, struct address_space *space)
{
	if (!space)
		return;
	address_spaces_detach(spaces, space);
	address_space_destroy(space);
}

/* Owns @space, even if it fails. A living process that loses its place is read again. */
static int address_spaces_attach(struct address_spaces *spaces, struct address_space *space)
{
	address_spaces_forget(spaces, address_spaces_lookup(spaces, space->key));
	if (space->ended && HASH_COUNT(spaces->ended) == ENDED_MAX)
		address_spaces_forget(spaces, spaces->ended);
	while (spaces->bytes > ADDRESS_SPACES_BYTES_MAX)
		address_spaces_forget(spaces, spaces->ended ?: spaces->living);
	if (space->ended ? !table_add(spaces->ended, space) : !table_add(spaces->living, space)) {
		address_space_destroy(space);
		return fail_memory();
	}
	spaces->bytes += space->bytes;
	return 0;
}

static void address_spaces_clear(struct address_spaces *spaces)
{
	table_clear(spaces->living, address_space_destroy);
	table_clear(spaces->ended, address_space_destroy);
	spaces->bytes = 0;
}

static int address_spaces_fork(struct address_spaces *spaces, const struct change *change)
{
	const struct address_space *parent = address_spaces_lookup(spaces, change->parent);
	struct address_space *child;

	if (!parent || !parent->count || parent->valid_ns > change->time_ns) {
		address_spaces_forget(spaces, address_spaces_lookup(spaces, change->pid));
		return 0;
	}
	child = address_space_create(change->pid, change->time_ns);
	if (child)
		child->mappings = calloc(parent->count, sizeof(*child->mappings));
	if (!child || !child->mappings) {
		free(child);
		return fail_memory();
	}
	for (; child->count < parent->count; child->count++) {
		child->mappings[child->count] = parent->mappings[child->count];
		address_space_get(child, &child->mappings[child->count]);
	}
	child->is_forked = true;
	child->ancestors[0] = parent->key;
	memcpy(child->ancestors + 1, parent->ancestors, sizeof(child->ancestors) - sizeof(u32));
	return address_spaces_attach(spaces, child);
}

static int address_spaces_exec(struct address_spaces *spaces, const struct change *change,
			       const struct address_space *before)
{
	struct address_space *space = address_space_create(change->pid, change->time_ns);

	if (!space)
		return fail_memory();
	if (before)
		memcpy(space->ancestors, before->ancestors, sizeof(space->ancestors));
	return address_spaces_attach(spaces, space);
}

static int address_spaces_apply(void *data, const struct change *change)
{
	struct address_spaces *spaces = data;
	struct address_space *space = address_spaces_lookup(spaces, change->pid);
	int err = 0;

	if (change->kind == CHANGE_GAP) {
		address_spaces_clear(spaces);
		spaces->gap_end_ns = max_u64(spaces->gap_end_ns, change->until_ns);
		return 0;
	}
	if (change->kind != CHANGE_EXIT &&
	    (change->time_ns <= spaces->gap_end_ns || (space && change->time_ns < space->read_ns)))
		return 0;
	if (change->kind == CHANGE_FORK)
		return address_spaces_fork(spaces, change);
	if (change->kind == CHANGE_EXEC)
		return address_spaces_exec(spaces, change, space);
	if (!space)
		return 0;
	address_spaces_detach(spaces, space);
	if (change->kind == CHANGE_EXIT)
		space->ended = true;
	else
		err = address_space_map(space, &change->map, change->time_ns, false);
	return address_spaces_attach(spaces, space) ?: err;
}

/* Adds nothing if the thread has gone. */
static int address_space_map_from_proc(struct address_space *space, u32 tid)
{
	struct maps maps;
	struct map map;
	int err = 0;

	if (!maps_open(&maps, space->key, tid))
		return 0;
	while (!err && maps_next(&maps, &map))
		if (map.executable)
			err = address_space_map(space, &map, space->read_ns, true);
	maps_close(&maps);
	return err;
}

/* Sets *@result, which is not attached, unless it fails. */
static int address_space_read(u32 pid, u32 tid, struct address_space **result)
{
	struct address_space *space = address_space_create(pid, 0);
	struct identity identity;
	int err;

	if (!space)
		return fail_memory();
	space->read_ns = clock_ns(CLOCK_MONOTONIC);
	err = address_space_map_from_proc(space, pid);
	if (!err && !space->count && tid != pid)
		err = address_space_map_from_proc(space, tid);
	space->valid_ns = clock_ns(CLOCK_MONOTONIC);
	if (space->count && identity_read(pid, &identity))
		space->ancestors[0] = identity.parent;
	if (err)
		address_space_destroy(space);
	else
		*result = space;
	return err;
}

int address_spaces_init(struct address_spaces *spaces)
{
	const struct dirent *entry;
	struct address_space *space;
	DIR *proc;
	u64 pid;
	int err;

	/* The buffers come first, so that no change falls between the two. */
	*spaces = (struct address_spaces){ 0 };
	err = changes_init(&spaces->changes);
	if (err)
		return err;
	proc = opendir("/proc");
	if (!proc)
		return fail("cannot list /proc, for --stack: %m; mount it");
	while (!err && (entry = readdir(proc))) {
		if (!parse_u64(entry->d_name, &pid))
			continue;
		err = address_space_read(pid, thread_standing_for(pid), &space);
		if (!err && space->count)
			err = address_spaces_attach(spaces, space);
		else if (!err)
			address_space_destroy(space);
	}
	closedir(proc);
	return err;
}

void address_spaces_deinit(struct address_spaces *spaces)
{
	address_spaces_clear(spaces);
	changes_deinit(&spaces->changes);
}

int address_spaces_advance(struct address_spaces *spaces, u64 time_ns)
{
	return changes_take(&spaces->changes, time_ns, address_spaces_apply, spaces);
}

int address_spaces_find(struct address_spaces *spaces, u32 pid, u32 tid, u64 time_ns,
			const struct address_space **result)
{
	int err = address_spaces_advance(spaces, time_ns), attach_err;
	struct address_space *space = address_spaces_lookup(spaces, pid);

	*result = NULL;
	if (err || time_ns <= spaces->gap_end_ns)
		return err;
	/* It is the most recently used already. */
	if (space && !space->hh.next) {
		*result = space->count && space->valid_ns <= time_ns ? space : NULL;
		return 0;
	}
	if (space) {
		address_spaces_detach(spaces, space);
	} else {
		err = address_space_read(pid, tid, &space);
		if (err)
			return err;
		/* /proc shows the present, which holds as far back as the last change. */
		err = changes_read(&spaces->changes);
		space->valid_ns = max_u64(time_ns, changes_latest(&spaces->changes, pid));
		space->ended = !space->count;
	}
	attach_err = address_spaces_attach(spaces, space);
	if (!attach_err && space->count && space->valid_ns <= time_ns)
		*result = space;
	return err ?: attach_err;
}
