/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IOTRACE_CORE_NOTE_H
#define IOTRACE_CORE_NOTE_H

#include <linux/types.h>

/* Process context. Puts @text on every running trace's timeline; returns how many had room. */
u32 iotrace_note_all(const char *text);

#endif
