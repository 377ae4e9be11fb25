// SPDX-License-Identifier: GPL-2.0
/* Makes records, for a stream's sources and its stages. */
#include <xxhash.h>

#include "base/error.h"
#include "event/compose.h"
#include "event/stream.h"

const struct iotrace_rec *fact_record(union record_space *space, enum fact_key key,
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

const struct iotrace_rec *note_record(union record_space *space, u64 time_ns, u32 tid,
				      const char *text)
{
	struct iotrace_rec_note *note = (void *)space;

	note->rec = RECORD_HEADER(IOTRACE_REC_NOTE, *note, time_ns);
	note->tid = tid;
	record_close(&note->rec, stpcpy(note->text, text) + 1);
	return &note->rec;
}

int stream_say(struct stream *stream, u64 time_ns, const char *text)
{
	union record_space space;

	say("%s", text);
	return stream_put(stream, note_record(&space, time_ns, 0, text));
}

const struct iotrace_rec_file *file_record(union record_space *space, u64 time_ns, const char *path)
{
	struct iotrace_rec_file *file = (void *)space;

	*file = (struct iotrace_rec_file){ .rec = RECORD_HEADER(IOTRACE_REC_FILE, *file, time_ns),
					   .id = XXH3_64bits(path, strlen(path)) ?: 1 };
	record_close(&file->rec, stpcpy(file->path, path) + 1);
	return file;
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

	*id = XXH3_64bits(text, len) ?: 1;
	if (names_is_repeat(&stream->context.names, *id, text, len + 1))
		return 0;
	name->rec = RECORD_HEADER(RECORD_NAME, *name, stream->totals.end_ns);
	name->id = *id;
	memcpy(name->text, text, len);
	name->text[len] = '\0';
	record_close(&name->rec, name->text + len + 1);
	return stream_put(stream, &name->rec);
}

/* What names_set() takes for a repeat lasts for half the budget more, at least. */
int stream_renew_name(struct stream *stream, struct name_ref *ref)
{
	ref->good_until = stream->context.names.added + NAMES_BUDGET / 4;
	return stream_put_name(stream, ref->text, &ref->id);
}
