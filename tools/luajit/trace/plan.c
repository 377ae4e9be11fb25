// SPDX-License-Identifier: GPL-2.0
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

/* Sets *@library to what follows the line, or to NULL. */
static int lua_pattern_parse(struct lua_pattern *pattern, const char *typed, const char **library)
{
	char *text = strdup(typed), *line = text, *mark;
	u64 number = 0;

	*pattern = (struct lua_pattern){ .typed = typed, .file = text };
	if (!text)
		return fail_memory();
	/* A chunk's name may hold a colon, as content_by_lua(nginx.conf:17) does. */
	if (strcmp(text, "*") != 0 && strncmp(text, "*@", 2) != 0) {
		line = strrchr(text, ':');
		if (line)
			*line++ = '\0';
	}
	mark = line ? strchr(line, '@') : NULL;
	*library = mark ? typed + (mark + 1 - text) : NULL;
	if (mark)
		*mark = '\0';
	pattern->any_line = line && !strcmp(line, "*");
	if (!*text || !line || (mark && !mark[1]) ||
	    (!pattern->any_line && (!parse_u64(line, &number) || number > UINT32_MAX)))
		return fail_usage(
			"--lua-func '%s': give FILE:LINE, where the function begins, or FILE:* or *",
			typed);
	pattern->line = number;
	return 0;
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

void lua_plan_narrow(const struct lua_plan *plan, struct trace_request *request)
{
	for (size_t i = 0; i < plan->nr_patterns; i++) {
		if (plan->patterns[i].any_line || i == IOTRACE_MAX_LINES) {
			request->nr_lines = 0;
			return;
		}
		request->lines[request->nr_lines++] = plan->patterns[i].line;
	}
}

int lua_plan_arm(const struct lua_plan *plan, struct armed *armed, bool with_stacks)
{
	for (size_t i = 0; i < plan->nr_libraries; i++) {
		const struct lua_library *library = &plan->libraries[i];
		const struct site_request *batch[INTERPRETER_SITES];
		struct site_request sites[INTERPRETER_SITES];

		for (size_t at = 0; at < interpreter_cpu.count; at++) {
			sites[at] = (struct site_request){ .offset = library->sites[at].offset,
							   .lua = library->sites[at].event };
			sites[at].with_stacks = with_stacks &&
						(sites[at].lua == IOTRACE_LUA_ENTRY ||
						 sites[at].lua == IOTRACE_LUA_VARARG_ENTRY);
			batch[at] = &sites[at];
		}
		if (armed_add(armed, library->file, batch, interpreter_cpu.count))
			return ERR_FAILED;
	}
	return 0;
}
