// SPDX-License-Identifier: GPL-2.0
#include "wait/places.h"

#include <fnmatch.h>
#include <stdio.h>

#include "event/frames.h"

/* A busy machine has a few thousand. */
#define PLACES_MAX (1U << 17)

struct rule {
	const char *glob;
	enum sleep_kind kind;
	enum cause mechanism;
	bool if_innermost; /* the function also calls others, which sleep for other reasons */
};

/*
 * A kernel that sleeps somewhere new needs a row here. A static function may be inlined, so its
 * callers have rows too.
 */
static const struct rule rules[] = {
	{ "blk_io_schedule", .kind = SLEEP_IO },
	{ "submit_bio_wait", .kind = SLEEP_IO },
	{ "bio_await*", .kind = SLEEP_IO },
	{ "blk_wait_io", .kind = SLEEP_IO },
	{ "blk_execute_rq", .kind = SLEEP_IO },
	{ "*iomap_dio_rw", .kind = SLEEP_IO },
	{ "iomap_dio_simple*", .kind = SLEEP_IO },
	{ "*blkdev_direct_IO*", .kind = SLEEP_IO },
	{ "*blockdev_direct_IO", .kind = SLEEP_IO },
	{ "xfs_buf_iowait", .kind = SLEEP_IO },
	{ "f2fs_issue_flush", .kind = SLEEP_IO },

	{ "folio_wait_*", .kind = SLEEP_PAGE },
	{ "*wait_on_page_*", .kind = SLEEP_PAGE },
	{ "__folio_lock*", .kind = SLEEP_PAGE },
	{ "__lock_page*", .kind = SLEEP_PAGE },
	{ "*filemap_*", .kind = SLEEP_PAGE, .if_innermost = true },
	{ "do_read_cache_*", .kind = SLEEP_PAGE, .if_innermost = true },
	{ "mapping_seek_hole_data", .kind = SLEEP_PAGE, .if_innermost = true },
	{ "__wait_on_buffer", .kind = SLEEP_PAGE },
	{ "__lock_buffer", .kind = SLEEP_PAGE },
	{ "btrfs_start_ordered_extent*", .kind = SLEEP_PAGE },
	{ "read_extent_buffer_pages*", .kind = SLEEP_PAGE },
	{ "wb_wait_for_completion", .mechanism = CAUSE_PAGE },
	{ "*inode_wait_for_writeback", .mechanism = CAUSE_PAGE },

	{ "rwsem_down_*", .kind = SLEEP_LOCK },
	{ "down_read*", .kind = SLEEP_LOCK },
	{ "down_write*", .kind = SLEEP_LOCK },
	{ "rwbase_*", .kind = SLEEP_LOCK },
	{ "*mutex_lock*", .kind = SLEEP_LOCK },
	{ "rt_mutex_*", .kind = SLEEP_LOCK },
	{ "xfs_buf_lock", .kind = SLEEP_LOCK },
	{ "wait_extent_bit", .kind = SLEEP_LOCK },
	{ "d_alloc_parallel", .kind = SLEEP_LOCK },
	{ "*lock_inode_wait", .kind = SLEEP_LOCK },
	{ "fcntl_setlk", .kind = SLEEP_LOCK },
	{ "do_lock_file_wait", .kind = SLEEP_LOCK },

	{ "percpu_rwsem_wait", .kind = SLEEP_FROZEN },
	{ "__percpu_down_read", .kind = SLEEP_FROZEN },
	{ "blk_queue_enter", .kind = SLEEP_FROZEN },
	{ "__bio_queue_enter", .kind = SLEEP_FROZEN },
	{ "blk_mq_get_tag", .kind = SLEEP_TAG },
	{ "*wbt_wait", .kind = SLEEP_WBT },
	{ "*blkcg_iolatency_throttle", .kind = SLEEP_IO_LATENCY },
	{ "ioc_rqos_throttle", .kind = SLEEP_IO_COST },
	{ "blkcg_maybe_throttle_*", .kind = SLEEP_IO_COST },
	{ "balance_dirty_pages", .kind = SLEEP_DIRTY },

	{ "jbd2_*", .mechanism = CAUSE_JOURNAL },
	{ "__jbd2_*", .mechanism = CAUSE_JOURNAL },
	{ "ext4_fc_*", .mechanism = CAUSE_JOURNAL },
	{ "xlog_*", .mechanism = CAUSE_JOURNAL },
	{ "xfs_log_*", .mechanism = CAUSE_JOURNAL },
	{ "xfs_*_wait_unpin", .mechanism = CAUSE_JOURNAL },
	{ "btrfs_sync_log", .mechanism = CAUSE_JOURNAL },
	{ "btrfs_log_*", .mechanism = CAUSE_JOURNAL },
	{ "btrfs_commit_transaction", .mechanism = CAUSE_JOURNAL },
	{ "btrfs_wait_for_commit", .mechanism = CAUSE_JOURNAL },
	{ "wait_current_trans", .mechanism = CAUSE_JOURNAL },
	{ "*_reserve_ticket", .mechanism = CAUSE_JOURNAL },
	{ "__reserve_bytes", .mechanism = CAUSE_JOURNAL },
	{ "f2fs_*_checkpoint", .mechanism = CAUSE_JOURNAL },
	{ "f2fs_lock_op", .mechanism = CAUSE_JOURNAL },

	{ "md_write_start", .mechanism = CAUSE_STACKED },
	{ "md_super_wait", .mechanism = CAUSE_STACKED },
	{ "md_flush_request", .mechanism = CAUSE_STACKED },
	{ "*wait_barrier", .mechanism = CAUSE_STACKED },
	{ "wait_read_barrier", .mechanism = CAUSE_STACKED },
	{ "raid5_get_active_stripe", .mechanism = CAUSE_STACKED },

	{ "do_swap_page", .mechanism = CAUSE_RECLAIM },
	{ "shmem_swapin_*", .mechanism = CAUSE_RECLAIM },
	{ "try_to_free_pages", .mechanism = CAUSE_RECLAIM },
	{ "try_to_free_mem_cgroup_pages", .mechanism = CAUSE_RECLAIM },
	{ "*mem_cgroup_handle_over_high", .mechanism = CAUSE_RECLAIM },
	{ "shrink_node", .mechanism = CAUSE_RECLAIM },
	{ "reclaim_throttle", .mechanism = CAUSE_RECLAIM },

	{ "request_wait_answer", .mechanism = CAUSE_REMOTE },
	{ "*fuse_simple_request", .mechanism = CAUSE_REMOTE },
	{ "fuse_get_req", .mechanism = CAUSE_REMOTE },
	{ "fuse_direct_IO", .mechanism = CAUSE_REMOTE },
	{ "rpc_wait_bit_killable", .mechanism = CAUSE_REMOTE },
	{ "nfs_wait_*", .mechanism = CAUSE_REMOTE },
	{ "p9_client_*rpc", .mechanism = CAUSE_REMOTE },

	/* These share their functions with waits for pages, and for frozen file systems. */
	{ "*migration_entry_wait*", .kind = SLEEP_NOT_STORAGE },
	{ "cgroup_*_fork", .kind = SLEEP_NOT_STORAGE },
	{ "percpu_down_write", .kind = SLEEP_NOT_STORAGE },
	{ "__wait_rcu_gp", .kind = SLEEP_NOT_STORAGE },
	{ "synchronize_*rcu*", .kind = SLEEP_NOT_STORAGE },
	{ "__lock_sock", .kind = SLEEP_NOT_STORAGE },
	{ "exit_signals", .kind = SLEEP_NOT_STORAGE },
	{ "cpus_read_lock", .kind = SLEEP_NOT_STORAGE },
	{ "dup_mmap", .kind = SLEEP_NOT_STORAGE },
	{ "begin_new_exec", .kind = SLEEP_NOT_STORAGE },
	{ "*dma_fence_*", .kind = SLEEP_NOT_STORAGE },
	{ "i915_*", .kind = SLEEP_NOT_STORAGE },
};

