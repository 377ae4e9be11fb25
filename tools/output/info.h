/* SPDX-License-Identifier: GPL-2.0 */
/* Says where, when and how a recording was made, and what it holds. */
#ifndef OUTPUT_INFO_H
#define OUTPUT_INFO_H

#include "event/fields.h"

/* With @check it reads all of it, so that damage shows, even if it has an index. */
int info_print(const char *path, enum format format, bool check);

#endif
