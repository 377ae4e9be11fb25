#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""export --format chrome, judged by its structure and by the importer of Chromium's DevTools."""
import collections
import decimal
import json

import recording as rec
import scenes
import tap
from browser import Browser
from common import START_NS, Case, end, head, io, whole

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
    def text(self, data, *flags):
        return self.tool("export", self.file(data), "--format", "chrome", *flags).stdout

    def events(self, data, *flags):
        """Fails unless the slices of each thread nest, and each thread has a name."""
        events = json.loads(self.text(data, *flags), parse_float=decimal.Decimal)["traceEvents"]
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
        self.assertGreaterEqual(min(each["ts"] for each in events), 0)
        return [each for each in events if each["ph"] != "M"]

    def arrows(self, events):
        """Pairs slices by Perfetto's rules: in order of time, and only through bind_id."""
        self.assertFalse([each for each in events if each["ph"] in "stf"])
        tails, arrows = {}, []
        for each in sorted((each for each in events if "bind_id" in each),
                           key=lambda each: each["ts"]):
            number = int(each["bind_id"], 16)
            self.assertEqual(number in tails, "flow_in" in each, each)
            if "flow_in" in each:
                self.assertLess(tails[number]["ts"], each["ts"])
                arrows.append((tails[number], each))
            if "flow_out" in each:
                tails[number] = each
        self.assertEqual({int(tail["bind_id"], 16) for tail, _ in arrows}, set(tails))
        return arrows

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

    def submissions(self, data):
        return [(tail["name"], head["args"]["sector"])
                for tail, head in self.arrows(self.events(data))]

    def test_an_arrow_runs_from_each_call_to_its_io(self):
        self.assertEqual(self.submissions(scenes.commit()),
                         [("flush_log", 1000), ("prefetch", 2000), ("vacuum", 3000)])

    def test_arrows_leave_the_call_and_not_one_that_has_ended_inside_it(self):
        scene = scenes.Scene()
        scene.call(b"outer", 100, 900)
        scene.call(b"inner", 200, 300, 1)
        scene.io(400, 500, sector=1, function=b"outer")
        scene.io(600, 1500, sector=2, function=b"outer")
        scene.call(b"outer", 1000, 1200)
        scene.io(1100, 1150, sector=3, function=b"outer")
        self.assertEqual([(tail["ts"], head["args"]["sector"])
                          for tail, head in self.arrows(self.events(scene.bytes()))],
                         [(100, 1), (100, 2), (1000, 3)])

    def test_a_double_holds_the_nanoseconds_after_a_year(self):
        late_ns = START_NS + 365 * 86_400 * 10**9
        ios = [rec.record(rec.IO, late_ns + 1000 + n, start_ns=late_ns + n,
                          flags=rec.NO_ISSUE) for n in range(1, 9)]
        last = [rec.record(rec.END, late_ns + 10**9, events=8)]
        booted_long_ago = [[rec.record(rec.BEGIN, late_ns, flags=rec.FORKS)], ios, last]
        for chunks, flags in ((booted_long_ago, ()),
                              ([head(), ios, last], ("--from", str(late_ns // 10**9)))):
            trace = json.loads(self.text(rec.write(chunks), *flags))
            self.assertEqual([trace["otherData"]["origin_ns"] + round(each["ts"] * 1000) - late_ns
                              for each in trace["traceEvents"] if each["ph"] == "X"],
                             list(range(1, 9)))

    def test_a_note_from_before_the_trace_is_at_its_start(self):
        note = rec.record(rec.NOTE, START_NS - 500, text=b"early")
        (event,) = self.events(rec.write([head(), [note], end(0)]))
        self.assertEqual((event["ts"], event["args"]), (0, {"time_ns": START_NS - 500}))

    def test_a_wait_and_its_parts_are_inside_the_call(self):
        with Browser() as browser:
            browser.open(IMPORTER)
            threads = dict(browser.evaluate(THREADS % json.dumps(self.text(scenes.waits()))))
        self.assertEqual(threads["postgres"], [["commit", 0], ["flush_log", 1], ["fdatasync", 2],
                                               ["device", 3], ["journal", 3]])
        self.assertEqual(threads["redis"], [["page fault", 0], ["throttle", 1], ["cpu", 1]])
        self.assertEqual(threads["jbd2/sda-8"], [["waker", 0]] * 2)

    def test_a_wait_has_its_times_and_its_culprit(self):
        events = [each for each in self.events(scenes.waits())
                  if each["tid"] == 4211 and each["cat"] in ("wait", "cause")]
        self.assertEqual([(each["name"], each["ts"], each["dur"]) for each in events], [
            ("fdatasync", 300, 699_700), ("device", 300, 90_000), ("journal", 90_300, 600_000)])
        self.assertEqual([each["ts"] for each in self.events(scenes.waits())
                          if each["cat"] == "waiting"], [600_400])
        self.assertEqual(events[0]["args"]["duration_ns"], 690_000_000)
        self.assertEqual(events[2]["args"]["culprit"]["file"], "/backup.tar")

    def test_arrows_follow_the_chain(self):
        events = self.events(scenes.waits())
        disks = {each["pid"]: each["args"]["disk"] for each in events if each["cat"] == "io"}
        chains = {}
        for tail, tip in self.arrows(events):
            if tip["cat"] == "chain":
                chain = chains.setdefault(tail["bind_id"], [(tail["name"], tail["tid"])])
                chain.append((tip["name"], disks.get(tip["pid"], tip["tid"])))
        *on_sda, throttled = sorted(chains.values())
        commit = [("waker", 60), ("culprit", 238), ("disk", "sda")]
        self.assertEqual(on_sda, [[("device", 4211), ("disk", "sda")],
                                  [("journal", 4211), *commit], [("journal", 4212), *commit]])
        self.assertEqual([name for name, _ in throttled], ["throttle", "disk"])

    def test_a_wait_that_straddles_a_call_still_nests(self):
        scene = scenes.Scene(scenes.FLAGS | rec.WITH_WAITS)
        scene.call(b"first", 100, 300)
        scene.call(b"second", 400, 900)
        scene.wait(200, 800, ("device", 500, dict(dev=1)), ("cpu", 100))
        self.assertEqual([(each["name"], each["ts"], each["dur"]) for each in
                          self.events(scene.bytes()) if each["cat"] in ("wait", "cause")],
                         [("fdatasync", 400, 400), ("device", 400, 400)])

    def test_values_and_threads(self):
        events = {each["name"]: each for each in self.events(scenes.commit())}
        self.assertEqual(events["commit"], dict(
            ph="X", cat="call", name="commit", pid=4211, tid=4211, ts=100,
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
        events = json.loads(self.text(scenes.hostile_wait()))["traceEvents"]
        self.assertEqual(len(self.arrows(events)), 3)


tap.main()
