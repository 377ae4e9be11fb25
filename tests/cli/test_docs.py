#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The manual's links lead somewhere, and so do the names of its pages in the source."""
import os
import re
import unittest

import tap

DOCS = tap.TOP / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
SOURCE_FOLDERS = "debian", "include", "kmod", "scripts", "tests", "tools"


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def links(page):
    """Yields each relative link as it is written, the file that it leads to, and its anchor."""
    for link in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"[a-z]+:", link):
            name, _, anchor = link.partition("#")
            yield link, (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    """The anchors that GitHub gives to headings. A repeated one gets a number."""
    found = []
    for heading in re.findall(r"(?m)^#+ (.*)", prose(page)):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = found.count(anchor)
        found.append(anchor)
        yield f"{anchor}-{repeats}" if repeats else anchor


class Links(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self):
        found = [(page, *link) for page in (*tap.TOP.glob("*.md"), *MANUAL) for link in links(page)]
        self.assertTrue(any(anchor for *_, anchor in found))
        self.assertEqual([f"{page.relative_to(tap.TOP)}: {link}"
                          for page, link, target, anchor in found
                          if not target.exists() or anchor and anchor not in anchors(target)], [])

    def test_no_link_leaves_the_installed_manual(self):
        self.assertEqual([f"{page.name}: {link}" for page in MANUAL
                          for link, target, _ in links(page) if DOCS not in target.parents], [])

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(MANUAL) - {target for _, target, _ in links(tap.TOP / "README.md")},
                         set())

    def test_the_man_page_names_pages_that_exist(self):
        names = re.findall(r"[\w/-]+\.md", (DOCS / "reference/iotracectl.8.scd").read_text())
        self.assertTrue(names)
        self.assertEqual([name for name in names
                          if not (DOCS / ("" if "/" in name else "reference") / name).exists()], [])

    def test_the_source_names_pages_that_exist(self):
        named = [(path.relative_to(tap.TOP), os.fsdecode(name))
                 for folder in SOURCE_FOLDERS for path in (tap.TOP / folder).rglob("*")
                 if path.is_file() for name in re.findall(rb"docs/[\w/-]+\.md", path.read_bytes())]
        self.assertTrue(named)
        self.assertEqual([f"{path}: {name}" for path, name in named
                          if not (tap.TOP / name).exists()], [])


tap.main()
