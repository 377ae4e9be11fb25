/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * A Python stack is a LUA record with IOTRACE_LUA_PYTHON. Its event is IOTRACE_LUA_NONE, its thread
 * is CPython's PyThreadState, and each of its items is a struct iotrace_python_frame.
 */
#ifndef _UAPI_LINUX_IOTRACE_PYTHON_H
#define _UAPI_LINUX_IOTRACE_PYTHON_H

#include <linux/types.h>

#define IOTRACE_LUA_PYTHON (1U << 7)

#define IOTRACE_PYTHON_FRAMES	  128
#define IOTRACE_PYTHON_CHARACTERS 255

struct iotrace_python_text {
	__u8 length; /* in characters */
	__u8 width;  /* of a character, in bytes: 1, 2 or 4; or 0 if the text could not be read */
};

#define IOTRACE_PYTHON_FILE_CUT	 (1U << 0) /* only the end of its name is here */
#define IOTRACE_PYTHON_NAME_CUT	 (1U << 1) /* likewise */
#define IOTRACE_PYTHON_SAME_FILE (1U << 2) /* as in the frame before; its length is 0 */
#define IOTRACE_PYTHON_REFUSED	 (1U << 3) /* no frame, but a version that cannot be read */
#define IOTRACE_PYTHON_NO_GIL	 (1U << 4) /* with REFUSED: a free-threaded build */

/* Its text is the code points of the file, and then of the name, each padded to 8 bytes. */
struct iotrace_python_frame {
	union {
		__u32 line;    /* or 0 if that is not known */
		__u32 version; /* as sys.hexversion; or 0 for any before 3.11 */
	};
	struct iotrace_python_text file;
	struct iotrace_python_text name; /* the function's co_qualname */
	__u32 flags;			 /* IOTRACE_PYTHON_* */
	__u32 pad;
	__u8 text[];
};

#endif
