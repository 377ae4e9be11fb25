#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""export --format chrome, judged by its structure and by the importer of Chromium's DevTools."""
import collections
import decimal
import json

import scenes
import tap
from browser import Browser
from common import START_NS, Case, io, whole

IMPORTER = "devtools://devtools/bundled/models/trace/trace.js"
THREADS = """(async text => {
    const trace = await import(location.href);
    const model = trace.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const data = model.parsedTrace().data ?? model.parsedTrace();
    return trace.Handlers.Threads.threadsInTrace(data).map(thread => [
        thread.name,
        thread.entries.map(each => [each.name, thread.entryToNode.get(each)?.depth ?? null])]);
})(%s)"""


class Chrome(Case):
    def text(self, data):
        return self.tool("export", self.file(data), "--format", "chrome").stdout

    def events(self, data):
        """Fails unless the slices of each thread nest, and each thread has a name."""
        events = json.loads(self.text(data), parse_float=decimal.Decimal)["traceEvents"]
        named = {(each["pid"], each["tid"]) for each in events if each["name"] == "thread_name"}
        ends = collections.defaultdict(list)
        for each in sorted((each for each in events if each["ph"] == "X"),
                           key=lambda each: (each["ts"], -each["dur"])):
            self.assertIn((each["pid"], each["tid"]), named)
            stack = ends[each["pid"], each["tid"]]
            while stack and stack[-1] <= each["ts"]:
                stack.pop()
            self.assertFalse(stack and (each["cat"] == "io" or
                                        stack[-1] < each["ts"] + each["dur"]), each)
            stack.append(each["ts"] + each["dur"])
        return [each for each in events if each["ph"] != "M"]

    def test_chromium_imports_it(self):
        with Browser() as browser:
            browser.open(IMPORTER)
            commit, busy, tangled = (
                browser.evaluate(THREADS % json.dumps(self.text(data)))
                for data in (scenes.commit(), scenes.busy(300)[0], scenes.coroutines()))
        self.assertEqual(sorted(commit), [
            ["cleaner", [["vacuum", 0]]], ["lane 1", [["write", 0]]],
            ["lane 1", [["write", 0], ["read", 0]]], ["lane 2", [["read", 0]]],
            ["postgres", [["commit", 0], ["flush_log", 1], ["prefetch", 1]]]])
        self.assertEqual([depth for _, entries in busy for _, depth in entries], [0] * 300)
        self.assertEqual([depth for _, depth in tangled[0][1]], [0, 0, 1, 1, 0])

    def test_an_arrow_runs_from_each_call_to_its_io(self):
        events = self.events(scenes.commit())

        def innermost(point):
            return min((each for each in events if each["ph"] == "X" and
                        (each["pid"], each["tid"]) == (point["pid"], point["tid"]) and
                        0 <= point["ts"] - each["ts"] < each["dur"]), key=lambda each: each["dur"])

        ends = {each["id"]: each for each in events if each["ph"] == "f" and each["bp"] == "e"}
        arrows = [(each, ends.pop(each["id"])) for each in events if each["ph"] == "s"]
        self.assertFalse(ends)
        self.assertTrue(all(tail["ts"] <= head["ts"] for tail, head in arrows))
        self.assertEqual([(innermost(tail)["name"], innermost(head)["args"]["sector"])
                          for tail, head in arrows],
                         [("flush_log", 1000), ("vacuum", 3000), ("prefetch", 2000)])

    def test_values_and_threads(self):
        events = {each["name"]: each for each in self.events(scenes.commit())}
        self.assertEqual(events["commit"], dict(
            ph="X", cat="call", name="commit", pid=4211, tid=4211, ts=START_NS // 1000 + 100,
            dur=4000, args={"args": [7, "orders"], "retval": [0]}))
        self.assertEqual(events["postgresql:wal__insert"]["args"], {"args": [10, -1]})
        self.assertEqual([events["about to commit"][key] for key in ("s", "pid", "tid")],
                         ["t", 4211, 4211])
        self.assertEqual(events["deploy finished"]["s"], "g")

    def test_overlapping_ios_take_as_few_lanes_as_can_be(self):
        data, ios = scenes.busy(500)
        events = self.events(data)
        self.assertEqual([each["dur"] for each in events], [each["lat_us"] for each in ios])
        for disk in {each["pid"] for each in events}:
            own = [each for each in events if each["pid"] == disk]
            most = max(sum(each["ts"] <= other["ts"] < each["ts"] + each["dur"] for each in own)
                       for other in own)
            self.assertEqual(len({each["tid"] for each in own}), most)

    def test_ios_past_the_last_lane_are_asynchronous(self):
        events = self.events(whole(*(io(5000 + n, 4000) for n in range(1030))))
        self.assertEqual(collections.Counter(each["ph"] for each in events),
                         {"X": 1024, "b": 6, "e": 6})

    def test_calls_that_do_not_nest_are_cut_and_say_so(self):
        first = [each for each in self.events(scenes.coroutines()) if each["name"] == "first"]
        self.assertEqual([(each["ph"], each["args"]) for each in first],
                         [("X", {"end": "cut"}), ("i", {"end": "return", "duration_ns": 300_000})])

    def test_an_unknown_start_is_not_invented(self):
        self.assertEqual([each["ph"] for each in self.events(self.sample.read_bytes())],
                         list("XXXXi"))

    def test_hostile_text_stays_text(self):
        names = {each["name"] for each in self.events(scenes.hostile())}
        self.assertIn(scenes.HOSTILE.decode(errors="replace"), names)


tap.main()
