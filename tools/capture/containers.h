/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a stream which cgroups are containers', and what a container calls a file. */
#ifndef CAPTURE_CONTAINERS_H
#define CAPTURE_CONTAINERS_H

#include "event/stream.h"

struct watched_cgroup;
struct inner_path;

/* Zero it, then set the stream. */
struct containers {
	struct stream *stream;

	struct watched_cgroup *cgroups;
	struct watched_cgroup *last; /* that was asked for */
	u64 plain; /* a cgroup that has been seen in this batch, and sees the host's paths; or 0 */
	struct inner_path *paths; /* a cache */
	size_t bytes;		  /* of the cgroups' views */
	u64 views;		  /* how many there have been */

	/* Of the last search for cgroups. */
	u64 stamp, highest_id, next_search_ns;
	bool is_hurried; /* a container may be starting, so the next batch should come soon */
};

/* Finds cgroups before their first I/O, since a container may be gone by the time that is read. */
int containers_discover(struct containers *containers);
/* Call before each batch of records. A runtime's files can appear after its first I/O. */
int containers_prepare(struct containers *containers);
/* Call after each CGROUP has been put. */
int containers_put(struct containers *containers, u64 cgroup);
int containers_look_at_io(struct containers *containers, const struct iotrace_rec_io *io,
			  u64 *name);

/* Whether containers_see() would find nothing to do. */
static inline bool containers_know(const struct containers *containers,
				   const struct iotrace_rec_io *io)
{
	return io->cgroup == containers->plain && !io_origin(io)->nr_shares;
}

/* Call before @io is put. *@name gets the ID of a NAME for its container_file, or 0. */
static inline int containers_see(struct containers *containers, const struct iotrace_rec_io *io,
				 u64 *name)
{
	*name = 0;
	return containers_know(containers, io) ? 0 : containers_look_at_io(containers, io, name);
}

/* Likewise for any event of @cgroup on @file, which may be 0. */
int containers_see_file(struct containers *containers, u64 cgroup, u64 file, u64 *name);
void containers_deinit(struct containers *containers);

#endif
