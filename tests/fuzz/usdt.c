// SPDX-License-Identifier: GPL-2.0
/* An ELF file's USDT notes and their operands. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct elf_file *file = elf_with(data, size);
	struct usdt_sites sites;

	if (!file)
		return 0;
	if (!usdt_sites_init(&sites, file)) {
		for (size_t i = 0; i < sites.count; i++)
			for (size_t arg = 0; arg < sites.items[i].arg_count; arg++)
				if (sites.items[i].args[arg].known)
					usdt_arg_value(&sites.items[i].args[arg], UINT64_MAX);
		usdt_sites_deinit(&sites);
	}
	elf_file_close(file);
	return 0;
}
