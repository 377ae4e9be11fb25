// SPDX-License-Identifier: GPL-2.0
#include <linux/blk_types.h>
#include <linux/jbd2.h>

static_assert(JBD2_JOURNAL_REQ_FLAGS == (REQ_META | REQ_SYNC | REQ_IDLE));