/* Each frame of each new place meets every glob, and most differ in their first letter. */
static bool matches(const char *function, const char *glob)
{
	return (*glob == *function || strchr("*?[", *glob)) && !fnmatch(glob, function, 0);
}

static bool matches_any(const char *function, const char *const *globs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (matches(function, globs[i]))
			return true;
	return false;
}

/* Whether @function is only how the kernel sleeps, and does not say why. */
static bool is_plumbing(const char *function)
{
	static const char *const globs[] = {
		"__switch_to*",
		"__schedule",
		"schedule*",
		"io_schedule*",
		"rt_mutex_schedule",
		"bit_wait*",
		"__wait_on_bit*",
		"out_of_line_wait_on_bit*",
		"__wait_for_common",
		"wait_for_common*",
		"wait_for_completion*",
	};

	return matches_any(function, globs, ARRAY_SIZE(globs));
}

/* The outermost mechanism is the first that the thread met. */
static void place_add_frame(struct place *place, const char *function)
{
	bool is_innermost = !*place->function && !is_plumbing(function);

	if (is_innermost)
		snprintf(place->function, sizeof(place->function), "%s", function);
	place->is_jbd2 |= !!strstr(function, "jbd2_");
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if ((rule->if_innermost && !is_innermost) || !matches(function, rule->glob))
			continue;
		/* A lock that direct I/O takes on its way is still a lock. */
		if (rule->kind > place->kind &&
		    !(place->kind == SLEEP_LOCK && rule->kind <= SLEEP_PAGE))
			place->kind = rule->kind;
		place->mechanism = rule->mechanism ?: place->mechanism;
	}
}

