#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The completion, called as bash calls it."""
import os
import subprocess

import tap
from common import Case, flags_of, run, subcommands

DRIVER = """
. "$0"
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
COMP_LINE=$*
COMP_POINT=${#COMP_LINE}
_iotracectl "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""
PROGRAM = """
#include <sys/sdt.h>
#include <unistd.h>
namespace till { void open() { STAP_PROBE(shop, sold); } }
struct coin {};
bool operator<(coin, coin) { return false; }
extern "C" void restock() { STAP_PROBE(shop, closed); }
int main() { char key; return read(0, &key, 1); }
"""


class Completion(Case):
    def script(self, text):
        tool = self.file(f"#!/bin/sh\n{text}\n".encode(), "tool")
        tool.chmod(0o755)
        return tool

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
            "wh": {"why"},
            "why sam": {"sample.iot"},
            "why --min": {"--min-wait"},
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
        disks = {each["disk"] for each in self.objects("list", "disks")}
        self.assertEqual(self.offers("start --disk "), disks | {"all"})

    def test_a_disk_in_a_list(self):
        tool = self.script(f"""[ "$1" = list ] || exec '{tap.IOTRACECTL}' "$@"
printf '%s\\n' 'DISK ID' 'sda 8:0' 'sdb 8:16' 'vda 254:0'""")
        self.assertEqual(self.offers("start -d nvme0n1,sd", tool), {"nvme0n1,sda", "nvme0n1,sdb"})

    def test_the_keys_of_by(self):
        live = {"disk", "op", "process", "comm", "cgroup", "container", "file", "cause",
                "function", "probe", "arg1", "ret", "thread", "dir", "ext", "caller"}
        self.assertEqual(self.offers("top --by "), live)
        self.assertEqual(self.offers("hist --by "), live)
        self.assertEqual(self.offers("report --by "), live | {"stack"})
        self.assertEqual(self.offers("export --by "), {"latency", "bytes", "count", "time", "wait"})

    def test_every_choice_is_taken(self):
        for name in "start", "info":
            for flag in {"--hook", "--color", "--format", "--op", "--fields"} & set(flags_of(name)):
                offers = self.offers(f"{name} {flag} ")
                self.assertGreater(len(offers), 1, flag)
                self.tool(name, *(f"{flag}={choice}" for choice in offers), "--help")

    def test_the_tools_own_keys_and_formats(self):
        for name in subcommands():
            for flag in {"--by", "--format"} & set(flags_of(name)):
                with self.subTest(name=name, flag=flag):
                    self.assertGreater(len(self.offers(f"{name} {flag} ")), 1)


class Probes(Case):
    """Typed into a real bash, since it splits these words in its own way."""

    def completed(self, lines):
        """Returns what each line becomes when the key Tab is pressed at its |."""
        keys = f""". {tap.TOP}/scripts/iotracectl.bash; PATH={tap.TOP}:$PATH
bind -x '"\\C-t": echo "$READLINE_LINE"; READLINE_LINE='
"""
        for line in lines:
            left, right = line.split("|")
            keys += f"iotracectl start {left}{right}" + "\x02" * len(right) + "\t\x14"
        done = run("bash", "--norc", "-i", input=keys, cwd=self.folder, start_new_session=True,
                   env={"PATH": os.environ["PATH"], "HOME": str(self.folder), "TERM": "dumb",
                        "INPUTRC": os.devnull})
        return [line.removeprefix("iotracectl start ").rstrip()
                for line in done.stdout.splitlines()]

    def test_from_a_file_a_pid_or_the_command(self):
        run("g++", "-x", "c++", "-o", self.folder / "shop", "-", input=PROGRAM, check=True)
        process = self.enterContext(subprocess.Popen(self.folder / "shop", stdin=subprocess.PIPE))
        pid = process.pid
        expected = {
            f"--pid {pid} --usdt sho|": f"--pid {pid} --usdt shop:",
            f"-p {pid} --usdt shop:so|": f"-p {pid} --usdt shop:sold",
            f"--pid={pid} --usdt='shop:so|": f"--pid={pid} --usdt='shop:sold'",
            f"-p {pid} --span shop:so|": f"-p {pid} --span shop:sold",
            f"-p {pid} --span shop:sold,shop:c|": f"-p {pid} --span shop:sold,shop:closed",
            f"-p{pid} --func=rest|": f"-p{pid} --func=restock",
            f"-p {pid} --no-func till::o|": f"-p {pid} --no-func till::open",
            f"-p {pid} --func oper|": f"-p {pid} --func operator\\<",
            "--func rest|@./shop": "--func restock@./shop",
            "--usdt shop:cl| -- ./shop": "--usdt shop:closed -- ./shop",
            "--func 'm*@./shop' --no-func rest|": "--func 'm*@./shop' --no-func restock",
            "--func main@./shop --usdt shop:so|": "--func main@./shop --usdt shop:sold@./shop",
            "--func main@./sh|": "--func main@./shop",
            "--func rest|": "--func rest",
            "--func rest|@./missing": "--func rest@./missing",
        }
        self.assertEqual(self.completed(expected), list(expected.values()))


tap.main()
