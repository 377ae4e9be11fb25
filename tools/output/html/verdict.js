// SPDX-License-Identifier: GPL-2.0
// Why threads waited for storage. Every sentence comes from the tool.
(() => {
	if (!data.verdict)
		return;

	const { headline, causes, longest, settings } = data.verdict;
	const section = byId("verdict");

	function reasons(id, rows) {
		const node = table(["SHARE", "TIME", "CAUSE", "BECAUSE OF"], ["", "", "text", "wide"], rows);

		rows.forEach(([share], at) => {
			const cell = node.tBodies[0].rows[at].cells[0];

			cell.className = "share";
			cell.style.setProperty("--share", `${parseFloat(share) || 0}%`);
		});
		return filled(node, { id, class: "list" }, []);
	}

	section.querySelector("h2").append(headline);
	if (causes.length)
		section.append(reasons("causes", causes));
	if (longest)
		section.append(element("h3", {}, `The longest: ${longest.title}`),
			reasons("longest", longest.parts));
	if (settings)
		section.append(element("h3", {}, `Settings that bear on ${causes[0][2]}`),
			...settings.map(line => element("p", { class: "setting" }, line)));
	section.hidden = false;
})();
