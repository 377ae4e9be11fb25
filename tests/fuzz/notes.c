// SPDX-License-Identifier: GPL-2.0
/* A notes file, merged into the sample recording. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *const lines[] = {
		"tests/fixtures/recordings/format1.iot --color always --notes",
		"tests/fixtures/recordings/format1.iot --format json --notes",
		"tests/fixtures/recordings/format1.iot --time-format %d.%m.%y%n%I:%M:%S,%f%n%p%z --clock-offset -1ms --notes",
	};

	run(&cmd_replay, lines[size % ARRAY_SIZE(lines)], file_with(data, size)->path);
	return 0;
}
