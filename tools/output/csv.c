// SPDX-License-Identifier: GPL-2.0
/* Rows for spreadsheets. There is no place in them for a loss, so the summary tells of it. */
#include "output/rows.h"

static char *put_value(char *to, struct value value, struct context *context,
		       const struct iotrace_rec *rec)
{
	switch (value.kind) {
	case VALUE_NUMBER:
	case VALUE_SPAN:
	case VALUE_MOMENT:
		return put_decimal(to, value.number);
	case VALUE_LINES:
	case VALUE_SUBMITTER:
	case VALUE_SHARES:
	case VALUE_HIT:
	case VALUE_WAIT:
		value.text = value_event_text(value, context, rec);
		return escape_csv(to, value.text, strlen(value.text));
	case VALUE_TEXT:
		return escape_csv(to, value.text, strnlen(value.text, OUT_TEXT_MAX));
	case VALUE_TRUE:
		return stpcpy(to, "true");
	case VALUE_OP:
		return stpcpy(to, op_name(value.number));
	case VALUE_FLAGS:
		return put_flags(to, value.number, ' ');
	default:
		return to;
	}
}

void csv_put(struct view *view, struct stream *stream, const struct iotrace_rec *rec)
{
	const struct columns *columns = &((struct rows *)view)->columns;
	struct context *context = &stream->context;
	struct short_text scratch;

	/* Other events get a row only where it can be told from an I/O's. */
	if (rec->type != IOTRACE_REC_IO && rec->type != RECORD_BEGIN &&
	    (!columns_have(columns, FIELD_TYPE) || !kind_info(rec)->label ||
	     rec->type == RECORD_LOST))
		return;
	for (size_t i = 0; i < columns->count; i++) {
		char *cell = out_begin(view->out, CELL_SIZE), *at = cell;
		enum field_id id = columns->ids[i];

		if (rec->type == RECORD_BEGIN)
			at = stpcpy(at, fields[id].key);
		else
			at = put_value(at, field_value(id, context, rec, &scratch), context, rec);
		/* Readers pass over an empty line. */
		if (at == cell && columns->count == 1)
			at = stpcpy(at, "\"\"");
		*at++ = i + 1 == columns->count ? '\n' : ',';
		out_end(view->out, at);
	}
}
