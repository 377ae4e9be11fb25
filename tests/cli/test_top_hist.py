#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What top and hist refuse before they look for the module."""
import common
import fcntl

import tap


class Refusals(common.Case):
    def test_flags(self):
        self.refused(2, "--by 'stack': choose one of disk, op, process, thread, comm, cgroup, "
                     "container, file, dir, ext, cause, function, caller, probe, argN, ret; or",
                     "top", "--by", "stack")
        self.refused(2, "'file,stack': choose two of disk, .*, file", "hist", "--by", "file,stack")
        self.refused(2, "leave off --by", "hist", "--prometheus", "a.prom", "--by", "op,file")
        self.refused(2, "--sort 'que99': .*iops", "top", "--sort", "que99")
        self.refused(2, "--sort 'iops': .*wait", "top", "--by", "process,cause", "--sort", "iops")
        self.refused(2, "--waits by cause", "hist", "--prometheus", "a.prom", "--by", "cause")
        self.refused(2, "100ms or more", "hist", "--interval", "1ms")
        self.refused(2, "leave off --by", "hist", "--prometheus", "a.prom", "--by", "file")
        self.refused(2, "both name", "hist", "--prometheus", "a.prom", "-o", "a.prom")

    def test_probes(self):
        main = "--func=main@" + tap.IOTRACECTL
        self.refused(2, "--by 'function' needs --func or --span", "top", "--by", "function")
        self.refused(2, "--by 'probe' needs --usdt", "top", "--by", "probe", main)
        self.refused(2, "--by 'disk' needs --disk", "hist", "--by", "disk", main)
        self.refused(2, "--by 'arg1': .*--args", "top", "--by", "arg1", main)
        self.refused(2, "--sort 'total': .*iops", "top", "--sort", "total")
        self.refused(2, "leave off --by", "hist", "--prometheus", "a.prom", "--by=caller", main)

    def test_the_prometheus_file(self):
        self.file(b"# HELP apt_upgrades_pending\n", "apt.prom")
        (self.folder / "link.prom").symlink_to("apt.prom")
        for status, pattern, path in ((2, r"\*\.prom", "sample.iot"),
                                      (1, "something other", "apt.prom"),
                                      (1, "not a plain file", "link.prom"),
                                      (1, "No such file.*textfile folder", "gone/a.prom")):
            self.refused(status, pattern, "hist", "--prometheus", path)

    def test_a_prometheus_file_that_another_trace_holds(self):
        with self.file(b"a recording, say", "busy.prom").open() as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.refused(1, "being written by another trace", "hist", "--prometheus", "busy.prom")


tap.main()
