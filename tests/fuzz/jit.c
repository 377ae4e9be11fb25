// SPDX-License-Identifier: GPL-2.0
/* A perf map or a jitdump file, read half written and then whole, and the names in it. */
#include "fuzz.h"
#include "unwind/jit_file.h"
#include "unwind/runtime.h"

static void name_code(struct jit_file *file, u64 address, u64 time_ns)
{
	static const char *const paths[] = { "/libjvm.so", "/node", "/libcoreclr.so" };
	const char *name = jit_code_find(&file->code, address, time_ns);
	struct lines lines = { 0 };

	if (!name)
		return;
	runtime_add_frame(runtime_of_name(name), &lines, name);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		runtime_add_frame(runtime_of_file(paths[i]), &lines, name);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	for (enum jit_format format = JIT_PERF_MAP; format <= JIT_DUMP; format++) {
		struct jit_file file = { 0 };

		jit_file_read(&file, format, file_with(data, size / 2)->fd, false, 0);
		name_code(&file, 0x1000, 0);
		jit_file_read(&file, format, file_with(data, size)->fd, false, 0);
		for (u64 i = 0; i < 16; i++)
			name_code(&file, 0x1000 + 0x100 * i, i < 15 ? i : UINT64_MAX);
		jit_file_deinit(&file);
	}
	return 0;
}
