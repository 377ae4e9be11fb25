/* SPDX-License-Identifier: GPL-2.0 */
/* What is said after an I/O's row, because few rows have it and it has no column. */
#ifndef EVENT_ASIDES_H
#define EVENT_ASIDES_H

#include "event/event_text.h"
#include "event/fields.h"

/* If this is false, the two below add nothing. */
static inline bool io_may_have_asides(struct context *context, const struct iotrace_rec_io *io)
{
	const struct iotrace_origin *origin = io_origin(io);

	return (origin->id | origin->held_ns | origin->above_devs[0] | origin->ns_pid |
		origin->nr_shares | origin->container_file | io_detail(io)->has_script |
		(io->flags & IOTRACE_IO_NO_OWNER)) ||
	       (context->containers.table && names_get(&context->containers, io->cgroup));
}

/* Whether only an I/O that may have asides can have this field. */
static inline bool field_is_aside(enum field_id id)
{
	return id >= FIELD_HELD && id <= FIELD_POD_NAMESPACE;
}

/* Adds, each after two spaces, those that @columns lack. */
const char *event_text_row_asides(struct event_text *words, struct context *context,
				  const struct iotrace_rec_io *io, const struct columns *columns);
/* Adds them all, each after a comma. */
const char *event_text_asides(struct event_text *words, struct context *context,
			      const struct iotrace_rec_io *io);
/* a[10] 4096 /db/x + b[11] 8192 /db/y: the first @most. Files are named if they differ. */
const char *event_text_shares(struct event_text *words, struct context *context,
			      const struct iotrace_rec_io *io, unsigned int most);
/* "from before the trace", for an enum iotrace_unknown. */
const char *unknown_words(unsigned int unknown);

#endif
