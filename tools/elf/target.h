/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is to be traced, and its files: a running process, a command that has not been run,
 * or nothing. No program is ever run. The target owns every file that it gives out, gives
 * the same pointer however a file is reached, and must not be moved.
 */
#ifndef ELF_TARGET_H
#define ELF_TARGET_H

#include "base/text.h"
#include "elf/file.h"

/* Any more are counted as missed. */
#define ELF_MAX_FILES 4096

struct elf_target {
	/* After elf_target_load(): the program, if it is ELF, and then its libraries. */
	struct elf_file **files;
	size_t count;
	struct strings missed; /* libraries that could not be found or opened: warn of them */

	u32 pid;
	char *command; /* its path, as execvp() would find it */
	struct fs_root root;
	struct elf_file **opened;
	size_t opened_count;
	bool loaded;
};

/* With @pid 0 and @command NULL there is no target. Call elf_target_deinit() in either case. */
int elf_target_init(struct elf_target *target, u32 pid, const char *command);
void elf_target_deinit(struct elf_target *target);

/* Fails if there is no target, or if it is a script or otherwise refused. */
int elf_target_program(struct elf_target *target, struct elf_file **file);

/*
 * Fills in files: what a process has mapped, or what the loader would load for a command.
 * For a script, that is its interpreter's.
 */
int elf_target_load(struct elf_target *target);

/*
 * Finds the FILE of @FILE. With a slash it is a path in the target's root, from its working
 * folder. Else it is a name, whose ".so" and version may be left off: first of one of the
 * target's files, then in its working folder, then on the loader's path, and last, unless
 * the target is a process, on PATH. A name that fits several files is refused.
 */
int elf_target_find(struct elf_target *target, const char *name, struct elf_file **file);

#endif
