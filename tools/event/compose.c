// SPDX-License-Identifier: GPL-2.0
/* The records that a stream makes itself. */
#include "event/stream.h"

static const struct iotrace_rec *fact_record(union record_space *space, enum fact_key key,
					     const char *text)
{
	struct record_fact *fact = (void *)space;
	char *end = mempcpy(fact->text, text, strnlen(text, FACT_TEXT_MAX));

	fact->rec = RECORD_HEADER(RECORD_FACT, *fact, 0);
	fact->key = key;
	*end = '\0';
	record_close(&fact->rec, end + 1);
	return &fact->rec;
}

int stream_put_fact(struct stream *stream, enum fact_key key, const char *text)
{
	union record_space space;

	return stream_put(stream, fact_record(&space, key, text));
}

struct record_lost lost_record(u64 time_ns, u32 cpu, u32 cause, u64 count)
{
	struct record_lost lost = { .count = count, .cause = cause };

	lost.rec = RECORD_HEADER(RECORD_LOST, lost, time_ns);
	lost.rec.cpu = cpu;
	return lost;
}

int stream_put_lost(struct stream *stream, u64 time_ns, u32 cpu, u32 cause, u64 count)
{
	struct record_lost lost = lost_record(time_ns, cpu, cause, count);

	return stream_put(stream, &lost.rec);
}

int stream_put_name(struct stream *stream, const char *text, u64 *id)
{
	u64 space[(sizeof(struct record_name) + NAME_TEXT_MAX + 1) / sizeof(u64)];
	size_t len = strnlen(text, NAME_TEXT_MAX);
	struct record_name *name = (void *)space;

	name->rec = RECORD_HEADER(RECORD_NAME, *name, stream->totals.end_ns);
	name->id = XXH3_64bits(text, len) ?: 1;
	memcpy(name->text, text, len);
	name->text[len] = '\0';
	record_close(&name->rec, name->text + len + 1);
	*id = name->id;
	return stream_put(stream, &name->rec);
}

/* What names_set() takes for a repeat lasts for half the budget more, at least. */
int stream_renew_name(struct stream *stream, struct name_ref *ref)
{
	ref->good_until = stream->context.names.added + NAMES_BUDGET / 4;
	return stream_put_name(stream, ref->text, &ref->id);
}

void stream_write_selection(struct stream *stream)
{
	const struct strings *filters = stream->more_filters;
	struct record_since since = stream->since;
	union record_space space;

	for (size_t i = 0; filters && i < filters->count; i++)
		writer_put(stream->writer, fact_record(&space, FACT_FILTER, filters->items[i]));
	since.rec = RECORD_HEADER(RECORD_SINCE, since, stream->totals.from_ns);
	if (since.rec.time_ns || since.events || since.lost)
		writer_put(stream->writer, &since.rec);
}

void stream_put_device(struct stream *stream, const struct record_device *record)
{
	struct device_facts *device = context_device(&stream->context, record->dev);
	union record_space space;
	struct record_device *kept = (void *)&space;

	*kept = *record;
	kept->nr_lower = 0;
	for (size_t i = 0; i < record->nr_lower; i++) {
		const struct lower_device *lower = &record->lower[i];

		if (!stream->filter || filter_disk(stream->filter, &stream->context, lower->dev,
						   lower->name, (u8)lower->partition))
			kept->lower[kept->nr_lower++] = *lower;
	}
	if (device)
		device->covered = kept->nr_lower;
	record_close(&kept->rec, kept->lower + kept->nr_lower);
	if (stream->writer)
		writer_put(stream->writer, &kept->rec);
}
