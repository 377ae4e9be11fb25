// SPDX-License-Identifier: GPL-2.0
#include "event/asides.h"

/* The field "shares" has them all. */
#define ASIDE_SHARES_MAX 4

struct asides {
	struct event_text *words;
	struct context *context;
	const struct iotrace_rec_io *io;
	const struct columns *columns; /* NULL outside a table */
};

const char *unknown_words(unsigned int unknown)
{
	static const char *const words[] = {
		[IOTRACE_UNKNOWN_BEFORE_TRACE] = "from before the trace",
		[IOTRACE_UNKNOWN_FORGOTTEN] = "a table was full",
		[IOTRACE_UNKNOWN_PASSED_ON] = "a worker passed it on",
		[IOTRACE_UNKNOWN_INTERRUPT] = "no task submitted it",
	};

	return unknown && unknown < ARRAY_SIZE(words) ? words[unknown] : "not seen";
}

static bool shares_differ_in_file(const struct iotrace_rec_io *io)
{
	for (unsigned int i = 1; i < io_nr_shares(io); i++)
		if (io_share(io, i).file != io_share(io, 0).file ||
		    io_share(io, i).content != io_share(io, 0).content)
			return true;
	return false;
}

const char *event_text_shares(struct event_text *words, struct context *context,
			      const struct iotrace_rec_io *io, unsigned int most)
{
	bool with_files = shares_differ_in_file(io);
	unsigned int count = io_nr_shares(io);

	for (unsigned int i = 0; i < min_u64(count, most); i++) {
		struct iotrace_share share = io_share(io, i);
		const char *file = context_content(context, share.content, share.file, NULL);

		event_text_add(words, i ? " + " : "");
		event_text_share_owner(words, &share);
		if (io->bytes)
			event_text_number(words, " ", share.bytes);
		event_text_add(words, with_files ? " " : "");
		event_text_add(words, with_files ? file ?: "[unknown]" : "");
	}
	if (count > most)
		event_text_number(words, " + ", count - most);
	return event_text_add(words, count > most ? " more" : "");
}

static bool has_column(const struct asides *asides, enum field_id id)
{
	return asides->columns && columns_have(asides->columns, id);
}

/* Begins an aside, unless @id has a column. */
static bool aside_begin(const struct asides *asides, enum field_id id, const char *text)
{
	if (has_column(asides, id))
		return false;
	event_text_add(asides->words, asides->columns ? "  " : ", ");
	event_text_add(asides->words, text);
	return true;
}

static void aside_field(const struct asides *asides, enum field_id id, const char *label)
{
	struct short_text scratch;
	struct value value = field_value(id, asides->context, &asides->io->rec, &scratch);

	if (value.kind == VALUE_TEXT && aside_begin(asides, id, label))
		event_text_add(asides->words, value.text);
}

static void aside_stack(const struct asides *asides)
{
	const struct device_facts *device = context_device(asides->context, asides->io->dev);
	const struct iotrace_origin *origin = io_origin(asides->io);
	struct event_text *words = asides->words;
	struct short_text scratch;

	/* No row names it if none of the devices beneath is shown. */
	if (origin->id && (!device || !device->stacked || device->covered) &&
	    aside_begin(asides, FIELD_IO_ID, "I/O"))
		event_text_number(words, " ", origin->id);
	if (!io_is_beneath(asides->io) || !aside_begin(asides, FIELD_ABOVE_ID, "part of "))
		return;
	if (origin->above)
		event_text_number(words, "I/O ", origin->above);
	event_text_add(words, origin->above ? " on " : "an I/O on ");
	event_text_add(words,
		       device_label(asides->context, origin->above_devs[0], 0, &scratch) ?: "?");
}

/* The path goes only where the host's is shown too. */
static void aside_container(const struct asides *asides)
{
	const struct iotrace_origin *origin = io_origin(asides->io);
	const char *path = context_name(asides->context, origin->container_file);
	u32 pid = has_column(asides, FIELD_CONTAINER_PID) ? 0 : origin->ns_pid;
	struct event_text *words = asides->words;
	struct short_text scratch;
	struct value name =
		field_value(FIELD_CONTAINER, asides->context, &asides->io->rec, &scratch);
	bool named = name.kind == VALUE_TEXT;

	if (has_column(asides, FIELD_CONTAINER_FILE) ||
	    (asides->columns && !has_column(asides, FIELD_FILE)))
		path = NULL;
	if ((!named && !pid && !path) ||
	    !aside_begin(asides, FIELD_CONTAINER, named ? "in container " : "in a namespace"))
		return;
	event_text_add(words, named ? name.text : "");
	event_text_add(words, pid || path ? " (" : "");
	if (pid)
		event_text_number(words, "PID ", pid);
	event_text_add(words, pid && path ? ", " : "");
	event_text_add(words, path ?: "");
	event_text_add(words, pid || path ? ")" : "");
}

static const char *asides_add(const struct asides *asides)
{
	const struct iotrace_rec_io *io = asides->io;
	const struct iotrace_origin *origin = io_origin(io);
	struct event_text *words = asides->words;

	if (!io_has_origin(io))
		return event_text_add(words, "");
	if (origin->held_ns && aside_begin(asides, FIELD_HELD, "held ")) {
		event_text_add(words, ms_text(origin->held_ns).text);
		event_text_add(words, " ms");
	}
	if ((io->flags & IOTRACE_IO_NO_OWNER) &&
	    aside_begin(asides, FIELD_OWNER_UNKNOWN, "owner unknown: "))
		event_text_add(words, unknown_words(origin->unknown));
	if (origin->nr_shares > 1 && aside_begin(asides, FIELD_SHARES, "shared by "))
		event_text_shares(words, asides->context, io, ASIDE_SHARES_MAX);
	aside_field(asides, FIELD_REQUEST, "request ");
	aside_field(asides, FIELD_COROUTINE, "coroutine ");
	aside_stack(asides);
	aside_container(asides);
	return event_text_add(words, "");
}

const char *event_text_row_asides(struct event_text *words, struct context *context,
				  const struct iotrace_rec_io *io, const struct columns *columns)
{
	return asides_add(&(struct asides){ words, context, io, columns });
}

const char *event_text_asides(struct event_text *words, struct context *context,
			      const struct iotrace_rec_io *io)
{
	return asides_add(&(struct asides){ words, context, io, NULL });
}
