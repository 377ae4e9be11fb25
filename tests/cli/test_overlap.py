#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""No command destroys one of its inputs, one of its own outputs, or a recording."""
import os
import subprocess
import time

import recording as rec
import scenes
import tap
from common import SAMPLE, Case, io, whole

WRITERS = (("replay", "-o"), ("replay", "-w"), ("report", "-o"), ("report", "--html"),
           ("export", "--format=chrome", "-o"))


class Overlap(Case):
    def spellings(self, path):
        os.link(path, self.folder / "hard")
        (self.folder / "soft").symlink_to(path)
        (self.folder / "sub").mkdir()
        return path, path.name, f"sub/../{path.name}", "hard", "soft"

    def test_notes(self):
        notes = self.file(b"+1 words\n", "notes")
        for name in self.spellings(notes):
            for subcommand, *flags in WRITERS:
                self.refused(1, "holds the notes", subcommand, self.sample, "--notes", "notes",
                             *flags, name)

    def test_notes_on_standard_input_or_output(self):
        notes = self.file(b"+1 words\n", "notes")
        for subcommand, *flags in WRITERS:
            with open(notes) as source:
                self.refused(1, "holds the notes", subcommand, self.sample, "--notes", "-", *flags,
                             notes, stdin=source)
            with open(notes, "a") as end:
                self.refused(1, "standard output holds the notes", subcommand, self.sample,
                             "--notes", notes, *flags, "-", stdout=end)

    def test_notes_in_a_folder_that_would_be_replaced(self):
        export = "export", self.file(scenes.commit()), "--format=uftrace", "-o", "out"
        self.tool(*export)
        notes = self.file(b"+1 words\n", "out/extern.dat")
        self.refused(1, "holds the notes", *export, "--notes", notes)
        with open(notes) as source:
            self.refused(1, "holds the notes", *export, "--notes", "-", stdin=source)
        self.assertEqual(notes.read_bytes(), b"+1 words\n")

    def test_the_recording_that_is_read(self):
        for subcommand, *flags in WRITERS:
            with open(self.sample, "r+") as start:
                self.refused(1, "being read", subcommand, self.sample, *flags, "-", stdout=start)

    def test_any_recording(self):
        for name in self.spellings(self.file(whole(io(2000)))):
            for subcommand, *flags in WRITERS:
                if flags != ["-w"]:
                    self.refused(1, "is a recording", subcommand, self.sample, *flags, name)

    def test_two_outputs(self):
        rows = self.file(b"older rows\n", "rows")
        (self.folder / "ahead").symlink_to("new")
        pairs = [("rows", name) for name in self.spellings(rows)] + [("new", "./new"),
                                                                     ("new", "ahead")]
        for subcommand, flag in ("replay", "-w"), ("report", "--html"):
            for first, second in pairs:
                self.refused(2, "both name", subcommand, self.sample, "-o", first, flag, second)
            with open(rows, "a") as end:
                self.refused(2, "both name", subcommand, self.sample, "--format=text", flag, rows,
                             stdout=end)
        self.refused(2, "both name rows.old", "replay", self.sample, "-o", "rows.old", "-w", "rows")

    def test_older_recordings_are_all_kept(self):
        self.file(b"someone's own", "out.old.2")
        for sector in range(1, 6):
            done = self.tool("replay", self.file(whole(io(2000, sector=sector))), "-w", "out")
        self.assertRegex(done.stderr, r"out.old is kept as \S*/out.old.4\n")
        self.assertEqual([self.sectors("out" + suffix)
                          for suffix in (".old.1", ".old.3", ".old.4", ".old", "")],
                         [[1], [2], [3], [4], [5]])
        self.assertEqual((self.folder / "out.old.2").read_bytes(), b"someone's own")

    def test_a_recording_that_appears_during_an_export(self):
        with subprocess.Popen([tap.IOTRACECTL, "export", "-", "--format=chrome", "-o", "out"],
                              stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=self.folder,
                              bufsize=0) as export:
            export.stdin.write(rec.write(SAMPLE))
            while not any(self.folder.glob("out.*")) and export.poll() is None:
                time.sleep(0.01)
            self.tool("replay", self.sample, "-w", "out")
            self.assertIn(b"is a recording", export.communicate()[1])
        self.assertEqual((export.returncode, self.sectors("out")), (1, [1, 2, 3, 4, 5]))


tap.main()
