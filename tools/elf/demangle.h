/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELF_DEMANGLE_H
#define ELF_DEMANGLE_H

#include "base/base.h"

#define DEMANGLED_SIZE 1024

/*
 * Writes the short form of a C++ or Rust symbol, such as ns::Class::method, with no
 * parameters, C++ template arguments or Rust hash. False if @symbol is neither, or if
 * the result does not fit in DEMANGLED_SIZE bytes.
 */
bool demangle(const char *symbol, char *to);

#endif
