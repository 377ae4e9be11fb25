// SPDX-License-Identifier: GPL-2.0
/* One file in blktrace's binary format, as if a single CPU had seen everything. */
#include <fcntl.h>
#include <limits.h>
#include <linux/blktrace_api.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/sorter.h"
#include "base/table.h"
#include "output/export/export.h"

#define SUFFIX ".blktrace.0"
/* A file begins with a notice, which has no use for a sector. This one spells "iotrace". */
#define OWN_MARK 0x65636172746f69ULL
/* blkparse keeps 31 bytes of a name. */
#define TASK_NAME_SIZE 32
#define MESSAGE_SIZE   1024
#define TASK_SLOTS     (1U << 16)
#define DEVICES_MAX    (1U << 16)

/* A record that waits to be sorted. The text is a message, or the comm in an I/O's first. */
struct step {
	u32 action;
	u32 device;
	u64 sector;
	u32 bytes;
	u32 tid;
	u16 error;
	char text[MESSAGE_SIZE];
};

/* blkparse reports a gap in a device's sequence numbers as lost events. */
struct sequence {
	u32 key;
	u32 last;
	UT_hash_handle hh;
};

struct blktrace {
	struct exporter exporter;
	struct sorter sorter;
	struct sequence *sequences;
	u32 first_device; /* a message must be about one */
	bool dated;
	/* The names that have been written. Two tasks in one slot only repeat theirs. */
	struct {
		u32 tid;
		char comm[IOTRACE_COMM_SIZE];
	} tasks[TASK_SLOTS];
};

static u32 categories_of(const struct iotrace_rec_io *io)
{
	u32 bits = (io->flags & IOTRACE_IO_SYNC ? BLK_TC_SYNC : 0) |
		   (io->flags & IOTRACE_IO_FUA ? BLK_TC_FUA : 0) |
		   (io->flags & IOTRACE_IO_META ? BLK_TC_META : 0) |
		   (io->flags & IOTRACE_IO_READAHEAD ? BLK_TC_AHEAD : 0);

	switch (io->op) {
	case IOTRACE_OP_READ:
		return bits | BLK_TC_FS | BLK_TC_READ;
	case IOTRACE_OP_WRITE:
	case IOTRACE_OP_WRITE_ZEROES:
	case IOTRACE_OP_ZONE_APPEND:
		return bits | BLK_TC_FS | BLK_TC_WRITE;
	case IOTRACE_OP_FLUSH:
		return bits | BLK_TC_FS | BLK_TC_READ | BLK_TC_FLUSH;
	case IOTRACE_OP_DISCARD:
	case IOTRACE_OP_SECURE_ERASE:
		return bits | BLK_TC_FS | BLK_TC_WRITE | BLK_TC_DISCARD;
	default:
		return bits | BLK_TC_PC;
	}
}

static void blktrace_io(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	struct blktrace *blktrace = (struct blktrace *)exporter;
	u32 categories = categories_of(io);
	bool started = !(io->flags & IOTRACE_IO_NO_START);
	const struct {
		u32 action;
		u64 time_ns;
		bool known;
	} stages[] = {
		/* The kernel gives a command no queue record, and fio would replay one as a read. */
		{ BLK_TA_QUEUE, io->start_ns, started && !(categories & BLK_TC_PC) },
		{ BLK_TA_ISSUE, io->issue_ns,
		  started && !(io->flags & (IOTRACE_IO_NO_ISSUE | IOTRACE_IO_BIO)) },
		{ BLK_TA_COMPLETE, io->rec.time_ns, true },
	};
	struct step step;
	size_t len;
	int err = 0;

	step.device = io->dev;
	step.sector = io->sector;
	step.bytes = io->bytes;
	step.tid = io->tid;
	len = stpcpy(step.text, io->flags & IOTRACE_IO_NO_OWNER ? "unknown" : io->comm) - step.text;
	len++;
	blktrace->first_device = blktrace->first_device ?: io->dev;
	for (size_t i = 0; i < ARRAY_SIZE(stages) && !err; i++) {
		if (!stages[i].known)
			continue;
		step.action = stages[i].action | BLK_TC_ACT(categories);
		step.error = stages[i].action == BLK_TA_COMPLETE ? io->error : 0;
		err = sorter_add(&blktrace->sorter, 0, stages[i].time_ns, &step,
				 offsetof(struct step, text) + len);
		len = 0;
	}
	exporter->view.error = err;
}

static void blktrace_remark(struct exporter *exporter, const struct iotrace_rec *rec,
			    const char *text)
{
	struct step step = { .action = BLK_TN_MESSAGE };
	size_t size = offsetof(struct step, text) + escape_fit(step.text, MESSAGE_SIZE, text);

	exporter->view.error =
		sorter_add(&((struct blktrace *)exporter)->sorter, 0, rec->time_ns, &step, size);
}

static void write_notice(struct out *out, const struct blk_io_trace *about, u32 action,
			 const void *data, size_t size)
{
	struct blk_io_trace notice = {
		.magic = about->magic,
		.time = about->time,
		.sector = OWN_MARK,
		.action = action,
		.pid = about->pid,
		.device = about->device,
		.pdu_len = size,
	};

	out_bytes(out, &notice, sizeof(notice));
	out_bytes(out, data, size);
}

static void blktrace_write_date(struct blktrace *blktrace, const struct blk_io_trace *first)
{
	u64 wall_ns = context_wall(blktrace->exporter.context, first->time).ns;
	u32 date[] = { wall_ns / NSEC_PER_SEC, wall_ns % NSEC_PER_SEC };

	if (wall_ns)
		write_notice(blktrace->exporter.view.out, first, BLK_TN_TIMESTAMP, date,
			     sizeof(date));
	blktrace->dated = true;
}

