/* SPDX-License-Identifier: GPL-2.0 */
/* Shows a value by the type that DWARF gives it. */
#ifndef PROBE_TYPED_H
#define PROBE_TYPED_H

#include "probe/fetched.h"

/* For SHOWN_AS_TYPED. Returns the end of what it wrote. */
u8 *typed_put(u8 *to, enum arg_role role, const struct shown *shown, const struct values *values);
/* Likewise for a result, as far as it is in the register for a number, which has @number. */
u8 *typed_put_result(u8 *to, const struct signatures *tables, const struct typed_value *result,
		     u64 number);
/* Whether two values of the same tables are in the same place, and are shown in the same way. */
bool typed_values_are_alike(const struct typed_value *a, const struct typed_value *b);

#endif
