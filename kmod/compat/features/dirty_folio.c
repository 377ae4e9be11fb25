// SPDX-License-Identifier: GPL-2.0
#include <linux/pagemap.h>
#include <trace/events/writeback.h>

typeof(trace_writeback_dirty_folio) *probe;
