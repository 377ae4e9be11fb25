#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What is refused, what is warned of, and what is left in a program afterwards."""
import tap
from guest import IS_ARM64, Case, ctl, status, wait_for
from probe_support import BUILT, Server

SERVER = BUILT / "server"


class Safety(Case):
    def program(self, content):
        path = self.file()
        path.write_bytes(content)
        path.chmod(0o755)
        return path

    def test_bad_input_arms_and_runs_nothing(self):
        elf = SERVER.read_bytes()
        witness = self.file()
        script = self.program(f"#!/bin/sh\n: >{witness}\n".encode())
        gone = self.spawn("true")
        gone.wait()
        server = Server(self)
        pid = f"--pid={server.pid}"
        version, foreign = ("GLIBC_2.17", b"\x3e") if IS_ARM64 else ("GLIBC_2.14", b"\xb7")
        for flags, exit_status, *words in [
            ((pid, "--usdt=request", "--func=handel"), 1, "'handel'", "near names are handle"),
            ((pid, "--usdt=server:reqest"), 1, "near names are server:request"),
            ((pid, "--func=getchar"), 1, "'getchar@libc.so.6'"),
            ((pid, "--func=handle", "--no-func=h*"), 1, "--no-func leaves no function"),
            ((pid, "--func=handle@libabsent"), 1, "'libabsent'", "give its path"),
            ((pid, f"--func=memcpy@{version}@libc", "--no-func=memcpy"), 1, "leaves no function"),
            ((f"--func=runtime.goexit.abi0@{BUILT}/stacks",), 1, "unsafe to probe"),
            ((pid, "--func=handle", "--args=serve=int"), 2, "'serve' matches nothing"),
            ((pid, "--func=handle", "--args=handle=float"), 2, "no format 'float'"),
            ((pid, "--func=handle", "--retval=handle=int,int"), 2, "give one"),
            ((pid, "--func=handle@"), 2, "GLOB@FILE"),
            (("--func=handle",), 2, "@FILE, --pid or a COMMAND"),
            (("--func=handle", "--", script), 1, "is a script", "@FILE"),
            (("--func=handle", "--", "env", script), 1, "env", "@FILE"),
            (("--func=handle", "--", self.program(elf[:3000])), 1, "damaged"),
            (("--func=handle", "--", self.program(elf[:4] + b"\1" + elf[5:])), 1, "32-bit"),
            (("--usdt=request", "--", self.program(elf[:18] + foreign + elf[19:])), 1,
             "another processor"),
            ((f"--pid={gone.pid}", "--func=handle"), 1, f"no process {gone.pid}"),
            (("--pid=2", "--usdt=request"), 1, "kernel thread"),
            (("--func=handle", "--", "absent-program"), 1, "cannot run 'absent-program'"),
            # This one is found out only by exec, when the probes are already armed.
            ((f"--usdt=request@{SERVER}", "--", self.program(elf.replace(b"/ld-", b"/no-"))), 1,
             "cannot run"),
            (("--func=*_[0-9]*", "--", BUILT / "many"), 1, "10001 functions", "limit is 10000"),
        ]:
            with self.subTest(flags):
                self.assertRefused(ctl("start", *flags, check=False), exit_status, *words)
        self.assertEqual((status()[1], witness.exists()), ([], False))
        self.assertEqual((server.changed_bytes(), server.ask("h")), (0, [0]))

    def test_nothing_is_left_after_kill(self):
        server = Server(self)
        server.ask("p")
        memory = status()[0]
        trace = self.trace("--pid", server.pid, "--usdt=server:*", "--usdt=plugin:*", "--func=*")
        self.assertEqual(server.ask("hp"), [1, 1])
        self.assertGreater(server.changed_bytes(), 10)
        # It dies while the program is running into its breakpoints.
        server.process.stdin.write(b"s")
        wait_for(lambda: trace.printed('"spin"'), "the calls")
        trace.process.kill()
        trace.process.wait()
        self.assertEqual(server.answer(), 10000)
        self.assertEqual((server.changed_bytes(), server.ask("hpf")), (0, [0, 0, 0]))
        self.assertEqual(status(), (memory, []))
        self.assertEqual(server.finish(), ("served 7\n", 0))

    def test_hot_function_is_named(self):
        server = Server(self)
        flags = "--pid", server.pid, "--func=spin*", "--func=handle"
        trace = self.trace(*flags, "--min-call=1h")
        self.assertEqual(server.ask("hs"), [0, 10000])
        warning, = (line for line in trace.stop().messages.splitlines() if "slow the" in line)
        self.assertRegex(warning, r"probes on spin \(\d+ calls a second\) .* add --no-func 'spin'$")

        cooled = self.trace(*flags, "--no-func=spin", "--no-func=spun")
        server.ask("hs")
        self.assertEqual([call["name"] for call in cooled.stop().of("call")],
                         ["handle", "spin_a_while"])
        self.assertNotIn("slow the", cooled.messages)
        self.assertIn("--no-func 'spun' matches none", cooled.messages)


tap.main()
