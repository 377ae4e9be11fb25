/* SPDX-License-Identifier: GPL-2.0 */
/* The screen, the keyboard and the mouse. No other file knows of ncurses. */
#ifndef VIEWER_TERMINAL_H
#define VIEWER_TERMINAL_H

#include "base/base.h"

/* Each looks different from STYLE_PLAIN without colour too, but for the shades of heat. */
enum style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_BAR,
	STYLE_CURSOR,
	STYLE_BAD,
	STYLE_NOTE,
	STYLE_HEAT,
	STYLE_COUNT = STYLE_HEAT + 4
};

#define CONTROL(letter) ((letter)&0x1f)

/* A key is one of these, or a Unicode character. */
enum {
	INPUT_NONE,
	INPUT_ENTER = '\n',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_SHIFT_LEFT,
	INPUT_SHIFT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_DELETE,
	INPUT_BACK_TAB,
	INPUT_PRESS,
	INPUT_RELEASE,
	INPUT_WHEEL_UP,
	INPUT_WHEEL_DOWN,
	INPUT_RESIZE,
	INPUT_GONE, /* a signal has asked for the end, or the terminal has hung up; it repeats */
	INPUT_F0,
};

#define INPUT_F(number) (INPUT_F0 + (number))

struct input {
	int key;
	int x, y;	/* of the mouse */
	bool is_pasted; /* and so is text, and no command */
};

/* Fails unless standard input and output are a terminal. */
int terminal_check(void);
int terminal_open(bool color);
bool terminal_is_open(void);
void terminal_close(void);
/* Ends the tool by the signal that made INPUT_GONE, if one did. */
void terminal_pass_signal(void);
void terminal_suspend(void);

int terminal_width(void);
int terminal_height(void);
void terminal_clear(void);
/* Fills a line from @x on. */
void terminal_fill(int y, int x, enum style style);
/*
 * Leaves out the first @skip columns of @text, and what would pass the edge. Returns the column
 * after it. A character that escape_text() would have changed is shown as a question mark.
 */
int terminal_text(int y, int x, enum style style, const char *text, int skip);
/* How many bytes of @text fit in @room columns. */
size_t terminal_fitting(const char *text, int room);
int terminal_columns(const char *text);
/* The cursor is at @x on line @y, or hidden if @x is negative. */
void terminal_show(int y, int x);
void terminal_repaint(void);

/* Gives INPUT_NONE after @timeout_ms, or as soon as @fd, unless it is -1, can be read. */
struct input terminal_read(int timeout_ms, int fd);
/* Whether Escape, Ctrl-C or q has been typed. Other keys, and q, are kept for terminal_read(). */
bool terminal_is_interrupted(void);

#endif
