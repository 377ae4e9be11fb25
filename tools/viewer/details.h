/* SPDX-License-Identifier: GPL-2.0 */
/* All that is known of one line of a list. */
#ifndef VIEWER_DETAILS_H
#define VIEWER_DETAILS_H

#include "viewer/window.h"

/* Adds escaped lines to @page. The row is one of @window's. */
int details_describe(struct strings *page, struct source *source, const struct list *list,
		     const struct window *window, const struct window_row *row);
/* The text of a row that is a note, as it is in its file. The caller frees *@text. */
int details_note(char **text, struct source *source, const struct list *list,
		 const struct window *window, const struct window_row *row);

/* Adds @before, which is the tool's own, and @len bytes of @text, escaped. */
int page_add(struct strings *page, const char *before, const char *text, size_t len);

#endif
