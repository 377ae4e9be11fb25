/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cells of an I/O's row in the table, as text_cell() would write them, in 300 instructions
 * where that takes 3,500, more than twice the whole live path of an I/O.
 * Numbers go straight to their place. Cells that depend only on the disk, the owner and the
 * operation are copied from an earlier row. Every other cell is left to text_cell().
 */
#ifndef OUTPUT_IO_ROW_H
#define OUTPUT_IO_ROW_H

#include "output/rows.h"

/* For the columns of @rows. */
int io_row_create(struct rows *rows);
void io_row_destroy(struct rows *rows);

/* Ends with a newline, which is still in the buffer of the output. */
void io_row_put(struct rows *rows, struct stream *stream, const struct iotrace_rec_io *io);

#endif
