#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Notes that are written in the viewer: who shows them, and that none is lost."""
import os
import signal
import stat

import recording as rec
import tap
from common import START_NS, WALL_NS, run
from viewing import ViewCase

# Root is then held to a file's mode like anyone.
AS_A_USER = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if not os.geteuid() else ()
# No file can grow, as on a full disk.
NO_ROOM = "prlimit", "--fsize=0:unlimited"


class Notes(ViewCase):
    def notes(self, name="night.iot"):
        return [(each["time_ns"] - START_NS, each.get("tid", 0), each["text"])
                for each in self.objects("replay", name) if each["type"] == "note"]

    def write(self, terminal, text, outcome="Saved in"):
        terminal.keys("a").enter(text).shows(outcome)

    def test_every_reader_shows_one(self):
        before = (self.folder / "night.iot").read_bytes()
        (self.folder / "night.iot").chmod(0o640)
        terminal = self.view("night.iot", "--open", "flow", "--at", "+1.0001")
        self.write(terminal, "  [7] 5 ms 遅い \\ <b>  ")
        text = "[7] 5 ms 遅い \\ <b>"
        terminal.is_on(r"\[  4211\] \|   /\* note: \[7\] 5 ms 遅い")
        self.assertEqual(self.notes(), [(1_000_100_000, 4211, text)])
        self.assertIn("5 ms 遅い", self.tool("report", "night.iot").stdout)
        self.assertIn("5 ms 遅い", self.tool("export", "night.iot", "--format", "chrome").stdout)
        self.tool("export", "night.iot", "--format", "uftrace", "-o", "uftrace.data")
        self.assertRegex(run("uftrace", "replay", cwd=self.folder).stdout,
                         r"4211\] \|   note.*5 ms 遅い.*\n.*flush_log")
        self.assertEqual((self.folder / "night.iot").read_bytes(), before)
        self.assertEqual(stat.S_IMODE((self.folder / "night.iot.notes").stat().st_mode), 0o640)
        self.assertEqual(len(self.objects("replay", "night.iot", "--notes", "./night.iot.notes")),
                         len(self.objects("replay", "night.iot")))

    def test_edit_and_delete(self):
        (self.folder / "theirs").write_text("+9 not mine\n")
        terminal = self.view("night.iot", "--open", "io", "--notes", "theirs")
        self.write(terminal, "first")
        terminal.keys("j", "j")
        self.write(terminal, "second")
        terminal.keys("O", "e", "Home", "DC").type("th").keys("End", "C-w").enter("1st")
        terminal.is_on(r"note \[4211\]: 1st$")
        self.assertEqual(self.notes(),
                         [(1_002_200_000, 4211, "1st"), (5_100_000_000, 238, "second")])
        terminal.keys("x", "n", "e", "C-u", "Enter", "o", "x", "y").shows("Deleted")
        self.assertEqual([text for _, _, text in self.notes()], ["1st"])
        terminal.keys("o", "x").shows("is from the recording or from --notes")
        terminal.keys("O", "x", "y").lacks("1st")
        self.assertFalse((self.folder / "night.iot.notes").exists())

    def test_a_paste_is_text(self):
        terminal = self.view("night.iot", "--open", "io")
        terminal.type("\x1b[200~q\r\x1b[201~a\x1b[200~one\rxy\tq\x07\x1b[201~\r").shows("Saved")
        self.assertEqual([text for _, _, text in self.notes()], ["one xy q"])

    def test_two_viewers_at_once(self):
        terminals = [self.view("night.iot", "--open", "io") for _ in range(2)]
        for batch in range(3):
            for at, terminal in enumerate(terminals):
                terminal.type("".join(f"a{at}-{batch}-{n}\r" for n in range(8)))
        for terminal in terminals:
            terminal.keys("?").shows("choose a view")
        self.assertEqual(sorted(text for _, _, text in self.notes()),
                         [f"{at}-{batch}-{n}" for at in (0, 1) for batch in range(3)
                          for n in range(8)])
        first, second = terminals
        first.keys("q", "End")
        self.write(first, "shared")
        second.keys("q", "/").enter("shared").is_on("shared")
        second.keys("e").shows(": shared")
        first.keys("x", "y").shows("Deleted")
        second.enter(" still").is_on("shared still")
        first.shows("shared still")

    def test_a_folder_that_cannot_be_written(self):
        kept = self.folder / "kept"
        kept.mkdir()
        (self.folder / "night.iot").rename(kept / "night.iot")
        kept.chmod(0o555)
        terminal = self.view("kept/night.iot", before=AS_A_USER)
        self.write(terminal, "elsewhere", r"Saved in|notes\s+go\s+to")
        self.assertIn("Permission denied; notes go to", self.quit(terminal))
        self.assertEqual(os.listdir(kept), ["night.iot"])
        self.assertEqual(self.notes("kept/night.iot"), [(0, 0, "elsewhere")])
        terminal = self.view("kept/night.iot", "--open", "io", before=AS_A_USER)
        terminal.keys("e").enter(" too").shows("Saved")
        self.assertEqual(self.notes("kept/night.iot"), [(0, 0, "elsewhere too")])

    def test_a_full_disk(self):
        terminal = self.view("night.iot", "--open", "io")
        self.write(terminal, "old")
        run(*NO_ROOM, f"--pid={terminal.pid}", check=True)
        self.write(terminal, "waiting", "Not saved yet, but kept")
        terminal.is_on("waiting")
        self.assertEqual([text for _, _, text in self.notes()], ["old"])
        run("prlimit", "--fsize=unlimited", f"--pid={terminal.pid}", check=True)
        self.write(terminal, "later")
        run(*NO_ROOM, f"--pid={terminal.pid}", check=True)
        self.write(terminal, "printed", "Not saved yet")
        left = self.quit(terminal, 1)
        self.assertEqual([text for _, _, text in self.notes()], ["old", "waiting", "later"])
        self.assertIn("+1.002200000 [4211] printed\n", left)
        self.assertEqual([path.name for path in self.folder.rglob("*notes*")], ["night.iot.notes"])

    def test_one_that_is_being_typed_outlives_a_hangup(self):
        terminal = self.view()
        terminal.type("ahalf a thou").shows("half a thou")
        os.kill(terminal.pid, signal.SIGHUP)
        terminal.ended()
        self.assertEqual(self.notes(), [(0, 0, "half a thou")])
        terminal = self.view("night.iot", "--open", "io")
        terminal.type("e\x15oops").shows(": oops")
        os.kill(terminal.pid, signal.SIGHUP)
        terminal.ended()
        self.assertEqual([text for _, _, text in self.notes()], ["half a thou", "oops"])

    def test_each_is_shown_once(self):
        self.write(self.view(), "first")
        terminal = self.view("night.iot", "--open", "io", "--notes", "night.iot.notes")
        self.write(terminal, "second")
        terminal.shows("first\n.*second\n.*/db/wal")
        self.tool("replay", "night.iot", "-w", "copy.iot")
        (self.folder / "copy.iot").rename(self.folder / "night.iot")
        self.assertEqual([text for _, _, text in self.notes()], ["first", "second"])

    def test_a_recording_whose_header_is_damaged(self):
        data = bytearray((self.folder / "night.iot").read_bytes())
        data[130] ^= 1
        terminal = self.view(self.file(data, "night.iot"), "--open", "io", "--at", "4")
        terminal.shows("^damaged")
        self.write(terminal, "here")
        self.assertEqual(self.notes(), [(5_100_000_000, 238, "here")])

    def test_they_stay_with_their_recording(self):
        self.write(self.view(), "mine")
        self.refused(1, "holds the notes", "replay", "night.iot", "-o", "night.iot.notes")
        self.tool("replay", "night.iot", "--redact", "-w", "night.iot")
        self.tool("replay", self.sample, "-w", "night.iot")
        self.assertEqual([self.notes(name) for name in ("night.iot", "night.iot.old",
                                                        "night.iot.old.1")],
                         [[], [(0, 0, "[redacted]")], [(0, 0, "mine")]])

    def test_those_of_another_recording_are_neither_shown_nor_lost(self):
        self.write(self.view(), "mine")
        saved = (self.folder / "night.iot.notes").read_bytes()
        self.file(rec.write([[rec.record(rec.BEGIN, START_NS, wall_ns=WALL_NS + 1)],
                             [rec.record(rec.END, START_NS + 10**9)]]), "night.iot")
        self.assertRegex(self.tool("replay", "night.iot").stderr, "its notes are not shown")
        self.write(self.view(), "the other's", r"Saved in|notes\s+go\s+to")
        self.assertEqual(self.notes(), [(0, 0, "the other's")])
        self.assertEqual((self.folder / "night.iot.notes").read_bytes(), saved)

    def test_a_file_that_an_editor_has_saved(self):
        terminal = self.view("night.iot", "--open", "io")
        self.write(terminal, "mine")
        path = self.folder / "night.iot.notes"
        saved = path.read_bytes().replace(b" ", "\u00a0".encode(), 8)
        path.write_bytes(b"\xef\xbb\xbf" + saved.replace(b"\n", b" \r\n") +
                         b"# a comment\r\n+1.5 caf\xe9\r\n+2s by an editor")
        terminal.shows("by an editor")
        terminal.keys("o", "e").enter("!").is_on("by an editor!")
        self.assertEqual([text for _, _, text in self.notes()], ["mine", "by an editor!"])
        self.assertIn(b"# a comment\n+1.5 caf\xe9\n", path.read_bytes())
        self.assertIn("notes:4: skipped", self.tool("replay", "night.iot").stderr)

    def test_a_link_in_their_place_is_not_written_through(self):
        victim = self.file(b"", "victim")
        (self.folder / "night.iot.notes").symlink_to(victim)
        self.write(self.view(), "safe", r"Saved in|notes\s+go\s+to")
        self.assertEqual((victim.read_bytes(), self.notes()), (b"", [(0, 0, "safe")]))


tap.main()
