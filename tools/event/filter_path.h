/* SPDX-License-Identifier: GPL-2.0 */
/* --path. A file matches by any name that it has, had, or is known to get. */
#ifndef EVENT_FILTER_PATH_H
#define EVENT_FILTER_PATH_H

#include "event/context.h"
#include "event/file_op.h"
#include "event/name_history.h"
#include "sys/aliases.h"

struct judged_file;

/* Zero it, then set the globs. */
struct path_filter {
	const struct strings *globs;
	struct aliases aliases; /* empty unless the trace is this machine's */
	bool has_read_ahead;	/* the history has the renames to come */

	struct name_history history;
	struct judged_file *files, *last;
	u64 generation; /* grows with the history */
	u64 told;	/* of how many files that were missed */
	bool has_matched;
};

void path_filter_deinit(struct path_filter *filter);

/* Takes in a FILE that the context has, or a RENAME. */
int path_filter_learn(struct path_filter *filter, struct context *context,
		      const struct iotrace_rec *rec);

/* Whether the file with that ID matches, which had that path at @time_ns. */
bool path_filter_file(struct path_filter *filter, struct context *context, u64 file, u64 time_ns);
/* Likewise for one of an I/O's shares. */
bool path_filter_share(struct path_filter *filter, struct context *context,
		       const struct iotrace_rec_io *io, const struct iotrace_share *share);
bool path_filter_io(struct path_filter *filter, struct context *context,
		    const struct iotrace_rec_io *io);
bool path_filter_file_op(struct path_filter *filter, struct context *context,
			 const struct record_file_op *op);
/* Whether a RENAME may have made earlier I/O match. */
bool path_filter_is_touched(struct path_filter *filter, struct context *context,
			    const struct iotrace_rec_rename *rename);

/* Counts an I/O that only this filter has dropped, or with @count -1 takes that back. */
void path_filter_count_missed(struct path_filter *filter, const struct iotrace_rec_io *io,
			      int count);
u64 path_filter_missed(struct path_filter *filter, u64 file);
/* Says how much was missed of a file that @rename has made match; or with NULL, of all others. */
void path_filter_tell(struct path_filter *filter, struct context *context,
		      const struct iotrace_rec_rename *rename);

#endif
