/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps what is written to standard error while the viewer has the screen. */
#ifndef VIEWER_MESSAGES_H
#define VIEWER_MESSAGES_H

#include "base/text.h"

/* Zeroed, it is closed. */
struct messages {
	struct strings lines; /* the latest, each once, and escaped */
	bool is_open;
	int fd, real_stderr;
	u64 taken; /* bytes */
};

/* A process that is started from now on writes there too. */
int messages_open(struct messages *messages);
/* Returns the last of the lines that are new, without the tool's name; or NULL. */
const char *messages_take(struct messages *messages);
/* Gives standard error back, and writes the lines to it. */
void messages_close(struct messages *messages);

#endif
