#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""'doctor' tries what it vouches for, and names the option that a kernel lacks."""
import re
import shutil

import kernel
import tap
from devices import Disk, ext4, mapper, null_blk, stat_of
from guest import IOTRACECTL, SYSFS_MODULE, Case, ctl, json_lines, only_if, run

OPTIONS = dict(kprobe="KPROBES", probes="UPROBES", cgroups="CGROUPS")


def checks(program=IOTRACECTL):
    return {check["name"]: (check["status"], check["text"])
            for check in json_lines(run(program, "doctor", "--format", "json").stdout)}


class Doctor(Case):
    def test_it_reads_what_it_says_and_writes_nothing(self):
        copy = shutil.copy(IOTRACECTL, ext4(self, Disk("vda")))
        run("sync")
        before = {name: stat_of(name) for name in ("sda", "vda", "nvme0n1")}
        found = checks(copy)
        (name,) = re.match(r"saw a read of (\w+) with ", found["tracepoint"][1]).groups()
        if name in before:
            self.assertGreater(stat_of(name).reads, before[name].reads)
        self.assertEqual([stat_of(name).writes for name in ("sda", "nvme0n1")],
                         [before[name].writes for name in ("sda", "nvme0n1")])
        for check in "tracepoint", "kprobe", "files", "stacks", "probes", "file-ops":
            if check in OPTIONS and not kernel.has_option(OPTIONS[check]):
                self.assertEqual(found[check][0], "warn")
                self.assertIn(f"CONFIG_{OPTIONS[check]}", found[check][1])
            else:
                self.assertEqual(found[check][0], "ok", found)
                self.assertIn("saw ", found[check][1])
        self.assertIn("not tried", found["lua"][1])

    @tap.long
    def test_one_feature_that_is_refused_spares_the_others(self):
        mapper(self, "above", f"0 65536 linear {null_blk(self, delay_ms=20).path} 0")
        self.setting(SYSFS_MODULE / "parameters/skip_hooks", "sys_enter")
        found = checks()
        self.assertEqual(found["file-ops"][0], "warn")
        self.assertIn("tracepoints of system calls", found["file-ops"][1])
        for check in "tracepoint", "stacked", "stacks":
            self.assertIn("saw ", found[check][1])
        self.assertIn("not tried", found["files"][1])

    @tap.long
    def test_a_device_that_hangs_does_not_hold_it_up(self):
        disk = mapper(self, "stuck", f"0 65536 delay {null_blk(self).path} 0 14000", "dm_delay")
        self.assertRegex(checks()["stacked"][1], "cannot tell: .* hangs")
        self.assertEqual(disk.counted().writes, 0)

    @only_if(not all(map(kernel.has_option, OPTIONS.values())))
    def test_what_needs_a_missing_option_is_refused_by_its_name(self):
        for option, *flags in (("KPROBES", "--hook=kprobe"), ("CGROUPS", "--cgroup=/"),
                               ("UPROBES", "--usdt=iotrace:trial", "--", IOTRACECTL)):
            if not kernel.has_option(option):
                self.assertRefused(ctl("start", *flags, check=False), 1, f"CONFIG_{option}")
        disk = Disk("sda")
        trace = self.trace_command("-d", disk, "--", *disk.reader(5))
        self.assertEqual([(row["comm"], "cgroup" in row) for row in trace.rows],
                         5 * [("dd", kernel.has_option("CGROUPS"))])
        self.assertEqual(disk.counted().reads, 5)


if __name__ == "__main__":
    tap.main()
