/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a JSON file, which may be hostile, in bounded memory. For any thread. */
#ifndef SYS_DOCUMENT_H
#define SYS_DOCUMENT_H

#include "sys/root.h"

/* A value in a file. Every function takes NULL, and gives NULL for what is not there. */
struct document;

/* Only an object or an array in a regular file will do. */
struct document *document_read(const struct fs_root *root, const char *path_format, ...)
	__printf(2, 3);
/* For what document_read() gave. */
void document_destroy(struct document *document);

const struct document *document_member(const struct document *object, const char *key);
const struct document *document_item(const struct document *array, size_t index);
const char *document_text(const struct document *string);

static inline const char *document_text_of(const struct document *object, const char *key)
{
	return document_text(document_member(object, key));
}

#endif
