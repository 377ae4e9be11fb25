/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of 'export'. docs/reference/exports.md says what each holds. */
#ifndef OUTPUT_EXPORT_EXPORT_H
#define OUTPUT_EXPORT_EXPORT_H

#include "output/export/product.h"

/* The first member of each format's own state, so that the view can be cast back. */
struct exporter {
	struct view view;
	struct product product;
	struct reading *source;
};

struct export_format {
	const char *name;
	size_t size; /* of its state, which starts zeroed */
	/* Opens the product and sets up the view. deinit follows in either case. */
	int (*init)(struct exporter *exporter, const struct options *options);
	void (*deinit)(struct exporter *exporter);
};

extern const struct export_format export_blktrace, export_uftrace, export_chrome, export_folded;

#endif
