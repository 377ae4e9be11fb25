/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the module's names of files into the stream's FILE records, which have whole paths. */
#ifndef CAPTURE_FILE_NAMES_H
#define CAPTURE_FILE_NAMES_H

#include "event/stream.h"

int file_names_put_file(struct stream *stream, const struct iotrace_rec_file *given);
/* A relative path stays so if its folder is not known. */
int file_names_put_path(struct stream *stream, const struct iotrace_rec_path *given);

#endif
