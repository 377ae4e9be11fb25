/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Refuses an output that is also an input, or another output. Files are compared, and not
 * their names. A path of "-" is standard input or output.
 */
#ifndef OUTPUT_OVERLAP_H
#define OUTPUT_OVERLAP_H

#include "elf/file.h"
#include "output/outputs.h"

/* Call these two once the outfiles are open, so that their files exist. @inputs may be NULL. */
int overlap_check(const struct outputs *outputs, const struct reading_spec *inputs);
int overlap_check_probed(const struct outputs *outputs, const struct elf_file *file);

/* For one more output. @path may be NULL, as "-". */
int overlap_check_output(const struct reading_spec *inputs, const char *path);

#endif
