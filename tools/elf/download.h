/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Debug files from the debuginfod servers in DEBUGINFOD_URLS. Without that variable the library is
 * not even opened. Each build ID is asked for once in a run. These are for the main thread alone.
 */
#ifndef ELF_DOWNLOAD_H
#define ELF_DOWNLOAD_H

#include "base/base.h"

enum download_mode {
	DOWNLOAD_NEVER,
	DOWNLOAD_NOW,
	DOWNLOAD_BEHIND, /* on a thread, for a caller that has events to read */
};

/* It lasts as long as the tool. */
struct download;

/* Whether there is a server to ask. The first call opens the library, which takes a while. */
bool downloads_are_on(void);

/* @id is in hex. NULL if nobody is asked. */
const struct download *download_ask(const char *id, enum download_mode mode);
bool download_has_ended(const struct download *download);
/* Where the tool has the file, or NULL if it has not come. It is no more trusted than any other. */
const char *download_path(const struct download *download);

#endif
