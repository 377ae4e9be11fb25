/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVENT_WAIT_JSON_H
#define EVENT_WAIT_JSON_H

#include "base/json.h"
#include "event/culprit.h"

kind_json_fn wait_json;

/* Adds the member "culprit", which is null for nobody. */
void culprit_json(struct json *json, const struct culprit *culprit);
/* Adds that, and "root", "disk", "chain" and "settings". */
void reason_json(struct json *json, const struct reason *reason);

#endif
