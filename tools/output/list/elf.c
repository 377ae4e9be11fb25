// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "elf/target.h"
#include "output/list/list.h"

void list_begin_row(struct listing *listing, const struct elf_file *file, const char *heading)
{
	if (listing->format == FORMAT_TEXT && file != listing->last_file) {
		out_string(listing->out, listing->rows ? "\n# " : "# ");
		out_text(listing->out, file->name, 0);
		out_printf(listing->out, "\n%s", heading);
	}
	listing->last_file = file;
	listing->rows++;
}

void list_json_address(struct json *json, const char *key, u64 address)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%llx", address);
	json_string(json, key, text);
}

/* One damaged library does not hide the others. */
static int list_process(struct listing *listing, const struct list_kind *kind,
			struct elf_target *target)
{
	int err = elf_target_load(target);

	if (err)
		return err;
	for (size_t i = 0; i < target->count; i++)
		if (kind->list(listing, target->files[i]))
			say("%s", error_text());
	if (target->missed.count)
		say("left out %s, which cannot be read; a deleted file needs root",
		    strings_summary(&target->missed));
	return 0;
}

/* Having nothing to list is no failure, but a glob that matches nothing is. */
static int report_no_rows(const struct listing *listing, const struct list_kind *kind,
			  const char *subject)
{
	bool near = listing->near.count;
	const char *hint = listing->hint ?: "see the errors above";

	if (listing->glob)
		return fail("no %s in %s matches '%s'; %s%s%s%s", kind->noun, subject,
			    listing->glob, near ? "near names are " : "",
			    near ? strings_summary(&listing->near) : "", near ? "; " : "", hint);
	say("no %s in %s; %s", kind->noun, subject, hint);
	return 0;
}

int list_elf(struct listing *listing, const struct list_kind *kind, u32 process, const char *name)
{
	char subject[PATH_MAX];
	struct elf_target target;
	struct elf_file *file;
	int err = elf_target_init(&target, process, NULL);

	if (!err && process) {
		snprintf(subject, sizeof(subject), "process %u", process);
		err = list_process(listing, kind, &target);
	} else if (!err) {
		snprintf(subject, sizeof(subject), "'%s'", name);
		err = elf_target_find(&target, name, &file) ?: kind->list(listing, file);
	}
	if (!err && !listing->rows)
		err = report_no_rows(listing, kind, subject);
	strings_deinit(&listing->near);
	elf_target_deinit(&target);
	return err;
}
