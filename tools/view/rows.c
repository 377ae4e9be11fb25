// SPDX-License-Identifier: GPL-2.0
#include "view/rows.h"

void rows_init(struct rows *rows, enum format format, const struct columns *columns, bool color,
	       struct out *out)
{
	static const struct view views[] = {
		[FORMAT_TEXT] = { .put = text_put },
		[FORMAT_JSON] = { .put = jsonl_put, .end = jsonl_end },
		[FORMAT_CSV] = { .put = csv_put },
	};

	*rows = (struct rows){ .view = views[format], .columns = *columns, .color = color };
	rows->view.out = out;
}

char *put_flags(char *to, u64 flags, char separator)
{
	const char *name;

	for (char *start = to; (name = flags_next(&flags));) {
		if (to != start)
			*to++ = separator;
		to = stpcpy(to, name);
	}
	return to;
}
