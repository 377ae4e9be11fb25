// SPDX-License-Identifier: GPL-2.0
// The flame graphs: a process at the bottom, and at the top the disk or the culprit that it waited for.
const FLAME_ROW = 20;
// Of the width. A narrower frame appears once one of its callers is clicked.
const FLAME_SMALLEST = 0.001;

// Each frame has its name, its caller, its callees by name, and the time and count of all above it.
function flameTree(flame) {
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

	for (const [time, count, ...names] of flame.stacks)
		add(time, count, names.map(word));
	if (root.count < flame.count || root.time < flame.time * (1 - FLAME_SMALLEST))
		add(flame.time - root.time, flame.count - root.count, ["[other stacks]"]);
	return root;
}

// `colour` and `describe` give a frame's background and the lines of its tip.
function drawTree(root, graph, colour, describe) {
	function place(each, depth, left, width) {
		const node = graph.appendChild(element("div", {}, width > 0.015 ? each.name : ""));

		Object.assign(node.style, {
			left: `${100 * left}%`, width: `${100 * width}%`, bottom: `${depth * FLAME_ROW}px`,
			background: colour(each),
		});
		node.onclick = () => draw(each);
		node.onpointermove = event => showTip(event, [each.name, ...describe(each, root)]);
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

					if (callee.time / focus.time >= FLAME_SMALLEST)
						above.push([callee, left]);
					left += callee.time / focus.time;
				}
			}
			row = above;
		}
		graph.style.height = `${depth * FLAME_ROW}px`;
	}

	graph.onpointerleave = hideTip;
	graph.parentNode.hidden = false;
	draw(root);
}

function drawFlame(flame, graph, noun, measure) {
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

	if (flame?.time)
		drawTree(flameTree(flame), graph, colour, (each, root) => [
			`${spanText(each.time)} of ${measure}, ${percentText(each.time, root.time)} of all`,
			each.count ? `${counted(each.count, noun)}, ${spanText(each.time / each.count)} on average` :
				`Parts of ${noun}s that are counted elsewhere`]);
}