static void blktrace_write_task(struct blktrace *blktrace, const struct blk_io_trace *trace,
				const char *comm)
{
	typeof(blktrace->tasks[0]) *task = &blktrace->tasks[trace->pid % TASK_SLOTS];
	char name[TASK_NAME_SIZE] = "";

	if (task->tid == trace->pid && !strcmp(task->comm, comm))
		return;
	task->tid = trace->pid;
	memcpy(task->comm, comm, strnlen(comm, sizeof(task->comm) - 1) + 1);
	write_notice(blktrace->exporter.view.out, trace, BLK_TN_PROCESS, name,
		     escape_fit(name, sizeof(name), comm) < IOTRACE_COMM_SIZE ? IOTRACE_COMM_SIZE :
										sizeof(name));
}

static int blktrace_number(struct blktrace *blktrace, struct blk_io_trace *trace)
{
	struct sequence *sequence = table_find(blktrace->sequences, trace->device);

	if (!sequence) {
		if (HASH_COUNT(blktrace->sequences) == DEVICES_MAX)
			table_clear(blktrace->sequences, free);
		sequence = calloc(1, sizeof(*sequence));
		if (sequence)
			sequence->key = trace->device;
		if (!sequence || !table_add(blktrace->sequences, sequence)) {
			free(sequence);
			return fail_memory();
		}
	}
	trace->sequence = ++sequence->last;
	return 0;
}

static int blktrace_write(void *data, const struct sorted *item)
{
	size_t len = item->size - offsetof(struct step, text);
	const struct step *step = (const void *)item->data;
	struct blktrace *blktrace = data;
	struct out *out = blktrace->exporter.view.out;
	struct blk_io_trace trace = {
		.magic = BLK_IO_TRACE_MAGIC | BLK_IO_TRACE_VERSION,
		.time = item->time_ns,
		.sector = step->sector,
		.bytes = step->bytes,
		.action = step->action,
		.pid = step->tid,
		.device = step->device ?: blktrace->first_device,
		.error = step->error,
	};
	int err;

	if (!blktrace->dated)
		blktrace_write_date(blktrace, &trace);
	if (step->action == BLK_TN_MESSAGE) {
		write_notice(out, &trace, BLK_TN_MESSAGE, step->text, len);
		return 0;
	}
	if (len)
		blktrace_write_task(blktrace, &trace, step->text);
	err = blktrace_number(blktrace, &trace);
	out_bytes(out, &trace, sizeof(trace));
	return err;
}

static int blktrace_end(struct exporter *exporter)
{
	return sorter_drain(&((struct blktrace *)exporter)->sorter, blktrace_write, exporter);
}

static int blktrace_begin(struct exporter *exporter)
{
	if (!(exporter->context->begin.flags & BEGIN_NO_DISKS))
		return 0;
	return fail("%s traced no disk, and blktrace has only I/O; use --format uftrace or chrome",
		    exporter->source->reader.name);
}

static bool is_by_blktrace(const char *path)
{
	struct blk_io_trace first;
	struct stat st;
	bool whole;
	int fd;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	whole = read(fd, &first, sizeof(first)) == sizeof(first);
	close(fd);
	return whole && (first.magic & ~0xffU) == BLK_IO_TRACE_MAGIC && first.sector != OWN_MARK;
}

static int blktrace_open(struct exporter *exporter, const char *name)
{
	size_t len = strlen(name), suffix = strlen(SUFFIX);
	char path[PATH_MAX + sizeof(SUFFIX)];
	struct stat st;

	/* A pipe or a device is meant itself. */
	if (!stat(name, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return export_file_open(&exporter->outfile, name, exporter->source);
	if (len >= suffix && !strcmp(name + len - suffix, SUFFIX))
		len -= suffix;
	if (!len || name[len - 1] == '/')
		return fail_usage("-o '%s' lacks the NAME of NAME" SUFFIX "; add one", name);
	len = min_u64(len, PATH_MAX);
	snprintf(path, sizeof(path), "%.*s.blktrace.1", (int)len, name);
	if (access(path, F_OK)) {
		path[len + suffix - 1] = '0';
		if (!is_by_blktrace(path))
			return export_file_open(&exporter->outfile, path, exporter->source);
	}
	return fail("%s is part of a recording by blktrace; choose another name", path);
}

static int blktrace_init(struct exporter *exporter)
{
	const char *name = exporter->spec->output;

	if (name && strcmp(name, "-") != 0 && strcmp(name, "/dev/stdout") != 0)
		return blktrace_open(exporter, name);
	if (isatty(STDOUT_FILENO))
		return fail_usage(
			"blktrace's format is binary, and standard output is a terminal; add -o NAME");
	return export_file_open(&exporter->outfile, NULL, exporter->source);
}

static void blktrace_deinit(struct exporter *exporter)
{
	struct blktrace *blktrace = (struct blktrace *)exporter;

	sorter_deinit(&blktrace->sorter);
	table_clear(blktrace->sequences, free);
}

const struct export_format export_blktrace = {
	.name = "blktrace",
	.size = sizeof(struct blktrace),
	.init = blktrace_init,
	.begin = blktrace_begin,
	.io = blktrace_io,
	.remark = blktrace_remark,
	.end = blktrace_end,
	.deinit = blktrace_deinit,
};
