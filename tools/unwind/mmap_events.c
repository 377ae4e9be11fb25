// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "unwind/mmap_events.h"

#define CPU_BUFFER_SIZE	   (512U << 10)
#define POLLED_BUFFER_SIZE (32U << 10)
#define SELF_BUFFER_SIZE   (16U << 10)
/* More than the longest record, with the PERF_RECORD_LOST that may come before it. */
#define RECORD_MAX (PATH_MAX + 256)

/* Each ends with its time. */
union perf_record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		u32 pid, tid;
		u64 start, length, offset;
		struct file_id id;
		u32 protection, flags;
		char path[PATH_MAX];
	} map;
	struct {
		struct perf_event_header header;
		u32 pid, parent, tid;
	} task;
	u64 words[RECORD_MAX / sizeof(u64)];
};

/* Returns the event's descriptor, or -1. */
static int mmap_events_open(struct mmap_events *events, int cpu, size_t size, bool is_polled)
{
	bool is_self = cpu < 0;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = is_self,
		.comm = !is_self && !is_polled,
		.comm_exec = !is_self && !is_polled,
		.task = !is_self && !is_polled,
		.watermark = is_polled,
		.wakeup_watermark = is_polled,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	size_t page_size = getpagesize(), length = page_size + max_u64(size, page_size);
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	int fd = (int)syscall(SYS_perf_event_open, &attr, is_self ? 0 : -1, cpu, -1,
			      PERF_FLAG_FD_CLOEXEC);
	void *page;

	if (fd < 0)
		return -1;
	page = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		close(fd);
		return -1;
	}
	*events = (struct mmap_events){ .page = page, .length = length, .read_ns = now_ns };
	return fd;
}

/* The mapping keeps the event. */
static bool close_event(int fd)
{
	return fd >= 0 && !close(fd);
}

bool mmap_events_open_cpu(struct mmap_events *events, int cpu)
{
	return close_event(mmap_events_open(events, cpu, CPU_BUFFER_SIZE, false));
}

int mmap_events_open_polled(struct mmap_events *events, int cpu)
{
	return mmap_events_open(events, cpu, POLLED_BUFFER_SIZE, true);
}

bool mmap_events_open_self(struct mmap_events *events)
{
	return close_event(mmap_events_open(events, -1, SELF_BUFFER_SIZE, false));
}

void mmap_events_close(struct mmap_events *events)
{
	if (events->page)
		munmap(events->page, events->length);
	events->page = NULL;
}

static void mmap_events_copy(const struct mmap_events *events, u64 at, void *to, size_t size)
{
	const char *data = (const char *)events->page + events->page->data_offset;
	size_t from = at % events->page->data_size;
	size_t first = min_u64(size, events->page->data_size - from);

	memcpy(to, data + from, first);
	memcpy((char *)to + first, data, size - first);
}

/* False for a record that changes nothing. */
static bool decode(const union perf_record *record, struct change *change)
{
	change->pid = record->task.pid;
	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		change->kind = CHANGE_MAP;
		change->map.start = record->map.start;
		change->map.end = record->map.start + record->map.length;
		change->map.offset = record->map.offset;
		change->map.id = record->map.id;
		change->map.path = record->map.path;
		return true;
	case PERF_RECORD_COMM:
		change->kind = CHANGE_EXEC;
		return record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_FORK:
		change->kind = CHANGE_FORK;
		change->parent = record->task.parent;
		return record->task.pid == record->task.tid;
	case PERF_RECORD_EXIT:
		change->kind = CHANGE_EXIT;
		return record->task.pid == record->task.tid;
	default:
		return false;
	}
}

/*
 * The kernel reports a loss only with the next record on that CPU, which may come after
 * the stacks that the loss affects. So a buffer that came close to full counts as a loss.
 */
int mmap_events_read(struct mmap_events *events, change_fn each, void *data)
{
	struct change gap = { .kind = CHANGE_GAP, .time_ns = events->read_ns };
	struct perf_event_mmap_page *page = events->page;
	u64 at = page->data_tail, safe_end = at + page->data_size - RECORD_MAX, head;
	union perf_record record;
	int err = 0;

	events->read_ns = clock_ns(CLOCK_MONOTONIC);
	head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	while (at < head && !err) {
		struct change change = { 0 };
		size_t size;

		mmap_events_copy(events, at, &record, sizeof(record.header));
		size = record.header.size;
		if (size < 2 * sizeof(u64) || size > sizeof(record))
			break;
		mmap_events_copy(events, at, &record, size);
		change.time_ns = record.words[size / sizeof(u64) - 1];
		at += size;
		if (at <= safe_end)
			gap.time_ns = change.time_ns;
		if (decode(&record, &change))
			err = each(data, &change);
	}
	__atomic_store_n(&page->data_tail, head, __ATOMIC_SEQ_CST);
	if (err || (at == head && __atomic_load_n(&page->data_head, __ATOMIC_SEQ_CST) <= safe_end))
		return err;
	gap.until_ns = clock_ns(CLOCK_MONOTONIC);
	return each(data, &gap);
}
