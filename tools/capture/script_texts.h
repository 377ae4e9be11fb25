/* SPDX-License-Identifier: GPL-2.0 */
/* The texts of the latest Lua and Python stacks, each under the very bytes that it was made of. */
#ifndef CAPTURE_SCRIPT_TEXTS_H
#define CAPTURE_SCRIPT_TEXTS_H

#include "event/shared_name.h"

#define SCRIPT_TEXTS 512

struct script_text;

/* Zeroed, it is empty. */
struct script_texts {
	struct script_text *slots[SCRIPT_TEXTS];
};

/* As lua_stack_lines() or python_stack_lines(), whichever @rec is for. The caller drops it. */
int script_texts_get(struct script_texts *texts, const struct iotrace_rec_lua *rec,
		     struct shared_name **lines);
void script_texts_deinit(struct script_texts *texts);

#endif
