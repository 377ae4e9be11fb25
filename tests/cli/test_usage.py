#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Help, the manual, and wrong command lines."""
import re

import tap
from common import RELEASE, Case, flags_of, run, subcommands

# Were a check to let its input pass, this disk would still stop start short of the module.
START = "start", "--disk", "no-such-disk"

FOR_BOTH = {
    "--bogus": "no flag --bogus; see 'iotracectl .* --help'",
    "-Z": "no flag -Z; see",
    "--min-late 1ms": "did you mean --min-lat",
    "--err": "did you mean --errors",
    "--errors=yes": "takes no value; leave off",
    "--min-lat": "--min-lat needs a TIME",
    "--comm --errors": "--comm needs a GLOB",
    "--min-lat 10": "'10': give a time with its unit",
    "--min-lat=-1ms": "give a time",
    "--min-size 4X": "'4X': give a size",
    "--pid postgres": "give a number.*--comm",
    "--pid 0": "give a number",
    "--tid 4194304": "give a number",
    "--pid " + ",".join(map(str, range(1, 66))): "too many; give at most 63",
    "--op read,trim": "choose from read, write",
    "--comm [a": "a pattern has",
    "--comm systemd-journald": "cannot match.*try 'systemd-journal'",
    "--disk sda,": "a name is missing; give one",
    "--cgroup=": "a name is missing; give one",
    "--format xml": "choose text, json or csv",
    "--color yes": "choose auto, always or never",
    "-f pid,size": "no field 'size'; there are time, ",
    "-o a -o b": "give it once",
    "--no-children": "narrows --pid.*; give",
}

FOR_START = {
    "--duration 1.5": "give whole seconds, or a time",
    "--duration 0": "give whole seconds",
    "--buffer-size 2G": "give a size from 4K to 1G",
    "--table-size 0": "give a number of requests",
    "--hook bpf": "choose auto, tracepoint or kprobe",
    "-w 30": "use --duration 30",
    "--detach": "add -w FILE or -o FILE",
    "-w a -o a": "give each its own file",
    "sda": "name a disk with --disk",
    "--": "no COMMAND after --; give one",
}


class Refusals(Case):
    def test_flags(self):
        for flags, pattern in FOR_BOTH.items():
            self.refused(2, pattern, "replay", self.sample, *flags.split())
        for flags, pattern in (FOR_BOTH | FOR_START).items():
            self.refused(2, pattern, *START, *flags.split())

    def test_words(self):
        self.refused(2, "give a subcommand")
        self.refused(2, "did you mean 'replay'", "repaly")
        self.refused(2, r"no subcommand 'a\\x0ab'; see", "a\nb")
        self.refused(2, "the usage is 'iotracectl replay FILE'", "replay")
        self.refused(2, "the usage is 'iotracectl info FILE", "info", "a", "b")
        self.refused(2, "try disks, usdt or funcs", "list", "cats")
        self.refused(2, "not a trace's ID; 'iotracectl status'", "stop", "first")

    def test_only_formats_that_work_are_offered(self):
        for name in "xml", "csv":
            self.refused(2, "choose text or json", "info", self.sample, "--format", name)

    def test_a_long_value_keeps_the_remedy(self):
        self.refused(2, "give a size such as", "replay", self.sample, "--min-size", "x" * 100_000)

    def test_an_unknown_disk_leaves_files_and_command_alone(self):
        self.refused(1, "no disk 'no-such-disk'; this machine has ", *START, "-w", self.sample,
                     "-o", "rows", "--", "touch", "ran")
        self.refused(1, "no disk 'sdz' in .*; it has sda, nvme0n1", "replay", self.sample,
                     "-d", "sdz", "-o", "rows")


class Help(Case):
    def manual(self):
        return (tap.TOP / "docs/reference/iotracectl.8.scd").read_text().replace("\\", "")

    def test_version(self):
        self.assertEqual(self.tool("--version").stdout, f"iotracectl {RELEASE}\n")

    def test_every_subcommand_has_help_with_examples(self):
        self.assertLessEqual({"start", "status", "stop", "replay", "info", "list", "doctor"},
                             set(subcommands()))
        for name in subcommands():
            text = self.tool("help", name).stdout
            self.assertRegex(text, rf"(?s)\Ausage: iotracectl {name}\b.*Examples:\n  iotracectl ")
            self.assertNotRegex(text, r" \n")
            self.assertEqual(self.tool(name, "--help").stdout, text)

    def test_the_manual_has_every_subcommand_and_flag(self):
        for name in subcommands():
            self.assertTrue(f"*iotracectl {name}*" in self.manual(), name)
            self.assertIn("--help", flags_of(name))
            self.assertEqual([flag for flag in flags_of(name) if f"*{flag}*" not in self.manual()],
                             [])

    def test_the_manual_has_every_field_and_key(self):
        refusal = self.tool("replay", "-f", "?", status=2).stderr
        words = set(re.search("there are (.*)", refusal)[1].split(", "))
        for each in self.objects("replay", self.sample) + self.objects("info", self.sample):
            words |= set(each)
        self.assertEqual({word for word in words if f"*{word}*" not in self.manual()}, set())

    def test_the_manual_builds(self):
        done = run("scdoc", input=(tap.TOP / "docs/reference/iotracectl.8.scd").read_text())
        self.assertEqual((done.returncode, done.stderr), (0, ""))


tap.main()
