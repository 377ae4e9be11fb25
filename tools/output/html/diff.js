// SPDX-License-Identifier: GPL-2.0
// Two recordings side by side. Every verdict comes from the tool.
(() => {
	const SIDES = ["before", "after"];
	const directionClass = direction => ["better", "", "worse"][direction + 1];

	// Each choice is a label and what to do. The first is made at once.
	function choose(id, choices) {
		const buttons = choices.map(([label]) => element("button", {}, label));

		buttons.forEach((button, at) => button.onclick = () => {
			buttons.forEach(each => each.setAttribute("aria-pressed", each === button));
			choices[at][1]();
		});
		byId(id).append(...buttons);
		buttons[0]?.click();
	}

	// `bounds` has one more than each side's `counts`, and grows by the same factor at each step.
	function drawSpread({ bounds, sides }, noun) {
		const chart = byId("chart");

		byId("spread").hidden = false;

		const WIDTH = chart.clientWidth, HEIGHT = 190, LEFT = 44, TOP = 34, BOTTOM = HEIGHT - 22;
		const x = ns => LEFT + (WIDTH - LEFT - 24) *
			Math.log(Math.max(ns, bounds[0]) / bounds[0]) / Math.log(bounds.at(-1) / bounds[0]);
		const totals = sides.map(side => sum(side.counts));
		const shares = sides.map((side, at) => side.counts.map(count => count / (totals[at] || 1)));
		const most = Math.max(...shares.flat());
		// A share too small for the scale still shows, since the rare slow events matter most.
		const y = share => BOTTOM - (share && Math.max(2, (BOTTOM - TOP) * share / most));
		const text = (left, top, content, anchor, kind = "") =>
			shape("text", { x: left, y: top, "text-anchor": anchor, class: kind }, content);
		const steps = bounds.at(-1) / bounds[0] < 1e4 ? [1, 2, 5] : [1];

		chart.setAttribute("height", HEIGHT);
		chart.replaceChildren(text(LEFT - 6, TOP + 4, percentText(most, 1), "end"),
			text(LEFT - 6, BOTTOM, "0", "end"));
		for (let power = 1; power <= bounds.at(-1); power *= 10)
			for (const ns of steps.map(step => step * power))
				if (ns >= bounds[0] && ns <= bounds.at(-1))
					chart.append(text(x(ns), HEIGHT - 6, spanText(ns), "middle"),
						shape("line", { x1: x(ns), x2: x(ns), y1: TOP, y2: BOTTOM, class: "grid" }));
		sides.forEach(({ p50, p99 }, at) => {
			const outline = shares[at].map((share, i) => `V${y(share)}H${x(bounds[i + 1])}`);

			chart.append(text(LEFT, 11 + 14 * at, `${SIDES[at]}: ${counted(totals[at], noun)}` +
				(totals[at] ? `, p50 ${spanText(p50)}, p99 ${spanText(p99)}` : ""), "start", SIDES[at]));
			if (totals[at])
				chart.append(shape("path", { d: `M${LEFT} ${BOTTOM}${outline.join("")}V${BOTTOM}`, class: SIDES[at] }),
					shape("line", { x1: x(p50), x2: x(p50), y1: TOP, y2: BOTTOM, class: SIDES[at] }));
		});
		bounds.slice(1).forEach((to, i) => {
			const column = chart.appendChild(shape("rect", {
				x: x(bounds[i]), width: x(to) - x(bounds[i]), y: TOP, height: BOTTOM - TOP, class: "column",
			}));

			column.onpointermove = event => showTip(event, [`${spanText(bounds[i])} to ${spanText(to)}`,
				...sides.map(({ counts }, at) =>
					`${SIDES[at]}: ${counted(counts[i], noun)}, ${percentText(counts[i], totals[at])}`)]);
		});
		chart.onpointerleave = hideTip;
	}

	// One tree has both sides. A frame is as wide as it was on each side that is `shown`.
	function joinTrees(pair, shown, caller = null) {
		const scales = data.lengths.map(ns => data.perSecond ? 1e9 / (ns || 1) : 1);
		const frame = {
			name: pair.find(Boolean).name, caller, callees: new Map(),
			times: pair.map((each, at) => (each?.time ?? 0) * scales[at]),
			counts: pair.map(each => each?.count ?? 0),
			means: pair.map(each => each?.count ? each.time / each.count : NaN),
		};

		frame.time = sum(shown.map(at => frame.times[at]));
		for (const name of new Set(pair.flatMap(each => [...each?.callees.keys() ?? []])))
			frame.callees.set(name, joinTrees(pair.map(each => each?.callees.get(name)), shown, frame));
		return frame;
	}

	// As the tool ranks its rows: slower events have cost time, even if there were fewer of them.
	function gained({ times, means }) {
		const net = times[1] - times[0], bySpeed = times[1] * (1 - means[0] / means[1]);
		const isOpposed = net * bySpeed < 0 && Math.abs(net) > Math.min(...times) / 10;

		return Math.abs(bySpeed) > Math.abs(net) && !isOpposed ? bySpeed : net;
	}

	function drawChange(shown) {
		const root = joinTrees(data.flames.map(flameTree), shown);
		const timeOf = ns => `${spanText(Math.abs(ns))}${data.perSecond ? "/s" : ""}`;

		// Where the tool has found no change, every difference is noise.
		function colour(frame) {
			const part = Math.max(-1, Math.min(1, gained(frame) / Math.max(...frame.times)));

			if (!data.isChanged || !(Math.abs(part) >= 0.1))
				return "hsl(215 14% 88%)";
			return `hsl(${part > 0 ? 4 : 213} 85% ${92 - 26 * Math.abs(part)}%)`;
		}

		if (!root.time)
			return byId("flame").replaceChildren();
		drawTree(root, byId("flame"), colour, frame => [
			`${gained(frame) < 0 ? "lost" : "gained"} ${timeOf(gained(frame))} of ${data.measure}`,
			...SIDES.map((side, at) => `${side}: ${timeOf(frame.times[at])}` + (frame.counts[at] ?
				`, ${counted(frame.counts[at], data.noun)}, ${spanText(frame.means[at])} on average` : ""))]);
	}

	// A row is its direction, its name, its verdict, and then its cells.
	function addSheet({ id, title, name, titles, rows, footer }) {
		const node = table([name, "VERDICT", ...titles], ["wide", "text"], rows.map(row => row.slice(1)));

		rows.forEach(([direction], at) => node.tBodies[0].rows[at].cells[1].className += ` ${directionClass(direction)}`);
		section(id, title, footer, node);
	}

	byId("headline").className = directionClass(data.direction);
	byId("headline").append(element("h2", {}, data.headline),
		...data.checks.map(([kind, text]) => element("p", { class: kind }, text)));
	define("facts", data.facts);
	for (const caveat of data.caveats)
		warn(true, `${caveat}.`);
	choose("kinds", [["I/O", data.ios], ["wait", data.waits]].filter(([, spread]) => spread).map(
		([noun, spread]) => [`${noun}s`, () => (onresize = () => drawSpread(spread, noun))()]));
	warn(!data.flames.length, "there is no flame graph, since the two were not recorded with the same stacks and probes.");
	if (data.flames.some(flame => flame.time))
		choose("widths", [["both", [0, 1]], ["before", [0]], ["after", [1]]].map(
			([label, shown]) => [label, () => drawChange(shown)]));
	data.sheets.forEach(addSheet);
})();
