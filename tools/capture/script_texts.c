// SPDX-License-Identifier: GPL-2.0
#include "capture/script_texts.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/error.h"
#include "luajit/trace/record.h"
#include "python/record.h"

struct script_text {
	struct shared_name *lines; /* or NULL */
	size_t size;
	u8 flags, nr_frames;
	u8 frames[];
};

/* A Lua stack may be followed by its request, which differs each time and is not in the text. */
static size_t frames_size(const struct iotrace_rec_lua *rec)
{
	size_t most = rec->rec.size - sizeof(*rec), size = 0;

	if (python_is_stack(rec))
		return most;
	for (u8 i = 0; i < rec->nr_frames && size + sizeof(struct iotrace_lua_item) <= most; i++) {
		const struct iotrace_lua_item *item = (const void *)rec->items + size;

		size += ALIGN_UP(sizeof(*item) + item->length, IOTRACE_REC_ALIGN);
	}
	return min_u64(size, most);
}

static void text_destroy(struct script_text *text)
{
	if (text)
		shared_name_drop(text->lines);
	free(text);
}

static struct script_text *text_create(const struct iotrace_rec_lua *rec, size_t size)
{
	struct script_text *text = malloc(sizeof(*text) + size);
	char *lines = NULL;
	int err;

	if (!text)
		return NULL;
	*text = (struct script_text){ .size = size,
				      .flags = rec->flags,
				      .nr_frames = rec->nr_frames };
	memcpy(text->frames, rec->items, size);
	err = (python_is_stack(rec) ? python_stack_lines : lua_stack_lines)(rec, &lines);
	text->lines = !err && lines ? shared_name_create(lines) : NULL;
	if (err || (lines && !text->lines)) {
		free(text);
		text = NULL;
	}
	free(lines);
	return text;
}

int script_texts_get(struct script_texts *texts, const struct iotrace_rec_lua *rec,
		     struct shared_name **lines)
{
	size_t size = frames_size(rec);
	struct script_text **slot = &texts->slots[XXH3_64bits(rec->items, size) % SCRIPT_TEXTS];
	struct script_text *text = *slot;

	if (!text || text->size != size || text->flags != rec->flags ||
	    text->nr_frames != rec->nr_frames || memcmp(text->frames, rec->items, size) != 0) {
		text_destroy(text);
		text = *slot = text_create(rec, size);
		if (!text)
			return fail_memory();
	}
	*lines = shared_name_hold(text->lines);
	return 0;
}

void script_texts_deinit(struct script_texts *texts)
{
	for (size_t i = 0; i < SCRIPT_TEXTS; i++)
		text_destroy(texts->slots[i]);
}
