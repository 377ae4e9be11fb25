// SPDX-License-Identifier: GPL-2.0
// The flame graph: a process at the bottom, and at the top the disk that it waited for.
(() => {
	if (!data.flame.latency)
		return;

	const ROW = 20;
	// Of the width. A narrower frame appears once one of its callers is clicked.
	const SMALLEST = 0.001;
	const graph = byId("flame");
	const frame = (name, caller) => ({ name, caller, latency: 0, ios: 0, callees: new Map() });
	const root = frame("all", null);

	function add(latency, ios, names) {
		let at = root;

		for (const name of names) {
			at.latency += latency;
			at.ios += ios;
			if (!at.callees.has(name))
				at.callees.set(name, frame(name, at));
			at = at.callees.get(name);
		}
		at.latency += latency;
		at.ios += ios;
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
			`${spanText(each.latency)} of latency, ${percentText(each.latency, root.latency)} of all`,
			each.ios ? `${counted(each.ios, "I/O")}, ${spanText(each.latency / each.ios)} on average` :
				"Parts of I/Os that are counted elsewhere"]);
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
				place(each, depth, left, each.latency / focus.latency);
				for (const name of [...each.callees.keys()].sort()) {
					const callee = each.callees.get(name);

					if (callee.latency / focus.latency >= SMALLEST)
						above.push([callee, left]);
					left += callee.latency / focus.latency;
				}
			}
			row = above;
		}
		graph.style.height = `${depth * ROW}px`;
	}

	for (const [latency, ios, ...names] of data.flame.stacks)
		add(latency, ios, names.map(word));
	if (root.ios < data.flame.ios)
		add(data.flame.latency - root.latency, data.flame.ios - root.ios, ["[other stacks]"]);
	graph.onpointerleave = hideTip;
	byId("stacks").hidden = false;
	draw(root);
})();
