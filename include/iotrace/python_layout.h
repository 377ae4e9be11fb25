/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where CPython keeps things, on a 64-bit processor. A series keeps its layout through all its
 * releases. Each offset is named for the member in CPython's headers.
 */
#ifndef IOTRACE_PYTHON_LAYOUT_H
#define IOTRACE_PYTHON_LAYOUT_H

#include <linux/types.h>

/* The same in every series. */
#define PYTHON_THREAD_NEXT   8
#define PYTHON_THREAD_INTERP 16
#define PYTHON_FRAME_INSTR   56
#define PYTHON_FRAME_TAGS    3 /* bits of a frame's reference to its code */
#define PYTHON_CODE_UNIT     2
#define PYTHON_TLBC_ENTRIES  8

/* A frame's owner. From ENTRY up it is a mark on the C stack, where the interpreter was entered. */
#define PYTHON_OWNER_GENERATOR 1
#define PYTHON_OWNER_ENTRY     3

/* These count from the end of an object's head, which is longer in a free-threaded build. */
#define PYTHON_OBJECT_TYPE    (-8)
#define PYTHON_OBJECT_SIZE    0 /* also a string's length */
#define PYTHON_TYPE_BASICSIZE 16
#define PYTHON_BYTES_DATA     16
#define PYTHON_STRING_STATE   16
#define PYTHON_CODE_FILENAME  96
#define PYTHON_CODE_QUALNAME  112
#define PYTHON_CODE_LINETABLE 120

/* A string's state, once it has been shifted. */
#define PYTHON_STRING_KIND    7
#define PYTHON_STRING_COMPACT 8
#define PYTHON_STRING_ASCII   16

/* From 3.13, _PyRuntime begins with this. */
#define PYTHON_COOKIE "xdebugpy"

struct python_header {
	char cookie[8];
	__u64 version;
	__u64 free_threaded;
};

struct python_layout {
	__u8 minor;
	__u8 free_threaded;
	__u8 has_header;

	__u8 thread_id;
	__u8 thread_cframe; /* or 0 */
	__u8 current_frame; /* in that _PyCFrame, or else in the thread's state */
	__u16 interp_runtime;
	__u16 runtime_main;

	__u8 frame_code, frame_previous, frame_owner;
	__u8 frame_tlbc_index; /* or 0, unless each thread runs its own copy of the bytecode */

	__u8 object_head;
	__u8 code_firstlineno, code_firsttraceable, code_tlbc, code_units;
	__u8 string_state_shift;
	__u8 string_ascii_size, string_compact_size;
};

#define PYTHON_WITH_GIL .object_head = 16, .code_firstlineno = 68
#define PYTHON_NO_GIL	.object_head = 32, .code_firstlineno = 84, .free_threaded = 1

/* clang-format off */
static const struct python_layout python_layouts[] __attribute__((unused)) = {
	{ .minor = 11, .object_head = 16, .code_firstlineno = 72,
	  .thread_id = 152, .thread_cframe = 56, .current_frame = 8,
	  .interp_runtime = 40, .runtime_main = 48,
	  .frame_code = 32, .frame_previous = 48, .frame_owner = 69,
	  .code_firsttraceable = 168, .code_units = 184,
	  .string_state_shift = 2, .string_ascii_size = 48, .string_compact_size = 72 },
	{ .minor = 12, PYTHON_WITH_GIL,
	  .thread_id = 136, .thread_cframe = 56, .current_frame = 0,
	  .interp_runtime = 96, .runtime_main = 48,
	  .frame_previous = 8, .frame_owner = 70,
	  .code_firsttraceable = 176, .code_units = 192,
	  .string_state_shift = 2, .string_ascii_size = 40, .string_compact_size = 56 },
	{ .minor = 13, PYTHON_WITH_GIL, .has_header = 1,
	  .thread_id = 152, .current_frame = 72, .interp_runtime = 7376, .runtime_main = 640,
	  .frame_previous = 8, .frame_owner = 70,
	  .code_firsttraceable = 184, .code_units = 200,
	  .string_state_shift = 2, .string_ascii_size = 40, .string_compact_size = 56 },
	{ .minor = 14, PYTHON_WITH_GIL, .has_header = 1,
	  .thread_id = 152, .current_frame = 72, .interp_runtime = 7384, .runtime_main = 816,
	  .frame_previous = 8, .frame_owner = 74,
	  .code_firsttraceable = 192, .code_units = 208,
	  .string_state_shift = 2, .string_ascii_size = 40, .string_compact_size = 56 },
	{ .minor = 15, PYTHON_WITH_GIL, .has_header = 1,
	  .thread_id = 176, .current_frame = 72, .interp_runtime = 7376, .runtime_main = 944,
	  .frame_previous = 8, .frame_owner = 74,
	  .code_firsttraceable = 192, .code_units = 208,
	  .string_state_shift = 2, .string_ascii_size = 40, .string_compact_size = 56 },
	{ .minor = 13, PYTHON_NO_GIL, .has_header = 1,
	  .thread_id = 152, .current_frame = 72, .interp_runtime = 7376, .runtime_main = 640,
	  .frame_previous = 8, .frame_owner = 70,
	  .code_firsttraceable = 200, .code_units = 216,
	  .string_state_shift = 2, .string_ascii_size = 56, .string_compact_size = 72 },
	{ .minor = 14, PYTHON_NO_GIL, .has_header = 1,
	  .thread_id = 152, .current_frame = 72, .interp_runtime = 7384, .runtime_main = 816,
	  .frame_previous = 8, .frame_owner = 78, .frame_tlbc_index = 72,
	  .code_firsttraceable = 208, .code_tlbc = 224, .code_units = 232,
	  .string_state_shift = 8, .string_ascii_size = 56, .string_compact_size = 72 },
};

/* clang-format on */

/* Every series, known or not, has had its thread_id among these words of a thread's state. */
#define PYTHON_THREAD_IDS    136
#define PYTHON_NR_THREAD_IDS 7
/* Likewise an interpreter's runtime, from 3.13. */
#define PYTHON_INTERP_RUNTIMES 7376
#define PYTHON_NR_RUNTIMES     4
/* An interpreter's first thread, up to 3.10. */
#define PYTHON_OLD_INTERP_THREADS 8
/* In 3.11: the lists of interpreters and of their threads. */
#define PYTHON_311_RUNTIME_INTERPS 40
#define PYTHON_311_INTERP_NEXT	   0
#define PYTHON_311_INTERP_THREADS  16

#endif
