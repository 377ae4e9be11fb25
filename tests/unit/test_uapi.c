// SPDX-License-Identifier: GPL-2.0
/* Old tools, modules and recordings rely on these. Add lines here, and never change one. */
#include <kselftest_harness.h>
#include <linux/iotrace.h>
#include <linux/iotrace_mirror.h>
#include <linux/iotrace_python.h>
#include <linux/iotrace_probe.h>
#include <linux/iotrace_record.h>
#include <linux/iotrace_tally.h>
#include <stddef.h>

#define EXPECT_MEMBER(type, member, offset, size)                    \
	do {                                                         \
		EXPECT_EQ(offset, offsetof(struct type, member));    \
		EXPECT_EQ(size, sizeof(((struct type *)0)->member)); \
	} while (0)

TEST(record_header)
{
	EXPECT_EQ(16, sizeof(struct iotrace_rec));
	EXPECT_MEMBER(iotrace_rec, type, 0, 2);
	EXPECT_MEMBER(iotrace_rec, size, 2, 2);
	EXPECT_MEMBER(iotrace_rec, cpu, 4, 4);
	EXPECT_MEMBER(iotrace_rec, time_ns, 8, 8);
	EXPECT_EQ(8, IOTRACE_REC_ALIGN);
	EXPECT_EQ(1, IOTRACE_REC_IO);
	EXPECT_EQ(2, IOTRACE_REC_DISK);
	EXPECT_EQ(3, IOTRACE_REC_CGROUP);
	EXPECT_EQ(4, IOTRACE_REC_FORK);
	EXPECT_EQ(5, IOTRACE_REC_SUBMIT);
	EXPECT_EQ(6, IOTRACE_REC_DROP);
	EXPECT_EQ(7, IOTRACE_REC_WAITING);
	EXPECT_EQ(8, IOTRACE_REC_FILE);
	EXPECT_EQ(9, IOTRACE_REC_STACK);
	EXPECT_EQ(10, IOTRACE_REC_PROBE);
	EXPECT_EQ(11, IOTRACE_REC_LEAVE);
	EXPECT_EQ(12, IOTRACE_REC_NOTE);
	EXPECT_EQ(13, IOTRACE_REC_LUA);
	EXPECT_EQ(14, IOTRACE_REC_CHANGED);
	EXPECT_EQ(15, IOTRACE_REC_RENAME);
	EXPECT_EQ(16, IOTRACE_REC_DIRTY);
	EXPECT_EQ(17, IOTRACE_REC_GAP);
	EXPECT_EQ(0x4000, IOTRACE_REC_EVENT);
	EXPECT_EQ(0x8000, IOTRACE_REC_USER);
}

TEST(io_delta)
{
	EXPECT_EQ(0x4002, IOTRACE_REC_IO_DELTA);
	EXPECT_EQ(1 << 23, IOTRACE_F_DELTAS);
	EXPECT_EQ(1 << 25, IOTRACE_FEATURE_DELTAS);
	EXPECT_EQ(8, IOTRACE_DELTA_BASES);
	EXPECT_EQ(28, IOTRACE_DELTA_WORDS);
	EXPECT_EQ(24, offsetof(struct iotrace_rec_io_delta, words));
	EXPECT_MEMBER(iotrace_rec_io_delta, base, 16, 4);
	EXPECT_MEMBER(iotrace_rec_io_delta, changed, 20, 4);
}

TEST(tally)
{
	EXPECT_EQ(17, IOTRACE_CMD_TALLIES);
	EXPECT_EQ(IOTRACE_A_UNHELD + 2, IOTRACE_A_TALLY_INTERVAL);
	EXPECT_EQ(IOTRACE_A_UNHELD + 3, IOTRACE_A_CURSOR);
	EXPECT_EQ(1ULL << 27, IOTRACE_FEATURE_TALLIES);
	EXPECT_EQ(1U << 25, IOTRACE_F_TALLIES);
	EXPECT_EQ(1U << 26, IOTRACE_F_TALLY_OWNERS);
	EXPECT_EQ(1U << 27, IOTRACE_F_TALLY_FILES);
	EXPECT_EQ(1U << 28, IOTRACE_F_BEGUN);
	EXPECT_EQ(26, IOTRACE_REC_BEGUN);
	EXPECT_EQ(0, IOTRACE_TALLY_LATENCY);
	EXPECT_EQ(1, IOTRACE_TALLY_QUEUE);
	EXPECT_EQ(2, IOTRACE_TALLY_DEVICE);
	EXPECT_EQ(304, sizeof(struct iotrace_tally));
	EXPECT_MEMBER(iotrace_tally, origin, 168, 72);
	EXPECT_MEMBER(iotrace_tally, bytes, 240, 8);
	EXPECT_MEMBER(iotrace_tally, count, 248, 4);
	EXPECT_MEMBER(iotrace_tally, nr_pages, 252, 4);
	EXPECT_MEMBER(iotrace_tally, times, 256, 48);
	EXPECT_MEMBER(iotrace_tally_sum, max_ns, 8, 8);
	EXPECT_MEMBER(iotrace_tally_page, time, 0, 1);
	EXPECT_MEMBER(iotrace_tally_page, power, 1, 1);
	EXPECT_MEMBER(iotrace_tally_page, buckets, 8, 256);
}

