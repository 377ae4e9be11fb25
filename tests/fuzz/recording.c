// SPDX-License-Identifier: GPL-2.0
/* A whole file, or else bare records, which get their checksums here. The size picks the view. */
#include "fuzz.h"
#include "recording/writer.h"

static const struct {
	const struct subcommand *sub;
	const char *line;
} uses[] = {
	{ &cmd_replay, "--color always" },
	{ &cmd_replay, "-f +time,wall,elapsed,task,module,cpu --min-call 1us --depth 3" },
	{ &cmd_replay, "--format json --pid 100 --cgroup / --path * --from +1ms" },
	{ &cmd_replay, "--format csv --disk sda" },
	{ &cmd_replay, "-w /dev/null --redact --compress" },
	{ &cmd_info, "--format text" },
	{ &cmd_report, "--format text" },
	{ &cmd_report, "--by function --format json" },
	{ &cmd_report, "--by arg1,caller --where ret>0 --min-call 1ns" },
	{ &cmd_report, "--by stack --frame *" },
	{ &cmd_report, "--by dir,ext" },
	{ &cmd_report, "--html /dev/null" },
	{ &cmd_export, "--format chrome -o /dev/null" },
	{ &cmd_export, "--format folded -o /dev/null" },
	{ &cmd_export, "--format folded --by wait -o /dev/null" },
	{ &cmd_why, "--color always" },
	{ &cmd_why, "--format json --min-wait 1ns --disk sda --path *" },
	{ &cmd_why, "--format csv" },
};

static struct memory_file *file_of_records(const u8 *data, size_t size)
{
	struct memory_file *file = file_with("", 0);
	static union record_space space;
	static struct out out;
	struct writer writer;

	lseek(file->fd, 0, SEEK_SET);
	out_init(&out, file->fd, "input");
	if (writer_init(&writer, &out))
		abort();
	for (; size >= sizeof(space.rec); data += space.rec.size, size -= space.rec.size) {
		memcpy(&space.rec, data, sizeof(space.rec));
		if (!record_size_is_valid(&space.rec) || space.rec.size > size)
			break;
		memcpy(&space, data, space.rec.size);
		writer_put(&writer, &space.rec);
	}
	writer_flush(&writer);
	writer_deinit(&writer);
	return file;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	bool whole = size >= 8 && !memcmp(data, FORMAT_MAGIC, 8);
	struct memory_file *file = whole ? file_with(data, size) : file_of_records(data, size);
	size_t use = size % ARRAY_SIZE(uses);

	run(uses[use].sub, uses[use].line, file->path);
	return 0;
}
