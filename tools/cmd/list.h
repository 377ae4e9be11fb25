/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of 'list' that look into ELF files. */
#ifndef CMD_LIST_H
#define CMD_LIST_H

#include "base/json.h"
#include "cmd/options.h"
#include "elf/file.h"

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

/* Counts a row. In text, a file's first row comes after its name and @heading. */
void list_begin_row(struct listing *listing, const struct elf_file *file, const char *heading);
void list_json_address(struct json *json, const char *key, u64 address);

int list_usdt_in(struct listing *listing, struct elf_file *file);
int list_funcs_in(struct listing *listing, struct elf_file *file);

int list_disks(struct out *out, enum format format);

#endif
