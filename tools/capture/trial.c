// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hot.h"
#include "base/units.h"
#include "capture/guard.h"
#include "capture/trial.h"

/* No device has a larger block. */
#define READ_SIZE   (64U << 10)
#define BUFFER_SIZE (1U << 20)
#define TABLE_SIZE  1024

#define PROBE_PROVIDER "iotrace"
#define PROBE_NAME     "trial"

struct trial_view {
	struct view view;
	struct trial *trial;
	u32 disk, stacked;
};

void trial_choose_disks(struct trial_spec *spec)
{
	u64 most[2] = { 0 };
	struct disks disks;

	if (disks_init(&disks))
		return;
	for (const struct disk *disk = disks.items; disk < disks.items + disks.count; disk++) {
		struct disk_load load;
		char removable[8];

		/* To open a drive can close its tray. */
		if (disk->bytes < READ_SIZE || disk_is_suspended(disk) ||
		    (read_line(removable, sizeof(removable), "/sys/block/%s/removable",
			       disk->name) &&
		     *removable == '1') ||
		    !disk_read_load(disk->name, &load) || load.ios < most[disk->has_requests])
			continue;
		most[disk->has_requests] = load.ios + 1;
		memcpy(disk->has_requests ? spec->disk : spec->stacked, disk->name,
		       sizeof(disk->name));
	}
	disks_deinit(&disks);
}

/* A USDT probe with no arguments. Unlike a symbol, its note survives strip. */
static noinline void subject_pass_probe(void)
{
	__asm__ volatile("1: nop\n"
			 ".pushsection .note.stapsdt, \"\", %%note\n"
			 ".balign 4\n"
			 ".4byte 8, 3f - 2f, 3\n"
			 ".asciz \"stapsdt\"\n"
			 "2: .8byte 1b, 0, 0\n"
			 ".asciz \"" PROBE_PROVIDER "\", \"" PROBE_NAME "\", \"\"\n"
			 "3: .balign 4\n"
			 ".popsection" ::);
}

/* Reads past the page cache. With @dev, only if @path is that device. Returns 0 or an errno. */
static int subject_read(struct trial *trial, const char *path, u32 dev)
{
	static char block[READ_SIZE] __attribute__((aligned(4096)));
	int fd = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC), err = 0;
	struct rusage before, after;
	struct stat st;

	if (fd < 0)
		return errno;
	/* So that the read does not sleep for its buffer. */
	memset(block, 0, sizeof(block));
	getrusage(RUSAGE_SELF, &before);
	if (dev && (fstat(fd, &st) || !S_ISBLK(st.st_mode) ||
		    IOTRACE_DEV(major(st.st_rdev), minor(st.st_rdev)) != dev))
		err = ENODEV;
	else if (pread(fd, block, sizeof(block), 0) < 0)
		err = errno;
	getrusage(RUSAGE_SELF, &after);
	if (dev && !err && after.ru_nvcsw > before.ru_nvcsw)
		trial->provoked |= IOTRACE_FEATURE_WAITS;
	close(fd);
	return err;
}

static int subject_read_device(struct trial *trial, const char *name, u32 dev, u64 features)
{
	char path[sizeof("/dev/") + IOTRACE_DISK_NAME_SIZE];
	int err;

	snprintf(path, sizeof(path), "/dev/%s", name);
	for (char *at = strchr(path, '!'); at; at = strchr(at, '!'))
		*at = '/';
	err = dev ? subject_read(trial, path, dev) : ENODEV;
	trial->provoked |= err ? 0 : features;
	return err;
}

/* Only a file system on one device is sure to be on a disk, and some take the page from the cache. */
static void subject_read_file(struct trial *trial)
{
	const char *path = "/proc/self/exe";
	struct rusage before, after;
	struct stat st;

	getrusage(RUSAGE_SELF, &before);
	if (stat(path, &st) || !major(st.st_dev) || subject_read(trial, path, 0))
		return;
	getrusage(RUSAGE_SELF, &after);
	if (after.ru_inblock > before.ru_inblock)
		trial->provoked |= IOTRACE_FEATURE_FILES;
}

/* Waits at @gate until the trace runs, and then ends it. */
static void subject_run(const struct trial_spec *spec, const struct trial_view *view, pid_t tracer,
			int gate)
{
	struct trial *trial = view->trial;
	char go;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* It may get stuck, and must not keep a reader of our output waiting. */
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	/* The tracer may have died before that call. */
	if (getppid() != tracer || read(gate, &go, 1) != 1)
		return;
	subject_pass_probe();
	trial->provoked |= IOTRACE_FEATURE_PROBES;
	trial->provoked |= access("/", F_OK) ? 0 : IOTRACE_FEATURE_FILE_OPS;
	trial->disk_error = subject_read_device(trial, spec->disk, view->disk,
						IOTRACE_FEATURE_BLOCK | IOTRACE_FEATURE_STACKS);
	if (spec->features & IOTRACE_FEATURE_STACKED)
		subject_read_device(trial, spec->stacked, view->stacked, IOTRACE_FEATURE_STACKED);
	if (spec->features & IOTRACE_FEATURE_FILES)
		subject_read_file(trial);
	trial->is_done = true;
	kill(tracer, SIGTERM);
}

