/* SPDX-License-Identifier: GPL-2.0 */
/* io_uring's tracepoints. Where its types are private, modules cannot follow its requests. */
#ifndef IOTRACE_COMPAT_URING_H
#define IOTRACE_COMPAT_URING_H

#include <linux/sched.h>

#include "compat/kernel.h"

#if HAVE_URING_TYPES && defined(CONFIG_IO_URING)
#define IOTRACE_HAS_URING

#include <linux/io_uring_types.h>
#include <trace/events/io_uring.h>

#if HAVE_URING_SUBMIT_REQ
#define IOTRACE_URING_SUBMIT_NAME "io_uring_submit_req"
#define IOTRACE_URING_SUBMIT	  struct io_kiocb *req
#else
#define IOTRACE_URING_SUBMIT_NAME		      "io_uring_submit_sqe"
#define IOTRACE_URING_SUBMIT			      struct io_kiocb *req, bool force_nonblock
#define check_trace_callback_type_io_uring_submit_req check_trace_callback_type_io_uring_submit_sqe
#endif

#if HAVE_URING_COMPLETE_CQE
#define IOTRACE_URING_COMPLETE struct io_ring_ctx *ring, void *request, struct io_uring_cqe *cqe
#else
#define IOTRACE_URING_COMPLETE \
	void *ring, void *request, u64 user_data, int res, unsigned int flags, u64 one, u64 two
#endif

/* Operations that older headers do not name. */
#define IOTRACE_URING_FTRUNCATE	   55
#define IOTRACE_URING_READV_FIXED  60
#define IOTRACE_URING_WRITEV_FIXED 61

#endif

/* Whether the current task may be at work on a request of io_uring's. */
static inline bool iotrace_current_has_uring(void)
{
#ifdef CONFIG_IO_URING
	return current->io_uring || (current->flags & (PF_IO_WORKER | PF_KTHREAD));
#else
	return false;
#endif
}

#endif
