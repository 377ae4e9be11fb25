// SPDX-License-Identifier: GPL-2.0
#include "output/html/data.h"
#include "output/html/page.h"

/* Defines a string that holds the files. The Makefile knows that this object depends on them. */
#define FILE_BYTES(name) ".incbin \"tools/output/html/" name "\"\n"
/* The label is global, since with LTO its user may be in another object. */
#define EMBED(symbol, files)                                                                      \
	asm(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" files \
	    ".byte 0\n.popsection")

EMBED(page_markup, FILE_BYTES("page.html"));
EMBED(page_style, FILE_BYTES("page.css"));
EMBED(page_common_script, FILE_BYTES("common.js") FILE_BYTES("flame.js"));
EMBED(page_script, FILE_BYTES("clock.js") FILE_BYTES("layout.js") FILE_BYTES("timeline.js")
			   FILE_BYTES("verdict.js") FILE_BYTES("report.js"));
EMBED(page_sections, FILE_BYTES("report.html"));
EMBED(page_diff_sections, FILE_BYTES("diff.html"));
EMBED(page_diff_script, FILE_BYTES("diff.js"));

/* Copies the markup up to @marker, and returns what follows that. */
static const char *put_until(struct out *out, const char *markup, const char *marker)
{
	const char *at = strstr(markup, marker);

	assert(at);
	out_bytes(out, markup, at - markup);
	return at + strlen(marker);
}

/* Writes the markup up to its data, and returns the rest for page_end(). @name is the subcommand's. */
static const char *page_begin(struct page_data *data, const char *name, const char *sections)
{
	const char *const fillings[][2] = {
		{ "/* NAME */", name }, { "/* STYLE */", page_style },	{ "/* NAME */", name },
		{ "/* NAME */", name }, { "/* SECTIONS */", sections }, { "/* DATA */", "" },
	};
	const char *markup = page_markup;

	for (size_t i = 0; i < ARRAY_SIZE(fillings); i++) {
		markup = put_until(data->json.out, markup, fillings[i][0]);
		out_string(data->json.out, fillings[i][1]);
	}
	json_open(&data->json, NULL, '{');
	return markup;
}

static void page_end(struct page_data *data, const char *markup, const char *script)
{
	struct out *out = data->json.out;

	data_end_words(data, "words");
	json_close(&data->json, '}');
	markup = put_until(out, markup, "/* SCRIPT */");
	out_string(out, page_common_script);
	out_string(out, script);
	out_string(out, markup);
}

int page_write(struct out *out, const struct report *report)
{
	struct page_data data = {
		.json.out = out,
		.begin_ns = report->stream->context.begin.rec.time_ns,
	};
	const char *markup = page_begin(&data, "report", page_sections);
	int err;

	data_add_report(&data, report);
	if (report->model->has_waits)
		data_add_verdict(&data, &report->model->verdict);
	err = data_add_timelines(&data, report);
	data_add_flames(&data, report->model);
	page_end(&data, markup, page_script);
	return err;
}

int page_write_diff(struct out *out, const struct diff_report *report)
{
	struct page_data data = { .json.out = out };
	const char *markup = page_begin(&data, "diff", page_diff_sections);
	int err = data_add_diff(&data, report);

	page_end(&data, markup, page_diff_script);
	return err;
}
