/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORDING_PLAYBACK_H
#define RECORDING_PLAYBACK_H

#include "event/stream.h"
#include "recording/reader.h"

/* Puts a whole recording into @stream and ends it. Says so if the file was cut short. */
int playback(struct reader *reader, struct stream *stream);
/* The same, but it says nothing and does not end it. */
int playback_part(struct reader *reader, struct stream *stream);
/* The first step of those: tells @stream what --max-size has pushed out. */
int playback_put_dropped(const struct reader *reader, struct stream *stream);

#endif
