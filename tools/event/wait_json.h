/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVENT_WAIT_JSON_H
#define EVENT_WAIT_JSON_H

#include "event/kinds.h"
#include "event/wait.h"

kind_json_fn wait_json;

#endif