TEST(io_record)
{
	EXPECT_EQ(88, sizeof(struct iotrace_rec_io));
	EXPECT_MEMBER(iotrace_rec_io, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_io, start_ns, 16, 8);
	EXPECT_MEMBER(iotrace_rec_io, issue_ns, 24, 8);
	EXPECT_MEMBER(iotrace_rec_io, sector, 32, 8);
	EXPECT_MEMBER(iotrace_rec_io, cgroup, 40, 8);
	EXPECT_MEMBER(iotrace_rec_io, dev, 48, 4);
	EXPECT_MEMBER(iotrace_rec_io, bytes, 52, 4);
	EXPECT_MEMBER(iotrace_rec_io, pid, 56, 4);
	EXPECT_MEMBER(iotrace_rec_io, tid, 60, 4);
	EXPECT_MEMBER(iotrace_rec_io, comm, 64, 16);
	EXPECT_MEMBER(iotrace_rec_io, flags, 80, 2);
	EXPECT_MEMBER(iotrace_rec_io, error, 82, 2);
	EXPECT_MEMBER(iotrace_rec_io, requeues, 84, 2);
	EXPECT_MEMBER(iotrace_rec_io, op, 86, 1);
	EXPECT_MEMBER(iotrace_rec_io, partition, 87, 1);
	EXPECT_EQ(1 << 0, IOTRACE_IO_SYNC);
	EXPECT_EQ(1 << 1, IOTRACE_IO_FUA);
	EXPECT_EQ(1 << 2, IOTRACE_IO_META);
	EXPECT_EQ(1 << 3, IOTRACE_IO_READAHEAD);
	EXPECT_EQ(1 << 4, IOTRACE_IO_DETAIL);
	EXPECT_EQ(1 << 5, IOTRACE_IO_KERNEL);
	EXPECT_EQ(1 << 6, IOTRACE_IO_BIO);
	EXPECT_EQ(1 << 8, IOTRACE_IO_NO_OWNER);
	EXPECT_EQ(1 << 9, IOTRACE_IO_NO_START);
	EXPECT_EQ(1 << 10, IOTRACE_IO_NO_ISSUE);
	EXPECT_EQ(1 << 11, IOTRACE_IO_NO_SECTOR);
}

TEST(context_records)
{
	EXPECT_EQ(56, sizeof(struct iotrace_rec_disk));
	EXPECT_MEMBER(iotrace_rec_disk, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_disk, dev, 16, 4);
	EXPECT_MEMBER(iotrace_rec_disk, reserved, 20, 4);
	EXPECT_MEMBER(iotrace_rec_disk, sequence, 20, 4);
	EXPECT_MEMBER(iotrace_rec_disk, name, 24, 32);
	EXPECT_EQ(24, sizeof(struct iotrace_rec_cgroup));
	EXPECT_MEMBER(iotrace_rec_cgroup, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_cgroup, id, 16, 8);
	EXPECT_EQ(24, offsetof(struct iotrace_rec_cgroup, path));
	EXPECT_EQ(1024, IOTRACE_CGROUP_PATH_SIZE);
	EXPECT_EQ(24, sizeof(struct iotrace_rec_fork));
	EXPECT_MEMBER(iotrace_rec_fork, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_fork, pid, 16, 4);
	EXPECT_MEMBER(iotrace_rec_fork, parent, 20, 4);
}

TEST(detail_records)
{
	EXPECT_EQ(80, sizeof(struct iotrace_detail));
	EXPECT_MEMBER(iotrace_detail, ticket, 0, 8);
	EXPECT_MEMBER(iotrace_detail, file, 8, 8);
	EXPECT_MEMBER(iotrace_detail, offset, 16, 8);
	EXPECT_MEMBER(iotrace_detail, submitter_pid, 24, 4);
	EXPECT_MEMBER(iotrace_detail, submitter_tid, 28, 4);
	EXPECT_MEMBER(iotrace_detail, submitter_comm, 32, 16);
	EXPECT_MEMBER(iotrace_detail, content, 48, 1);
	EXPECT_MEMBER(iotrace_detail, flags, 49, 1);
	EXPECT_MEMBER(iotrace_detail, has_script, 50, 1);
	EXPECT_MEMBER(iotrace_detail, in_fault, 51, 1);
	EXPECT_MEMBER(iotrace_detail, file_op, 52, 4);
	EXPECT_MEMBER(iotrace_detail, function, 56, 8);
	EXPECT_MEMBER(iotrace_detail, stack, 64, 8);
	EXPECT_MEMBER(iotrace_detail, lua_stack, 72, 8);
	EXPECT_MEMBER(iotrace_detail, deferred, 56, 8);
	EXPECT_MEMBER(iotrace_detail, place, 64, 8);
	EXPECT_EQ(168, sizeof(struct iotrace_rec_io_detail));
	EXPECT_MEMBER(iotrace_rec_io_detail, io, 0, 88);
	EXPECT_MEMBER(iotrace_rec_io_detail, detail, 88, 80);
}

