/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For whom a script was working at an event: its coroutine, and its server's request. A hit has
 * them among its values. An I/O that is not shared has them after its origin.
 */
#ifndef EVENT_SCRIPT_PLACE_H
#define EVENT_SCRIPT_PLACE_H

#include "event/coroutine.h"

#define REQUEST_TEXT_SIZE 144
/* The most that script_place_put() writes. */
#define SCRIPT_PLACE_ARGS_SIZE (COROUTINE_ARG_SIZE + 1 + REQUEST_TEXT_SIZE)

/* Zeroed, it is outside any script. */
struct script_place {
	u64 coroutine; /* an address, or 0 */
	char *request; /* or NULL */
	u32 depth;     /* of what is right inside the script's innermost traced function */
};

struct io_script {
	__u64 coroutine;
	char request[]; /* ends in NUL, and may be empty */
};

static inline u8 *script_place_put(u8 *to, const struct script_place *place)
{
	to = arg_put_coroutine(to, (struct coroutine_id){ place->coroutine, true });
	return place->request ? arg_put_text(to, ROLE_REQUEST, ARG_STRING, place->request) : to;
}

/* Where it is, in an I/O that has an origin. */
static inline size_t io_script_offset(const struct iotrace_rec_io *io)
{
	return sizeof(struct iotrace_rec_io_origin) +
	       io_origin(io)->nr_shares * sizeof(struct iotrace_share);
}

/* NULL if it has none. */
static inline const struct io_script *io_script(const struct iotrace_rec_io *io)
{
	return io_detail(io)->has_script && io_has_origin(io) &&
			       io->rec.size > io_script_offset(io) + sizeof(__u64) ?
		       (const void *)((const char *)io + io_script_offset(io)) :
		       NULL;
}

/* Of an I/O that has one. 0 if its text has no end. */
static inline size_t io_script_measure(const struct iotrace_rec_io *io)
{
	const char *text = io_script(io)->request;
	size_t before = text - (const char *)io;
	const char *nul = memchr(text, '\0', min_u64(io->rec.size - before, REQUEST_TEXT_SIZE));

	return nul ? ALIGN_UP(before + (nul - text) + 1, IOTRACE_REC_ALIGN) : 0;
}

/* There must be room after @io. */
static inline void io_script_add(struct iotrace_rec_io_origin *io, const struct script_place *place)
{
	struct io_script *script;

	if ((!place->coroutine && !place->request) || !io_has_origin(&io->io))
		return;
	script = (void *)((char *)io + io_script_offset(&io->io));
	io->detail.has_script = true;
	script->coroutine = place->coroutine;
	record_close(&io->io.rec, stpcpy((char *)(script + 1), place->request ?: "") + 1);
}

#endif
