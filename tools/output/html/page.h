/* SPDX-License-Identifier: GPL-2.0 */
/* The report as one HTML file. */
#ifndef OUTPUT_HTML_PAGE_H
#define OUTPUT_HTML_PAGE_H

#include "output/stats/report.h"

/* The files beside this one, as strings. */
extern const char page_markup[], page_style[], page_script[];

/* The report's model has charts. */
int page_write(struct out *out, const struct report *report);

#endif
