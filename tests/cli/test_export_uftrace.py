#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""export --format uftrace, judged by uftrace."""
import re
import time

import recording as rec
import scenes
import tap
from common import Case, run


class Uftrace(Case):
    def export(self, data, *flags):
        return self.tool("export", self.file(data), "--format", "uftrace", "-o", "uftrace.data/",
                         *flags)

    def uftrace(self, *args):
        done = run("uftrace", *args, "--no-pager", cwd=self.folder)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return [line.rstrip() for line in done.stdout.splitlines() if not line.startswith("#")]

    def flow(self):
        return self.uftrace("replay", "-f", "none")

    def test_replay_has_everything_in_its_call(self):
        self.export(scenes.commit())
        self.assertEqual(self.uftrace("replay", "-f", "duration"), """\
            | /* external-data: deploy finished */
            | note("about to commit");
            | commit(7, "orders") {
            |   postgresql:wal__insert(10, -1);
            |   flush_log() {
            |     note("flushing");
            |     io("sda W 8192 at 1000, /db/wal/0001") = "1.210 ms";
   3.000 ms |   } /* flush_log */
            |   prefetch() {
            |     io("sda R 8192 at 2000, /db/base/1") = "6.000 ms";
 100.000 us |   } /* prefetch */
   4.000 ms | } = 0; /* commit */
            | vacuum() {
            |   io("sda R 8192 at 3000") = "2.000 ms";
            | io("nvme0n1 W 8192 at 4000, EIO") = "0.500 ms";
   3.000 ms | } /* vacuum */
            | /* external-data: all done */""".splitlines())
        self.assertEqual(self.uftrace("replay", "--tid", "900", "--no-event", "-f", "tid,task"),
                         [' [   900]            gzip | io("nvme0n1 W 8192 at 4000, EIO") = '
                          '"0.500 ms";'])

    def test_report_joins_a_function_whose_values_differ(self):
        scene = scenes.Scene()
        scene.call(b"outer", 100, 1100)
        for at, args in (200, ()), (300, (1,)), (400, (b"a", 2)), (500, (0.5,)):
            scene.call(b"inner", at, at + 50, 1, args=args, result=args[:1])
        self.export(scene.bytes())
        self.assertEqual([line.split() for line in self.uftrace("report")[2:]],
                         ["1.000 ms 800.000 us 1 outer".split(),
                          "200.000 us 200.000 us 4 inner".split()])

    def test_tui_shows_the_call_graph(self):
        self.export(scenes.commit(), "--pid", "4211")
        tmux = "tmux", "-f", "/dev/null", "-S", self.folder / "socket"
        run(*tmux, "new-session", "-d", "-x", "120", "-y", "30", "-c", self.folder, "uftrace tui")
        self.addCleanup(run, *tmux, "kill-server")
        for _ in range(600):
            shown = run(*tmux, "capture-pane", "-p")
            if shown.returncode or "vacuum" in shown.stdout:
                break
            time.sleep(0.1)
        self.assertRegex(shown.stdout, r"(?s)4\.000 ms .*commit.*3\.000 ms .*flush_log.*\bio\b")

    def test_calls_that_do_not_nest_are_cut_and_say_so(self):
        self.export(scenes.coroutines())
        self.assertEqual(self.flow(), [
            'first() = "cut";', "second() {", "  first [end]();", '  longjmp () = "unwound";',
            '  after("1.5, ?");', "} /* second */", 'last() = "open";'])

    def test_a_call_without_its_enter_still_holds_its_callees(self):
        scene = scenes.Scene()
        scene.call(b"outer", 100, 900)
        del scene.records[0]
        scene.call(b"inner", 200, 300, 1)
        scene.hit(rec.CALL, 950, b"main", flags=1)
        self.export(scene.bytes())
        self.assertEqual(self.flow(), ["outer() {", "  inner();", "} /* outer */", "main [end]();"])

    def test_deeper_calls_than_uftrace_holds_are_counted(self):
        scene = scenes.Scene()
        for depth in range(1030):
            scene.call(b"down", 100 + depth, 5000 - depth, depth)
        self.assertIn("6 calls and marks were left out", self.export(scene.bytes()).stderr)
        self.assertEqual(self.uftrace("report")[2].split()[-2:], ["1024", "down"])

    def test_recordings_without_calls_open_too(self):
        self.export(self.sample.read_bytes())
        self.assertEqual([re.search(r" at (\d)", line)[1] for line in self.flow()], list("12345"))
        self.export(scenes.Scene().bytes())
        self.assertEqual(self.flow(), ['note("no events");'])

    def test_hostile_text_stays_text(self):
        self.export(scenes.hostile())
        lines = self.uftrace("replay", "-f", "task")
        self.assertEqual(len(lines), 6)
        for line in lines:
            self.assertTrue(line.isprintable() and r"\x1b[2J\x0a\\\xff%n 12" in line, line)

    def test_only_an_earlier_export_is_replaced(self):
        folder = self.folder / "uftrace.data"
        self.export(scenes.commit())
        self.export(scenes.coroutines())
        self.assertFalse((folder / "900.dat").exists())
        export = "export", self.sample, "--format", "uftrace", "-o"
        for name, data in ("mine.txt", b"words"), ("7.dat", scenes.Scene().bytes()):
            (folder / name).write_bytes(data)
            self.refused(1, "holds files that no export wrote", *export, folder)
            (folder / name).unlink()
        next(folder.glob("sid-*")).rename(folder / "sid-0123456789abcdef.map")
        self.refused(1, "holds files that no export wrote", *export, folder)
        self.assertTrue((folder / "4211.dat").exists())
        self.refused(1, "holds files that no export wrote", *export, ".")
        self.refused(1, "is a file", *export, self.sample)
        self.refused(2, "is a folder; name one", *export, "-")


tap.main()
