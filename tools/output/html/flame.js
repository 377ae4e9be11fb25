// SPDX-License-Identifier: GPL-2.0
// The flame graphs: a process at the bottom, and at the top the disk or the culprit that it waited for.
function drawFlame(flame, graph, noun, measure) {
	if (!flame?.time)
		return;

	const ROW = 20;
	// Of the width. A narrower frame appears once one of its callers is clicked.
	const SMALLEST = 0.001;
	const frame = (name, caller) => ({ name, caller, time: 0, count: 0, callees: new Map() });
	const root = frame("all", null);

	function add(time, count, names) {
		let at = root;

		for (const name of names) {
			at.time += time;
			at.count += count;
			if (!at.callees.has(name))
				at.callees.set(name, frame(name, at));
			at = at.callees.get(name);
		}
		at.time += time;
		at.count += count;
	}

	// Code is warm, and varies with its name so that neighbours can be told apart.
	function colour({ name, caller, callees }) {
		const hash = [...name].reduce((total, letter) => (total * 31 + letter.codePointAt(0)) % 997, 0);

		if (!caller?.caller)
			return "hsl(215 14% 82%)";
		if (!callees.size)
			return "hsl(213 75% 80%)";
		if (/^[/[]/.test(name) && [...callees.values()].every(each => !each.callees.size))
			return "hsl(165 42% 76%)";
		return `hsl(${18 + hash % 30} 92% ${70 + hash % 7}%)`;
	}

	function place(each, depth, left, width) {
		const node = graph.appendChild(element("div", {}, width > 0.015 ? each.name : ""));

		Object.assign(node.style, {
			left: `${100 * left}%`, width: `${100 * width}%`, bottom: `${depth * ROW}px`,
			background: colour(each),
		});
		node.onclick = () => draw(each);
		node.onpointermove = event => showTip(event, [each.name,
			`${spanText(each.time)} of ${measure}, ${percentText(each.time, root.time)} of all`,
			each.count ? `${counted(each.count, noun)}, ${spanText(each.time / each.count)} on average` :
				`Parts of ${noun}s that are counted elsewhere`]);
	}

	function draw(focus) {
		const callers = [];

		for (let each = focus.caller; each; each = each.caller)
			callers.unshift(each);
		graph.replaceChildren();
		callers.forEach((each, depth) => place(each, depth, 0, 1));

		let row = [[focus, 0]], depth = callers.length;

		for (; row.length; depth++) {
			const above = [];

			for (let [each, left] of row) {
				place(each, depth, left, each.time / focus.time);
				for (const name of [...each.callees.keys()].sort()) {
					const callee = each.callees.get(name);

					if (callee.time / focus.time >= SMALLEST)
						above.push([callee, left]);
					left += callee.time / focus.time;
				}
			}
			row = above;
		}
		graph.style.height = `${depth * ROW}px`;
	}

	for (const [time, count, ...names] of flame.stacks)
		add(time, count, names.map(word));
	if (root.count < flame.count || root.time < flame.time * (1 - SMALLEST))
		add(flame.time - root.time, flame.count - root.count, ["[other stacks]"]);
	graph.onpointerleave = hideTip;
	graph.parentNode.hidden = false;
	draw(root);
}

drawFlame(data.flame, byId("flame"), "I/O", "latency");
drawFlame(data.waits, byId("wait-flame"), "wait", "waiting");