TEST(origin)
{
	EXPECT_EQ(1 << 7, IOTRACE_IO_ORIGIN);
	EXPECT_EQ(1 << 5, IOTRACE_DETAIL_SUBMITTER);
	EXPECT_EQ(1 << 6, IOTRACE_DETAIL_HELD);
	EXPECT_EQ(3, IOTRACE_VIA_WORKER);
	EXPECT_EQ(4, IOTRACE_UNKNOWN_INTERRUPT);
	EXPECT_EQ(240, sizeof(struct iotrace_rec_io_origin));
	EXPECT_MEMBER(iotrace_rec_io_origin, origin, 168, 72);
	EXPECT_MEMBER(iotrace_origin, id, 0, 8);
	EXPECT_MEMBER(iotrace_origin, above, 8, 8);
	EXPECT_MEMBER(iotrace_origin, held_ns, 16, 8);
	EXPECT_MEMBER(iotrace_origin, above_devs, 24, 16);
	EXPECT_MEMBER(iotrace_origin, process, 40, 16);
	EXPECT_MEMBER(iotrace_origin, ns_pid, 56, 4);
	EXPECT_MEMBER(iotrace_origin, via, 60, 1);
	EXPECT_MEMBER(iotrace_origin, unknown, 61, 1);
	EXPECT_MEMBER(iotrace_origin, nr_shares, 62, 2);
	EXPECT_MEMBER(iotrace_origin, container_file, 64, 8);
	EXPECT_EQ(72, sizeof(struct iotrace_share));
	EXPECT_MEMBER(iotrace_share, file, 0, 8);
	EXPECT_MEMBER(iotrace_share, cgroup, 8, 8);
	EXPECT_MEMBER(iotrace_share, bytes, 16, 4);
	EXPECT_MEMBER(iotrace_share, pid, 20, 4);
	EXPECT_MEMBER(iotrace_share, tid, 24, 4);
	EXPECT_MEMBER(iotrace_share, ns_pid, 28, 4);
	EXPECT_MEMBER(iotrace_share, comm, 32, 16);
	EXPECT_MEMBER(iotrace_share, process, 48, 16);
	EXPECT_MEMBER(iotrace_share, flags, 64, 2);
	EXPECT_MEMBER(iotrace_share, content, 66, 1);
	EXPECT_MEMBER(iotrace_share, via, 67, 1);
	EXPECT_MEMBER(iotrace_share, unknown, 68, 1);
	EXPECT_MEMBER(iotrace_rec_rename, from, 16, 8);
	EXPECT_MEMBER(iotrace_rec_rename, to, 24, 8);
	EXPECT_MEMBER(iotrace_rec_dirty, file, 16, 8);
	EXPECT_MEMBER(iotrace_rec_dirty, bytes, 24, 8);
	EXPECT_MEMBER(iotrace_rec_gap, pid, 16, 4);
	EXPECT_MEMBER(iotrace_rec_gap, tid, 20, 4);
	EXPECT_EQ(24, sizeof(struct iotrace_rec_drop));
	EXPECT_MEMBER(iotrace_rec_drop, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_drop, ticket, 16, 8);
	EXPECT_EQ(0, IOTRACE_CONTENT_UNKNOWN);
	EXPECT_EQ(1, IOTRACE_CONTENT_FILE);
	EXPECT_EQ(2, IOTRACE_CONTENT_METADATA);
	EXPECT_EQ(3, IOTRACE_CONTENT_JOURNAL);
	EXPECT_EQ(4, IOTRACE_CONTENT_SWAP);
	EXPECT_EQ(1 << 0, IOTRACE_DETAIL_OFFSET);
	EXPECT_EQ(1 << 1, IOTRACE_DETAIL_SPANS);
	EXPECT_EQ(1 << 2, IOTRACE_DETAIL_WRITEBACK);
	EXPECT_EQ(1 << 3, IOTRACE_DETAIL_BORROWED);
	EXPECT_EQ(1 << 4, IOTRACE_DETAIL_UNSEEN);
}

TEST(file_record)
{
	EXPECT_EQ(40, sizeof(struct iotrace_rec_file));
	EXPECT_MEMBER(iotrace_rec_file, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_file, id, 16, 8);
	EXPECT_MEMBER(iotrace_rec_file, inode, 24, 8);
	EXPECT_MEMBER(iotrace_rec_file, dev, 32, 4);
	EXPECT_MEMBER(iotrace_rec_file, flags, 36, 4);
	EXPECT_EQ(40, offsetof(struct iotrace_rec_file, path));
	EXPECT_EQ(1 << 0, IOTRACE_FILE_DELETED);
	EXPECT_EQ(2048, IOTRACE_FILE_PATH_SIZE);
}

TEST(mirror_records)
{
	EXPECT_EQ(1U << 24, IOTRACE_F_MIRROR);
	EXPECT_EQ(1ULL << 26, IOTRACE_FEATURE_MIRROR);
	EXPECT_EQ(1ULL << 32, IOTRACE_FEATURE_DISMISS);
	EXPECT_EQ(1ULL << 33, IOTRACE_FEATURE_HIGH_VECTORS);
	EXPECT_EQ(0x30, IOTRACE_REC_MIRROR);
	EXPECT_EQ(0x31, IOTRACE_REC_MIRRORED);
	EXPECT_EQ(4096, IOTRACE_MIRROR_BLOCK);
	EXPECT_MEMBER(iotrace_mirror_run, bytes, 4, 4);
	EXPECT_EQ(8, offsetof(struct iotrace_mirror_run, data));
	EXPECT_MEMBER(iotrace_rec_mirror, mirror.size, 16, 4);
	EXPECT_MEMBER(iotrace_rec_mirror, mirror.changes, 20, 4);
	EXPECT_EQ(24, offsetof(struct iotrace_rec_mirror, runs));
	EXPECT_MEMBER(iotrace_rec_mirrored, mirror, 16, 8);
	EXPECT_MEMBER(iotrace_rec_mirrored, ticket, 24, 8);
	EXPECT_MEMBER(iotrace_rec_mirrored, code_mask, 32, 8);
	EXPECT_MEMBER(iotrace_rec_mirrored, pid, 40, 4);
	EXPECT_MEMBER(iotrace_rec_mirrored, at, 44, 4);
	EXPECT_MEMBER(iotrace_rec_mirrored, bytes, 48, 4);
	EXPECT_MEMBER(iotrace_rec_mirrored, nr_regs, 52, 4);
	EXPECT_EQ(56, offsetof(struct iotrace_rec_mirrored, words));
}

