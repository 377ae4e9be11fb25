/* SPDX-License-Identifier: GPL-2.0 */
/* A text that many events have, such as a stack. It is counted, so that none copies or hashes it. */
#ifndef EVENT_SHARED_NAME_H
#define EVENT_SHARED_NAME_H

#include <stdlib.h>

#include "event/stream.h"

struct shared_name {
	struct name_ref ref; /* in one stream */
	size_t users, len;
	char text[];
};

/* It has one user. NULL for want of memory. */
static inline struct shared_name *shared_name_create(const char *text)
{
	size_t len = strlen(text);
	struct shared_name *name = malloc(sizeof(*name) + len + 1);

	if (!name)
		return NULL;
	*name = (struct shared_name){ .ref.text = name->text, .users = 1, .len = len };
	memcpy(name->text, text, len + 1);
	return name;
}

/* All that follows takes NULL, for no name. */

static inline struct shared_name *shared_name_hold(struct shared_name *name)
{
	if (name)
		name->users++;
	return name;
}

static inline void shared_name_drop(struct shared_name *name)
{
	if (name && !--name->users)
		free(name);
}

static inline char *shared_name_text(struct shared_name *name)
{
	return name ? name->text : NULL;
}

static inline size_t shared_name_bytes(const struct shared_name *name)
{
	return name ? sizeof(*name) + name->len + 1 : 0;
}

/* Gives its ID for the next record, or 0. */
static inline int shared_name_use(struct stream *stream, struct shared_name *name, __u64 *id)
{
	int err = name ? stream_use_name(stream, &name->ref) : 0;

	*id = name ? name->ref.id : 0;
	return err;
}

#endif
