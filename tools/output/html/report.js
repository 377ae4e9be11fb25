// SPDX-License-Identifier: GPL-2.0
// All that is text: what was traced, what the figures lack, and the tables.
(() => {
	const totals = data.totals;
	const details = (totals.context_lost ?? 0) + (totals.originators_lost ?? 0) +
		(totals.files_changed ?? 0) + (totals.sleeps_lost ?? 0);
	const seconds = (data.to - data.from) / 1e9;
	const facts = new Map(data.lines.filter(([warns]) => !warns).map(line => line.slice(1)));

	// A row is its label, then the text and the value of each cell.
	function sortedTable(stats, sort) {
		const titles = [stats.title, ...stats.columns];
		const buttons = titles.map(title => element("button", {}, title));
		const rows = stats.rows.slice().sort(
			(a, b) => sort ? b[2 * sort] - a[2 * sort] : a[0].localeCompare(b[0]));
		const most = Math.max(...rows.map(row => row[2 * sort]));
		const node = table(buttons, ["wide"], rows.map(row => row.filter((_, at) => !at || at % 2)));

		buttons.forEach((button, at) => button.onclick = () => node.replaceWith(sortedTable(stats, at)));
		buttons[sort].parentNode.setAttribute("aria-sort", sort ? "descending" : "ascending");
		if (sort && rows.length > 1)
			rows.forEach((row, at) => {
				const cell = node.tBodies[0].rows[at].cells[sort];

				cell.className = "share";
				cell.style.setProperty("--share", percentText(row[2 * sort], most));
			});
		return node;
	}

	// Each row is a time, or null for a gap, and its content.
	function list(id, title, rows, remark) {
		const known = cells => cells.slice(data.clocks.length ? 0 : 1);
		const cells = ([time, content]) => known(time === null ? ["", "…", content] :
			[wallText(time) || "-", timeText(time), content]);

		section(id, title, remark, filled(
			table(known(["WALL", "TIME", "TEXT"]), known(["", "", "wide"]), rows.map(cells)),
			{ class: "list" }, []));
	}

	function noteContent(note) {
		const text = note.tid ? `[${note.tid}] ${note.text}` : note.text;

		return note.further.length ? element("details", {},
			element("summary", {}, text, element("span", {}, ` (${counted(furtherCount(note), "more line")})`)),
			element("pre", {}, furtherLines(note).join("\n"))) : text;
	}

	function noteRows(seen) {
		const gap = count => count ? [[null, `(${countText(count)} left out)`]] : [];
		const after = note => note ? note.number + 1 : 0;

		return notes.flatMap((note, at) => [
			...gap(note.number - after(notes[at - 1])), [note.time, noteContent(note)],
		]).concat(gap(seen - after(notes.at(-1))));
	}

	// For each type of section.
	const renderers = {
		table(stats) {
			section(`by-${stats.by.replaceAll(" ", "-")}`, `By ${stats.by}`,
				stats.more ? `The first by ${stats.sort}; there are ${countText(stats.more)} more` : "",
				sortedTable(stats, stats.columns.indexOf(stats.sort) + 1));
		},
		list({ id, title, seen, items }) {
			list(id, title, items.map(([time, text, took]) =>
				[time, took === undefined ? text : `${spanText(took)}: ${text}`]),
				seen > items.length ? `The first ${items.length} of ${countText(seen)}` : "");
		},
		dirty({ title, seen, items }) {
			const beyond = seen - sum(items.map(([bytes]) => bytes));

			section("dirty", title, "", table(["BYTES", "FILE"], ["", "wide"],
				[...items, ...beyond ? [[beyond, "[others]"]] : []].map(
					([bytes, path]) => [sizeText(bytes), path])));
		},
		habits({ title, seen, items }) {
			section("habits", title, `Out of ${spanText(seen)} in file operations`,
				table(["SHARE", "TOOK", "HABIT", "CODE"], ["", "", "wide", "wide"], items.map(
					([ns, text, code]) => [percentText(ns, seen), spanText(ns), text, code])));
		},
		notes({ seen }) {
			const leftOut = seen - notes.length;

			list("notes", "Notes", noteRows(seen),
				leftOut ? `${countText(notes.length)} of ${countText(seen)}` : "");
			warn(leftOut, `Left out: ${counted(leftOut, "note")}, outside the trace or far from ` +
				"what was slow. 'iotracectl replay' shows all.");
		},
	};

	if (data.opening.length) {
		const [[, , headline], ...rest] = data.opening;

		byId("trigger").querySelector("h2").append(`Trigger: ${headline}`);
		define("trigger-facts", rest.map(([, title, text]) =>
			[title, title === "When" ? text.replace(/(\d)T(.{12})\d*/, "$1 $2 ") : text]));
		byId("trigger").hidden = false;
	}
	if (facts.has("Host"))
		document.title = document.querySelector("h1").textContent = `iotrace report: ${facts.get("Host")}`;
	facts.delete("Host");
	if (facts.has("Began"))
		facts.set("Began", facts.get("Began").replace("T", " ").replace(/\.\d+/, " "));
	define("facts", [...facts]);
	define("figures", [
		["I/Os", facts.has("Disks") || totals.ios ? countText(totals.ios) : ""],
		["IOPS", totals.ios && seconds && roughly(totals.ios / seconds)],
		["Throughput", totals.ios && seconds && `${sizeText(totals.bytes / seconds)}/s`],
		...[["Median", "p50"], ["p99", "p99"], [`Slowest${data.times.remark}`, "max"]].map(
			([name, key]) => [name, key in data.times && spanText(data.times[key])]),
		["Calls", totals.calls && countText(totals.calls)],
		["Spans", totals.spans && countText(totals.spans)],
		["File operations", totals.file_ops && countText(totals.file_ops)],
		["Probe hits", totals.usdt && countText(totals.usdt)],
		["Waits", totals.waits && countText(totals.waits)],
		["Stuck", totals.stuck && countText(totals.stuck), "bad"],
		["Failed", totals.ios && countText(totals.errors), totals.errors ? "bad" : ""],
		["Lost", countText(totals.lost), totals.lost ? "bad" : ""],
		["Details lost", details && countText(details), "bad"],
	]);

	for (const [warns, title, text] of data.lines)
		warn(warns, `${title ? `${title}: ` : ""}${text}.`);
	for (const each of data.sections)
		renderers[each.type](each);
	warn(data.mostStuck, `More than ${countText(data.mostStuck ?? 0)} I/Os were stuck at once. ` +
		"Of those that never ended, only the earliest are drawn.");
	warn(!totals.events && !data.whole?.events.length, "There are no events to show.");
	drawFlame(data.flame, byId("flame"), "I/O", "latency");
	drawFlame(data.waits, byId("wait-flame"), "wait", "waiting");
})();
