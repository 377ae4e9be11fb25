/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ELF_DEMANGLE_H
#define ELF_DEMANGLE_H

#include "base/base.h"

#define DEMANGLED_SIZE 1024

/*
 * Writes the short form of a C++ or Rust symbol, such as ns::Class::method, with no
 * parameters, template or generic arguments, or Rust hash. False if @symbol is neither, or if
 * the result does not fit in DEMANGLED_SIZE bytes.
 */
bool demangle(const char *symbol, char *to);
/* The same for Rust alone, with the generic arguments that its symbol has. */
bool demangle_rust_in_full(const char *symbol, char *to);

#endif
