/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event has one slot for the stack of an interpreter, which records call lua_stack. The text
 * tells its language wherever it is copied: only in a Python stack does the last line, too, end
 * with a newline.
 */
#ifndef EVENT_SCRIPT_H
#define EVENT_SCRIPT_H

#include "event/fields.h"

/* The field that @lines, which may be NULL, is shown as. */
static inline enum field_id script_field(const char *lines)
{
	return lines && *lines && lines[strlen(lines) - 1] == '\n' ? FIELD_PYTHON_STACK :
								     FIELD_LUA_STACK;
}

static inline bool script_is_python(const char *lines)
{
	return script_field(lines) == FIELD_PYTHON_STACK;
}

/* @lines if it belongs in the field @id, and else NULL. */
static inline const char *script_in(enum field_id id, const char *lines)
{
	return script_field(lines) == id ? lines : NULL;
}

static inline struct value script_value(enum field_id id, const char *lines)
{
	return optional_value(VALUE_LINES, script_in(id, lines));
}

#endif
