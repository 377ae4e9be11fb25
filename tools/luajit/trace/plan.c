// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"
#include "luajit/trace/plan.h"

#define USUAL_LIBRARY "libluajit-5.1.so.2"

/* Returns 1 if @file has an interpreter, 0 or an error. */
static int lua_plan_add(struct lua_plan *plan, const struct elf_file *file)
{
	struct lua_library library = { .file = file };
	int ret;

	for (size_t i = 0; i < plan->nr_libraries; i++)
		if (plan->libraries[i].file->dev == file->dev &&
		    plan->libraries[i].file->inode == file->inode)
			return 1;
	ret = interpreter_find(file, library.sites);
	if (ret <= 0)
		return ret;
	return array_add(&plan->libraries, &plan->nr_libraries, &library, sizeof(library)) ?: 1;
}

static int lua_plan_search(struct lua_plan *plan, struct elf_target *target, const char *typed,
			   const char *library)
{
	struct elf_file *file;
	int ret;

	if (library) {
		ret = elf_target_find(target, library, &file) ?: lua_plan_add(plan, file);
		return ret   ?:
			       fail("%s holds no LuaJIT 2.1; name its library or its program",
				    library);
	}
	if (!target->pid && !target->command)
		return fail_usage(
			"'%s' does not say where to look; add @LIBRARY, --pid or a COMMAND", typed);
	ret = elf_target_load(target);
	for (size_t i = 0; i < target->count && !ret; i++)
		if (!i || strcasestr(basename(target->files[i]->name), "lua"))
			ret = lua_plan_add(plan, target->files[i]);
	/* nginx loads it only once it has read its configuration. */
	if (!ret && target->command && !elf_target_find(target, USUAL_LIBRARY, &file))
		ret = lua_plan_add(plan, file);
	if (!ret && target->command)
		return fail(
			"found no LuaJIT 2.1 in %s or its libraries; name it, as in '*@/usr/bin/luajit'",
			target->command);
	return ret ?: fail("found no LuaJIT 2.1 in process %u; give one that runs it", target->pid);
}

static bool is_name_glob(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((u8)*at) && !strchr("_*?[]!-", *at) && (u8)*at < 0x80)
			return false;
	return *text && !isdigit((u8)*text) && *text != '-';
}

/* Sets *@library to what follows the line or the name, or to NULL. */
static int lua_pattern_parse(struct lua_pattern *pattern, const char *typed, const char **library)
{
	/* A chunk's name may hold a colon, as content_by_lua(nginx.conf:17) does. */
	const char *colon = strncmp(typed, "*@", 2) != 0 ? strrchr(typed, ':') : NULL;
	const char *mark = strchr(colon ?: typed, '@');
	int len = (int)(mark ? (size_t)(mark - typed) : strlen(typed));
	u64 number = 0;
	char *last;

	*pattern = (struct lua_pattern){ .typed = typed };
	*library = mark ? mark + 1 : NULL;
	if (asprintf(&pattern->file, "%s%.*s", colon ? "" : "*:", len, typed) < 0) {
		pattern->file = NULL;
		return fail_memory();
	}
	last = pattern->file + (colon ? colon - typed : 1);
	*last++ = '\0';
	pattern->any_line = !strcmp(last, "*");
	pattern->name = !pattern->any_line && is_name_glob(last) ? last : NULL;
	if (!*pattern->file || (mark && !mark[1]) ||
	    (!pattern->any_line && !pattern->name &&
	     (!colon || !parse_u64(last, &number) || number >= IOTRACE_LUA_EVERY_LINE)))
		return fail_usage(
			"--lua-func '%s': give FILE:LINE, FILE:NAME, FILE:*, NAME or *, where NAME is as in a traceback, with no table before it",
			typed);
	pattern->line = number;
	return 0;
}

static bool lua_pattern_has_line(const struct lua_pattern *pattern)
{
	return !pattern->any_line && !pattern->name;
}

int lua_plan_init(struct lua_plan *plan, const struct strings *typed, const u32 *pids,
		  size_t nr_pids, const char *command)
{
	const char *library;
	int err;

	*plan = (struct lua_plan){ 0 };
	if (!typed->count)
		return 0;
	plan->patterns = calloc(typed->count, sizeof(*plan->patterns));
	if (!plan->patterns)
		return fail_memory();
	err = targets_init(&plan->targets, pids, nr_pids, command);
	for (size_t i = 0; i < typed->count && err >= 0; i++) {
		err = lua_pattern_parse(&plan->patterns[plan->nr_patterns++], typed->items[i],
					&library);
		for (size_t at = 0; at < plan->targets.count && err >= 0; at++)
			err = lua_plan_search(plan, &plan->targets.items[at], typed->items[i],
					      library);
	}
	return err < 0 ? err : 0;
}

void lua_plan_deinit(struct lua_plan *plan)
{
	for (size_t i = 0; i < plan->nr_patterns; i++)
		free(plan->patterns[i].file);
	free(plan->patterns);
	targets_deinit(&plan->targets);
	free(plan->libraries);
}

void lua_plan_narrow(struct lua_plan *plan, struct trace_request *request)
{
	bool wants_others = false;

	for (size_t i = 0; i < plan->nr_patterns; i++) {
		struct lua_pattern *pattern = &plan->patterns[i];

		if (!lua_pattern_has_line(pattern) || request->nr_lines == IOTRACE_MAX_LINES - 1) {
			wants_others = true;
			continue;
		}
		pattern->line_bit = 1ULL << request->nr_lines;
		request->lines[request->nr_lines++] = pattern->line;
	}
	if (wants_others && request->nr_lines)
		request->lines[request->nr_lines++] = IOTRACE_LUA_EVERY_LINE;
}

bool lua_plan_sees_ends(const struct lua_plan *plan, const struct module *module)
{
	for (size_t i = 0; i < plan->nr_libraries; i++)
		if (plan->libraries[i].sites[0].event == IOTRACE_LUA_NONE)
			return false;
	return module->features & IOTRACE_FEATURE_LUA_ENDS;
}

/* The ends are armed first, so that no tail call is seen whose end could not be. */
int lua_plan_arm(const struct lua_plan *plan, struct armed *armed, bool with_stacks)
{
	size_t first = lua_plan_sees_ends(plan, armed->module) ? 0 : INTERPRETER_ENDS;
	size_t count = INTERPRETER_ENDS + interpreter_cpu.count;

	for (size_t i = 0; i < plan->nr_libraries; i++) {
		const struct lua_library *library = &plan->libraries[i];
		const struct site_request *batch[INTERPRETER_SITES];
		struct site_request sites[INTERPRETER_SITES];

		for (size_t at = first; at < count; at++) {
			sites[at] = (struct site_request){ .offset = library->sites[at].offset,
							   .lua = library->sites[at].event };
			sites[at].with_stacks = with_stacks &&
						(sites[at].lua == IOTRACE_LUA_ENTRY ||
						 sites[at].lua == IOTRACE_LUA_VARARG_ENTRY);
			batch[at] = &sites[at];
		}
		if (armed_add(armed, library->file, batch + first, count - first))
			return ERR_FAILED;
	}
	return 0;
}
