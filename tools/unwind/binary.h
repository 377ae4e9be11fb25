/* SPDX-License-Identifier: GPL-2.0 */
/* All that unwinding needs of one file, which is not kept open. */
#ifndef UNWIND_BINARY_H
#define UNWIND_BINARY_H

#include "elf/file.h"
#include "unwind/address_space.h"
#include "unwind/question.h"

/* An address that a stack has passed through. */
struct location {
	u64 key; /* its offset in the file */
	UT_hash_handle hh;
	char *text; /* its frames */
	size_t len;
	bool is_named;
	struct rules rules;
	struct rule_op ops[];
};

struct code_range;

struct binary {
	struct binary_key key;
	UT_hash_handle hh;
	char *name;
	Elf64_Phdr *segments; /* of code */
	size_t nr_segments;
	struct code_range *functions;
	size_t nr_functions;
	u64 signal_return; /* the address of stack_cpu.signal_return, or 0 */
	struct images images;
	const struct download *awaited; /* see struct elf_file */
	size_t split_bytes;		/* of the .dwo files that workers were given */
	struct location *locations;
	size_t bytes; /* roughly */
};

/* Owns @fd. A file that is no use gives a binary that knows nothing. */
int binary_create(const struct fs_root *root, int fd, const char *name, struct binary **binary);
void binary_destroy(struct binary *binary);

/* Whether debug data has come since it was made, so that a new one would know more. */
static inline bool binary_is_outdated(const struct binary *binary)
{
	return download_path(binary->awaited);
}

/* Opens the binary's file again, as locate_file() does, so that others can be sought from it. */
struct binary_locator {
	int (*open)(const void *data, struct fs_root *root);
	const void *data;
};

/* @location lasts until the next call. */
int binary_location(struct binary *binary, struct worker *worker,
		    const struct binary_locator *locator, u64 offset,
		    const struct location **location);

#endif