struct place *places_find(struct places *places, u64 key)
{
	return key ? table_find(places->table, key) : &places->unknown;
}

static bool places_are_full(const struct places *places)
{
	return HASH_COUNT(places->table) >= PLACES_MAX;
}

/* What lies between a hook's handler and the function that has the hook. */
static bool is_hook(const char *function)
{
	static const char *const globs[] = {
		"[?]",
		"__traceiter_*",
		"ftrace_*",
		"*kprobe_*",
		"*_pre_handler",
		"optimized_callback",
		"*int3*",
		"*brk*",
		"call_break_hook",
		"do_debug_exception",
		"el1*",
	};

	return matches_any(function, globs, ARRAY_SIZE(globs));
}

static bool place_keep_frames(struct place *place, const char *frames)
{
	char function[PLACE_FUNCTION_SIZE], text[NAME_TEXT_MAX / 2];
	struct frame_text frame;
	size_t len = 0;

	while (len + 2 * sizeof(function) < sizeof(text) && frames_next(&frames, &frame)) {
		snprintf(function, sizeof(function), "%.*s", (int)frame.len, frame.text);
		if (len || !is_hook(function))
			len += sprintf(text + len, "%s" KERNEL_FRAME "\n", function);
	}
	place->frames = len ? strndup(text, len - 1) : NULL;
	return !len || place->frames;
}

const char *place_frames(const struct place *place)
{
	return place->frames ?: "[unknown]" KERNEL_FRAME;
}

static void place_destroy(struct place *place)
{
	free(place->frames);
	free(place);
}

struct place *places_add(struct places *places, u64 key, const char *frames)
{
	struct place *place = *frames && !places_are_full(places) ? calloc(1, sizeof(*place)) :
								    NULL;
	char function[PLACE_FUNCTION_SIZE];
	bool is_whole;

	if (!place)
		return &places->unknown;
	place->key = key;
	place->name.text = place->function;
	/* A stack that was taken in the hook begins with the hook's own frames. */
	frames = strstr(frames, "\n__schedule\n") ? strstr(frames, "\n__schedule\n") + 1 : frames;
	is_whole = !places->keeps_frames || place_keep_frames(place, frames);
	while (*frames) {
		int len = (int)strcspn(frames, "\n");

		snprintf(function, sizeof(function), "%.*s", len, frames);
		place_add_frame(place, function);
		frames += len + !!frames[len];
	}
	if (is_whole && table_add(places->table, place))
		return place;
	place_destroy(place);
	return &places->unknown;
}

static noinline int places_learn(struct places *places, struct module *module, u32 id, u64 key,
				 struct place **place)
{
	char frames[PLACE_TEXT_SIZE] = "";
	int err = places_are_full(places) ? 0 : module_name_place(module, id, key, frames);

	*place = places_add(places, key, frames);
	return err;
}

int places_get(struct places *places, struct module *module, u32 id, u64 key, struct place **place)
{
	*place = places_find(places, key);
	return !key || *place ? 0 : places_learn(places, module, id, key, place);
}

void places_deinit(struct places *places)
{
	table_clear(places->table, place_destroy);
}
