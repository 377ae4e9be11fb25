/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a shared library that few runs need, or that has names which the tool has too. It is opened on
 * first use. sys/static.c must list each function that is called in this way, unless the static tool
 * does without the library.
 */
#ifndef SYS_LIBRARY_H
#define SYS_LIBRARY_H

#include <dlfcn.h>

#include "base/error.h"

/* Does nothing if *@library is open already. It is never closed. */
static inline int library_open(void **library, const char *soname)
{
	if (!*library)
		*library = dlopen(soname, RTLD_LAZY);
	return *library ? 0 : fail("%s; install that library", dlerror());
}

/* Calls @function as its header declares it. Use only those that the soname has always had. */
#define library_call(library, function, ...) \
	(((typeof(&function))dlsym(library, #function))(__VA_ARGS__))

#endif
