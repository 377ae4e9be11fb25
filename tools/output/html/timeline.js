// SPDX-License-Identifier: GPL-2.0
// The heat map, IOPS and throughput on one axis of time, and the slowest I/Os of a range.
(() => {
	if (!data.totals.ios)
		return;

	const KINDS = ["read", "write", "other"];
	const SHADES = 7, NARROWEST = 5, ROWS_A_DECADE = 10;
	const LEFT = 76, RIGHT = 8;
	const HEAT = { top: 44, height: 230 };
	const IOPS = { top: 304, height: 56 };
	const BYTES = { top: 388, height: 56 };
	const BOTTOM = BYTES.top + BYTES.height;

	const chart = byId("chart");
	const timeOf = column => data.origin + column * data.width;
	const columnOf = time => Math.floor((time - data.origin) / data.width);
	const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

	// Ranges are [first, end) in the recording's columns, which may lie outside the data.
	const whole = wholeRange();
	let kinds = [0, 1, 2], shown = whole, chosen = null, anchor = null;
	// As last drawn. A strip is as many columns as it takes to be seen.
	let strips, stripWidth, lowRow, rowHeight, marker, pointer;

	// Idle time at the two ends is shown, unless it would crowd out the I/O and the notes.
	function wholeRange() {
		const noted = notes.filter(([time]) => time >= data.from && time <= data.to)
			.map(([time]) => columnOf(time));
		const first = Math.min(0, ...noted);
		const end = Math.max(data.columns.length, ...noted.map(column => column + 1));
		const near = (from, to) => Math.abs(to - from) < end - first ? to : from;

		return [Math.min(first, near(first, columnOf(data.from))),
			Math.max(end, near(end, columnOf(data.to)))];
	}

	function tally(first, end) {
		const total = {
			first, end, lost: 0, errors: 0, ios: [0, 0, 0], bytes: [0, 0, 0],
			rows: data.floors.map(() => 0),
			seconds: Math.max(Math.min(timeOf(end), data.to) - timeOf(first), data.width) / 1e9,
		};

		for (const [lost, ...tallies] of data.columns.slice(Math.max(first, 0), Math.max(end, 0))) {
			total.lost += lost;
			for (const kind of kinds) {
				const [ios, bytes, errors, firstRow, ...counts] = tallies[kind];

				total.ios[kind] += ios;
				total.bytes[kind] += bytes;
				total.errors += errors;
				counts.forEach((count, at) => total.rows[firstRow + at] += count);
			}
		}
		return total;
	}

	const xOf = column => LEFT + (column - shown[0]) / (strips[0].end - shown[0]) * stripWidth;
	const noteX = time => clamp(xOf((time - data.origin) / data.width), LEFT,
		LEFT + strips.length * stripWidth);
	const rowTop = row => HEAT.top + HEAT.height - (row - lowRow + 1) * rowHeight;
	const rangeText = (first, end) => [first, end].map(
		column => timeText(Math.max(timeOf(column), 0), data.width)).join(" to ");
	// A note outside the whole chart is drawn at its edge.
	const notesShown = () => notes.filter(([time]) => {
		const column = clamp(columnOf(time), whole[0], whole[1] - 1);

		return column >= shown[0] && column < shown[1];
	});

	function label(x, y, text, align = "start", kind = "") {
		return chart.appendChild(shape("text", { x, y, "text-anchor": align, class: kind }, text));
	}

	function box(x, y, width, height, colour, kind) {
		chart.append(shape("rect", { x, y, width, height, class: kind, fill: `var(--${colour})` }));
	}

	function level(y, text) {
		const x2 = LEFT + strips.length * stripWidth;

		chart.append(shape("line", { x1: LEFT, x2, y1: y, y2: y, class: "grid" }));
		label(LEFT - 8, y + 4, text, "end");
	}

	// The least of 1, 2 and 5 times a power of ten that is not below `value`.
	function roundUp(value) {
		const power = 10 ** Math.floor(Math.log10(value));

		return power * [1, 2, 5, 10].find(step => step * power >= value);
	}

	function drawTimes(width) {
		const [from, to] = [timeOf(shown[0]), timeOf(strips.at(-1).end)];
		const step = roundUp((to - from) / (width / 100));
		const first = Math.ceil(from / step) * step;

		for (let tick = 0; tick * step <= to - first; tick++) {
			const time = first + tick * step, x = noteX(time);

			chart.append(shape("line", { x1: x, x2: x, y1: BOTTOM, y2: BOTTOM + 5, class: "grid" }));
			label(x, BOTTOM + 17, timeText(time, step), x > LEFT + width - 25 ? "end" : "middle");
		}
	}

	function drawHeat(width) {
		const used = data.floors.map((_, row) => row).filter(
			row => strips.some(strip => strip.rows[row]));
		const most = Math.max(1, ...strips.flatMap(strip => strip.rows));
		const middle = used.length ? (used[0] + used.at(-1)) >> 1 : 3 * ROWS_A_DECADE;
		const highRow = Math.min(data.floors.length - 1, Math.max(middle + 10, (used.at(-1) ?? 0) + 1));

		lowRow = Math.max(0, Math.min(middle - 10, (used[0] ?? middle) - 1));
		rowHeight = HEAT.height / (highRow - lowRow + 1);
		for (let row = lowRow; row <= highRow; row++)
			if (row % ROWS_A_DECADE === 1 || (rowHeight > 6 && [4, 8].includes(row % ROWS_A_DECADE)))
				level(rowTop(row) + rowHeight, spanText(data.floors[row]));
		strips.forEach((strip, at) => {
			const x = LEFT + at * stripWidth;

			strip.rows.forEach((count, row) => {
				const shade = Math.round((SHADES - 1) * Math.log(count) / Math.log(Math.max(most, 2)));

				if (count)
					box(x, rowTop(row), stripWidth, rowHeight, `heat${shade}`, "cell");
			});
			if (strip.errors || strip.lost)
				box(x, HEAT.top + HEAT.height + 2, stripWidth, 4, "bad", "trouble");
		});

		const y = HEAT.top + HEAT.height + 21;
		const last = label(LEFT + width, y, `${counted(most, "I/O")} in a cell`, "end");
		const x = LEFT + width - last.getComputedTextLength() - 6 - 14 * SHADES;

		for (let shade = 0; shade < SHADES; shade++)
			box(x + 14 * shade, y - 9, 14, 10, `heat${shade}`, "key");
		label(x - 5, y, "1", "end");
	}

	function drawRates(place, title, key, unit, text) {
		const peak = Math.max(1, ...strips.map(strip => sum(strip[key]) / strip.seconds));
		const scale = unit ** Math.floor(Math.log(peak) / Math.log(unit));
		const top = Math.min(roundUp(peak / scale), unit) * scale;
		let x = LEFT + label(LEFT, place.top - 9, title, "start", "title").getComputedTextLength();

		for (const kind of kinds) {
			box(x + 14, place.top - 17, 8, 8, `kind${kind}`, "key");
			x += 26 + label(x + 26, place.top - 9, KINDS[kind]).getComputedTextLength();
		}
		level(place.top, text(top));
		level(place.top + place.height, "0");
		strips.forEach((strip, at) => {
			let y = place.top + place.height;

			for (const kind of kinds) {
				const height = strip[key][kind] / strip.seconds / top * place.height;

				y -= height;
				if (height)
					box(LEFT + at * stripWidth, y, stripWidth, height, `kind${kind}`, "bar");
			}
		});
	}

	// Labels take two lines in turn. A note that finds no room on either keeps its dot.
	function drawNotes(width) {
		const free = [0, 0];

		for (const [time, text] of notesShown()) {
			const x = noteX(time);
			const name = label(0, 0, text.length > 40 ? `${text.slice(0, 39)}…` : text, "start", "note");
			const length = name.getComputedTextLength();
			const start = Math.min(x + 6, LEFT + width - length);
			const line = free.findIndex(end => end <= Math.min(start, x - 4));
			const y = line < 0 ? HEAT.top - 5 : 26 - 15 * line;

			if (line < 0) {
				name.remove();
			} else {
				filled(name, { x: start < x + 6 ? Math.max(x - 6 - length, free[line]) : start, y: y + 4 }, []);
				free[line] = start + length + 10;
				chart.append(shape("line", { x1: x, x2: x, y1: y, y2: BOTTOM, class: "note" }));
			}
			chart.append(shape("circle", { cx: x, cy: y, r: 3, class: "note" }));
		}
	}

	function noteLines(x) {
		const near = notesShown().filter(([time]) => Math.abs(noteX(time) - x) < 6);
		const lines = near.slice(0, 8).map(([time, text]) => `Note at ${timeText(time)}: ${text}`);

		return near.length > lines.length ?
			[...lines, `and ${counted(near.length - lines.length, "more note")} here`] : lines;
	}

	function draw() {
		const width = Math.max(chart.getBoundingClientRect().width - LEFT - RIGHT, 100);
		const step = Math.ceil((shown[1] - shown[0]) * NARROWEST / width);

		strips = [];
		for (let first = shown[0]; first < shown[1]; first += step)
			strips.push(tally(first, first + step));
		stripWidth = width / strips.length;
		chart.setAttribute("height", BOTTOM + 30);
		chart.replaceChildren();
		drawTimes(width);
		drawHeat(width);
		drawRates(IOPS, "IOPS", "ios", 1000, roughly);
		drawRates(BYTES, "Throughput", "bytes", 1024, rate => `${sizeText(rate)}/s`);
		drawNotes(width);
		marker = chart.appendChild(shape("rect", { y: HEAT.top, height: BOTTOM - HEAT.top, class: "chosen" }));
		pointer = chart.appendChild(shape("rect", { class: "pointed" }));
		choose(chosen);
	}

	function slowRow([, end, whole, queue, sector, bytes, held, file, what, owner, callers], showsHeld) {
		return [timeText(end), showsHeld ? spanText(whole) : "", held ? spanText(held) : "",
			spanText(whole - held), queue === null ? "-" : spanText(queue),
			bytes ? sizeText(bytes) : "-", String(sector ?? "-"), word(what), word(owner),
			word(file), word(callers)];
	}

	function choose(range) {
		const [first, end] = range ?? [shown[0], strips.at(-1).end];
		const total = tally(first, end);
		const ios = data.slowest.filter(([kind, time]) => kinds.includes(kind) &&
			columnOf(time) >= first && columnOf(time) < end).slice(0, data.listed);
		const rows = ios.map(io => slowRow(io, ios.some(([, , , , , , held]) => held)));
		const titles = ["ENDED", "WHOLE", "HELD", "LATENCY", "QUEUED", "SIZE", "SECTOR", "I/O", "OWNER",
			"FILE", "IN"];
		const classes = ["", "", "", "", "", "", "", "text", "text", "wide", "wide"];
		const used = cells => cells.filter((_, at) => rows.some(row => row[at]));

		chosen = range;
		filled(marker, { x: xOf(first), width: range ? xOf(end) - xOf(first) : 0 }, []);
		byId("range").textContent = `${range || shown !== whole ? rangeText(first, end) : "Whole trace"}: ` +
			`${counted(sum(total.ios), "I/O")}, ${sizeText(sum(total.bytes))}`;
		byId("slowest").replaceChildren(table(used(titles), used(classes), rows.map(used)));
		byId("zoom").disabled = !range;
		byId("reset").disabled = !range && shown === whole;
	}

	function locate(event) {
		const frame = chart.getBoundingClientRect();
		const x = event.clientX - frame.left, y = event.clientY - frame.top;

		return { x, y, at: clamp(Math.floor((x - LEFT) / stripWidth), 0, strips.length - 1) };
	}

	function cellLines(strip, row) {
		const [low, high] = data.floors.slice(row);
		const timed = sum(strip.rows), slower = sum(strip.rows.slice(row + 1));

		return [`${counted(strip.rows[row], "I/O")} took ${spanText(low)} ` +
				(high ? `to ${spanText(high)}` : "or more"),
			`Of ${countText(timed)} that ended from ${rangeText(strip.first, strip.end)}, ` +
				`${countText(slower)} took longer`];
	}

	function rateLines(strip) {
		return [rangeText(strip.first, strip.end), ...kinds.map(kind =>
			`${KINDS[kind]}: ${roughly(strip.ios[kind] / strip.seconds)} IOPS, ` +
			`${sizeText(strip.bytes[kind] / strip.seconds)}/s`)];
	}

	function explain(event) {
		const { x, y, at } = locate(event);
		const strip = strips[at];
		const row = lowRow + Math.floor((HEAT.top + HEAT.height - y) / rowHeight);
		const inHeat = y > HEAT.top && y < HEAT.top + HEAT.height;
		const lines = y <= HEAT.top ? [] : inHeat ? cellLines(strip, row) : rateLines(strip);

		if (lines.length && strip.errors)
			lines.push(`${countText(strip.errors)} failed in this time`);
		if (lines.length && strip.lost)
			lines.push(`${counted(strip.lost, "event")} lost by this time`);
		filled(pointer, { x: LEFT + at * stripWidth, width: lines.length ? stripWidth : 0,
			y: inHeat ? rowTop(row) : IOPS.top, height: inHeat ? rowHeight : BOTTOM - IOPS.top }, []);
		showTip(event, [...lines, ...noteLines(x)]);
	}

	function chooseStrips(from, to) {
		choose([strips[Math.min(from, to)].first, strips[Math.max(from, to)].end]);
	}

	function show(range) {
		shown = range;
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
	byId("zoom").onclick = () => show(chosen);
	byId("reset").onclick = () => show(whole);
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
	byId("time").hidden = false;
	draw();
})();
