// SPDX-License-Identifier: GPL-2.0
#include "elf/hook.h"
#include "elf/insn.h"

/* A function may begin with endbr64. */
bool elf_hook_place(const struct elf_file *file, u64 *address, u64 *offset)
{
	struct insn insn = { 0 };
	u8 code[INSN_MAX_LENGTH];

	for (int i = 0; *address && i < 2 && insn.kind == INSN_PLAIN;
	     i++, *address += insn.length) {
		if (!insn_decode(code, elf_file_read(file, *address, code, sizeof(code)), *address,
				 &insn))
			return false;
		if (insn.safe)
			return elf_file_locate_code(file, *address, insn.length, offset);
	}
	return false;
}

/* A static program protects its constants itself, after its entry and before its .init. */
bool elf_hook_first_run(const struct elf_file *file, u64 *address, u64 *offset)
{
	const Elf64_Shdr *init = elf64_getshdr(elf_file_section(file, ".init"));
	const Elf64_Ehdr *header = elf64_getehdr(file->elf);

	*address = init ? init->sh_addr : 0;
	if (!init && header && file->is_program && elf_file_segment(file, PT_INTERP))
		*address = header->e_entry;
	return elf_hook_place(file, address, offset);
}
