/* SPDX-License-Identifier: GPL-2.0 */
/* Shows a value by the type that DWARF gives it. */
#ifndef PROBE_TYPED_H
#define PROBE_TYPED_H

#include "probe/fetched.h"

/* For SHOWN_AS_TYPED. Returns the end of what it wrote. */
u8 *typed_put(u8 *to, enum arg_role role, const struct shown *shown, const struct values *values);

#endif
