// SPDX-License-Identifier: GPL-2.0
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "base/error.h"
#include "base/escape.h"
#include "viewer/terminal.h"

/* How long the rest of a key's escape sequence may take. */
#define ESCAPE_MS   50
#define PASTE_BEGIN (KEY_MAX + 1000)
#define PASTE_END   (KEY_MAX + 1001)

static const int stops[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,   SIGUSR1,
			     SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPWR };
static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS };

static const struct {
	attr_t mono, colored;
	short foreground, background;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { A_NORMAL, A_NORMAL, -1, -1 },
	[STYLE_TITLE] = { A_BOLD, A_BOLD, -1, -1 },
	[STYLE_BAR] = { A_REVERSE, A_NORMAL, COLOR_BLACK, COLOR_CYAN },
	[STYLE_CURSOR] = { A_REVERSE, A_REVERSE, -1, -1 },
	[STYLE_BAD] = { A_BOLD, A_BOLD, COLOR_RED, -1 },
	[STYLE_NOTE] = { A_UNDERLINE, A_BOLD, COLOR_MAGENTA, -1 },
	[STYLE_HEAT] = { A_NORMAL, A_NORMAL, COLOR_CYAN, -1 },
	[STYLE_HEAT + 1] = { A_NORMAL, A_NORMAL, COLOR_GREEN, -1 },
	[STYLE_HEAT + 2] = { A_NORMAL, A_NORMAL, COLOR_YELLOW, -1 },
	[STYLE_HEAT + 3] = { A_NORMAL, A_NORMAL, COLOR_RED, -1 },
};

static const struct {
	int code, key;
} function_keys[] = {
	{ KEY_UP, INPUT_UP },
	{ KEY_DOWN, INPUT_DOWN },
	{ KEY_LEFT, INPUT_LEFT },
	{ KEY_RIGHT, INPUT_RIGHT },
	{ KEY_SLEFT, INPUT_SHIFT_LEFT },
	{ KEY_SRIGHT, INPUT_SHIFT_RIGHT },
	{ KEY_PPAGE, INPUT_PAGE_UP },
	{ KEY_NPAGE, INPUT_PAGE_DOWN },
	{ KEY_HOME, INPUT_HOME },
	{ KEY_END, INPUT_END },
	{ KEY_DC, INPUT_DELETE },
	{ KEY_BTAB, INPUT_BACK_TAB },
	{ KEY_BACKSPACE, INPUT_BACKSPACE },
	{ KEY_ENTER, INPUT_ENTER },
	{ KEY_RESIZE, INPUT_RESIZE },
};

static SCREEN *screen;
static bool has_color, is_pasting, has_hung_up;
static _Atomic int stopped_by;
static struct input typed_ahead[256];
static size_t nr_typed_ahead;
/* ncurses gives those that came together as one key, and the newest first. */
static MEVENT clicks[8];
static size_t nr_clicks;

/* While this is on, the terminal marks pasted text, so that none of it is taken for a command. */
static void mark_pastes(bool on)
{
	putp(on ? "\033[?2004h" : "\033[?2004l");
	fflush(stdout);
}

static void terminal_leave(void)
{
	mark_pastes(false);
	endwin();
}

static void on_stop(int number)
{
	stopped_by = number;
}

/* This is not safe in a handler, but the tool is lost anyway, and the user's terminal need not be. */
static void on_crash(int number)
{
	terminal_leave();
	raise(number);
}

