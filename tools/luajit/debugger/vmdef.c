// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "luajit/debugger/object.h"
#include "luajit/debugger/vmdef.h"

#define FILE_MAX	(1 << 16)
#define OP_NAME_WIDTH	6
#define SEARCH_PATH_MAX 8192

/* A list is either one string of padded names, or a table of strings. */
static void parse_list(struct strings *list, const char *text, const char *key)
{
	const char *at = strstr(text, lua_format("\n%s = ", key).text);
	size_t len;

	if (!at)
		return;
	at += strlen(key) + strlen("\n = ");
	if (*at == '"') {
		for (len = strcspn(++at, "\""); len >= OP_NAME_WIDTH; len -= OP_NAME_WIDTH) {
			strings_add(list, "%.*s", (int)min_u64(strcspn(at, " "), OP_NAME_WIDTH),
				    at);
			at += OP_NAME_WIDTH;
		}
		return;
	}
	for (at += strcspn(at, "\"}"); *at == '"'; at += strcspn(at, "\"}")) {
		len = strcspn(++at, "\"");
		strings_add(list, "%.*s", (int)len, at);
		at += len + !!at[len];
	}
}

/* Forks add builtins, so the number of a late one tells one build's file from another's. */
static bool fits(const struct vmdef *vmdef, const struct vm *vm)
{
	static const char *const samples[][2] = { { "string", "format" },
						  { "debug", "traceback" },
						  { "jit", "flush" },
						  { "ffi", "load" } };
	u64 loaded = table_object(vm, vm_registry(vm), "_LOADED", LUA_TABLE);

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		u64 library = table_object(vm, loaded, samples[i][0], LUA_TABLE);
		u64 function = table_object(vm, library, samples[i][1], LUA_FUNCTION);
		u8 id = function ? vm_u8(vm, function + LUA_FUNC_ID) : LUA_ID_LUA;

		if (id > LUA_ID_C &&
		    strcmp(vmdef_name(vmdef, VMDEF_BUILTINS, id) ?: "",
			   lua_format("%s.%s", samples[i][0], samples[i][1]).text) != 0)
			return false;
	}
	return vmdef->lists[VMDEF_BYTECODES].count == vm->op_count;
}

static bool try_file(struct vmdef *vmdef, const struct vm *vm, const char *path)
{
	static const char *const keys[VMDEF_LISTS] = { "bcnames", "irnames", "irfpm",
						       "irfield", "ircall",  "ffnames" };
	size_t size;
	char *text = read_and_close(fs_root_open_regular(&vm->target->root, path), FILE_MAX, &size);

	if (!text)
		return false;
	for (int i = 0; i < VMDEF_LISTS; i++)
		parse_list(&vmdef->lists[i], text, keys[i]);
	free(text);
	if (fits(vmdef, vm))
		return true;
	vmdef_deinit(vmdef);
	return false;
}

static bool try_share(struct vmdef *vmdef, const struct vm *vm, const char *prefix)
{
	DIR *share = fs_root_open_folder(&vm->target->root, lua_format("%s/share", prefix).text);
	struct dirent **entries = NULL;
	bool found = false;
	int count;

	if (!share)
		return false;
	/* In order, so that of two that fit the same one is always taken. */
	count = scandirat(dirfd(share), ".", &entries, NULL, alphasort);
	closedir(share);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!found && !strncmp(name, "luajit", strlen("luajit")))
			found = try_file(
				vmdef, vm,
				lua_format("%s/share/%s/jit/vmdef.lua", prefix, name).text);
		free(entries[i]);
	}
	free(entries);
	return found;
}

/* Installed, the file is under PREFIX/share; in a build tree, it is beside the program. */
static bool try_near(struct vmdef *vmdef, const struct vm *vm, const char *program)
{
	struct lua_text folder = lua_format("%s", program);
	char *slash;

	for (int up = 0; up < 4 && (slash = strrchr(folder.text, '/')); up++) {
		*slash = '\0';
		if (try_file(vmdef, vm, lua_format("%s/jit/vmdef.lua", folder.text).text) ||
		    try_share(vmdef, vm, folder.text))
			return true;
	}
	return false;
}

static void try_search_path(struct vmdef *vmdef, const struct vm *vm)
{
	u64 loaded = table_object(vm, vm_registry(vm), "_LOADED", LUA_TABLE);
	u64 path = table_object(vm, table_object(vm, loaded, "package", LUA_TABLE), "path",
				LUA_STRING);
	char *copy, *rest, *pattern, *mark;
	const char *bytes;
	u32 len;

	if (!path)
		return;
	bytes = string_bytes(vm, path, &len);
	copy = strndup(bytes, min_u64(len, SEARCH_PATH_MAX));
	for (rest = copy; (pattern = strsep(&rest, ";"));) {
		mark = strchr(pattern, '?');
		if (!mark || *pattern != '/')
			continue;
		*mark = '\0';
		if (try_file(vmdef, vm, lua_format("%sjit/vmdef%s", pattern, mark + 1).text))
			break;
	}
	free(copy);
}

/* The tool's root stands for that of a core only if it holds the very program. */
static bool is_own_root(struct target *target, const struct map *program)
{
	int fd;

	if (target->pid)
		return true;
	fd = program ? target_open_file(target, program) : -1;
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

void vmdef_init(struct vmdef *vmdef, const struct vm *vm)
{
	const struct map *program = target_file(vm->target, vm_code(vm));

	*vmdef = (struct vmdef){ 0 };
	if (!is_own_root(vm->target, program))
		return;
	if (!program || !try_near(vmdef, vm, program->path))
		try_search_path(vmdef, vm);
}

void vmdef_deinit(struct vmdef *vmdef)
{
	for (int i = 0; i < VMDEF_LISTS; i++)
		strings_deinit(&vmdef->lists[i]);
	*vmdef = (struct vmdef){ 0 };
}

const char *vmdef_name(const struct vmdef *vmdef, enum vmdef_list list, unsigned int number)
{
	return number < vmdef->lists[list].count ? vmdef->lists[list].items[number] : NULL;
}
