// SPDX-License-Identifier: GPL-2.0
// Which events and notes the timeline has room for, and where. Nothing here draws.

// As in analysis/lasting.h.
const WAIT = 3, OLDER = 1, NO_END = 2, OPEN = 4;
// An event of the second length is a stall. So is one of the first, unless others are far longer.
const MAY_BE_STALL_NS = 1e8, STALL_NS = 1e9;

// An event is known to have lasted from `start` to `end`. One that never ended is drawn `until`
// the end of the report.
function keptEvents(timeline) {
	return timeline.events.map(([kind, end, whole, doubts, queue, sector, bytes, held, ...names]) => {
		const [file, what, owner, callers] = names.map(word);

		return {
			kind, end, whole, doubts, queue, sector, bytes, held, file, what, owner, callers,
			start: end - whole, until: doubts & OPEN ? Math.max(end, data.to) : end,
		};
	});
}

const lengthOf = event => event.until - event.start;
const overlaps = (from, to) => event => event.start < to && event.until >= from;

// Lines of ranges that keep apart. take() gives the first line that has room, or -1.
function shelves(count) {
	const lines = Array.from({ length: count }, () => []);

	return (left, right) => {
		const at = lines.findIndex(line => line.every(([from, to]) => to <= left || from >= right));

		lines[at]?.push([left, right]);
		return at;
	};
}

// Gives lanes to the longest `events`, of those that are wide enough to see, or slow.
// Each bar is at least `narrowest` wide, so that a stall shows in a trace of any length.
function packLanes(events, xOf, count, narrowest) {
	const MOST_BARS = 150, TIMES_USUAL = 20, SHARE_OF_LONGEST = 1 / 20;
	const sorted = events.slice().sort((a, b) => lengthOf(b) - lengthOf(a));
	const take = shelves(count), bars = [];

	for (const event of sorted) {
		const left = xOf(event.start), right = Math.max(xOf(event.until), left + narrowest);
		const isRare = lengthOf(event) >= Math.min(TIMES_USUAL * (data.times.p50 ?? 0), MAY_BE_STALL_NS);

		if (bars.length === MOST_BARS ||
		    lengthOf(event) < Math.min(lengthOf(sorted[0]) * SHARE_OF_LONGEST, STALL_NS))
			break;
		const lane = isRare || right - left > 2 * narrowest ? take(left, right + 1) : -1;

		if (lane >= 0)
			bars.push({ event, left, right, lane });
	}
	return bars;
}

// Marks get labels first, and then the notes nearest to the trigger, or else to what was slow.
function byNeedOfLabel(shown) {
	const { start, end } = data.trigger ?? {};
	const distance = note => data.trigger ? Math.max(start - note.time, note.time - end, 0) : 0;

	return shown.slice().sort(
		(a, b) => b.isMark - a.isMark || distance(a) - distance(b) || a.rank - b.rank);
}