static void catch_signals(void)
{
	struct sigaction crash = { .sa_handler = on_crash, .sa_flags = SA_RESETHAND };
	struct sigaction stop = { .sa_handler = on_stop }, old;

	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		if (!sigaction(stops[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(stops[i], &stop, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		sigaction(crashes[i], &crash, NULL);
}

int terminal_check(void)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return 0;
	return fail_usage(
		"'view' needs a terminal; give ssh -t, or use 'report' or 'replay' for a file or a pipe");
}

int terminal_open(bool color)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup"))
		terminal_close();
	if (!screen)
		return fail(
			"cannot draw on a terminal of type '%s'; set TERM, to xterm if in doubt",
			getenv("TERM") ?: "");
	catch_signals();
	raw();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	/* The terminfo of screen and tmux lacks these two. */
	define_key("\033[1;2D", KEY_SLEFT);
	define_key("\033[1;2C", KEY_SRIGHT);
	define_key("\033[200~", PASTE_BEGIN);
	define_key("\033[201~", PASTE_END);
	mark_pastes(true);
	has_color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (short style = 1; has_color && style < STYLE_COUNT; style++)
		init_pair(style, looks[style].foreground, looks[style].background);
	return 0;
}

bool terminal_is_open(void)
{
	return screen;
}

void terminal_close(void)
{
	if (!screen)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(crashes); i++)
		signal(crashes[i], SIG_DFL);
	terminal_leave();
	delscreen(screen);
	screen = NULL;
}

void terminal_pass_signal(void)
{
	if (!stopped_by)
		return;
	signal(stopped_by, SIG_DFL);
	raise(stopped_by);
}

/* ncurses has a handler that gives the terminal back. A live trace has its own session, and goes on. */
void terminal_suspend(void)
{
	mark_pastes(false);
	kill(0, SIGTSTP);
	mark_pastes(true);
}

int terminal_width(void)
{
	return COLS;
}

int terminal_height(void)
{
	return LINES;
}

void terminal_clear(void)
{
	erase();
}

static attr_t style_attributes(enum style style)
{
	return has_color ? looks[style].colored | COLOR_PAIR(style) : looks[style].mono;
}

void terminal_fill(int y, int x, enum style style)
{
	attrset(A_NORMAL);
	mvhline(y, x, ' ' | style_attributes(style), COLS - x);
}

/* Takes a character off *@text, and returns its width. */
static int take_character(const char **text, wchar_t *character)
{
	char escaped[MB_LEN_MAX * ESCAPE_GROWTH];
	mbstate_t state = { 0 };
	size_t size = mbrtowc(character, *text, MB_CUR_MAX, &state);
	bool is_plain = size <= MB_CUR_MAX && wcwidth(*character) >= 0;

	if (size > MB_CUR_MAX)
		size = 1;
	if (!is_plain || (size > 1 && escape_text(escaped, *text, size) != escaped + size))
		*character = '?';
	*text += size;
	return wcwidth(*character);
}

int terminal_text(int y, int x, enum style style, const char *text, int skip)
{
	wchar_t character;
	int at = x - skip;

	attrset(style_attributes(style));
	if (move(y, x) == ERR)
		return x;
	while (*text) {
		int width = take_character(&text, &character);

		if (at + width > COLS || (!width && at == COLS))
			break;
		if (at >= x && (width || at > x))
			addnwstr(&character, 1);
		else if (at + width > x)
			addch(' ');
		at += width;
	}
	return at > x ? at : x;
}

size_t terminal_fitting(const char *text, int room)
{
	const char *end = text;
	wchar_t character;

	for (const char *at = text; *at && (room -= take_character(&at, &character)) >= 0;)
		end = at;
	return end - text;
}

int terminal_columns(const char *text)
{
	wchar_t character;
	int columns = 0;

	while (*text)
		columns += take_character(&text, &character);
	return columns;
}

void terminal_show(int y, int x)
{
	curs_set(x >= 0);
	move(y, x >= 0 ? x : 0);
	refresh();
}

void terminal_repaint(void)
{
	clearok(curscr, true);
}

static struct input mouse_input(const MEVENT *event)
{
	int key = event->bstate & BUTTON1_PRESSED  ? INPUT_PRESS :
		  event->bstate & BUTTON1_RELEASED ? INPUT_RELEASE :
		  event->bstate & BUTTON4_PRESSED  ? INPUT_WHEEL_UP :
		  event->bstate & BUTTON5_PRESSED  ? INPUT_WHEEL_DOWN :
						     INPUT_NONE;

	return (struct input){ key, event->x, event->y, false };
}

static struct input read_function_key(int code)
{
	while (code == KEY_MOUSE && nr_clicks < ARRAY_SIZE(clicks) &&
	       getmouse(&clicks[nr_clicks]) == OK)
		nr_clicks++;
	if (code == PASTE_BEGIN || code == PASTE_END)
		is_pasting = code == PASTE_BEGIN;
	if (code > KEY_F0 && code <= KEY_F(24))
		return (struct input){ .key = INPUT_F(code - KEY_F0) };
	for (size_t i = 0; i < ARRAY_SIZE(function_keys); i++)
		if (function_keys[i].code == code)
			return (struct input){ .key = function_keys[i].key };
	return (struct input){ INPUT_NONE };
}

/* The rest of a sequence that ncurses does not know must not be taken for commands. */
static int read_after_escape(void)
{
	wint_t code;
	int kind = get_wch(&code);

	if (kind == OK && (code == '[' || code == 'O')) {
		while (get_wch(&code) == OK && (code < '@' || code == '['))
			continue;
		return INPUT_NONE;
	}
	if (kind == OK)
		unget_wch((wchar_t)code);
	else if (kind == KEY_CODE_YES)
		ungetch((int)code);
	return INPUT_ESCAPE;
}

static struct input read_now(void)
{
	struct input input = { INPUT_NONE };
	wint_t code = 0;
	int kind = ERR;

	if (stopped_by || has_hung_up)
		return (struct input){ .key = INPUT_GONE };
	while (!input.key && (nr_clicks || (kind = get_wch(&code)) != ERR)) {
		if (nr_clicks)
			input = mouse_input(&clicks[--nr_clicks]);
		else if (kind == KEY_CODE_YES)
			input = read_function_key((int)code);
		else if (code == INPUT_ESCAPE)
			input.key = read_after_escape();
		else if (code == '\r' || code == CONTROL('H'))
			input.key = code == '\r' ? INPUT_ENTER : INPUT_BACKSPACE;
		else
			input.key = (int)code;
	}
	/* A paste whose end was lost must not take the keyboard for good. */
	is_pasting &= input.key != CONTROL('C');
	input.is_pasted = is_pasting;
	return input;
}

struct input terminal_read(int timeout_ms, int fd)
{
	struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	struct input input = typed_ahead[0];

	if (nr_typed_ahead) {
		memmove(typed_ahead, typed_ahead + 1, --nr_typed_ahead * sizeof(input));
		return input;
	}
	input = read_now();
	if (input.key)
		return input;
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	has_hung_up = fds[0].revents & (POLLHUP | POLLERR | POLLNVAL);
	return read_now();
}

bool terminal_is_interrupted(void)
{
	while (nr_typed_ahead < ARRAY_SIZE(typed_ahead)) {
		struct input input = read_now();

		if (!input.key)
			break;
		if (input.key == INPUT_GONE || input.key == CONTROL('C') ||
		    (input.key == INPUT_ESCAPE && !input.is_pasted))
			return true;
		typed_ahead[nr_typed_ahead++] = input;
	}
	return stopped_by ||
	       (nr_typed_ahead && typed_ahead[0].key == 'q' && !typed_ahead[0].is_pasted);
}
