/* SPDX-License-Identifier: GPL-2.0 */
/* What the records so far have said, and later ones rely on. Zeroed, it is empty. */
#ifndef EVENT_CONTEXT_H
#define EVENT_CONTEXT_H

#include "base/text.h"
#include "event/kinds.h"
#include "event/legs.h"
#include "event/names.h"

/* Of each kind of fact, and of disks, before BEGIN. More are dropped. */
#define CONTEXT_LIST_MAX 1024

/* Past this many, the oldest is forgotten. */
#define CONTEXT_DEVICES_MAX 4096

/* Likewise of the steps of the wall clock. */
#define CONTEXT_CLOCKS_MAX 64

struct device;

/* What is known of a disk besides its name. */
struct device_facts {
	bool stacked;
	bool covered; /* a device beneath it is in the stream too; stream_put() sets this */
	char alias[DEVICE_ALIAS_SIZE];
};

struct context {
	struct strings facts[FACT_COUNT];
	struct strings first_disks; /* those traced when it began */
	bool begun;
	bool has_some_ops, has_some_ios; /* a filter may keep only some of a file's */
	struct record_begin begin;
	struct record_trigger trigger;
	struct record_clock clocks[CONTEXT_CLOCKS_MAX]; /* oldest first */
	size_t nr_clocks;
	struct names disks;
	struct names sequences; /* of the disks */
	struct names cgroups;
	struct names containers; /* by cgroup */
	struct names files;
	struct names names;
	struct device *devices;
	struct legs legs; /* with BEGIN_KEYED; the stream keeps it */
};

/* Returns 0 if @rec only repeats a name or a CLOCK, 1 for any other record, or an error. */
int context_update(struct context *context, const struct iotrace_rec *rec);
void context_deinit(struct context *context);

/* These return NULL for what is not known. */
const char *context_fact(const struct context *context, enum fact_key key);
const struct record_trigger *context_trigger(const struct context *context);
const char *context_disk(struct context *context, u32 dev);
const char *context_cgroup(struct context *context, u64 id);
const char *context_name(struct context *context, u64 id);
struct device_facts *context_device(struct context *context, u32 dev);

struct wall_time {
	u64 ns; /* 0 if it is not known */
	int utc_offset;
};

/* What the wall clock read at @time_ns, by the steps so far. */
struct wall_time context_wall(const struct context *context, u64 time_ns);

/* Differs between the devices that have had one number. 0 if it is not known. */
u32 context_disk_sequence(struct context *context, u32 dev);

/* Valid until the next CONTAINER. What is not known is empty. */
struct container {
	const char *id, *runtime, *name, *pod, *pod_namespace;
};

/* False if the cgroup is not known to be a container's. */
bool context_container(struct context *context, u64 cgroup, struct container *container);

/* As context_file(), for an enum iotrace_content and the ID of a FILE. */
const char *context_content(struct context *context, u8 content, u64 file, bool *deleted);
/* The path of an I/O's file, or [journal], [metadata] or [swap]. @deleted may be NULL. */
const char *context_file(struct context *context, const struct iotrace_rec_io *io, bool *deleted);

#define PARTITION_NAME_SIZE (IOTRACE_DISK_NAME_SIZE + 4)

/* As the kernel would name it, in @to. */
const char *partition_name(char to[PARTITION_NAME_SIZE], const char *disk, u8 number);

#endif
