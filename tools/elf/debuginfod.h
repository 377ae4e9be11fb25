/* SPDX-License-Identifier: GPL-2.0 */
/* What is used of libdebuginfod, so that building the tool does not need its header. */
#ifndef ELF_DEBUGINFOD_H
#define ELF_DEBUGINFOD_H

struct debuginfod_client;

struct debuginfod_client *debuginfod_begin(void);
void debuginfod_set_progressfn(struct debuginfod_client *client,
			       int (*progress)(struct debuginfod_client *client, long done,
					       long total));
int debuginfod_find_debuginfo(struct debuginfod_client *client, const unsigned char *id, int length,
			      char **path);
void debuginfod_end(struct debuginfod_client *client);

#endif
