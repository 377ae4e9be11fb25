// SPDX-License-Identifier: GPL-2.0
#include <linux/iomap.h>

static_assert(__same_type(&__iomap_dio_read_simple,
			  ssize_t (*)(struct kiocb *, struct iov_iter *, struct iomap_iter *)));
