// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "unwind/runtime.h"

/* "void app.Log.flush(int)" */
static bool java_add_frame(struct lines *lines, const char *name)
{
	const char *end = strchr(name, '('), *start = strchr(name, ' ');

	if (!strcmp(name, "Interpreter")) {
		lines_add(lines, INTERPRETED_FRAME);
		return true;
	}
	if (!start || !end || end <= ++start)
		return false;
	/* A class that was made at run time has its address in its name. */
	for (const char *at = start; at < end; at++) {
		const char *method = memrchr(at, '.', end - at);

		if (method && strchr("/+.", *at) && !strncmp(at + 1, "0x", 2)) {
			lines_add(lines, "%.*s%.*s (java)", (int)(at - start), start,
				  (int)(end - method), method);
			return true;
		}
	}
	lines_add(lines, "%.*s (java)", (int)(end - start), start);
	return true;
}

/* Returns what follows the kind of a function's code, or NULL. */
static const char *v8_function(const char *name)
{
	static const char *const kinds[] = { "JS:",	"LazyCompile:",		"Function:",
					     "Script:", "InterpretedFunction:", "Eval:" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strncmp(name, kinds[i], strlen(kinds[i])))
			return name + strlen(kinds[i]);
	return NULL;
}

static bool v8_owns(const char *name)
{
	return v8_function(name) || !strncmp(name, "Builtin:", strlen("Builtin:"));
}

/* Takes ":NUMBER" off the end of the text before *@end. Returns 0 if it is not there. */
static unsigned long take_last_number(const char *text, const char **end)
{
	const char *colon = memrchr(text, ':', *end - text);
	unsigned long number;
	char *after;

	number = colon ? strtoul(colon + 1, &after, 10) : 0;
	if (!number || after != *end)
		return 0;
	*end = colon;
	return number;
}

/*
 * "JS:*flush /app/log.js:12:3", where the sign gives the compiler. The line is that of the
 * function's start, so it is shown only in place of a name. A name and a path may have spaces.
 */
static bool v8_add_frame(struct lines *lines, const char *name)
{
	const char *start = v8_function(name), *end = strchr(name, '\0'), *space, *file;
	unsigned long line;

	if (!start && v8_owns(name))
		lines_add(lines, "Builtins_%s (jit)", strchr(name, ':') + 1);
	if (!start)
		return v8_owns(name);
	start += *start && strchr("~^+*", *start);
	start += *start == '\'';
	line = take_last_number(start, &end);
	line = take_last_number(start, &end) ?: line;
	space = strstr(start, " /") ?: strstr(start, " file:") ?: memrchr(start, ' ', end - start);
	if (!space || space >= end)
		return false;
	file = memrchr(space, '/', end - space);
	file = (file && strncmp(space, " node:", strlen(" node:")) != 0 ? file : space) + 1;
	if (space == start)
		lines_add(lines, "<anonymous:%lu> (%.*s)", line, (int)(end - file), file);
	else
		lines_add(lines, "%.*s (%.*s)", (int)(space - start), start, (int)(end - file),
			  file);
	return true;
}

/* Returns the first @wanted outside all brackets, or NULL. */
static const char *find_outside(const char *text, const char *wanted)
{
	for (int depth = 0; *text; text++) {
		if (!depth && !strncmp(text, wanted, strlen(wanted)))
			return text;
		depth += (*text == '[' || *text == '<') - (*text == ']' || *text == '>');
	}
	return NULL;
}

static bool dotnet_owns(const char *name)
{
	return !fnmatch("* \\[*\\] *::*(*)\\[*\\]", name, 0);
}

/* "instance void [app] App.Log::Flush(int32)[OptimizedTier1]" */
static bool dotnet_add_frame(struct lines *lines, const char *name)
{
	const char *start = strstr(name, "] "), *assembly, *end;

	/* The type of the result may also end with a bracket. */
	while (start && start[2] == '[')
		start = strstr(start + 2, "] ");
	assembly = start ? memrchr(name, '[', start - name) : NULL;
	end = assembly ? find_outside(start + 2, "(") : NULL;
	if (end)
		lines_add(lines, "%.*s (%.*s)", (int)(end - start - 2), start + 2,
			  (int)(start - assembly - 1), assembly + 1);
	return end;
}

static const struct runtime runtimes[] = {
	{
		.language = "Java",
		.files = { "libjvm.so" },
		.is_hotspot = true,
		.remedy =
			"start it with -XX:+PreserveFramePointer, and have it write a map with 'jcmd PID Compiler.perfmap' or -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		.add_frame = java_add_frame,
	},
	{
		.language = "JavaScript",
		.files = { "node", "nodejs", "libnode.so*" },
		.interpreter = "InterpreterEntryTrampoline",
		.remedy =
			"start it with --perf-basic-prof --interpreted-frames-native-stack, which may be in NODE_OPTIONS",
		.owns = v8_owns,
		.add_frame = v8_add_frame,
	},
	{
		.language = ".NET",
		.files = { "libcoreclr.so" },
		.remedy =
			"start it with DOTNET_PerfMapEnabled=1, and with DOTNET_ReadyToRun=0 to name precompiled methods too",
		.owns = dotnet_owns,
		.add_frame = dotnet_add_frame,
	},
};

const struct runtime *runtime_of_file(const char *path)
{
	const char *name = basename(path);

	for (const struct runtime *at = runtimes; at < runtimes + ARRAY_SIZE(runtimes); at++)
		for (size_t i = 0; i < ARRAY_SIZE(at->files) && at->files[i]; i++)
			if (!fnmatch(at->files[i], name, 0))
				return at;
	return NULL;
}

const struct runtime *runtime_of_name(const char *name)
{
	for (const struct runtime *at = runtimes; at < runtimes + ARRAY_SIZE(runtimes); at++)
		if (at->owns && at->owns(name))
			return at;
	return NULL;
}

void runtime_add_frame(const struct runtime *runtime, struct lines *lines, const char *name)
{
	if (!runtime || !runtime->add_frame(lines, name))
		lines_add(lines, "%s (jit)", name);
}
