// SPDX-License-Identifier: GPL-2.0
// What the other scripts share. Text from the recording only ever becomes text nodes.
"use strict";

const byId = id => document.getElementById(id);
// Times are nanoseconds since the trace began.
const data = JSON.parse(byId("data").textContent);
// The notes come with the most telling first; this is their order in time.
const notes = (data.sections?.find(each => each.type === "notes")?.items ?? [])
	.map(([time, text, tid, number, isMark, ...further], rank) =>
		({ time, text, tid, number, isMark, further, rank }))
	.sort((a, b) => a.number - b.number);
const word = index => index === null ? "[no room for this name]" : data.words[index];
const sum = values => values.reduce((total, value) => total + value, 0);

function filled(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		node.setAttribute(name, value);
	node.append(...children);
	return node;
}

function element(tag, attributes = {}, ...children) {
	return filled(document.createElement(tag), attributes, children);
}

function shape(tag, attributes, ...children) {
	return filled(document.createElementNS(byId("chart").namespaceURI, tag), attributes, children);
}

const countText = count => count.toLocaleString("en-US");
const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
const roughly = value => countText(Number(value.toPrecision(3)));
const percentText = (part, whole) => `${Number((100 * part / (whole || 1)).toPrecision(3))}%`;

function scaledText(value, step, units) {
	let unit = 0;

	for (; value >= step && unit < units.length - 1; unit++)
		value /= step;
	return `${roughly(value)} ${units[unit]}`;
}

const spanText = ns => scaledText(ns, 1000, ["ns", "µs", "ms", "s"]);
const sizeText = bytes => scaledText(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

// With enough decimals to tell apart times that differ by `step`.
const decimalsFor = step => Math.min(9, Math.max(0, Math.ceil(9 - Math.log10(step) - 1e-9)));
const timeText = (ns, step = 1e3) => `${(ns / 1e9).toFixed(decimalsFor(step))} s`;

// Each of a note's further lines is a text, or the count of those that the page had no room for.
const furtherCount = note => sum(note.further.map(line => typeof line === "number" ? line : 1));
const furtherLines = note => note.further.map(
	line => typeof line === "number" ? `(${counted(line, "line")} left out)` : line);

// `kinds` has a class for each column, or "" for one of numbers.
function table(titles, kinds, rows) {
	const row = (tag, cells) => element("tr", {}, ...cells.map(
		(cell, at) => element(tag, { class: kinds[at] ?? "" }, cell)));

	return element("table", {}, element("thead", {}, row("th", titles)),
		element("tbody", {}, ...rows.map(cells => row("td", cells))));
}

// Each pair is a name, a value that may be missing, and perhaps a class.
function define(id, pairs) {
	for (const [name, value, kind = ""] of pairs.filter(([, value]) => value))
		byId(id).append(element("div", {}, element("dt", {}, name),
			element("dd", { class: kind }, value)));
}

function warn(condition, text) {
	if (condition)
		byId("warnings").append(element("li", {}, text));
}

function section(id, title, remark, content) {
	byId("tables").append(element("section", { id },
		element("div", { class: "heading" }, element("h2", {}, title), element("p", {}, remark)),
		element("div", { class: "scrolling" }, content)));
}

function showTip(event, lines) {
	const tip = byId("tip");

	tip.replaceChildren(...lines.map(line => element("div", {}, line)));
	tip.hidden = !lines.length;
	tip.style.left = "0";
	const beside = (at, size, room) => Math.max(0, at + size + 24 > room ? at - size - 14 : at + 14);

	tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
	tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
}

function hideTip() {
	byId("tip").hidden = true;
}
