#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Tables by thread, folder, extension and caller, the tree of callers, and --frame."""
import recording as rec
import tap
from calls import FlowCase, Scene

TRACED = rec.ORIGINS | rec.STACKS | rec.WITH_WAITS
SYNC = "fdatasync (fdatasync.c:28)"
WORKER = "run (pool.cc:9)", "start_thread (libc.so.6)"
FLUSH = SYNC, "File::Sync (file.cc:5)", "Flush (db.cc:10)", *WORKER
COMPACT = SYNC, "File::Sync (file.cc:5)", "Compact (db.cc:20)", *WORKER
READ = "__libc_pread64 (pread64.c:25)", "Compact (db.cc:21)", *WORKER
LOG = ("__GI___libc_write (write.c:26)", "new_do_write (fileops.c:448)",
       "_IO_new_do_write (fileops.c:425)", "fflush (libc.so.6)", "Log (log.cc:3)", "main (db)")


def database():
    """Each I/O takes as many microseconds as its place in the list."""
    scene = Scene()
    for number, (tid, comm, path, frames) in enumerate((
            (11, b"flush", b"/db/1.sst", FLUSH), (12, b"compact", b"/db/2.sst", COMPACT),
            (12, b"compact", b"/db/old.d/1.sst", READ), (10, b"db", b"/db/old.d/LOG", LOG),
            (10, b"db", b"/.hidden", ())), 1):
        scene.io(100 * number, 101 * number, "", path, pid=10, tid=tid, comm=comm,
                 stack=scene.name("\n".join(frames)) if frames else 0)
    return scene


class Case(FlowCase):
    def recorded(self, scene, flags=TRACED):
        return self.file(scene.recording(flags=flags))

    def rows(self, path, by, keys):
        return [tuple(row.get(key) for key in keys.split())
                for row in self.objects("report", path, "--by", by, "--sort=name")
                if row["type"] == "row"]


class Keys(Case):
    def test_of_io(self):
        path = self.recorded(database())
        self.assertEqual(self.rows(path, "thread", "pid tid thread ios"),
                         [(10, 12, "compact", 2), (10, 10, "db", 2), (10, 11, "flush", 1)])
        self.assertRegex(self.tool("report", path, "--by=thread").stdout,
                         r" db\[10\]\n.* compact\[12\] of 10\n")
        self.assertEqual(self.rows(path, "dir", "dir ios"),
                         [("/", 1), ("/db", 2), ("/db/old.d", 2)])
        self.assertEqual(self.rows(path, "ext", "ext ios"), [(".sst", 3), ("[none]", 2)])
        self.assertEqual(self.rows(path, "caller", "caller ios"),
                         [("Compact", 1), ("File::Sync", 2), ("Log", 1), (None, 1)])
        self.assertEqual(self.rows(path, "dir,caller", "dir caller")[1:],
                         [("/db", "File::Sync"), ("/db/old.d", "Compact"), ("/db/old.d", "Log")])

    def test_of_calls(self):
        scene = (Scene().call("cmp", 1, 2, stacks=["cmp (a.c:1)\nqsort (libc.so.6)\nmain (a.c:9)"])
                 .call("cmp", 3, 4, tid=7, stacks=["cmp (a.c:1)\n[cut short: too deep]"])
                 .call("f.lua:1", 5, 6, scope="lua", stacks=["vm (luajit)", "f.lua:1\nf.lua:9"]))
        path = self.recorded(scene, rec.NO_DISKS | rec.WITH_CALLS | rec.STACKS)
        self.assertEqual(self.rows(path, "caller", "caller calls"),
                         [("f.lua:9", 1), ("qsort", 1), (None, 1)])
        self.assertEqual(self.rows(path, "thread", "tid calls"), [(7, 1), (4211, 2)])


class Tree(Case):
    def tree(self, *flags, scene=None):
        """The count of I/Os, their time, and the name on each line."""
        text = self.tool("report", self.recorded(scene or database(), rec.STACKS), "--by=stack",
                         *flags).stdout
        heading, *lines = text.split("By stack")[1].splitlines()[1:]
        time, name = heading.index("SUM(ms)"), heading.index("STACK")
        return [line if line.startswith("and ") else
                f"{line[:3]} {line[time:time + 7]} {line[name:]}" for line in lines]

    def test_totals_include_the_callees(self):
        self.assertEqual(self.tree(), """\
  3   0.006 start_thread
            run
  2   0.005 - Compact
  1   0.003   - __libc_pread64
  1   0.002   - File::Sync
                fdatasync
  1   0.001 - Flush
              File::Sync
              fdatasync
  1   0.005 [unknown]
  1   0.004 main
            Log
            fflush
            _IO_new_do_write
            new_do_write
            __GI___libc_write""".splitlines())

    def test_a_limit_hides_branches_and_changes_no_total(self):
        lines = self.tree("--limit=3")
        self.assertEqual((lines[:5], lines[-1]), (self.tree()[:4] + ["  1   0.005 [unknown]"],
                                                  "and 2 more"))

    def test_odd_stacks(self):
        scene = Scene()
        for number, stack in enumerate(("a", "b\na", "\n\na", "\033[2J (x)\na", " ()\n"), 1):
            scene.io(number, number + 1, "", stack=scene.name(stack))
        lines = self.tree(scene=scene)
        self.assertEqual(lines[0], "  4   0.004 a")
        self.assertTrue("".join(lines).isprintable())


class Frame(Case):
    def test_it_keeps_what_has_the_frame(self):
        scene = database().call("f", 1, 2, stacks=["f (a.c:1)\nCompact (db.cc:2)"]).call("g", 3, 4)
        scene.wait(600, 700, "", stack=scene.name("\n".join(FLUSH)))
        path = self.recorded(scene)
        for globs, expected in ((["Compact"], ["call", "io", "io"]),
                                (["*db.cc:10)"], ["io", "wait"]),
                                (["Log", "File::*"], ["io", "io", "io", "wait"]), (["Comp"], [])):
            *objects, summary = self.objects("replay", path, *(f"--frame={it}" for it in globs))[1:]
            self.assertEqual([each["type"] for each in objects], expected)
            self.assertEqual(summary["filtered"], 8 - len(expected))

    def test_it_needs_stacks(self):
        self.refused(1, "trace with --stack", "replay", self.sample, "--frame=main")


tap.main()
