/* SPDX-License-Identifier: GPL-2.0 */
/* What can be traced: disks, and the USDT probes and functions of ELF files. */
#ifndef OUTPUT_LIST_LIST_H
#define OUTPUT_LIST_LIST_H

#include "base/json.h"
#include "elf/file.h"
#include "event/fields.h"

/* Zero it, then set the first three. */
struct listing {
	struct out *out;
	enum format format;
	const char *glob; /* or NULL */
	size_t rows;
	const struct elf_file *last_file; /* of the last row */

	/* For the message, if there are no rows. */
	struct strings near;
	const char *hint;
};

struct list_kind {
	const char *noun;
	int (*list)(struct listing *listing, struct elf_file *file);
};

extern const struct list_kind list_usdt, list_funcs;

/* Lists every file of @process, or if that is 0, the program or library @name. */
int list_elf(struct listing *listing, const struct list_kind *kind, u32 process, const char *name);
int list_disks(struct out *out, enum format format);

/* For the kinds. */

/* Counts a row. In text, a file's first row comes after its name and @heading. */
void list_begin_row(struct listing *listing, const struct elf_file *file, const char *heading);
void list_json_address(struct json *json, const char *key, u64 address);

#endif
