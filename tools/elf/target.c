// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "elf/loader.h"
#include "elf/target.h"
#include "sys/maps.h"
#include "sys/command.h"
#include "sys/threads.h"

#define MAX_CHAIN  64
#define MAX_MISSED 64
#define MAX_NEEDED 65536
/* How many threads are tried, if each ends while the process is looked into through it. */
#define MAX_THREADS 16

static int fail_process(u32 pid)
{
	char state[8];

	if (errno == EACCES || errno == EPERM)
		return fail("cannot look into process %u: %m; run as root", pid);
	if (read_line(state, sizeof(state), "/proc/%u/stat", pid))
		return fail(
			"process %u has no program: it is a kernel thread, or has ended; choose another",
			pid);
	return fail("no process %u; see ps for those that are running", pid);
}

/* Calls @look until it has had a thread that outlived it, or there is no other. */
static int through_thread(struct elf_target *target,
			  int (*look)(struct elf_target *target, u32 tid, void *result),
			  void *result)
{
	u32 tid = thread_standing_for(target->pid), last;
	int err, tries = 0;

	do {
		last = tid;
		err = look(target, tid, result);
		tid = thread_has_memory(tid) ? tid : thread_standing_for(target->pid);
	} while (tid != last && ++tries < MAX_THREADS);
	return err;
}

static int look_for_root(struct elf_target *target, u32 tid, void *result)
{
	fs_root_deinit(&target->root);
	return fs_root_init(&target->root, tid) ? 0 : fail_process(target->pid);
}

int elf_target_init(struct elf_target *target, u32 pid, const char *command)
{
	char path[PATH_MAX];
	int err;

	*target = (struct elf_target){ .pid = pid };
	fs_root_init(&target->root, 0);
	if (pid || !command)
		return pid ? through_thread(target, look_for_root, NULL) : 0;
	err = command_find(command, path);
	if (err)
		return err;
	target->command = strdup(path);
	return target->command ? 0 : fail_memory();
}

void elf_target_deinit(struct elf_target *target)
{
	for (size_t i = 0; i < target->opened_count; i++)
		elf_file_close(target->opened[i]);
	free(target->opened);
	free(target->files);
	free(target->command);
	strings_deinit(&target->missed);
	fs_root_deinit(&target->root);
}

/* Takes over *@file, and puts in its place the same file if that is already open. */
static int keep(struct elf_target *target, struct elf_file **file)
{
	int err;

	for (size_t i = 0; i < target->opened_count; i++) {
		struct elf_file *old = target->opened[i];

		if (old->dev == (*file)->dev && old->inode == (*file)->inode) {
			elf_file_close(*file);
			*file = old;
			return 0;
		}
	}
	if (target->opened_count == ELF_MAX_FILES)
		err = fail("over %u files are open; name fewer", ELF_MAX_FILES);
	else
		err = array_add(&target->opened, &target->opened_count, file, sizeof(void *));
	if (err)
		elf_file_close(*file);
	return err;
}

static int open_path(struct elf_target *target, const char *path, struct elf_file **file)
{
	return elf_file_open(&target->root, path, file) ?: keep(target, file);
}

static int adopt(struct elf_target *target, int fd, const char *name, struct elf_file **file)
{
	return elf_file_adopt(&target->root, fd, name, file) ?: keep(target, file);
}

static int look_for_program(struct elf_target *target, u32 tid, void *file)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	fd = open_regular(path);
	if (fd < 0)
		return fail_process(target->pid);
	fs_root_path_of(&target->root, fd, path);
	path_drop_deleted(path);
	return adopt(target, fd, path, file);
}

int elf_target_program(struct elf_target *target, struct elf_file **file)
{
	if (target->command)
		return open_path(target, target->command, file);
	if (!target->pid)
		return fail_usage("there is no program to look in; add @FILE, --pid or a COMMAND");
	return through_thread(target, look_for_program, file);
}

