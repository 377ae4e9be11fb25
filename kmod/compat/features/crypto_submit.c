// SPDX-License-Identifier: GPL-2.0
#include <linux/blk-crypto.h>

static_assert(__same_type(&blk_crypto_submit_bio, void (*)(struct bio *)));
