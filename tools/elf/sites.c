// SPDX-License-Identifier: GPL-2.0
/* The part of sites.h that decodes nothing. */
#include <fnmatch.h>
#include <stdlib.h>

#include "elf/sites.h"

/* Unwinders know these by their bytes, or they run between stacks or in the midst of others. */
static const char *const never_probed[] = {
	"__restore_rt",		 "runtime.sigreturn*", "runtime.sigtramp*", "runtime.cgoSigtramp*",
	"runtime.asyncPreempt*", "runtime.morestack*", "runtime.goexit",    "runtime.goexit.abi0",
	"runtime.duff*",	 "runtime.text",
};

const char *elf_sites_refusal(const struct elf_functions *functions,
			      const struct elf_function *function)
{
	const struct elf_frame *frame = elf_frames_at(&functions->frames, function->address);

	if (function->is_resolver)
		return "is an IFUNC, which only chooses among variants";
	/* The kernel would run the instruction as it is in the file. */
	if (functions->file->patches_text)
		return "is in a file whose code the loader patches; build that with -fPIC";
	if (!elf_file_locate_code(functions->file, function->address, 1, NULL))
		return "is in writable code";
	if (frame && frame->is_signal)
		return "returns from signal handlers";
	for (size_t i = 0; i < ARRAY_SIZE(never_probed); i++)
		if (!fnmatch(never_probed[i], function->name, 0))
			return "is a part of the runtime that is unsafe to probe";
	return NULL;
}

void elf_sites_deinit(struct elf_sites *sites)
{
	free(sites->exits);
	*sites = (struct elf_sites){ 0 };
}

bool elf_sites_contain(const struct elf_sites *sites, u64 address)
{
	for (size_t i = 0; i < sites->part_count; i++)
		if (address - sites->parts[i].start < sites->parts[i].size)
			return true;
	return false;
}

enum elf_destination elf_sites_classify(const struct elf_sites *sites, u64 target)
{
	if (target >= sites->start && target <= sites->entry.address)
		return ELF_GOES_TO_ENTRY;
	return elf_sites_contain(sites, target) ? ELF_GOES_INSIDE : ELF_GOES_OUTSIDE;
}

enum elf_destination elf_sites_destination(const struct elf_sites *sites,
					   const struct elf_site *site, s64 distance)
{
	return elf_sites_classify(sites, site->address + distance);
}
