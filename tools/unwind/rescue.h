/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stack is unwound up to a tenth of a second after it was taken. By then its process may have
 * ended, and its files may have been deleted, rewritten or unmounted with their container. So a
 * thread wakes whenever a process maps code, and copies the file if that is likely to happen. It
 * watches the other files, and copies one that is replaced while a process still has it.
 */
#ifndef UNWIND_RESCUE_H
#define UNWIND_RESCUE_H

#include "unwind/copies.h"

struct rescue;

/* Call after address_spaces_init(). */
int rescue_start(struct rescue **rescue);
/* Takes NULL. It does not wait for the thread, which may be reading a file system that hangs. */
void rescue_stop(struct rescue *rescue);

struct copies *rescue_copies(struct rescue *rescue);

#endif
