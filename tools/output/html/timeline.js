// SPDX-License-Identifier: GPL-2.0
// The longest events, the heat map and the rates on one axis of time, and a range's slowest I/Os.
(() => {
	if (!data.whole?.events.length)
		return;

	const KINDS = ["read", "write", "other"];
	const SHADES = 7, NARROWEST = 5, ROWS_A_DECADE = 10;
	const LEFT = 76, RIGHT = 8;
	const LABEL_LINES = 3, LABEL_HEIGHT = 15, LANES = 4, LANE_HEIGHT = 19;
	const HEAT_HEIGHT = 190, RATE_HEIGHT = 40, TITLE_HEIGHT = 28;

	const chart = byId("chart");
	const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
	const [overall, closeUp] = [data.whole, data.closeUp].map(
		each => each && { ...each, events: keptEvents(each) });
	const hasIos = overall.events.some(event => event.kind !== WAIT);
	const hasWaits = overall.events.some(event => event.kind === WAIT);
	const longest = overall.events.reduce((most, event) => Math.max(most, lengthOf(event)), 0);
	const isStall = event => lengthOf(event) >= clamp(longest / 4, MAY_BE_STALL_NS, STALL_NS);

	// A range is [first, end) in the columns of a timeline, and may lie outside its data.
	// A view is a timeline and a range.
	const whole = { timeline: overall, range: wholeRange() };
	const around = data.trigger && aroundTrigger();
	let kinds = [0, 1, 2], view = around ?? whole, chosen = null, anchor = null;
	// As last drawn. A strip is as many columns as it takes to be seen.
	let width, strips, stripWidth, bars, heat, rates, top, bottom, marker, pointer;

	const timeOf = column => view.timeline.origin + column * view.timeline.width;
	const columnX = column => LEFT + (column - view.range[0]) / (strips[0].end - view.range[0]) * stripWidth;
	const xOf = time => clamp(columnX(placeIn(view.timeline, time)), LEFT, LEFT + width);
	const rowTop = row => heat.top + HEAT_HEIGHT - (row - heat.lowRow + 1) * heat.rowHeight;
	const rangeText = (first, end) => whenText(
		[first, end].map(column => Math.max(timeOf(column), 0)), view.timeline.width);
	const eventsIn = (first, end) => view.timeline.events.filter(overlaps(timeOf(first), timeOf(end)));
	// A note outside the whole chart is drawn at its edge.
	const notesShown = () => view === whole ? notes : notes.filter(
		({ time }) => time >= timeOf(view.range[0]) && time < timeOf(strips.at(-1).end));

	function placeIn(timeline, time) {
		return (time - timeline.origin) / timeline.width;
	}

	// Idle time at the two ends is shown, unless it would crowd out the events and the notes.
	function wholeRange() {
		const columnOf = time => Math.floor(placeIn(overall, time));
		const noted = [...notes.map(note => note.time), data.trigger?.start, data.trigger?.end]
			.filter(time => time >= data.from && time <= data.to).map(columnOf);
		const first = Math.min(0, ...noted);
		const end = Math.max(overall.columns.length, ...noted.map(column => column + 1));
		const near = (from, to) => Math.abs(to - from) < end - first ? to : from;

		return [Math.min(first, near(first, columnOf(data.from))),
			Math.max(end, near(end, columnOf(data.to)))];
	}

	// There is none if it would be all of the report.
	function aroundTrigger() {
		const timeline = closeUp ?? overall, { from, to } = data.trigger;
		const [first, last] = [Math.max(from, data.from), Math.min(to, data.to)].map(
			time => Math.floor(placeIn(timeline, time)));

		return from > data.from || to < data.to ? { timeline, range: [first, last + 1] } : null;
	}

	// `rows` counts the I/Os that ended in the range and those that went on past it. `busy` is the
	// mean number of events that were going on, and `ios` and `bytes` are sums.
	function tally(first, end) {
		const { columns, width: least } = view.timeline;
		const addRows = (to, [firstRow, ...counts]) => counts.forEach((count, at) => to[firstRow + at] += count);
		const covered = Math.max(Math.min(timeOf(end), data.to) - Math.max(timeOf(first), data.from), 1);
		const total = {
			first, end, lost: 0, errors: 0, ios: [0, 0, 0], bytes: [0, 0, 0], busy: [0, 0, 0, 0],
			rows: data.floors.map(() => 0), seconds: Math.max(covered, least) / 1e9,
		};

		for (const [lost, waited, ...tallies] of columns.slice(Math.max(first, 0), Math.max(end, 0))) {
			total.lost += lost;
			total.busy[WAIT] += waited / covered;
			for (const kind of kinds) {
				const [ios, bytes, errors, busy, ended] = tallies[kind];

				total.ios[kind] += ios;
				total.bytes[kind] += bytes;
				total.errors += errors;
				total.busy[kind] += busy / covered;
				addRows(total.rows, ended);
			}
		}
		for (const kind of columns[end - 1] ? kinds : [])
			addRows(total.rows, columns[end - 1][2 + kind].at(-1));
		return total;
	}

	function label(x, y, text, align = "start", kind = "") {
		return chart.appendChild(shape("text", { x, y, "text-anchor": align, class: kind }, text));
	}

	function box(x, y, width, height, colour, kind) {
		return chart.appendChild(shape("rect", { x, y, width, height, class: kind, fill: `var(--${colour})` }));
	}

	function level(y, text) {
		chart.append(shape("line", { x1: LEFT, x2: LEFT + width, y1: y, y2: y, class: "grid" }));
		label(LEFT - 8, y + 4, text, "end");
	}

	// Begins a panel beneath the last. Returns where its title ends.
	function title(text) {
		bottom += TITLE_HEIGHT;
		return LEFT + label(LEFT, bottom - 9, text, "start", "title").getComputedTextLength();
	}

	// It is left out if it would begin before `least`, or run off the chart.
	function tick(x, y, text, least, kind) {
		const name = label(x, y, text, "middle", kind), half = name.getComputedTextLength() / 2;

		if (x - half < least || x + half > LEFT + width + RIGHT)
			name.remove();
	}

	function drawTimes() {
		const [from, to] = [timeOf(view.range[0]), timeOf(strips.at(-1).end)];
		const { step, times } = ticksBetween(from, to, Math.max(width / 100, 2));

		times.forEach((time, at) => {
			const x = xOf(time), wall = timeOfDayText(time, step);
			const isNewDay = dateText(time) !== dateText(times[at - 1] ?? from);

			chart.append(shape("line", { x1: x, x2: x, y1: bottom, y2: bottom + 5, class: "grid" }));
			if (wall)
				tick(x, bottom + 17, isNewDay ? `${dateText(time).slice(5)} ${wall}` : wall, LEFT - 4, "title");
			tick(x, bottom + (wall ? 31 : 17), timeText(time, time % step ? step / 10 : step), 0);
		});
		label(LEFT - 8, bottom + 17, dateText(from), "end");
	}

	function lengthText({ whole, doubts }) {
		const remarks = [doubts & OLDER && "began before the trace",
			doubts & NO_END && (doubts & OPEN ? "not seen to end" : "its end is not in the report")];

		return doubts ? `at least ${spanText(whole)} (${remarks.filter(Boolean).join(", ")})` : spanText(whole);
	}

	const eventText = event => [lengthText(event), event.what, event.owner, event.file].filter(Boolean).join(" · ");

	// It goes inside its bar, cut to fit, or else beside it if the lane is free there.
	function nameBar({ event, left, right, y }) {
		const text = eventText(event), name = label(left + 5, y + 12, text, "start", "name");
		const length = name.getComputedTextLength(), fits = Math.floor(text.length * (right - left - 22) / length);
		const start = [right + 5, left - 5 - length].find(x => x >= LEFT && x + length <= LEFT + width &&
			bars.every(other => other.y !== y || other.right <= x - 4 || other.left >= x + length + 4));

		if (length + 10 <= right - left)
			return;
		if (fits >= 20 || (fits >= 5 && !(isStall(event) && start))) {
			name.textContent = `${text.slice(0, fits)}…`;
		} else if (isStall(event) && start) {
			filled(name, { x: start, class: "beside" }, []);
			bars.push({ left: start, right: start + length, y });
		} else {
			name.remove();
		}
	}

	// The paler part of a bar is the time after its event was last seen.
	function drawLanes(heading, wanted) {
		const events = eventsIn(view.range[0], strips.at(-1).end).filter(wanted);
		const packed = packLanes(events, xOf, LANES, NARROWEST - 1);

		if (!packed.length)
			return;
		title(heading);
		for (const bar of packed) {
			const { event, left, right, lane } = bar;
			const colour = isStall(event) ? "bad" : `kind${WAIT}`;
			const seen = event.until > event.end ? xOf(event.end) : right;

			bar.y = bottom + lane * LANE_HEIGHT - 3;
			box(left, bar.y, seen - left, LANE_HEIGHT - 3, colour, "lasting");
			if (seen < right)
				box(seen, bar.y, right - seen, LANE_HEIGHT - 3, colour, "unseen");
		}
		bars.push(...packed);
		packed.forEach(nameBar);
		bottom += (Math.max(...packed.map(bar => bar.lane)) + 1) * LANE_HEIGHT - 6;
	}

	// Behind every panel, so that the hole that a stall leaves in the rates does not look idle.
	function drawBands() {
		const stalls = bars.filter(({ event }) => event && isStall(event)).sort((a, b) => a.left - b.left);
		let reached = 0;

		for (const { left, right } of stalls) {
			const from = Math.max(left, reached);

			if (right > from)
				chart.prepend(box(from, top, right - from, bottom - top, "bad", "band"));
			reached = Math.max(reached, right);
		}
	}

	function drawHeat() {
		const used = data.floors.map((_, row) => row).filter(
			row => strips.some(strip => strip.rows[row]));
		const most = Math.max(1, ...strips.flatMap(strip => strip.rows));
		const middle = used.length ? (used[0] + used.at(-1)) >> 1 : 3 * ROWS_A_DECADE;
		const highRow = Math.min(data.floors.length - 1, Math.max(middle + 10, (used.at(-1) ?? 0) + 1));
		const lowRow = Math.max(0, Math.min(middle - 10, (used[0] ?? middle) - 1));
		const rowHeight = HEAT_HEIGHT / (highRow - lowRow + 1);

		title("Latency");
		heat = { top: bottom, lowRow, rowHeight };
		for (let row = lowRow; row <= highRow; row++)
			if (row % ROWS_A_DECADE === 1 || (rowHeight > 5 && [4, 8].includes(row % ROWS_A_DECADE)))
				level(rowTop(row) + rowHeight, spanText(data.floors[row]));
		strips.forEach((strip, at) => {
			const x = LEFT + at * stripWidth;

			strip.rows.forEach((count, row) => {
				const shade = Math.round((SHADES - 1) * Math.log(count) / Math.log(Math.max(most, 2)));

				if (count)
					box(x, rowTop(row), stripWidth, rowHeight, `heat${shade}`, "cell");
			});
			if (strip.errors || strip.lost)
				box(x, heat.top + HEAT_HEIGHT + 2, stripWidth, 4, "bad", "trouble");
		});

		const y = heat.top - 9;
		const last = label(LEFT + width, y, `${counted(most, "I/O")} in a cell`, "end");
		const x = LEFT + width - last.getComputedTextLength() - 6 - 14 * SHADES;

		for (let shade = 0; shade < SHADES; shade++)
			box(x + 14 * shade, y - 9, 14, 10, `heat${shade}`, "key");
		label(x - 5, y, "1", "end");
		bottom += HEAT_HEIGHT + 4;
	}

	const rateOf = (strip, key, kind) => strip[key][kind] / (key === "busy" ? 1 : strip.seconds);

	// Stacks the `parts` of each strip's `key`. A peak may be a hair over a round number.
	function drawRates(heading, key, parts, unit, text) {
		const peak = Math.max(1, ...strips.map(
			strip => sum(parts.map(kind => rateOf(strip, key, kind))) - 1e-6));
		const scale = unit ** Math.floor(Math.log(peak) / Math.log(unit));
		const most = Math.min(roundUp(peak / scale), unit) * scale;
		let x = title(heading);

		for (const kind of parts.filter(kind => kind !== WAIT)) {
			box(x + 14, bottom - 17, 8, 8, `kind${kind}`, "key");
			x += 26 + label(x + 26, bottom - 9, KINDS[kind]).getComputedTextLength();
		}
		level(bottom, text(most));
		bottom += RATE_HEIGHT;
		level(bottom, "0");
		strips.forEach((strip, at) => {
			let y = bottom;

			for (const kind of parts) {
				const height = rateOf(strip, key, kind) / most * RATE_HEIGHT;

				y -= height;
				if (height)
					box(LEFT + at * stripWidth, y, stripWidth, height, `kind${kind}`, `bar ${key}`);
			}
		});
	}

	// A bracket over its time, which keeps its place on the lowest line of labels.
	function drawTrigger(take) {
		const { start, end } = data.trigger, [left, right] = [start, end].map(xOf), y = top - 8;

		if (end < timeOf(view.range[0]) || start > timeOf(strips.at(-1).end))
			return;
		chart.append(shape("path", { d: `M${left} ${y + 8}V${y}H${right}v8`, class: "trigger" }));
		const length = label(0, 0, "trigger", "middle", "trigger").getComputedTextLength();
		const x = right - left > length + 10 ? (left + right) / 2 :
			right + length + 6 > LEFT + width ? left - length / 2 - 5 : right + length / 2 + 5;

		filled(chart.lastChild, { x, y: y + 4 }, []);
		take(Math.min(left, x - length / 2), Math.max(right, x + length / 2));
	}

	// A label goes to the right of its dot, or else to the left. A note with no room keeps its dot.
	function drawNotes(take) {
		const MOST_TRIED = 100, names = [];

		byNeedOfLabel(notesShown()).forEach(({ time, text }, tried) => {
			const x = xOf(time);
			let line = -1;

			if (tried < MOST_TRIED) {
				const name = label(0, 0, text.length > 40 ? `${text.slice(0, 39)}…` : text, "start", "note");
				const length = name.getComputedTextLength();
				const start = [x + 6, x - 6 - length].find(at => at >= 0 && at + length <= LEFT + width &&
					(line = take(Math.min(at, x) - 5, Math.max(at + length, x) + 5)) >= 0);

				name.remove();
				if (line >= 0)
					names.push(filled(name, { x: start, y: top - 4 - LABEL_HEIGHT * line }, []));
			}
			const y = line < 0 ? top + 2 : top - 8 - LABEL_HEIGHT * line;

			if (line >= 0)
				chart.append(shape("line", { x1: x, x2: x, y1: y, y2: bottom, class: "note" }));
			chart.append(shape("circle", { cx: x, cy: y, r: line < 0 ? 2 : 3, class: "note" }));
		});
		chart.append(...names);
	}

	function draw() {
		width = Math.max(chart.getBoundingClientRect().width - LEFT - RIGHT, 100);
		const [first, end] = view.range, step = Math.ceil((end - first) * NARROWEST / width);
		const labelLines = Math.min(LABEL_LINES, notes.length + !!data.trigger), take = shelves(labelLines);

		strips = [];
		for (let column = first; column < end; column += step)
			strips.push(tally(column, column + step));
		stripWidth = width / strips.length;
		chart.replaceChildren();
		bars = [];
		top = bottom = labelLines * LABEL_HEIGHT + 2;
		drawLanes("Longest I/Os", event => kinds.includes(event.kind));
		drawLanes("Longest waits", event => event.kind === WAIT);
		if (hasIos)
			drawHeat();
		rates = bottom + TITLE_HEIGHT;
		if (hasWaits)
			drawRates("Threads waiting", "busy", [WAIT], 1000, roughly);
		if (hasIos) {
			drawRates("In flight", "busy", kinds, 1000, roughly);
			drawRates("IOPS", "ios", kinds, 1000, roughly);
			drawRates("Throughput", "bytes", kinds, 1024, rate => `${sizeText(rate)}/s`);
		}
		drawBands();
		drawTimes();
		if (data.trigger)
			drawTrigger(take);
		drawNotes(take);
		chart.append(...chart.querySelectorAll(".name, .beside"));
		chart.setAttribute("height", bottom + 42);
		marker = chart.appendChild(shape("rect", { y: top, height: bottom - top, class: "chosen" }));
		pointer = chart.appendChild(shape("rect", { class: "pointed" }));
		choose(chosen);
	}

	function slowRow({ end, whole, doubts, queue, sector, bytes, held, ...names }, showsHeld) {
		const least = doubts ? "≥ " : "";

		return [doubts ? "" : wallText(end), doubts ? "not seen" : timeText(end),
			showsHeld ? least + spanText(whole) : "", held ? spanText(held) : "",
			least + spanText(whole - held), queue === null ? "-" : spanText(queue),
			bytes ? sizeText(bytes) : "-", String(sector ?? "-"), names.what, names.owner,
			names.file, names.callers];
	}

	// It lists the slowest of the I/Os that were in flight at any time in the range.
	function choose(range) {
		const [first, end] = range ?? [view.range[0], strips.at(-1).end];
		const total = tally(first, end);
		const ios = eventsIn(first, end).filter(
			({ kind, doubts }) => kinds.includes(kind) && !(doubts & OLDER)).slice(0, data.listed);
		const rows = ios.map(io => slowRow(io, ios.some(({ held }) => held)));
		const titles = ["WALL", "ENDED", "WHOLE", "HELD", "LATENCY", "QUEUED", "SIZE", "SECTOR", "I/O",
			"OWNER", "FILE", "IN"];
		const classes = ["", "", "", "", "", "", "", "", "text", "text", "wide", "wide"];
		const used = cells => cells.filter((_, at) => rows.some(row => row[at]));

		chosen = range;
		filled(marker, { x: columnX(first), width: range ? columnX(end) - columnX(first) : 0 }, []);
		byId("range").textContent = `${range || view !== whole ? rangeText(first, end) : "Whole trace"}: ` +
			`${counted(sum(total.ios), "I/O")}, ${sizeText(sum(total.bytes))}`;
		byId("slowest").replaceChildren(table(used(titles), used(classes), rows.map(used)));
		byId("zoom").disabled = !range;
		byId("reset").setAttribute("aria-pressed", view === whole);
		byId("around").setAttribute("aria-pressed", view === around);
	}

	function locate(event) {
		const frame = chart.getBoundingClientRect();
		const x = event.clientX - frame.left, y = event.clientY - frame.top;

		return { x, y, at: clamp(Math.floor((x - LEFT) / stripWidth), 0, strips.length - 1) };
	}

	function eventLines(event) {
		return [`${event.what}: ${lengthText(event)}`, whenText([event.start, event.end]),
			[event.owner, event.file].filter(Boolean).join(", "),
			event.callers && `in ${event.callers}`].filter(Boolean);
	}

	function cellLines(strip, row) {
		const [low, high] = data.floors.slice(row);
		const timed = sum(strip.rows), slower = sum(strip.rows.slice(row + 1));

		return [`${counted(strip.rows[row], "I/O")} took ${spanText(low)} ` +
				(high ? `to ${spanText(high)}` : "or more"),
			`Of ${countText(timed)} in flight from ${rangeText(strip.first, strip.end)}, ` +
				`${countText(slower)} took longer`];
	}

	function rateLines(strip) {
		const rate = (key, kind) => rateOf(strip, key, kind);

		return [rangeText(strip.first, strip.end), ...(hasIos ? kinds : []).map(kind =>
			`${KINDS[kind]}: ${roughly(rate("ios", kind))} IOPS, ${sizeText(rate("bytes", kind))}/s, ` +
			`${roughly(rate("busy", kind))} in flight`),
		...hasWaits ? [`threads waiting: ${roughly(rate("busy", WAIT))}`] : []];
	}

	// A note that stands alone also gets the first of its further lines.
	function noteLines(x) {
		const MOST = 8;
		const near = notesShown().filter(({ time }) => Math.abs(xOf(time) - x) < 6);
		const told = byNeedOfLabel(near).slice(0, MOST).sort((a, b) => a.number - b.number);
		const lines = told.flatMap(note => {
			const further = near.length > 1 ? [] : note.further.slice(0, MOST).filter(line => typeof line === "string");
			const more = furtherCount(note) - further.length;

			return [`Note at ${whenText([note.time])}: ${note.text}`, ...further,
				...more ? [`(${counted(more, "more line")})`] : []];
		});

		return near.length > told.length ?
			[...lines, `and ${counted(near.length - told.length, "more note")} here`] : lines;
	}

	function explain(event) {
		const { x, y, at } = locate(event);
		const strip = strips[at];
		const bar = bars.find(each => each.event && x >= each.left - 1 && x <= each.right + 1 &&
			y >= each.y && y < each.y + LANE_HEIGHT);
		const inHeat = hasIos && y > heat.top && y < heat.top + HEAT_HEIGHT;
		const row = inHeat && heat.lowRow + Math.floor((heat.top + HEAT_HEIGHT - y) / heat.rowHeight);
		const lines = inHeat ? cellLines(strip, row) : y > rates - TITLE_HEIGHT ? rateLines(strip) : [];

		if (lines.length && strip.errors)
			lines.push(`${countText(strip.errors)} failed in this time`);
		if (lines.length && strip.lost)
			lines.push(`${counted(strip.lost, "event")} lost by this time`);
		filled(pointer, { x: LEFT + at * stripWidth, width: lines.length ? stripWidth : 0,
			y: inHeat ? rowTop(row) : rates, height: inHeat ? heat.rowHeight : Math.max(bottom - rates, 0) }, []);
		showTip(event, bar ? eventLines(bar.event) : [...lines, ...noteLines(x)]);
	}

	function chooseStrips(from, to) {
		choose([strips[Math.min(from, to)].first, strips[Math.max(from, to)].end]);
	}

	function show(next) {
		view = next;
		chosen = null;
		draw();
	}

	chart.onpointerdown = event => {
		anchor = locate(event).at;
		chart.setPointerCapture(event.pointerId);
		chooseStrips(anchor, anchor);
	};
	chart.onpointermove = event => {
		explain(event);
		if (anchor !== null)
			chooseStrips(anchor, locate(event).at);
	};
	chart.onpointerup = chart.onpointercancel = () => anchor = null;
	chart.onpointerleave = () => {
		pointer.setAttribute("width", 0);
		hideTip();
	};
	chart.onkeydown = event => {
		const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
		const at = strips.findIndex(strip => strip.first === chosen?.[0]);
		const next = clamp(at + move, 0, strips.length - 1);

		if (move)
			chooseStrips(next, next);
		else if (event.key === "Escape")
			choose(null);
	};
	byId("zoom").onclick = () => show({ timeline: view.timeline, range: chosen });
	byId("reset").onclick = () => show(whole);
	byId("around").onclick = () => show(around);
	for (const name of ["all", ...KINDS]) {
		const button = byId("kinds").appendChild(element("button", { "aria-pressed": name === "all" }, name));

		button.onclick = () => {
			for (const other of byId("kinds").children)
				other.setAttribute("aria-pressed", other === button);
			kinds = name === "all" ? [0, 1, 2] : [KINDS.indexOf(name)];
			draw();
		};
	}
	addEventListener("resize", draw);
	byId("around").hidden = !around;
	for (const id of ["kinds", "listing", "slowest"])
		byId(id).hidden = !hasIos;
	if (data.trigger)
		byId("warnings").after(byId("time"));
	byId("time").hidden = false;
	draw();
})();
