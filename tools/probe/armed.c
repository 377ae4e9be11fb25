// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "base/text.h"
#include "elf/cpu.h"
#include "probe/armed.h"
#include "sys/tasks.h"

void armed_warn_of_debuggers(void)
{
	char line[16];

	if (cpu.steps_warn && read_line(line, sizeof(line), "/proc/sys/kernel/panic_on_warn") &&
	    *line != '0')
		say("with kernel.panic_on_warn set, this kernel panics if a debugger single-steps a thread that has been probed; restart the program before you debug it");
}

static int armed_explain(const struct link *link, const struct elf_file *file)
{
	switch (link->error) {
	case EBUSY:
		return fail(
			"cannot probe %s now: %s is stuck with its memory map locked, and the kernel would stop every fork() until it goes on; try again then, or trace only disks",
			file->name, task_describe(link->cookie).text);
	case ESTALE:
		return fail("cannot probe %s: it is being written; try again when that is done",
			    file->name);
	case ETXTBSY:
		return fail(
			"cannot probe %s: a trace of its earlier contents has yet to remove its breakpoints; 'iotracectl status' says what that waits for",
			file->name);
	case EINVAL:
		return fail(
			"cannot probe %s: %s; another tracer may hold the same site in another way, or its file system may not allow probes",
			file->name, error_text());
	default:
		return fail("cannot probe %s: %s", file->name, error_text());
	}
}

int armed_add(struct armed *armed, const struct elf_file *file,
	      const struct site_request *const *sites, size_t count)
{
	/* From its first PROBE on, the module watches the file. */
	if (elf_file_has_changed(file))
		return fail("cannot probe %s: it has changed since it was read; try again",
			    file->name);
	if (module_probe(armed->module, armed->id, file->fd, sites, count))
		return armed_explain(&armed->module->link, file);
	if (armed->count && armed->files[armed->count - 1] == file)
		return 0;
	return array_add(&armed->files, &armed->count, &file, sizeof(const struct elf_file *));
}

int armed_tell(const struct armed *armed, struct stream *stream,
	       const struct iotrace_rec_changed *changed)
{
	const char *name = "a file";
	char text[IOTRACE_NOTE_SIZE];

	for (size_t i = 0; i < armed->count; i++)
		if (armed->files[i]->fd == (int)changed->fd)
			name = armed->files[i]->name;
	snprintf(
		text, sizeof(text), "%.800s changed: %s", name,
		changed->change == IOTRACE_CHANGE_WRITTEN ?
			"it was opened for writing, so its probes were removed; start a new trace to follow it" :
			"it was replaced, renamed or deleted; processes that have it are still traced, but a new file of that name is not");
	return stream_say(stream, changed->rec.time_ns, text);
}

void armed_deinit(struct armed *armed)
{
	free(armed->files);
}
