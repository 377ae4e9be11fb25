// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "elf/cpu.h"
#include "elf/loader.h"

#define MAX_TEXT_SIZE (16U << 20)
#define MAX_TRIES     (1U << 18)
#define MAX_FITS      32

#define CACHE_MAGIC	"glibc-ld.so.cache1.1"
#define CACHE_HEAD_SIZE 48
/* In an entry's capabilities: it is in a subfolder of glibc-hwcaps. */
#define CACHE_IN_LEVEL (1ULL << 62)

#define LEVELS_FOLDER "/glibc-hwcaps/"

struct cache_entry {
	u32 flags;
	u32 name; /* this and the path count from the magic */
	u32 path;
	u32 unused;
	u64 capabilities;
};

static char *copy_variable(u32 pid, const char *name)
{
	size_t size, len = strlen(name);
	char path[32], *all, *value;

	if (!pid) {
		value = getenv(name);
		return value ? strdup(value) : NULL;
	}
	snprintf(path, sizeof(path), "/proc/%u/environ", pid);
	all = read_and_close(open(path, O_RDONLY | O_CLOEXEC), MAX_TEXT_SIZE, &size);
	value = NULL;
	for (size_t at = 0; !value && at < size; at += strlen(all + at) + 1)
		if (!strncmp(all + at, name, len) && all[at + len] == '=')
			value = strdup(all + at + len + 1);
	free(all);
	return value;
}

void loader_init(struct loader *loader, const struct fs_root *root, u32 pid)
{
	*loader = (struct loader){
		.root = root,
		.library_path = copy_variable(pid, "LD_LIBRARY_PATH"),
		.preload = copy_variable(pid, "LD_PRELOAD"),
		.tries_left = MAX_TRIES,
	};
	loader->cache = read_and_close(fs_root_open_regular(root, "/etc/ld.so.cache"),
				       MAX_TEXT_SIZE, &loader->cache_size);
}

void loader_deinit(struct loader *loader)
{
	free(loader->library_path);
	free(loader->preload);
	free(loader->cache);
}

static int add_words(struct strings *names, const char *text)
{
	int err = 0;

	while (!err && text && *text) {
		size_t len = strcspn(text, " :\t\n");

		if (len)
			err = strings_add(names, "%.*s", (int)len, text);
		text += len ?: 1;
	}
	return err;
}

int loader_preloads(const struct loader *loader, struct strings *names)
{
	size_t size;
	char *text = read_and_close(fs_root_open_regular(loader->root, "/etc/ld.so.preload"),
				    MAX_TEXT_SIZE, &size);
	int err = add_words(names, loader->preload) ?: add_words(names, text);

	free(text);
	return err;
}

bool library_name_fits(const char *name, const char *path)
{
	const char *rest = basename(path);

	if (strncmp(rest, name, strlen(name)) != 0)
		return false;
	rest += strlen(name);
	if (strstr(name, ".so"))
		return !*rest || (*rest == '.' && isdigit((u8)rest[1]));
	/* As in libc-2.31.so. */
	if (*rest == '-' && isdigit((u8)rest[1]))
		rest = strstr(rest, ".so") ?: rest;
	return !*rest || !strcmp(rest, ".so") || !strncmp(rest, ".so.", 4);
}

struct search {
	struct loader *loader;
	const struct loader_query *query;
	struct strings *paths;
	int err;
};

static bool is_over(const struct search *search)
{
	return search->err || search->paths->count || !search->loader->tries_left;
}

static bool take_try(struct loader *loader)
{
	if (!loader->tries_left)
		return false;
	loader->tries_left--;
	return true;
}

/* As the loader does, passes over a file that is for another processor. */
static void try_file(struct search *search, const char *path)
{
	struct elf_file *file;

	if (search->err || search->paths->count == MAX_FITS || !take_try(search->loader) ||
	    elf_file_open(search->loader->root, path, &file))
		return;
	elf_file_close(file);
	search->err = strings_add(search->paths, "%s", path);
}

static void try_in(struct search *search, const char *folder, const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX)
		try_file(search, path);
}

static void try_folder_itself(struct search *search, const char *folder)
{
	const struct dirent *entry;
	DIR *listing;

	try_in(search, folder, search->query->name);
	if (!search->query->loose || is_over(search))
		return;
	listing = fs_root_open_folder(search->loader->root, folder);
	if (!listing)
		return;
	while (take_try(search->loader) && (entry = readdir(listing)))
		if (library_name_fits(search->query->name, entry->d_name))
			try_in(search, folder, entry->d_name);
	closedir(listing);
}

static void try_folder(struct search *search, const char *folder)
{
	char path[PATH_MAX];

	for (const char *const *level = cpu_levels(); *level && !is_over(search); level++)
		if (snprintf(path, sizeof(path), "%s" LEVELS_FOLDER "%s", folder, *level) <
		    PATH_MAX)
			try_folder_itself(search, path);
	if (!is_over(search))
		try_folder_itself(search, folder);
}

/* The length of $NAME or ${NAME} at @text, or 0. */
static size_t token_length(const char *text, const char *name)
{
	size_t len = strlen(name);

	if (*text != '$')
		return 0;
	if (text[1] == '{')
		return !strncmp(text + 2, name, len) && text[2 + len] == '}' ? len + 3 : 0;
	return !strncmp(text + 1, name, len) && !isalnum((u8)text[1 + len]) ? len + 1 : 0;
}

