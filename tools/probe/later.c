// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "elf/hook.h"
#include "probe/plan.h"
#include "sys/maps.h"

/* glibc and musl both have it. */
#define LOADER_HOOK "_dl_debug_state"
/* How many threads are let go between two looks at the buffers. */
#define SERVED_AT_ONCE 16
/* Past this, files that were of no use are forgotten, and so read again. */
#define SEEN_MAX 65536

struct later_loader {
	const struct elf_file *file;
	u64 offset;
};

struct later_file {
	struct later_file *next;
	struct fs_root root;
	struct elf_file *file;
};

struct later_seen {
	struct seen_key {
		u64 dev, inode;
		struct timespec changed;
	} key;
	UT_hash_handle hh;
};

/* A thread that is held. */
struct visit {
	struct plan *plan;
	struct armed *armed;
	struct stream *stream;
	u64 time_ns;
	u32 tid;
	struct fs_root root;
};

/* The loader calls it directly, so on arm64 even a bare return is safe. */
static bool find_hook(struct elf_file *loader, u64 *offset)
{
	const struct elf_symbol *hook;
	struct elf_symbols symbols;
	u64 address;

	if (elf_symbols_init(&symbols, loader))
		return false;
	hook = elf_symbols_named(&symbols, LOADER_HOOK);
	address = hook && hook->type == STT_FUNC ? hook->address : 0;
	elf_symbols_deinit(&symbols);
	return elf_hook_place(loader, &address, offset);
}

static void later_add_loader(struct later *later, struct elf_target *target)
{
	const Elf64_Phdr *segment;
	struct later_loader loader;
	char path[PATH_MAX] = "";
	struct elf_file *file;

	if (elf_target_load(target) || !target->count)
		return;
	segment = elf_file_segment(target->files[0], PT_INTERP);
	if (!segment)
		return;
	elf_file_read(target->files[0], segment->p_vaddr, path, sizeof(path) - 1);
	/* By its name, that is the one which the process has, even if it has been replaced. */
	if (elf_target_find(target, basename(path), &file) && elf_target_find(target, path, &file))
		return;
	for (size_t i = 0; i < later->nr_loaders; i++)
		if (later->loaders[i].file->dev == file->dev &&
		    later->loaders[i].file->inode == file->inode)
			return;
	loader.file = file;
	if (find_hook(file, &loader.offset))
		array_add(&later->loaders, &later->nr_loaders, &loader, sizeof(loader));
}

bool later_turn_on(struct plan *plan)
{
	struct later *later = &plan->later;

	for (size_t i = 0; !later->loaders_sought && i < plan->targets.count; i++)
		later_add_loader(later, &plan->targets.items[i]);
	later->loaders_sought = true;
	later->is_on = later->nr_loaders;
	return later->is_on;
}

void later_found(struct later *later, const char *typed)
{
	struct strings *awaited = &later->awaited;

	for (size_t i = awaited->count; i--;) {
		if (strcmp(awaited->items[i], typed) != 0)
			continue;
		free(awaited->items[i]);
		awaited->items[i] = awaited->items[--awaited->count];
	}
}

static void later_file_destroy(struct later_file *file)
{
	elf_file_close(file->file);
	fs_root_deinit(&file->root);
	free(file);
}

void later_deinit(struct later *later)
{
	for (struct later_file *file = later->files, *next; file; file = next) {
		next = file->next;
		later_file_destroy(file);
	}
	table_clear(later->seen, free);
	strings_deinit(&later->awaited);
	free(later->loaders);
}

int later_arm(struct later *later, struct armed *armed)
{
	int err = 0;

	for (size_t i = 0; i < later->nr_loaders && !err; i++) {
		const struct site_request request = { .offset = later->loaders[i].offset,
						      .holds = true };

		err = armed_add(armed, later->loaders[i].file,
				(const struct site_request *[]){ &request }, 1);
	}
	return err;
}

static bool later_is_new(struct later *later, int fd)
{
	struct later_seen *seen;
	struct seen_key key;
	struct stat status;

	if (fstat(fd, &status))
		return false;
	key = (struct seen_key){ status.st_dev, status.st_ino, status.st_ctim };
	if (table_find(later->seen, key))
		return false;
	if (HASH_COUNT(later->seen) == SEEN_MAX)
		table_clear(later->seen, free);
	seen = table_get(later->seen, key);
	return seen;
}

static bool is_mapped_file(const void *data, int fd, enum map_route route)
{
	const struct map *map = data;
	struct stat status;

	return route == MAP_BY_RANGE || (!fstat(fd, &status) && status.st_ino == map->id.inode);
}

