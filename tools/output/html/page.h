/* SPDX-License-Identifier: GPL-2.0 */
/* A report, or a comparison, as one HTML file. */
#ifndef OUTPUT_HTML_PAGE_H
#define OUTPUT_HTML_PAGE_H

#include "output/stats/diff.h"
#include "output/stats/report.h"

/* The files beside this one, as strings. */
extern const char page_markup[], page_style[], page_common_script[];
extern const char page_sections[], page_script[], page_diff_sections[], page_diff_script[];

/* The report's model has charts. */
int page_write(struct out *out, const struct report *report);
/* Both sides have flames, whose frames this cuts down to their names. */
int page_write_diff(struct out *out, const struct diff_report *report);

#endif