static int add_file(struct elf_target *target, struct elf_file *file)
{
	for (size_t i = 0; i < target->count; i++)
		if (target->files[i] == file)
			return 0;
	return array_add(&target->files, &target->count, &file, sizeof(void *));
}

static int add_missed(struct elf_target *target, const char *name)
{
	if (target->missed.count == MAX_MISSED || strings_has(&target->missed, name))
		return 0;
	return strings_add(&target->missed, "%s", name);
}

static bool has_inode(const void *data, int fd, enum map_route route)
{
	const struct map *map = data;
	struct stat status;

	return route == MAP_BY_RANGE || (!fstat(fd, &status) && status.st_ino == map->id.inode);
}

static int add_mapping(struct elf_target *target, u32 tid, struct map *map)
{
	struct elf_file *file;
	char magic[SELFMAG];
	int fd;

	if (!map->executable || *map->path != '/')
		return 0;
	map->path = fs_root_strip(&target->root, map->path);
	fd = map_open_file(map, tid, &target->root, has_inode, map);
	if (fd < 0)
		return add_missed(target, map->path);
	/* Code that was compiled as the process ran. */
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
		close(fd);
		return 0;
	}
	if (adopt(target, fd, map->path, &file))
		return add_missed(target, map->path);
	return add_file(target, file);
}

static int look_for_files(struct elf_target *target, u32 tid, void *result)
{
	struct elf_file *program;
	struct maps maps;
	struct map map;
	int err = elf_target_program(target, &program) ?: add_file(target, program);

	if (err)
		return err;
	if (!maps_open(&maps, target->pid, tid))
		return fail_process(target->pid);
	while (!err && maps_next(&maps, &map))
		err = add_mapping(target, tid, &map);
	maps_close(&maps);
	return err;
}

struct closure {
	struct elf_target *target;
	struct loader loader;
	size_t askers[ELF_MAX_FILES]; /* of each of the target's files */
	const char *sonames[ELF_MAX_FILES];
	size_t asked;
};

static int add_needed(struct closure *closure, size_t asker, const char *name)
{
	struct elf_target *target = closure->target;
	struct elf_file *chain[MAX_CHAIN], *file;
	struct loader_query query = { .name = name, .chain = chain };
	struct strings paths = { 0 };
	size_t index = target->count;
	int err;

	if (++closure->asked > MAX_NEEDED || index == ELF_MAX_FILES)
		return add_missed(target, name);
	for (size_t i = 0; i < target->count; i++)
		if (closure->sonames[i] && !strcmp(closure->sonames[i], name))
			return 0;
	for (size_t i = asker; i && query.chain_length < MAX_CHAIN - 1; i = closure->askers[i])
		chain[query.chain_length++] = target->files[i];
	chain[query.chain_length++] = target->files[0];
	err = loader_search(&closure->loader, &query, &paths);
	if (!err && (!paths.count || open_path(target, paths.items[0], &file))) {
		err = add_missed(target, name);
	} else if (!err) {
		err = add_file(target, file);
		closure->askers[index] = asker;
		closure->sonames[index] = elf_file_string(file, DT_SONAME) ?: name;
	}
	strings_deinit(&paths);
	return err;
}

/* The program that the kernel would run for the command. */
static int open_interpreted(struct elf_target *target, struct elf_file **file)
{
	char line[256], *name = line + 2;

	if (!read_line(line, sizeof(line), "%s", target->command) || strncmp(line, "#!", 2) != 0)
		return elf_target_program(target, file);
	name += strspn(name, " \t");
	name[strcspn(name, " \t")] = '\0';
	return open_path(target, name, file);
}