TEST(stack_record)
{
	EXPECT_EQ(288, sizeof(struct iotrace_rec_stack));
	EXPECT_MEMBER(iotrace_rec_stack, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_stack, ticket, 16, 8);
	EXPECT_MEMBER(iotrace_rec_stack, pid, 24, 4);
	EXPECT_MEMBER(iotrace_rec_stack, bytes, 28, 4);
	EXPECT_MEMBER(iotrace_rec_stack, regs, 32, 256);
	EXPECT_EQ(288, offsetof(struct iotrace_rec_stack, data));

	EXPECT_EQ(34, IOTRACE_REC_STACK_PART);
	EXPECT_MEMBER(iotrace_rec_stack_part, ticket, 16, 8);
	EXPECT_MEMBER(iotrace_rec_stack_part, address, 24, 8);
	EXPECT_MEMBER(iotrace_rec_stack_part, bytes, 32, 4);
	EXPECT_EQ(40, offsetof(struct iotrace_rec_stack_part, data));
	EXPECT_EQ(16, sizeof(struct iotrace_stack_tail));
	EXPECT_MEMBER(iotrace_stack_tail, ip, 0, 8);
	EXPECT_MEMBER(iotrace_stack_tail, code_mask, 8, 8);
}

TEST(probe_records)
{
	EXPECT_EQ(56, sizeof(struct iotrace_rec_probe));
	EXPECT_MEMBER(iotrace_rec_probe, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_probe, cgroup, 16, 8);
	EXPECT_MEMBER(iotrace_rec_probe, cookie, 24, 4);
	EXPECT_MEMBER(iotrace_rec_probe, pid, 28, 4);
	EXPECT_MEMBER(iotrace_rec_probe, tid, 32, 4);
	EXPECT_MEMBER(iotrace_rec_probe, unread, 36, 2);
	EXPECT_MEMBER(iotrace_rec_probe, unread_string, 38, 2);
	EXPECT_MEMBER(iotrace_rec_probe, comm, 40, 16);
	EXPECT_EQ(56, offsetof(struct iotrace_rec_probe, values));
	EXPECT_EQ(32, sizeof(struct iotrace_rec_leave));
	EXPECT_MEMBER(iotrace_rec_leave, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_leave, pid, 16, 4);
	EXPECT_MEMBER(iotrace_rec_leave, tid, 20, 4);
	EXPECT_MEMBER(iotrace_rec_leave, is_exec, 24, 4);
	EXPECT_MEMBER(iotrace_rec_leave, is_last, 28, 4);
	EXPECT_EQ(24, sizeof(struct iotrace_rec_changed));
	EXPECT_MEMBER(iotrace_rec_changed, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_changed, fd, 16, 4);
	EXPECT_MEMBER(iotrace_rec_changed, change, 20, 4);
	EXPECT_EQ(0, IOTRACE_CHANGE_WRITTEN);
	EXPECT_EQ(1, IOTRACE_CHANGE_UNLINKED);
}

TEST(lua_record)
{
	EXPECT_EQ(72, sizeof(struct iotrace_rec_lua));
	EXPECT_MEMBER(iotrace_rec_lua, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_lua, ticket, 16, 8);
	EXPECT_MEMBER(iotrace_rec_lua, cgroup, 16, 8);
	EXPECT_MEMBER(iotrace_rec_lua, thread, 24, 8);
	EXPECT_MEMBER(iotrace_rec_lua, resumer, 32, 8);
	EXPECT_MEMBER(iotrace_rec_lua, pid, 40, 4);
	EXPECT_MEMBER(iotrace_rec_lua, tid, 44, 4);
	EXPECT_MEMBER(iotrace_rec_lua, comm, 48, 16);
	EXPECT_MEMBER(iotrace_rec_lua, height, 64, 4);
	EXPECT_MEMBER(iotrace_rec_lua, event, 68, 1);
	EXPECT_MEMBER(iotrace_rec_lua, flags, 69, 1);
	EXPECT_MEMBER(iotrace_rec_lua, nr_frames, 70, 1);
	EXPECT_MEMBER(iotrace_rec_lua, nr_values, 71, 1);
	EXPECT_EQ(72, offsetof(struct iotrace_rec_lua, items));
	EXPECT_EQ(1 << 0, IOTRACE_LUA_CUT);
	EXPECT_EQ(1 << 1, IOTRACE_LUA_JIT_ON);
	EXPECT_EQ(0, IOTRACE_LUA_NONE);
	EXPECT_EQ(1, IOTRACE_LUA_ENTRY);
	EXPECT_EQ(2, IOTRACE_LUA_VARARG_ENTRY);
	EXPECT_EQ(3, IOTRACE_LUA_RETURN);
	EXPECT_EQ(4, IOTRACE_LUA_TAIL);
	EXPECT_EQ(5, IOTRACE_LUA_C_RETURN);
	EXPECT_EQ(6, IOTRACE_LUA_BUILTIN_RETURN);
	EXPECT_EQ(7, IOTRACE_LUA_CATCH);
	EXPECT_EQ(7, IOTRACE_LUA_LINK);
	EXPECT_EQ(1ULL << 34, IOTRACE_FEATURE_LUA_ENDS);
	EXPECT_EQ(16, sizeof(struct iotrace_lua_item));
	EXPECT_MEMBER(iotrace_lua_item, value, 0, 8);
	EXPECT_MEMBER(iotrace_lua_item, line, 0, 4);
	EXPECT_MEMBER(iotrace_lua_item, first_line, 4, 4);
	EXPECT_MEMBER(iotrace_lua_item, other_line, 8, 4);
	EXPECT_MEMBER(iotrace_lua_item, trace, 12, 2);
	EXPECT_MEMBER(iotrace_lua_item, flags, 14, 1);
	EXPECT_MEMBER(iotrace_lua_item, length, 15, 1);
	EXPECT_EQ(16, offsetof(struct iotrace_lua_item, text));
	EXPECT_EQ(1 << 0, IOTRACE_LUA_ITEM_CUT);
	EXPECT_EQ(1 << 1, IOTRACE_LUA_ITEM_SAME);
	EXPECT_EQ(1 << 2, IOTRACE_LUA_ITEM_APPROXIMATE);
}

