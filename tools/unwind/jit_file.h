/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows a file in which a process lists the code that it makes: a perf map, which has lines of
 * text, or a jitdump file, whose records have times. Either may hold anything, and may end in the
 * midst of an entry.
 */
#ifndef UNWIND_JIT_FILE_H
#define UNWIND_JIT_FILE_H

#include "unwind/jit_code.h"

enum jit_format {
	JIT_PERF_MAP,
	JIT_DUMP,
};

/* Zeroed, nothing has been read. */
struct jit_file {
	struct jit_code code;
	bool is_refused; /* it is damaged or too large, and so names nothing */
	bool has_times;
	u64 dev, inode, size, modified_ns; /* at the last look */
	u64 offset;			   /* of the first entry that has not been read */
	u64 digest;			   /* of the bytes just before that */
	u64 rest_until_ns;		   /* it is not read from its start again before this */
};

/*
 * Reads what has been added to @fd, or all of it if that has been rewritten. A file that
 * @is_snapshot is rewritten whenever it changes. Stacks from before @since_ns are not to come.
 */
void jit_file_read(struct jit_file *file, enum jit_format format, int fd, bool is_snapshot,
		   u64 since_ns);
void jit_file_deinit(struct jit_file *file);

#endif
