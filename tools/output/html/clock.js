// SPDX-License-Identifier: GPL-2.0
// The wall clock, in the zone of the machine that was traced and not in that of the reader.

// The clock that held at a time of the trace, if that is known. The first also serves for notes
// from before the trace.
const clockAt = time => data.clocks.findLast(([from], at) => from <= time || (!at && !from));

// Whole seconds apart from nanoseconds, since a double cannot hold a date to the nanosecond.
function wallAt(time) {
	const clock = clockAt(time);

	if (!clock)
		return null;
	const ns = Math.round(time - clock[0] + clock[2]), seconds = Math.floor(ns / 1e9);
	const date = new Date((clock[1] + seconds) * 1000);

	return isNaN(date) ? null : { iso: date.toISOString(), ns: ns - seconds * 1e9 };
}

const dateText = time => wallAt(time)?.iso.split("T")[0] ?? "";

// 23:13:25.310, to the same decimals as timeText(). Empty if it is not known.
function timeOfDayText(time, step = 1e6) {
	const wall = wallAt(time), decimals = decimalsFor(step);

	return wall ? wall.iso.split("T")[1].slice(0, 8) +
		(decimals ? `.${String(wall.ns).padStart(9, "0").slice(0, decimals)}` : "") : "";
}

// It has the date too, unless that is the day on which the trace began.
function wallText(time, step) {
	const date = dateText(time);

	return `${date && date !== dateText(0) ? `${date} ` : ""}${timeOfDayText(time, step)}`;
}

// A moment or a range by both clocks: 23:13:25.310 (5.310 s).
function whenText(times, step = 1e6) {
	const into = times.map(time => timeText(time, step)).join(" to ");

	return times.every(wallAt) ?
		`${times.map(time => wallText(time, step)).join(" to ")} (${into})` : into;
}

// The least of 1, 2 and 5 times a power of ten that is not below `value`.
function roundUp(value) {
	const power = 10 ** Math.floor(Math.log10(value));

	return power * [1, 2, 5, 10].find(step => step * power >= value);
}

// At most about `most` times, which are round by the wall clock if that is known.
function ticksBetween(from, to, most) {
	const MINUTE = 60e9, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
	const ROUND = [15e9, 30e9, ...[1, 2, 5, 10, 15, 30].map(count => count * MINUTE),
		...[1, 2, 3, 6, 12].map(count => count * HOUR)];
	const least = (to - from) / most, clock = clockAt(from);
	const step = !clock || least <= 10e9 ? roundUp(least) :
		ROUND.find(each => each >= least) ?? roundUp(Math.max(least / DAY, 1)) * DAY;
	const midnight = clock ? clock[0] - clock[2] - clock[1] % (DAY / 1e9) * 1e9 : 0;
	const first = midnight + Math.ceil((from - midnight) / step) * step;
	const count = Math.max(0, Math.floor((to - first) / step) + 1);

	return { step, times: Array.from({ length: count }, (_, at) => first + at * step) };
}
