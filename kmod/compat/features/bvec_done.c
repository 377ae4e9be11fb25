// SPDX-License-Identifier: GPL-2.0
#include <linux/bvec.h>

typeof(((struct bvec_iter *)0)->bi_bvec_done) probe;
