/* SPDX-License-Identifier: GPL-2.0 */
/* Who has claimed a block device. */
#ifndef IOTRACE_COMPAT_BDEV_H
#define IOTRACE_COMPAT_BDEV_H

#include "compat/block.h"

/* For a bio that has a disk. True only if no file lies there: a file system claims its devices. */
static inline bool iotrace_bio_is_raw(struct bio *bio)
{
#if HAVE_BIO_DISK
	return false;
#else
	return !READ_ONCE(bio->bi_bdev->bd_holder);
#endif
}

#endif