/* Breadth first, as the loader goes. */
static int load_command(struct elf_target *target)
{
	struct closure closure = { .target = target };
	struct strings names = { 0 };
	const Elf64_Phdr *segment;
	struct elf_file *program;
	char path[PATH_MAX] = "";
	int err = open_interpreted(target, &program) ?: add_file(target, program);

	segment = err ? NULL : elf_file_segment(program, PT_INTERP);
	if (!segment)
		return err;
	elf_file_read(program, segment->p_vaddr, path, sizeof(path) - 1);
	loader_init(&closure.loader, &target->root, 0);
	err = add_needed(&closure, 0, path) ?: loader_preloads(&closure.loader, &names);
	for (size_t i = 0; !err && i < names.count; i++)
		err = add_needed(&closure, 0, names.items[i]);
	for (size_t i = 0; !err && i < target->count; i++) {
		const char *name;
		size_t at = 0;

		while (!err && (name = elf_file_next_string(target->files[i], DT_NEEDED, &at)))
			err = add_needed(&closure, i, name);
	}
	strings_deinit(&names);
	loader_deinit(&closure.loader);
	return err;
}

int elf_target_load(struct elf_target *target)
{
	int err = 0;

	if (!target->loaded && target->pid)
		err = through_thread(target, look_for_files, NULL);
	else if (!target->loaded && target->command)
		err = load_command(target);
	target->loaded = !err;
	return err;
}

static int choose(const char *name, struct elf_file *candidate, struct elf_file **file)
{
	if (*file && *file != candidate)
		return fail("'%s' could be '%s' or '%s'; give more of the name, or a path", name,
			    (*file)->name, candidate->name);
	*file = candidate;
	return 0;
}

static bool is_named(const char *name, const char *path, bool loose)
{
	return loose ? library_name_fits(name, path) : !strcmp(name, basename(path));
}

static int find_loaded(struct elf_target *target, const char *name, struct elf_file **file)
{
	int err = 0;

	for (int loose = 0; loose < 2 && !*file; loose++)
		for (size_t i = 0; !err && i < target->count; i++) {
			struct elf_file *each = target->files[i];

			if (is_named(name, each->name, loose) ||
			    is_named(name, elf_file_string(each, DT_SONAME) ?: each->name, loose))
				err = choose(name, each, file);
		}
	return err;
}

static int find_library(struct elf_target *target, const char *name, struct elf_file **file)
{
	struct loader_query query = { name, target->files, min_u64(target->count, 1), false };
	struct strings paths = { 0 };
	struct elf_file *each;
	struct loader loader;
	int err;

	loader_init(&loader, &target->root, thread_standing_for(target->pid));
	err = loader_search(&loader, &query, &paths);
	query.loose = true;
	if (!err && !paths.count)
		err = loader_search(&loader, &query, &paths);
	for (size_t i = 0; !err && i < paths.count; i++)
		err = open_path(target, paths.items[i], &each) ?: choose(name, each, file);
	strings_deinit(&paths);
	loader_deinit(&loader);
	return err;
}

/* What a process runs matters more than what has taken its place on the disk. */
static int find_path(struct elf_target *target, const char *path, struct elf_file **file)
{
	for (size_t i = 0; i < target->count; i++)
		if (!strcmp(target->files[i]->name, path)) {
			*file = target->files[i];
			return 0;
		}
	return open_path(target, path, file);
}

int elf_target_find(struct elf_target *target, const char *name, struct elf_file **file)
{
	char path[PATH_MAX];
	int err = elf_target_load(target), fd;

	*file = NULL;
	/* A wrapper that cannot be read is just what @FILE is for. */
	if (err && target->pid)
		return err;
	if (strchr(name, '/'))
		return find_path(target, name, file);
	err = find_loaded(target, name, file);
	if (err || *file)
		return err;
	fd = fs_root_open_regular(&target->root, name);
	if (fd >= 0)
		return adopt(target, fd, name, file);
	if (errno == ENXIO || errno == EACCES)
		return open_path(target, name, file);
	err = find_library(target, name, file);
	if (err || *file)
		return err;
	if (!target->pid && !command_find(name, path))
		return open_path(target, path, file);
	return fail("no file, library or program '%s'%s; give its path", name,
		    target->pid ? " in the process or its root" : "");
}
