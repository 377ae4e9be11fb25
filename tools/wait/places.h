/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel functions in which a thread sleeps say of its wait, and their frames. */
#ifndef WAIT_PLACES_H
#define WAIT_PLACES_H

#include "base/table.h"
#include "event/stream.h"
#include "event/wait.h"
#include "kernel/module.h"

/* What ends the sleep. Of two that one stack suggests, the later holds. */
enum sleep_kind {
	SLEEP_OTHER,
	SLEEP_LOCK,
	SLEEP_IO,   /* an I/O that the thread has asked for */
	SLEEP_PAGE, /* the read or the writeback of a page, which anybody may have begun */
	SLEEP_FROZEN,
	SLEEP_TAG,
	SLEEP_WBT,
	SLEEP_IO_LATENCY,
	SLEEP_IO_COST,
	SLEEP_DIRTY,
	SLEEP_NOT_STORAGE,
	/* The system call tells these two. */
	SLEEP_FUTEX,
	SLEEP_ASYNC,
};

#define PLACE_FUNCTION_SIZE 64

struct place {
	u64 key;
	UT_hash_handle hh;
	enum sleep_kind kind;
	enum cause mechanism; /* that it is a part of; CAUSE_UNKNOWN if none */
	bool is_jbd2;
	char function[PLACE_FUNCTION_SIZE]; /* the innermost that is not the scheduler's */
	struct name_ref name;		    /* of that */
	char *frames;			    /* as a stack has them, if the table keeps those */
};

/* Zeroed, it is empty. A place lasts as long as this does. */
struct places {
	struct place *table;
	struct place unknown;
	bool keeps_frames;
};

/* NULL if it has not been added. */
struct place *places_find(struct places *places, u64 key);
/* @frames has a function on each line, innermost first. If there is no room, the place is unknown. */
struct place *places_add(struct places *places, u64 key, const char *frames);
/* Finds it, or asks the module for it. @id is the trace's. */
int places_get(struct places *places, struct module *module, u32 id, u64 key, struct place **place);
/* With keeps_frames, its part of a stack. */
const char *place_frames(const struct place *place);
void places_deinit(struct places *places);

#endif
