/* SPDX-License-Identifier: GPL-2.0 */
/* The members of each kind's JSON object. */
#ifndef EVENT_EVENT_JSON_H
#define EVENT_EVENT_JSON_H

#include "base/json.h"
#include "event/fields.h"

/* Adds a member, unless @rec has no such field or its value is not known. */
void field_json(struct json *json, enum field_id id, struct context *context,
		const struct iotrace_rec *rec);
/* The same, but with null for those. */
void field_json_or_null(struct json *json, enum field_id id, struct context *context,
			const struct iotrace_rec *rec);

#define fields_json(json, context, rec, ...)                      \
	do {                                                      \
		static const u8 ids_[] = { __VA_ARGS__ };         \
		for (size_t i_ = 0; i_ < sizeof(ids_); i_++)      \
			field_json(json, ids_[i_], context, rec); \
	} while (0)

/* For the table of kinds. Only an IO heeds the columns, and with NULL has all the usual ones. */
kind_json_fn io_json, older_json, usdt_json, call_json, file_op_json, note_json, lost_json;

#endif