TEST(sleep_records)
{
	EXPECT_EQ(18, IOTRACE_REC_SLEEP);
	EXPECT_EQ(19, IOTRACE_REC_ASLEEP);
	EXPECT_EQ(20, IOTRACE_REC_FREEZE);
	EXPECT_EQ(21, IOTRACE_REC_TICKET);
	EXPECT_EQ(25, IOTRACE_REC_DEFERRED);
	EXPECT_EQ(128, IOTRACE_DETAIL_THROTTLED);
	EXPECT_EQ(32, sizeof(struct iotrace_actor));
	EXPECT_MEMBER(iotrace_actor, cgroup, 0, 8);
	EXPECT_MEMBER(iotrace_actor, pid, 8, 4);
	EXPECT_MEMBER(iotrace_actor, tid, 12, 4);
	EXPECT_MEMBER(iotrace_actor, process, 16, 16);
	EXPECT_EQ(24, sizeof(struct iotrace_cue));
	EXPECT_MEMBER(iotrace_cue, time_ns, 0, 8);
	EXPECT_MEMBER(iotrace_cue, io_ns, 8, 8);
	EXPECT_MEMBER(iotrace_cue, cpu, 16, 4);
	EXPECT_MEMBER(iotrace_cue, tid, 20, 4);
	EXPECT_EQ(240, sizeof(struct iotrace_rec_sleep));
	EXPECT_MEMBER(iotrace_rec_sleep, start_ns, 16, 8);
	EXPECT_MEMBER(iotrace_rec_sleep, call_ns, 24, 8);
	EXPECT_MEMBER(iotrace_rec_sleep, place, 32, 8);
	EXPECT_MEMBER(iotrace_rec_sleep, sleeper, 40, 32);
	EXPECT_MEMBER(iotrace_rec_sleep, comm, 72, 16);
	EXPECT_MEMBER(iotrace_rec_sleep, flags, 88, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, syscall, 92, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, file, 96, 8);
	EXPECT_MEMBER(iotrace_rec_sleep, dev, 104, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, fs_magic, 108, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, disk, 112, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, lock, 116, 4);
	EXPECT_MEMBER(iotrace_rec_sleep, woken, 120, 24);
	EXPECT_MEMBER(iotrace_rec_sleep, waker, 144, 32);
	EXPECT_MEMBER(iotrace_rec_sleep, queued, 176, 24);
	EXPECT_MEMBER(iotrace_rec_sleep, runner, 200, 32);
	EXPECT_MEMBER(iotrace_rec_sleep, runner_ns, 232, 8);
	EXPECT_EQ(1, IOTRACE_SLEEP_WATCHED);
	EXPECT_EQ(2, IOTRACE_SLEEP_KERNEL);
	EXPECT_EQ(4, IOTRACE_SLEEP_INTERRUPTIBLE);
	EXPECT_EQ(8, IOTRACE_SLEEP_IOWAIT);
	EXPECT_EQ(16, IOTRACE_SLEEP_OLDER);
	EXPECT_EQ(32, IOTRACE_SLEEP_KERNEL_WAKER);
	EXPECT_EQ(64, IOTRACE_SLEEP_EXITING_WAKER);
	EXPECT_EQ(128, IOTRACE_SLEEP_OVER);
	EXPECT_EQ(-1, IOTRACE_SYSCALL_FAULT);
	EXPECT_EQ(-2, IOTRACE_SYSCALL_UNKNOWN);
	EXPECT_EQ(40, sizeof(struct iotrace_rec_asleep));
	EXPECT_MEMBER(iotrace_rec_asleep, ticket, 16, 8);
	EXPECT_MEMBER(iotrace_rec_asleep, call_ns, 24, 8);
	EXPECT_MEMBER(iotrace_rec_asleep, pid, 32, 4);
	EXPECT_MEMBER(iotrace_rec_asleep, tid, 36, 4);
	EXPECT_EQ(56, sizeof(struct iotrace_rec_freeze));
	EXPECT_MEMBER(iotrace_rec_freeze, actor, 16, 32);
	EXPECT_MEMBER(iotrace_rec_freeze, dev, 48, 4);
	EXPECT_MEMBER(iotrace_rec_freeze, flags, 52, 4);
	EXPECT_EQ(1, IOTRACE_FREEZE_DEVICE);
	EXPECT_EQ(2, IOTRACE_FREEZE_ENDS);
}

