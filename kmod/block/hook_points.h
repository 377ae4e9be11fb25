/* SPDX-License-Identifier: GPL-2.0 */
/* Every place where the block source can hook the kernel. engine.c chooses among them. */
#ifndef IOTRACE_BLOCK_HOOK_POINTS_H
#define IOTRACE_BLOCK_HOOK_POINTS_H

#include "core/hook.h"

/* hook_direct.c; the list ends with NULL */
extern const struct iotrace_hook_point *const iotrace_direct_points[];

/* hook_btrfs.c, hook_origin.c and hook_page.c; likewise */
extern const struct iotrace_hook_point *const iotrace_btrfs_points[];
extern const struct iotrace_hook_point *const iotrace_origin_points[];
extern const struct iotrace_hook_point *const iotrace_origin_issue_points[];
extern const struct iotrace_hook_point *const iotrace_page_points[];
extern const struct iotrace_hook_point iotrace_kp_throttle;
extern const struct iotrace_hook_point iotrace_kp_throttle_all;

/* hook_kprobe.c */
extern const struct iotrace_hook_point iotrace_kp_account_io_start;
extern const struct iotrace_hook_point iotrace_kp_insert_cloned_unaccounted;
extern const struct iotrace_hook_point iotrace_kp_sched_insert_request;
extern const struct iotrace_hook_point iotrace_kp_add_rq_to_plug;
extern const struct iotrace_hook_point iotrace_kp_try_issue_directly;
extern const struct iotrace_hook_point iotrace_kp_insert_flush;
extern const struct iotrace_hook_point iotrace_kp_execute_rq;
extern const struct iotrace_hook_point iotrace_kp_execute_rq_nowait;
extern const struct iotrace_hook_point iotrace_kp_insert_cloned_request;
extern const struct iotrace_hook_point iotrace_kp_start_request;
extern const struct iotrace_hook_point iotrace_kp_update_request;
extern const struct iotrace_hook_point iotrace_kp_end_request_batch;
extern const struct iotrace_hook_point iotrace_kp_bio_endio;

/* hook_tracepoint.c */
extern const struct iotrace_hook_point iotrace_tp_io_start;
extern const struct iotrace_hook_point iotrace_tp_getrq;
extern const struct iotrace_hook_point iotrace_tp_rq_merge;
extern const struct iotrace_hook_point iotrace_tp_rq_issue;
extern const struct iotrace_hook_point iotrace_tp_rq_complete;
extern const struct iotrace_hook_point iotrace_tp_rq_complete_skipped;
extern const struct iotrace_hook_point iotrace_tp_bio_queue;
extern const struct iotrace_hook_point iotrace_tp_bio_complete;
extern const struct iotrace_hook_point iotrace_tp_nvme_complete;

#endif
