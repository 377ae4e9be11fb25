// SPDX-License-Identifier: GPL-2.0
// All that is text: what was traced, what the figures lack, and the tables.
(() => {
	const totals = data.totals;
	const details = (totals.context_lost ?? 0) + (totals.originators_lost ?? 0) +
		(totals.files_changed ?? 0);
	const notesLeftOut = data.notes.seen - notes.length;
	const seconds = (data.to - data.from) / 1e9;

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
			element("div", { class: "sheet" }, content)));
	}

	// A row is its label, then the text and the value of each cell.
	function sortedTable(sheet, sort) {
		const titles = [sheet.title, ...sheet.columns];
		const buttons = titles.map(title => element("button", {}, title));
		const rows = sheet.rows.slice().sort(
			(a, b) => sort ? b[2 * sort] - a[2 * sort] : a[0].localeCompare(b[0]));
		const most = Math.max(...rows.map(row => row[2 * sort]));
		const node = table(buttons, ["wide"], rows.map(row => row.filter((_, at) => !at || at % 2)));

		buttons.forEach((button, at) => button.onclick = () => node.replaceWith(sortedTable(sheet, at)));
		buttons[sort].parentNode.setAttribute("aria-sort", sort ? "descending" : "ascending");
		if (sort && rows.length > 1)
			rows.forEach((row, at) => {
				const cell = node.tBodies[0].rows[at].cells[sort];

				cell.className = "share";
				cell.style.setProperty("--share", percentText(row[2 * sort], most));
			});
		return node;
	}

	function list(id, title, rows, remark) {
		if (rows.length)
			section(id, title, remark,
				filled(table(["TIME", "TEXT"], ["", "wide"], rows), { class: "list" }, []));
	}

	function listFirst(id, title, { seen, items }) {
		list(id, title, items.map(([time, text]) => [timeText(time), text]),
			seen > items.length ? `The first ${items.length} of ${countText(seen)}` : "");
	}

	function noteRows() {
		const gap = count => count ? [["…", `(${countText(count)} left out)`]] : [];
		const after = note => note ? note[3] + 1 : 0;

		return notes.flatMap(([time, text, tid, number], at) => [
			...gap(number - after(notes[at - 1])), [timeText(time), tid ? `[${tid}] ${text}` : text],
		]).concat(gap(data.notes.seen - after(notes.at(-1))));
	}

	if (data.host)
		document.title = document.querySelector("h1").textContent = `iotrace report: ${data.host}`;
	define("facts", [
		["Began", data.began?.replace("T", " ").replace(/\.\d+/, " ")],
		["Covers", spanText(data.to - data.from)],
		["Disks", data.disks],
		["Command", data.command],
		["Kernel", data.kernel],
	]);
	define("figures", [
		["I/Os", data.disks || totals.ios ? countText(totals.ios) : ""],
		["IOPS", totals.ios && seconds && roughly(totals.ios / seconds)],
		["Throughput", totals.ios && seconds && `${sizeText(totals.bytes / seconds)}/s`],
		...[["Median", "p50_ns"], ["p99", "p99_ns"], ["Slowest", "max_ns"]].map(
			([name, key]) => [name, key in totals && spanText(totals[key])]),
		["Calls", totals.calls && countText(totals.calls)],
		["Probe hits", totals.usdt && countText(totals.usdt)],
		["Stuck", totals.stuck && countText(totals.stuck), "bad"],
		["Failed", totals.ios && countText(totals.errors), totals.errors ? "bad" : ""],
		["Lost", countText(totals.lost), totals.lost ? "bad" : ""],
		["Details lost", details && countText(details), "bad"],
	]);

	warn(data.recorded, `Recorded with ${data.recorded}. The figures are only of what that kept.`);
	warn(data.filters, `Filtered with ${data.filters}. The figures are only of what that kept.`);
	warn(totals.lost, `Every figure lacks ${counted(totals.lost, "lost event")}: ` +
		`${Object.entries(totals.lost_by_cause ?? {}).map(([cause, n]) => `${n} ${cause}`).join(", ")}.`);
	warn(totals.truncated, "The recording has no end, so more may have been lost.");
	warn(notesLeftOut, `Left out: ${counted(notesLeftOut, "note")}, outside the trace or far from ` +
		"what was slow. 'iotracectl replay' shows all.");
	warn(!totals.events, "There are no events to show.");
	for (const [key, text] of Object.entries({
		untimed: "I/Os from before the trace, whose latency is unknown",
		in_flight: "I/Os still in flight at the end",
		stacked: "I/Os of stacked devices, which the pictures count on the disks beneath",
		context_lost: "Names, stacks or forks that were lost",
		originators_lost: "Writers of dirty files that were forgotten",
		files_changed: "Probed files that were written, and so lost their probes",
		callers_lost: "Calls or I/Os whose callers were forgotten",
	}))
		warn(totals[key], `${text}: ${countText(totals[key] ?? 0)}.`);

	for (const sheet of data.tables)
		section(`by-${sheet.by}`, `By ${sheet.by}`,
			sheet.more ? `The first by ${sheet.sort}; there are ${countText(sheet.more)} more` : "",
			sortedTable(sheet, sheet.columns.indexOf(sheet.sort) + 1));
	listFirst("failed", "Failed I/Os", data.failed);
	listFirst("stuck", "Stuck I/Os", data.stuck);
	list("notes", "Notes", noteRows(),
		notesLeftOut ? `${countText(notes.length)} of ${countText(data.notes.seen)}` : "");
})();
