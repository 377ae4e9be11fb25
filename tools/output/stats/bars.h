/* SPDX-License-Identifier: GPL-2.0 */
/* Prints each row of a table as histograms of its times. */
#ifndef OUTPUT_STATS_BARS_H
#define OUTPUT_STATS_BARS_H

#include "output/stats/stats_table.h"

void bars_text(const struct stats_table *table);
void bars_json(const struct stats_table *table);
void bars_csv_titles(const struct stats_table *table);
void bars_csv(const struct stats_table *table);

#endif
