/* SPDX-License-Identifier: GPL-2.0 */
/* Says where, when and how a recording was made, and what it holds. */
#ifndef OUTPUT_INFO_H
#define OUTPUT_INFO_H

#include "event/fields.h"

/* Reads all of it, so that damage shows. */
int info_print(const char *path, enum format format);

#endif
