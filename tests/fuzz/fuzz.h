/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers share. Any result will do, except a crash, a hang or a sanitizer's report. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "elf/file.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

struct memory_file {
	int fd;
	char path[32];
};

/* The same file each time, with new contents. */
static inline struct memory_file *file_with(const void *data, size_t size)
{
	static struct memory_file file;

	if (!*file.path) {
		file.fd = memfd_create("input", 0);
		snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	}
	if (ftruncate(file.fd, 0) || pwrite(file.fd, data, size, 0) != (ssize_t)size)
		abort();
	return &file;
}

/* Runs a subcommand on @line, whose words have spaces between, and then @last. */
static inline void run(const struct subcommand *sub, const char *line, const char *last)
{
	char *copy = strdup(line), *rest = copy, *argv[32] = { (char *)sub->name };
	struct options options;
	int argc = 1;

	while (rest)
		argv[argc++] = strsep(&rest, " ");
	argv[argc++] = (char *)last;
	if (!options_parse(&options, sub, argc, argv))
		sub->run(&options);
	out_flush(out_stdout());
	options_deinit(&options);
	free(copy);
}

/* NULL if it is refused. */
static inline struct elf_file *elf_with(const u8 *data, size_t size)
{
	static struct fs_root root;
	static bool ready;
	struct elf_file *file;

	if (!ready && !fs_root_init(&root, 0))
		abort();
	ready = true;
	return elf_file_adopt(&root, dup(file_with(data, size)->fd), "input", &file) ? NULL : file;
}

#endif