/* The failure in hand only costs the probes of one file. A trace that has just ended refuses all. */
static int visit_tell(const struct visit *visit, const char *path)
{
	struct held held = { .released = visit->plan->later.released };
	char text[IOTRACE_NOTE_SIZE];
	int err;

	snprintf(text, sizeof(text), "%.300s was loaded, but is not traced in full: %.600s", path,
		 error_text());
	err = module_release(visit->armed->module, visit->armed->id, &held);
	/* At the first look, no thread need be held. */
	if (err || (!held.tid && visit->plan->later.has_begun))
		return err;
	return stream_say(visit->stream, visit->time_ns, text);
}

/* Owns @fd. */
static int visit_file(struct visit *visit, int fd, const char *path)
{
	struct later_file *file = calloc(1, sizeof(*file));
	struct plan *plan = visit->plan;
	size_t before = plan->nr_sites;
	int err;

	if (!file || !fs_root_init(&file->root, visit->tid)) {
		free(file);
		close(fd);
		return file ? 0 : fail_memory();
	}
	/* Code that was compiled as the process ran is no ELF file. */
	if (elf_file_adopt(&file->root, fd, path, &file->file)) {
		file->file = NULL;
		later_file_destroy(file);
		return 0;
	}
	err = plan_add_later(plan, file->file);
	if (plan->nr_sites == before) {
		later_file_destroy(file);
		return err ? visit_tell(visit, path) : 0;
	}
	file->next = plan->later.files;
	plan->later.files = file;
	err = err ?: plan_arm(plan, visit->armed, plan->with_stacks);
	plan->nr_armed = plan->nr_sites;
	if (err)
		return visit_tell(visit, path);
	say("tracing %zu more site%s, in %s", plan->nr_sites - before,
	    plan->nr_sites - before == 1 ? "" : "s", path);
	return 0;
}

static int visit_map(struct visit *visit, struct map *map)
{
	struct later *later = &visit->plan->later;
	int fd;

	if (!map->executable || *map->path != '/')
		return 0;
	map->path = fs_root_strip(&visit->root, map->path);
	fd = map_open_file(map, visit->tid, &visit->root, is_mapped_file, map);
	if (fd >= 0 && later_is_new(later, fd))
		return visit_file(visit, fd, map->path);
	if (fd >= 0) {
		close(fd);
	} else if (!later->told_unopened && !map->shared) {
		later->told_unopened = true;
		say("did not look for probes in %s, which cannot be read", map->path);
	}
	return 0;
}

/* A thread that has gone has nothing left to trace. */
static int visit_thread(struct visit *visit)
{
	struct maps maps;
	struct map map;
	int err = 0;

	if (!fs_root_init(&visit->root, visit->tid))
		return 0;
	if (maps_open(&maps, visit->tid, visit->tid)) {
		while (!err && maps_next(&maps, &map))
			err = visit_map(visit, &map);
		maps_close(&maps);
	}
	fs_root_deinit(&visit->root);
	return err;
}

int later_serve(struct plan *plan, struct armed *armed, struct stream *stream, u64 time_ns)
{
	struct later *later = &plan->later;
	struct held held = { .released = later->released };
	struct visit visit = { .plan = plan, .armed = armed, .stream = stream, .time_ns = time_ns };
	int err = 0;

	if (!later->is_on && !later->has_semaphores)
		return 0;
	/* A process may have loaded something between the plan and the trace's start. */
	for (size_t i = 0; later->is_on && !later->has_begun && i < plan->targets.count && !err;
	     i++) {
		visit.tid = plan->targets.items[i].pid;
		err = visit.tid ? visit_thread(&visit) : 0;
	}
	later->has_begun = true;
	err = err ?: module_release(armed->module, armed->id, &held);
	for (int served = 0; !err && held.tid && served < SERVED_AT_ONCE; served++) {
		visit.tid = held.tid;
		err = visit_thread(&visit);
		held.released = ++later->released;
		err = err ?: module_release(armed->module, armed->id, &held);
	}
	if (err || held.unheld <= later->unheld)
		return err;
	later->unheld = held.unheld;
	return stream_say(
		stream, time_ns,
		later->is_on ?
			"a process loaded a library and could not wait for iotracectl, so hits of probes in that may be missing; add @FILE to have them in place beforehand" :
			"a process loaded a file with a semaphore that could not be raised, so hits of its probes may be missing; " USDT_RELINK);
}

void later_end(const struct plan *plan)
{
	const struct strings *awaited = &plan->later.awaited;

	for (size_t i = 0; i < awaited->count; i++)
		say("no USDT probe matched '%s' in anything that was loaded; see 'iotracectl list usdt', and add @FILE for a static program or one in a container",
		    awaited->items[i]);
	for (const struct formats *at = plan->args;
	     plan->later.is_on && !awaited->count && at->glob; at++)
		if (!at->used)
			say("--args '%s' matched nothing that was traced", at->glob);
}
