/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a recording. Failures stick in the struct out. */
#ifndef TRACE_WRITER_H
#define TRACE_WRITER_H

#include "trace/format.h"
#include "util/out.h"

struct writer {
	struct out *out;
	struct chunk_header chunk; /* being filled, in out's buffer, if its size is not 0 */
	char *records;
};

void writer_init(struct writer *writer, struct out *out);
void writer_put(struct writer *writer, const struct iotrace_rec *rec);
/* Hands all that was put to the kernel, so that it survives the tool. */
void writer_flush(struct writer *writer);

#endif
