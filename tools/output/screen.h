/* SPDX-License-Identifier: GPL-2.0 */
/* A terminal that is drawn again and again. The last picture stays when the tool ends. */
#ifndef OUTPUT_SCREEN_H
#define OUTPUT_SCREEN_H

#include <termios.h>

#include "base/out.h"

/* Zeroed, it takes no keys. */
struct screen {
	bool has_keys;
	struct termios before;
};

bool screen_is_possible(int fd);
/* Clears it, and gives its present size. */
void screen_clear(struct out *out, size_t *columns, size_t *lines);

/* Takes keys as they are typed, if standard input is our terminal. */
void screen_take_keys(struct screen *screen);
bool screen_wants_quit(const struct screen *screen);
void screen_deinit(struct screen *screen);

#endif
