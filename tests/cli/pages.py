# SPDX-License-Identifier: GPL-2.0
"""Ways to look at a page in Chromium, and to use it."""
import atexit
import functools

from browser import Browser
from common import Case


@functools.cache
def browser():
    opened = Browser().__enter__()
    atexit.register(opened.__exit__)
    return opened


class PageCase(Case):
    def assert_quiet(self):
        browser().evaluate("0")
        self.assertEqual(browser().seen("Runtime.exceptionThrown") +
                         browser().seen("Log.entryAdded"), [])
        self.assertEqual(len(browser().seen("Network.requestWillBeSent")), 1)
        self.assertEqual(self.each("#chart *", "each.outerHTML.match(/NaN|Infinity/)"), [])

    def each(self, selector, value="each.textContent"):
        return browser().evaluate(f"[...document.querySelectorAll({selector!r})]"
                                  f".map(each => {value}).filter(value => value !== null)")

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...each.cells].map(cell => cell.textContent)")

    def middles(self, selector, text=None):
        wanted = "true" if text is None else f"each.textContent === {text!r}"
        return self.each(selector, f"{wanted} ? (box => [box.x + box.width / 2, box.y + "
                         "box.height / 2])(each.getBoundingClientRect()) : null")

    def click(self, selector, text=None):
        for action in "Pressed", "Released":
            browser().mouse(action, *self.middles(selector, text)[0])

    def tip(self, x, y):
        browser().mouse("Moved", x, y)
        return self.each("#tip:not([hidden]) div")