TEST(file_operation_records)
{
	EXPECT_EQ(22, IOTRACE_REC_PATH);
	EXPECT_EQ(23, IOTRACE_REC_FILE_BEGIN);
	EXPECT_EQ(24, IOTRACE_REC_CANCEL);
	EXPECT_EQ(IOTRACE_REC_EVENT | 1, IOTRACE_REC_FILE_OP);
	EXPECT_EQ(1 << 14, IOTRACE_FEATURE_FILE_OPS);
	EXPECT_EQ(1 << 15, IOTRACE_FEATURE_STACK_TAIL);
	EXPECT_EQ(1 << 16, IOTRACE_FEATURE_OUTCOMES);
	EXPECT_EQ(1 << 22, IOTRACE_FEATURE_PYTHON);
	EXPECT_EQ(1 << 20, IOTRACE_F_PYTHON);
	EXPECT_EQ(1 << 7, IOTRACE_LUA_PYTHON);
	EXPECT_EQ(4, offsetof(struct iotrace_python_frame, file));
	EXPECT_EQ(6, offsetof(struct iotrace_python_frame, name));
	EXPECT_EQ(8, offsetof(struct iotrace_python_frame, flags));
	EXPECT_EQ(16, sizeof(struct iotrace_python_frame));
	EXPECT_EQ(6, IOTRACE_REG_RANDOM);
	EXPECT_EQ(1 << 4, IOTRACE_FETCH_INDEX_U32);
	EXPECT_EQ(1 << 5, IOTRACE_FETCH_INDEX_S32);
	EXPECT_EQ(1 << 6, IOTRACE_FETCH_COUNTED);
	EXPECT_EQ(0xf00, IOTRACE_FETCH_LENGTH_AT);
	EXPECT_EQ(128, IOTRACE_REG_VECTOR);
	EXPECT_EQ(192, IOTRACE_REG_HIGH_VECTOR);
	EXPECT_EQ(1 << 15, IOTRACE_F_FILE_OPS);
	EXPECT_EQ(1 << 21, IOTRACE_F_PLACES);
	EXPECT_EQ(1 << 22, IOTRACE_F_DEFERRED);
	EXPECT_EQ(1 << 19, IOTRACE_F_LUA_LOCALS);
	EXPECT_EQ(1 << 21, IOTRACE_FEATURE_LUA_EXTRAS);
	EXPECT_EQ(7, IOTRACE_FILE_UNLINK);
	EXPECT_EQ(4, IOTRACE_WAY_URING);
	EXPECT_MEMBER(iotrace_rec_path, id, 16, 8);
	EXPECT_MEMBER(iotrace_rec_path, folder, 24, 8);
	EXPECT_EQ(32, offsetof(struct iotrace_rec_path, path));
	EXPECT_EQ(128, sizeof(struct iotrace_rec_file_op));
	EXPECT_MEMBER(iotrace_rec_file_op, start_ns, 16, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, ticket, 24, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, file, 32, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, offset, 40, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, target, 40, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, cgroup, 48, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, pid, 56, 4);
	EXPECT_MEMBER(iotrace_rec_file_op, tid, 60, 4);
	EXPECT_MEMBER(iotrace_rec_file_op, comm, 64, 16);
	EXPECT_MEMBER(iotrace_rec_file_op, bytes, 80, 4);
	EXPECT_MEMBER(iotrace_rec_file_op, cached, 84, 4);
	EXPECT_MEMBER(iotrace_rec_file_op, error, 88, 2);
	EXPECT_MEMBER(iotrace_rec_file_op, flags, 90, 2);
	EXPECT_MEMBER(iotrace_rec_file_op, syscall, 92, 2);
	EXPECT_MEMBER(iotrace_rec_file_op, op, 94, 1);
	EXPECT_MEMBER(iotrace_rec_file_op, way, 95, 1);
	EXPECT_MEMBER(iotrace_rec_file_op, process, 96, 16);
	EXPECT_MEMBER(iotrace_rec_file_op, sector, 112, 8);
	EXPECT_MEMBER(iotrace_rec_file_op, dev, 120, 4);
	EXPECT_EQ(80, sizeof(struct iotrace_rec_cancel));
	EXPECT_MEMBER(iotrace_rec_cancel, file, 16, 8);
	EXPECT_MEMBER(iotrace_rec_cancel, bytes, 24, 8);
	EXPECT_MEMBER(iotrace_rec_cancel, owner, 32, 32);
	EXPECT_MEMBER(iotrace_rec_cancel, comm, 64, 16);
}

TEST(note_record)
{
	EXPECT_EQ(24, sizeof(struct iotrace_rec_note));
	EXPECT_MEMBER(iotrace_rec_note, rec, 0, 16);
	EXPECT_MEMBER(iotrace_rec_note, tid, 16, 4);
	EXPECT_EQ(20, offsetof(struct iotrace_rec_note, text));
}

TEST(binary_attributes)
{
	EXPECT_EQ(24, sizeof(struct iotrace_disk_stats));
	EXPECT_MEMBER(iotrace_disk_stats, dev, 0, 4);
	EXPECT_MEMBER(iotrace_disk_stats, in_flight, 4, 4);
	EXPECT_MEMBER(iotrace_disk_stats, ios, 8, 8);
	EXPECT_MEMBER(iotrace_disk_stats, sectors, 16, 8);
	EXPECT_EQ(16, sizeof(struct iotrace_fetch));
	EXPECT_MEMBER(iotrace_fetch, offset, 0, 8);
	EXPECT_MEMBER(iotrace_fetch, base, 8, 1);
	EXPECT_MEMBER(iotrace_fetch, index, 9, 1);
	EXPECT_MEMBER(iotrace_fetch, shift, 10, 1);
	EXPECT_MEMBER(iotrace_fetch, size, 11, 1);
	EXPECT_MEMBER(iotrace_fetch, flags, 12, 4);
	EXPECT_EQ(1 << 0, IOTRACE_FETCH_MEMORY);
	EXPECT_EQ(1 << 1, IOTRACE_FETCH_THREAD);
	EXPECT_EQ(1 << 2, IOTRACE_FETCH_STRING);
	EXPECT_EQ(0, IOTRACE_REG_NONE);
	EXPECT_EQ(1, IOTRACE_REG_SITE);
	EXPECT_EQ(2, IOTRACE_REG_FLAGS);
	EXPECT_EQ(3, IOTRACE_REG_THREAD);
	EXPECT_EQ(4, IOTRACE_REG_STACK);
	EXPECT_EQ(5, IOTRACE_REG_MISSED);
	EXPECT_EQ(16, IOTRACE_REG_CPU);
	EXPECT_EQ(1ULL << 62, IOTRACE_SIGNAL_STACK);
}

