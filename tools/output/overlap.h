/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Refuses an output that is also an input, or another output. Files are compared, and not
 * their names. A path of "-" is standard input or output.
 */
#ifndef OUTPUT_OVERLAP_H
#define OUTPUT_OVERLAP_H

#include "cmd/options.h"
#include "elf/file.h"
#include "sys/outfile.h"

/* Call these two once @printed has been opened, if it is to be, so that its file exists. */
int overlap_check(const struct options *options, const struct outfile *printed);
int overlap_check_probed(const struct options *options, const struct outfile *printed,
			 const struct elf_file *file);

/* For one output, whose name need not be among the options. @path may be NULL, as "-". */
int overlap_check_output(const struct options *options, const char *path);

#endif
