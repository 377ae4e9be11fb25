/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps for a while the I/O that only --path has dropped, since its file may yet be renamed to a
 * name that matches. A table then gets it late. A recording gets it in its place, because the
 * backlog stands in for the recorder, and holds back what follows.
 */
#ifndef CAPTURE_BACKLOG_H
#define CAPTURE_BACKLOG_H

#include "event/stream.h"

struct backlog_item;

/* Zeroed, it is not attached, and keeps nothing. */
struct backlog {
	struct recorder recorder;
	struct recorder *behind; /* the stream's own, or NULL */
	struct stream *stream;
	struct backlog_item *items; /* oldest first */
	size_t bytes;
	bool is_recovering;
	bool is_touched; /* a rename may have made more of it match */
};

/* Does nothing unless the stream has --path, and nothing that shows each row as it comes. */
void backlog_attach(struct backlog *backlog, struct stream *stream);
/* Gives the recorder all that is its due, and its place back. */
void backlog_detach(struct backlog *backlog);

int backlog_add(struct backlog *backlog, const struct iotrace_rec_io *io);
/* Call before the stream gets @rename. */
int backlog_rename(struct backlog *backlog, const struct iotrace_rec_rename *rename);
/* Call after each batch of records. */
int backlog_advance(struct backlog *backlog, u64 time_ns);

#endif
