// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/base.h"
#include "elf/reference.h"

/* GNU's form differs only in that its size is that of the unit's offsets. */
bool reference_follow(const Dwarf_Attribute *attribute, Dwarf_Die *result)
{
	Dwarf_Attribute own;
	u8 size;

	if (!attribute)
		return false;
	own = *attribute;
	if (own.form == DW_FORM_ref_sup4 || own.form == DW_FORM_ref_sup8) {
		if (dwarf_cu_info(own.cu, NULL, NULL, NULL, NULL, NULL, NULL, &size) ||
		    size != (own.form == DW_FORM_ref_sup4 ? 4 : 8))
			return false;
		own.form = DW_FORM_GNU_ref_alt;
	}
	return dwarf_formref_die(&own, result);
}

bool reference_inherit(const Dwarf_Die *die, unsigned int name, Dwarf_Attribute *result)
{
	Dwarf_Die at = *die;

	for (int i = 0; i < REFERENCES_MAX; i++) {
		if (dwarf_attr(&at, name, result))
			return true;
		if (!reference_follow(dwarf_attr(&at, DW_AT_abstract_origin, result) ?:
					      dwarf_attr(&at, DW_AT_specification, result),
				      &at))
			break;
	}
	return false;
}
