/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes out of records what a user may not want to share. docs/reference/recordings.md lists it.
 */
#ifndef RECORDING_REDACT_H
#define RECORDING_REDACT_H

#include "event/kinds.h"

struct redactor {
	u64 seed;     /* never written, so that a NAME's ID cannot confirm a guess at its text */
	u64 left_out; /* events of unknown kinds, which END then counts as filtered */
	union record_space space;
};

int redactor_init(struct redactor *redactor);
/* Returns what may be shared of @rec, valid until the next call, or NULL for nothing. */
const struct iotrace_rec *redact(struct redactor *redactor, const struct iotrace_rec *rec);

#endif
