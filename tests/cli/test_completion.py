#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The completion, called as bash calls it."""
import tap
from common import Case, flags_of, run, subcommands

DRIVER = """
. "$0"
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
_iotracectl "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


class Completion(Case):
    def offers(self, line, tool=tap.IOTRACECTL):
        done = run("bash", "-c", DRIVER, tap.TOP / "scripts/iotracectl.bash", tool,
                   *line.split(" "), cwd=self.folder)
        self.assertEqual(done.stderr, "")
        return set(done.stdout.splitlines()) - {""}

    def test_every_subcommand_and_flag(self):
        self.assertEqual(self.offers(""), {"--help", "--version", *subcommands()})
        for name in subcommands():
            self.assertEqual(self.offers(f"{name} -"),
                             {flag for flag in flags_of(name) if flag.startswith("--")})

    def test_values(self):
        self.file(b"", "two words.iot")
        for line, expected in {
            "sta": {"start", "status"},
            "start --errors --min-l": {"--min-lat"},
            "start --hook ": {"auto", "tracepoint", "kprobe"},
            "start --format = c": {"csv"},
            "info --format ": {"text", "json"},
            "start -f +wall,cg": {"+wall,cgroup"},
            "start --op read,fl": {"read,flush"},
            "start --min-lat ": set(),
            "start -w sam": {"sample.iot"},
            "start -- cat sam": {"sample.iot"},
            "replay tw": {"two words.iot"},
            "list d": {"disks"},
            "lua gc": {"gc", "gcstat", "gcpath"},
            "lua --pid 1 t": {"threads", "threadpc", "tabgets", "trace", "tracebymcode", "timers"},
            "lua --core = sample.iot bt ": {"full"},
            "lua gcpath 1K t": {"tab", "thr", "tr"},
            "lua val ": set(),
            "lua bt --core sam": {"sample.iot"},
            "bogus ": set(),
        }.items():
            with self.subTest(line=line):
                self.assertEqual(self.offers(line), expected)
        self.assertIn("sync", self.offers("start -- syn"))

    def test_this_machines_disks(self):
        disks = {each["disk"] for each in self.objects("list", "disks") if each["traceable"]}
        self.assertEqual(self.offers("start --disk "), disks | {"all"})

    def test_only_disks_that_can_be_traced(self):
        tool = self.file(f"""#!/bin/sh
[ "$1" = list ] || exec '{tap.IOTRACECTL}' "$@"
echo 'sda   8:0  1.0 GiB  yes  none -'
echo 'sdb   8:16 1.0 GiB  no   -    -'
""".encode(), "tool")
        tool.chmod(0o755)
        self.assertEqual(self.offers("start -d nvme0n1,sd", tool), {"nvme0n1,sda"})


tap.main()