TEST(operations)
{
	EXPECT_EQ(0, IOTRACE_OP_READ);
	EXPECT_EQ(1, IOTRACE_OP_WRITE);
	EXPECT_EQ(2, IOTRACE_OP_FLUSH);
	EXPECT_EQ(3, IOTRACE_OP_DISCARD);
	EXPECT_EQ(4, IOTRACE_OP_WRITE_ZEROES);
	EXPECT_EQ(5, IOTRACE_OP_PASSTHROUGH);
	EXPECT_EQ(6, IOTRACE_OP_SECURE_ERASE);
	EXPECT_EQ(7, IOTRACE_OP_ZONE_OPEN);
	EXPECT_EQ(8, IOTRACE_OP_ZONE_CLOSE);
	EXPECT_EQ(9, IOTRACE_OP_ZONE_FINISH);
	EXPECT_EQ(10, IOTRACE_OP_ZONE_APPEND);
	EXPECT_EQ(11, IOTRACE_OP_ZONE_RESET);
	EXPECT_EQ(12, IOTRACE_OP_ZONE_RESET_ALL);
	EXPECT_EQ(13, IOTRACE_OP_OTHER);
}

TEST(device_numbers)
{
	EXPECT_EQ(0x10300005, IOTRACE_DEV(259, 5));
	EXPECT_EQ(0xfff, IOTRACE_DEV_MAJOR(0xffffffff));
	EXPECT_EQ(0xfffff, IOTRACE_DEV_MINOR(0xffffffff));
}

TEST(commands)
{
	EXPECT_STREQ("iotrace", IOTRACE_GENL_NAME);
	EXPECT_EQ(1, IOTRACE_GENL_VERSION);
	EXPECT_EQ(1, IOTRACE_CMD_INFO);
	EXPECT_EQ(2, IOTRACE_CMD_NEW);
	EXPECT_EQ(3, IOTRACE_CMD_START);
	EXPECT_EQ(4, IOTRACE_CMD_SYNC);
	EXPECT_EQ(5, IOTRACE_CMD_STOP);
	EXPECT_EQ(6, IOTRACE_CMD_DEL);
	EXPECT_EQ(7, IOTRACE_CMD_GET);
	EXPECT_EQ(8, IOTRACE_CMD_PROBE);
	EXPECT_EQ(9, IOTRACE_CMD_FLIGHT);
	EXPECT_EQ(10, IOTRACE_CMD_MARK);
	EXPECT_EQ(11, IOTRACE_CMD_AUDIT);
	EXPECT_EQ(12, IOTRACE_CMD_OUTCOME);
	EXPECT_EQ(13, IOTRACE_CMD_SLEEPERS);
	EXPECT_EQ(14, IOTRACE_CMD_PLACE);
	EXPECT_EQ(15, IOTRACE_CMD_RELEASE);
	EXPECT_EQ(16, IOTRACE_CMD_DISMISS);
}

TEST(attributes)
{
	EXPECT_EQ(1, IOTRACE_A_PAD);
	EXPECT_EQ(2, IOTRACE_A_VERSION);
	EXPECT_EQ(3, IOTRACE_A_FEATURES);
	EXPECT_EQ(4, IOTRACE_A_MAX_TRACES);
	EXPECT_EQ(5, IOTRACE_A_MAX_MEMORY);
	EXPECT_EQ(6, IOTRACE_A_MEMORY);
	EXPECT_EQ(7, IOTRACE_A_ID);
	EXPECT_EQ(8, IOTRACE_A_FLAGS);
	EXPECT_EQ(9, IOTRACE_A_DISK);
	EXPECT_EQ(10, IOTRACE_A_ENGINE);
	EXPECT_EQ(11, IOTRACE_A_BUFFER_SIZE);
	EXPECT_EQ(12, IOTRACE_A_TABLE_SIZE);
	EXPECT_EQ(13, IOTRACE_A_LABEL);
	EXPECT_EQ(14, IOTRACE_A_PID);
	EXPECT_EQ(15, IOTRACE_A_TID);
	EXPECT_EQ(16, IOTRACE_A_COMM);
	EXPECT_EQ(17, IOTRACE_A_CGROUP);
	EXPECT_EQ(18, IOTRACE_A_OPS);
	EXPECT_EQ(19, IOTRACE_A_MIN_LATENCY);
	EXPECT_EQ(20, IOTRACE_A_MIN_BYTES);
	EXPECT_EQ(21, IOTRACE_A_STATE);
	EXPECT_EQ(22, IOTRACE_A_OWNER);
	EXPECT_EQ(23, IOTRACE_A_HOOK);
	EXPECT_EQ(24, IOTRACE_A_START_TIME);
	EXPECT_EQ(25, IOTRACE_A_STOP_TIME);
	EXPECT_EQ(26, IOTRACE_A_HORIZON);
	EXPECT_EQ(27, IOTRACE_A_BUFFERS);
	EXPECT_EQ(28, IOTRACE_A_DELIVERED);
	EXPECT_EQ(29, IOTRACE_A_FILTERED);
	EXPECT_EQ(30, IOTRACE_A_HIDDEN);
	EXPECT_EQ(31, IOTRACE_A_IN_FLIGHT);
	EXPECT_EQ(32, IOTRACE_A_LOSS);
	EXPECT_EQ(33, IOTRACE_A_CONTEXT_LOST);
	EXPECT_EQ(34, IOTRACE_A_PARTITION);
	EXPECT_EQ(35, IOTRACE_A_STACK_SIZE);
	EXPECT_EQ(36, IOTRACE_A_DIRTIERS_LOST);
	EXPECT_EQ(37, IOTRACE_A_FD);
	EXPECT_EQ(38, IOTRACE_A_SITE);
	EXPECT_EQ(39, IOTRACE_A_SITES);
	EXPECT_EQ(40, IOTRACE_A_RECORD);
	EXPECT_EQ(41, IOTRACE_A_TEXT);
	EXPECT_EQ(42, IOTRACE_A_MARKED);
	EXPECT_EQ(43, IOTRACE_A_SOURCES);
	EXPECT_EQ(44, IOTRACE_A_LUA_LINE);
	EXPECT_EQ(45, IOTRACE_A_BLOCKER);
	EXPECT_EQ(46, IOTRACE_A_FILES_CHANGED);
	EXPECT_EQ(47, IOTRACE_A_DISK_STATS);
	EXPECT_EQ(48, IOTRACE_A_UNCHECKED);
	EXPECT_EQ(49, IOTRACE_A_DOOMED);
	EXPECT_EQ(50, IOTRACE_A_MIN_SLEEP);
	EXPECT_EQ(51, IOTRACE_A_SLEEPS_LOST);
	EXPECT_EQ(52, IOTRACE_A_PLACE);
	EXPECT_EQ(1, IOTRACE_HOOK_A_PAD);
	EXPECT_EQ(2, IOTRACE_HOOK_A_NAME);
	EXPECT_EQ(3, IOTRACE_HOOK_A_KIND);
	EXPECT_EQ(4, IOTRACE_HOOK_A_SKIPPED);
	EXPECT_EQ(1, IOTRACE_SITE_A_PAD);
	EXPECT_EQ(2, IOTRACE_SITE_A_COOKIE);
	EXPECT_EQ(3, IOTRACE_SITE_A_OFFSET);
	EXPECT_EQ(4, IOTRACE_SITE_A_SEMAPHORE);
	EXPECT_EQ(5, IOTRACE_SITE_A_FETCHES);
	EXPECT_EQ(6, IOTRACE_SITE_A_LUA);
	EXPECT_EQ(7, IOTRACE_SITE_A_LOADED_ONLY);
	EXPECT_EQ(8, IOTRACE_SITE_A_STACKS);
	EXPECT_EQ(10, IOTRACE_SITE_A_DISTANCE);
	EXPECT_EQ(11, IOTRACE_SITE_A_LOADS);
	EXPECT_EQ(1, IOTRACE_LOSS_A_PAD);
	EXPECT_EQ(2, IOTRACE_LOSS_A_CPU);
	EXPECT_EQ(3, IOTRACE_LOSS_A_CAUSE);
	EXPECT_EQ(4, IOTRACE_LOSS_A_COUNT);
}

