// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "output/screen.h"

#define HOME_AND_ERASE "\033[H\033[J"

bool screen_is_possible(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && term && *term && strcmp(term, "dumb") != 0;
}

void screen_clear(struct out *out, size_t *columns, size_t *lines)
{
	struct winsize size = { 0 };

	/* A serial line may have no size. */
	ioctl(out->fd, TIOCGWINSZ, &size);
	*columns = size.ws_col ?: 80;
	*lines = size.ws_row ?: 24;
	out_string(out, HOME_AND_ERASE);
}

/* A job in the background would be stopped for touching the keyboard. */
static bool is_in_front(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

void screen_take_keys(struct screen *screen)
{
	struct termios now;

	if (!is_in_front() || tcgetattr(STDIN_FILENO, &screen->before))
		return;
	now = screen->before;
	now.c_lflag &= ~(ICANON | ECHO);
	now.c_cc[VMIN] = 1;
	now.c_cc[VTIME] = 0;
	screen->has_keys = !tcsetattr(STDIN_FILENO, TCSANOW, &now);
}

bool screen_wants_quit(const struct screen *screen)
{
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	char keys[64];
	ssize_t len;

	if (!screen->has_keys || poll(&keyboard, 1, 0) <= 0 || !is_in_front())
		return false;
	len = read(STDIN_FILENO, keys, sizeof(keys));
	return len > 0 && memchr(keys, 'q', len);
}

void screen_deinit(struct screen *screen)
{
	if (screen->has_keys && is_in_front())
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->before);
	screen->has_keys = false;
}
