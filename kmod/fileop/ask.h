/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a program has asked of a file, in whichever way, and what that says of the file.
 * In the task that asks, and perhaps with preemption off. Nothing here sleeps, takes a lock or
 * brings in a page, and all that an ask holds is the program's word.
 */
#ifndef IOTRACE_FILEOP_ASK_H
#define IOTRACE_FILEOP_ASK_H

#include <linux/fs.h>

#include "core/trace.h"

/* In place of an offset: the file's own position. */
#define IOTRACE_AT_POSITION U64_MAX
/* How many pages of one call's reads are looked for in the page cache. */
#define IOTRACE_ASK_PAGES 4096

static inline bool iotrace_op_moves_data(u8 op)
{
	return op == IOTRACE_FILE_READ || op == IOTRACE_FILE_WRITE;
}

struct iotrace_name_at {
	int fd;		    /* the file, or with a path its folder */
	unsigned long path; /* in the program's memory; or 0 */
};

struct iotrace_ask {
	u8 op;	/* enum iotrace_file_op */
	u8 way; /* enum iotrace_file_way */
	s16 syscall;
	struct iotrace_name_at file, target;
	u64 offset;	      /* or the length to truncate to */
	u64 count;	      /* of bytes; with a vector, of its items */
	unsigned long vector; /* in the program's memory; or 0 */
	u32 pages;	      /* at most IOTRACE_ASK_PAGES */
	rwf_t rw_flags;
	bool by_path;  /* its file is a path; an empty one stands for the descriptor */
	bool is_fixed; /* its file is one of a ring's own, which only its end can name */
};

/* These fill in the file and what goes with it. They fail if it is none of a file system's. */
bool iotrace_ask_describe(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			  struct iotrace_rec_file_op *op);
/* The caller holds the file. Any context but NMI, if @ask has no vector. */
bool iotrace_ask_describe_file(struct iotrace_trace *trace, const struct iotrace_ask *ask,
			       struct file *held, struct iotrace_rec_file_op *op);
/* Once a system call has given @result: adds what was not known before. */
bool iotrace_ask_review(struct iotrace_trace *trace, const struct iotrace_ask *ask, long result,
			struct iotrace_rec_file_op *op);

#endif
