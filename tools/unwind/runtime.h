/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the runtimes that make code as they run. */
#ifndef UNWIND_RUNTIME_H
#define UNWIND_RUNTIME_H

#include "unwind/lines.h"

#define INTERPRETED_FRAME "[interpreted Java method]"

struct runtime {
	const char *language;
	const char *files[3]; /* globs for the name of the file that holds it */
	bool is_hotspot;
	const char *interpreter; /* a function of that file whose frames stand for the program's */
	const char *remedy;	 /* for frames without names */
	/* Whether a name in a perf map is surely this runtime's. NULL if that cannot be told. */
	bool (*owns)(const char *name);
	/* Leaves out what differs between two compilations. False if @name has no such form. */
	bool (*add_frame)(struct lines *lines, const char *name);
};

/* These return NULL if none fits. The second serves for a runtime in a file of another name. */
const struct runtime *runtime_of_file(const char *path);
const struct runtime *runtime_of_name(const char *name);

/* Adds the frame for a name from a perf map or a jitdump file. @runtime may be NULL. */
void runtime_add_frame(const struct runtime *runtime, struct lines *lines, const char *name);

#endif
