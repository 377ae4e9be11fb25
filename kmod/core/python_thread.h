/* SPDX-License-Identifier: GPL-2.0 */
/* Finds CPython's state of the current thread, and tells its version. In a reader's context. */
#ifndef IOTRACE_CORE_PYTHON_THREAD_H
#define IOTRACE_CORE_PYTHON_THREAD_H

#include <iotrace/python_layout.h>

#include "core/reader.h"

struct python_thread {
	struct iotrace_reader reader;
	u64 pointer;			    /* the thread pointer */
	u64 stack, stack_end;		    /* the part of its C stack that is in use */
	u64 state;			    /* its PyThreadState */
	u64 runtime;			    /* _PyRuntime */
	struct python_header says;	    /* zeroed unless the runtime has one */
	const struct python_layout *layout; /* NULL for a version that we cannot read */
};

/* Sets all but the reader. False if CPython does not know the thread, whose stack is at @sp. */
bool iotrace_python_thread_find(struct python_thread *thread, u64 sp);

static inline bool python_thread_has_on_stack(const struct python_thread *thread, u64 address)
{
	return address >= thread->stack && address < thread->stack_end;
}

#endif
