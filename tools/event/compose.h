/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the records that the stages of a stream put in. Sources use stream_put_fact() and its kin. */
#ifndef EVENT_COMPOSE_H
#define EVENT_COMPOSE_H

#include "event/record.h"

const struct iotrace_rec *fact_record(union record_space *space, enum fact_key key,
				      const char *text);
/* @text has at most NOTE_TEXT_MAX bytes. */
const struct iotrace_rec *note_record(union record_space *space, u64 time_ns, u32 tid,
				      const char *text);
/* For a path that the module never named. */
const struct iotrace_rec_file *file_record(union record_space *space, u64 time_ns,
					   const char *path);
struct record_lost lost_record(u64 time_ns, u32 cpu, u32 cause, u64 count);

#endif
