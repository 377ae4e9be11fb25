/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRACE_PLAYBACK_H
#define TRACE_PLAYBACK_H

#include "trace/reader.h"
#include "trace/stream.h"

/* Puts a whole recording into @stream and ends it. Says so if the file was cut short. */
int playback(struct reader *reader, struct stream *stream);

#endif