TEST(attribute_values)
{
	EXPECT_EQ(1 << 0, IOTRACE_FEATURE_BLOCK);
	EXPECT_EQ(1 << 1, IOTRACE_FEATURE_TRACEPOINT);
	EXPECT_EQ(1 << 2, IOTRACE_FEATURE_KPROBE);
	EXPECT_EQ(1 << 3, IOTRACE_FEATURE_CGROUP);
	EXPECT_EQ(1 << 4, IOTRACE_FEATURE_STACKED);
	EXPECT_EQ(1 << 5, IOTRACE_FEATURE_FILES);
	EXPECT_EQ(1 << 6, IOTRACE_FEATURE_STACKS);
	EXPECT_EQ(1 << 7, IOTRACE_FEATURE_PROBES);
	EXPECT_EQ(1 << 8, IOTRACE_FEATURE_MARK);
	EXPECT_EQ(1 << 9, IOTRACE_FEATURE_LUA);
	EXPECT_EQ(1 << 10, IOTRACE_FEATURE_AUDIT);
	EXPECT_EQ(1 << 11, IOTRACE_FEATURE_ORIGINS);
	EXPECT_EQ(1 << 12, IOTRACE_FEATURE_WAITS);
	EXPECT_EQ(1 << 13, IOTRACE_FEATURE_SPANS);
	EXPECT_EQ(1 << 0, IOTRACE_F_ALL_DISKS);
	EXPECT_EQ(1 << 1, IOTRACE_F_NO_CHILDREN);
	EXPECT_EQ(1 << 2, IOTRACE_F_ERRORS);
	EXPECT_EQ(1 << 3, IOTRACE_F_FORKS);
	EXPECT_EQ(1 << 4, IOTRACE_F_NOT_OWNER);
	EXPECT_EQ(1 << 5, IOTRACE_F_DETACHED);
	EXPECT_EQ(1 << 6, IOTRACE_F_STRICT);
	EXPECT_EQ(1 << 7, IOTRACE_F_STACKED);
	EXPECT_EQ(1 << 8, IOTRACE_F_FILES);
	EXPECT_EQ(1 << 9, IOTRACE_F_SUBMITS);
	EXPECT_EQ(1 << 10, IOTRACE_F_PROBES);
	EXPECT_EQ(1 << 11, IOTRACE_F_ALL_OWNERS);
	EXPECT_EQ(1 << 12, IOTRACE_F_LUA_STACKS);
	EXPECT_EQ(1 << 13, IOTRACE_F_DIRTY);
	EXPECT_EQ(1 << 14, IOTRACE_F_WAITS);
	EXPECT_EQ(0, IOTRACE_ENGINE_AUTO);
	EXPECT_EQ(1, IOTRACE_ENGINE_TRACEPOINT);
	EXPECT_EQ(2, IOTRACE_ENGINE_KPROBE);
	EXPECT_EQ(0, IOTRACE_STATE_NEW);
	EXPECT_EQ(1, IOTRACE_STATE_RUNNING);
	EXPECT_EQ(2, IOTRACE_STATE_STOPPED);
	EXPECT_EQ(0, IOTRACE_LOSS_BUFFER_FULL);
	EXPECT_EQ(1, IOTRACE_LOSS_TABLE_FULL);
	EXPECT_EQ(2, IOTRACE_LOSS_HOOK_MISSED);
	EXPECT_EQ(3, IOTRACE_LOSS_PAGED_OUT);
	EXPECT_EQ(4, IOTRACE_LOSS_UNSEEN);
}

TEST_HARNESS_MAIN