/* The loader follows links to the program, and not to a library. */
static void origin_of(const struct elf_file *file, char *origin)
{
	char *slash;

	if (file->is_program)
		fs_root_path_of(file->root, file->fd, origin);
	else
		snprintf(origin, PATH_MAX, "%s", file->name);
	slash = strrchr(origin, '/');
	if (slash)
		*slash = '\0';
	else
		snprintf(origin, PATH_MAX, ".");
}

/* Expands @text up to its first colon, with $LIB as @lib up to its own. */
static bool expand(const char *text, const struct elf_file *owner, const char *lib, char *to)
{
	char origin[PATH_MAX];
	size_t len = 0;

	while (*text && *text != ':' && len < PATH_MAX) {
		size_t of_origin = owner ? token_length(text, "ORIGIN") : 0;
		size_t of_platform = token_length(text, "PLATFORM");
		size_t of_lib = token_length(text, "LIB");

		if (of_origin)
			origin_of(owner, origin);
		if (of_origin || of_platform)
			len += snprintf(to + len, PATH_MAX - len, "%s",
					of_origin ? origin : cpu.platform);
		else if (of_lib)
			len += snprintf(to + len, PATH_MAX - len, "%.*s", (int)strcspn(lib, ":"),
					lib);
		else
			to[len++] = *text;
		text += (of_origin + of_platform + of_lib) ?: 1;
	}
	if (len >= PATH_MAX)
		return false;
	if (!len)
		to[len++] = '.';
	to[len] = '\0';
	return true;
}

static const char *next_in_list(const char *list)
{
	list = strchr(list, ':');
	return list ? list + 1 : NULL;
}

static void try_list(struct search *search, const char *list, const struct elf_file *owner,
		     void (*attempt)(struct search *search, const char *path))
{
	char path[PATH_MAX];

	for (list = list && *list ? list : NULL; list; list = next_in_list(list))
		for (const char *lib = cpu.lib_token; lib; lib = next_in_list(lib)) {
			if (is_over(search) || !take_try(search->loader))
				return;
			if (expand(list, owner, lib, path))
				attempt(search, path);
			if (!memmem(list, strcspn(list, ":"), "LIB", 3))
				break;
		}
}

/* @level is NULL for the libraries that suit any processor. */
static bool is_of_level(const struct cache_entry *entry, const char *path, const char *level)
{
	char folder[64];

	if (!level)
		return !entry->capabilities;
	snprintf(folder, sizeof(folder), LEVELS_FOLDER "%s/", level);
	return (entry->capabilities & CACHE_IN_LEVEL) && strstr(path, folder);
}

static void try_cache(struct search *search, const char *level)
{
	const struct loader *loader = search->loader;
	const struct loader_query *query = search->query;
	struct cache_entry entry;
	Elf_Data cache = { 0 };
	const char *start;
	u32 count;

	if (!loader->cache || is_over(search))
		return;
	/* A table in an older format may come first. */
	cache.d_buf = memmem(loader->cache, loader->cache_size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	start = cache.d_buf;
	cache.d_size = start ? loader->cache + loader->cache_size - start : 0;
	if (!start || cache.d_size < CACHE_HEAD_SIZE)
		return;
	memcpy(&count, start + strlen(CACHE_MAGIC), sizeof(count));
	count = min_u64(count, (cache.d_size - CACHE_HEAD_SIZE) / sizeof(entry));
	for (size_t i = 0; i < count && (query->loose || !is_over(search)); i++) {
		const char *name, *path;

		memcpy(&entry, start + CACHE_HEAD_SIZE + i * sizeof(entry), sizeof(entry));
		name = elf_string_at(&cache, entry.name);
		path = elf_string_at(&cache, entry.path);
		if (name && path && entry.flags == cpu.cache_flags &&
		    is_of_level(&entry, path, level) &&
		    (query->loose ? library_name_fits(query->name, name) :
				    !strcmp(query->name, name)))
			try_file(search, path);
	}
}

int loader_search(struct loader *loader, const struct loader_query *query, struct strings *paths)
{
	const struct elf_file *asker = query->chain_length ? query->chain[0] : NULL;
	const struct elf_file *program = asker ? query->chain[query->chain_length - 1] : NULL;
	const char *runpath = asker ? elf_file_string(asker, DT_RUNPATH) : NULL;
	struct search search = { loader, query, paths, 0 };

	if (strchr(query->name, '/')) {
		try_list(&search, query->name, asker, try_file);
		return search.err;
	}
	for (size_t i = 0; !runpath && i < query->chain_length; i++)
		if (!elf_file_string(query->chain[i], DT_RUNPATH))
			try_list(&search, elf_file_string(query->chain[i], DT_RPATH),
				 query->chain[i], try_folder);
	try_list(&search, loader->library_path, program, try_folder);
	try_list(&search, runpath, asker, try_folder);
	for (const char *const *level = cpu_levels(); *level; level++)
		try_cache(&search, *level);
	try_cache(&search, NULL);
	try_list(&search, cpu.library_path, NULL, try_folder);
	return search.err;
}
