/* SPDX-License-Identifier: GPL-2.0 */
/* The members of each kind's JSON object. */
#ifndef EVENT_EVENT_JSON_H
#define EVENT_EVENT_JSON_H

#include "base/json.h"
#include "event/fields.h"

/* Adds the members of an IO or WAITING record. With @columns NULL, all the usual ones. */
void io_json(struct json *json, const struct columns *columns, struct context *context,
	     const struct iotrace_rec_io *io);

/* For the table of kinds. */
kind_json_fn io_record_json, waiting_json, older_json, usdt_json, call_json, note_json, lost_json;

#endif