static u64 view_judge_io(const struct trial_view *view, const struct iotrace_rec_io *io)
{
	const struct iotrace_detail *detail = io_detail(io);
	bool is_first = !io->sector && !io_is_beneath(io);

	if (io->op != IOTRACE_OP_READ || (io->flags & (IOTRACE_IO_NO_START | IOTRACE_IO_NO_OWNER)))
		return 0;
	return (is_first && io->dev == view->disk && !(io->flags & IOTRACE_IO_NO_ISSUE) ?
			IOTRACE_FEATURE_BLOCK :
			0) |
	       (is_first && io->dev == view->stacked ? IOTRACE_FEATURE_STACKED : 0) |
	       (detail->file ? IOTRACE_FEATURE_FILES : 0) |
	       (detail->stack ? IOTRACE_FEATURE_STACKS : 0);
}

/* The filter lets only the events of our process through. */
static void view_put(struct view *base, struct stream *stream, const struct iotrace_rec *rec)
{
	struct trial_view *view = (struct trial_view *)base;
	struct trial *trial = view->trial;

	if (rec->type == IOTRACE_REC_IO)
		trial->seen |= view_judge_io(view, (const struct iotrace_rec_io *)rec);
	trial->seen |= rec->type == RECORD_USDT ? IOTRACE_FEATURE_PROBES : 0;
	trial->seen |= rec->type == RECORD_WAIT ? IOTRACE_FEATURE_WAITS : 0;
	trial->seen |= rec->type == RECORD_FILE_OP ? IOTRACE_FEATURE_FILE_OPS : 0;
}

static int tracer_trace(const struct trial_spec *spec, struct trial_view *view, pid_t subject,
			int gate)
{
	struct filter_spec filter = { .nr_pids = 1, .pids = { subject }, .no_children = true };
	struct session_spec asked = {
		.filter = &filter,
		.duration_ns = TRIAL_SECONDS * NSEC_PER_SEC,
		.buffer_size = BUFFER_SIZE,
		.table_size = TABLE_SIZE,
		.engine = spec->engine,
		.is_trial = true,
		/* Without files, a trace of probes would leave the disks out. */
		.files = spec->features & (IOTRACE_FEATURE_FILES | IOTRACE_FEATURE_PROBES),
		.file_ops = spec->features & IOTRACE_FEATURE_FILE_OPS,
		.waits = spec->features & IOTRACE_FEATURE_WAITS,
		.stack = spec->features & IOTRACE_FEATURE_STACKS,
	};
	struct trial *trial = view->trial;
	static struct session session;
	int err = 0;

	if (spec->features & IOTRACE_FEATURE_PROBES)
		err = strings_add(&asked.probes.usdt, PROBE_PROVIDER ":" PROBE_NAME);
	session.stream.view = &view->view;
	err = err ?: session_plan(&session, &asked);
	err = err ?: session_open(&session);
	err = err ?: session_start(&session, "doctor", false);
	err = err ?: session_begin(&session);
	trial->started = !err;
	trial->refusal = session.module.link.error;
	trial->info = session.live.info;
	if (!err && write(gate, "", 1) == 1)
		err = session_follow(&session, NULL);
	guard_end();
	trial->lost = has_loss(session.stream.totals.lost, &session.stream.totals.lacks);
	session_deinit(&session);
	probe_spec_deinit(&asked.probes);
	filter_spec_deinit(&filter);
	return err;
}

static int tracer_run(const struct trial_spec *spec, struct trial *trial)
{
	struct trial_view view = { .view.put = view_put, .trial = trial };
	pid_t tracer = getpid(), subject;
	int gate[2];

	/* If it is ignored here, it is ignored by the trace. */
	signal(SIGTERM, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (*spec->disk)
		disk_number(spec->disk, &view.disk);
	if (*spec->stacked)
		disk_number(spec->stacked, &view.stacked);
	subject = pipe2(gate, O_CLOEXEC) ? -1 : fork();
	if (subject < 0)
		return fail("cannot start a process to trace: %m");
	if (!subject) {
		close(gate[1]);
		subject_run(spec, &view, tracer, gate[0]);
		_exit(0);
	}
	return tracer_trace(spec, &view, subject, gate[1]);
}

void trial_run(const struct trial_spec *spec, struct trial *trial)
{
	struct trial *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t tracer = shared == MAP_FAILED ? -1 : fork();
	int status = 0;

	if (!tracer) {
		if (tracer_run(spec, shared))
			snprintf(shared->error, sizeof(shared->error), "%s", error_text());
		_exit(0);
	}
	*trial = (struct trial){ 0 };
	if (tracer < 0) {
		snprintf(trial->error, sizeof(trial->error), "cannot start a process: %m");
	} else {
		TEMP_FAILURE_RETRY(waitpid(tracer, &status, 0));
		*trial = *shared;
	}
	if (WIFSIGNALED(status))
		snprintf(trial->error, sizeof(trial->error), "the trial ended with signal %d",
			 WTERMSIG(status));
	if (shared != MAP_FAILED)
		munmap(shared, sizeof(*shared));
}
