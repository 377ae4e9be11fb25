/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which file each process has at each address, at a time that only moves forward. What
 * is known of a process may be incomplete, but is never out of date.
 */
#ifndef UNWIND_ADDRESS_SPACE_H
#define UNWIND_ADDRESS_SPACE_H

#include <sys/stat.h>

#include "base/table.h"
#include "unwind/changes.h"

#define ANCESTORS_MAX 4
#define VDSO_PATH     "[vdso]"

/* One version of a file's contents, under one name. */
struct binary_key {
	u64 dev, inode, size, modified_ns, changed_ns, name_hash;
};

/* Leaves the name out. */
static inline struct binary_key binary_key_of(const struct stat *status)
{
	return (struct binary_key){
		.dev = status->st_dev,
		.inode = status->st_ino,
		.size = status->st_size,
		.modified_ns = status->st_mtim.tv_sec * NSEC_PER_SEC + status->st_mtim.tv_nsec,
		.changed_ns = status->st_ctim.tv_sec * NSEC_PER_SEC + status->st_ctim.tv_nsec,
	};
}

/* One call of mmap(), shared by the processes that inherit it. */
struct origin {
	u32 users;
	struct map map;
	u64 time_ns;
	bool from_proc;	       /* and not from perf */
	struct binary_key key; /* once the file has been found */
	u32 missed_by;	       /* the last process through which it was not */
	char path[];
};

/* It has no users yet, and is ended with free(). NULL for want of memory. */
struct origin *origin_create(const struct map *map, u64 time_ns, bool from_proc);

/* What is left of an origin. */
struct mapping {
	u64 start, end;
	struct origin *origin;
};

struct address_space {
	u32 key; /* the PID */
	UT_hash_handle hh;
	u32 ancestors[ANCESTORS_MAX]; /* the parent first; 0 if not known */
	u64 serial;		      /* no other has had it */
	u64 version;		      /* counts the changes of its mappings */
	u64 born_ns;		      /* of its fork or exec; 0 if not known */
	bool is_forked;		      /* and has made no exec */
	bool ended;
	u64 read_ns;		  /* it was read from /proc, and so has the changes before this */
	u64 valid_ns;		  /* it says nothing of times before this */
	struct mapping *mappings; /* by address */
	size_t count, bytes;
};

/* Zeroed, it may be given to address_spaces_deinit(). */
struct address_spaces {
	struct changes changes;
	struct address_space *living, *ended; /* the least recently used first */
	size_t bytes;
	u64 gap_end_ns;
};

int address_spaces_init(struct address_spaces *spaces);
void address_spaces_deinit(struct address_spaces *spaces);

/* Moves to @time_ns, which must be before the last changes_read(). */
int address_spaces_advance(struct address_spaces *spaces, u64 time_ns);
/* Likewise, and finds a thread's address space, or NULL. It lasts until the next call of either. */
int address_spaces_find(struct address_spaces *spaces, u32 pid, u32 tid, u64 time_ns,
			const struct address_space **space);

struct origin *address_space_origin_at(const struct address_space *space, u64 address);

#endif
