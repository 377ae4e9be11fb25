/* SPDX-License-Identifier: GPL-2.0 */
/* What a row of a table is called, for people and for programs. */
#ifndef OUTPUT_STATS_ROW_NAME_H
#define OUTPUT_STATS_ROW_NAME_H

#include "analysis/grouping.h"
#include "output/stats/cells.h"

#define ROW_LABEL_BETWEEN ", "

/* Neither is escaped. The first is under the key at @at, and the second under all. */
const char *row_part_label(struct event_text *words, const struct grouping *by,
			   const struct group *group, size_t at);
const char *row_label(struct event_text *words, const struct grouping *by,
		      const struct group *group);

/* Each adds the same cells for every row of a table. In CSV, the details follow the measures. */
void row_name_cells(struct cells *cells, const struct grouping *by, const struct group *group);
void row_detail_cells(struct cells *cells, const struct grouping *by, const struct group *group);
/* Those that come after every figure. */
void row_last_cells(struct cells *cells, const struct grouping *by, const struct group *group);

#endif
