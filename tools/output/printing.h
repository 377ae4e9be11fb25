/* SPDX-License-Identifier: GPL-2.0 */
/* What a live trace prints, from its first message to its summary, and who may wait for it. */
#ifndef OUTPUT_PRINTING_H
#define OUTPUT_PRINTING_H

#include "capture/session.h"

/* Call it before session_arm(), once the stream has its view and its writer. */
int printing_start(struct session *session);
/* Says that the trace runs, and then prints its header. */
void printing_announce(struct session *session);
/* After a trace that did not fail: the last rows, and the summary. Returns the exit status. */
int printing_finish(struct session *session);

#endif
