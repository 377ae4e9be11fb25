// SPDX-License-Identifier: GPL-2.0
#include <linux/io_uring_types.h>

typeof(((struct io_kiocb *)NULL)->ctx->cached_sq_head) probe;
