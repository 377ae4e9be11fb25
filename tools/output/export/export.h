/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of 'export'. docs/reference/exports.md says what each holds. */
#ifndef OUTPUT_EXPORT_EXPORT_H
#define OUTPUT_EXPORT_EXPORT_H

#include "analysis/calltree.h"
#include "event/event_text.h"
#include "event/wait.h"
#include "output/export/files.h"

struct export_spec {
	const char *format;
	const char *output; /* or NULL */
	const char *by;	    /* what weighs a folded stack, or NULL */
};

struct export_format;

/* The first member of each format's own state, so that it can be cast back. */
struct exporter {
	struct view view; /* a format writes to its out, and may set its error */
	const struct export_format *format;
	const struct export_spec *spec;
	struct reading *source;
	struct context *context;
	struct outfile outfile;
	struct calltree tree; /* calls and USDT hits reach a format through the hooks that it sets */
};

/* A format is a file that defines one of these, declared below and listed in export.c. */
struct export_format {
	const char *name;
	size_t size;			  /* of its state, which starts zeroed */
	const struct folder_kind *folder; /* NULL if it is one file */
	bool follows_calls;		  /* else the tree stays empty */
	bool weighs;			  /* it takes --by */
	/* Opens the outfile. deinit follows in either case. */
	int (*init)(struct exporter *exporter);
	/* May refuse the recording, which the context then describes. Or NULL. */
	int (*begin)(struct exporter *exporter);
	/* Gets a SUBMIT once the tree knows its origin. Or NULL. */
	void (*submit)(struct exporter *exporter, const struct iotrace_rec_io *io);
	void (*io)(struct exporter *exporter, const struct iotrace_rec_io *io);
	void (*wait)(struct exporter *exporter, const struct record_wait *wait); /* or NULL */
	/* For a record that is only words: a note, a loss, a stuck I/O or a stall. Or NULL. */
	void (*remark)(struct exporter *exporter, const struct iotrace_rec *rec, const char *text);
	/* The slices have been closed. Either of these may be NULL. */
	int (*end)(struct exporter *exporter);
	void (*deinit)(struct exporter *exporter);
};

extern const struct export_format export_blktrace, export_uftrace, export_chrome, export_folded;

/* The names of the formats, and of the weights of folded stacks. NULL after the last. */
const char *export_format_name(size_t index);
const char *folded_weight_name(size_t index);

/* Finds the format, and checks that the rest of @spec suits it. */
int export_find(const struct export_spec *spec, const struct export_format **found);
/* Plays the open recording into the export. Returns the exit status. */
int export_run(const struct export_format *format, const struct export_spec *spec,
	       struct reading *reading);

/* For the formats. */

/* The thread that a note is on; 0 for a note on none, and for any other record. */
static inline u32 note_tid(const struct iotrace_rec *rec)
{
	return rec->type == IOTRACE_REC_NOTE ? ((const struct iotrace_rec_note *)rec)->tid : 0;
}

/* Tells the call tree of the main thread of an I/O's owner, which gives the process its name. */
static inline void export_name_process(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	if (*io_origin(io)->process && io->tid != io->pid)
		calltree_thread(&exporter->tree, io->pid, io->pid, io_origin(io)->process);
}

#endif
