// SPDX-License-Identifier: GPL-2.0
/* The probes for compat/vector.h. */
#include <linux/sched.h>

#include "probe.h"

#ifdef CONFIG_X86_64
PROBE_STRUCT(HAVE_FPSTATE, fpstate);
PROBE_MEMBER(HAVE_THREAD_FPU, thread_struct, fpu);
#endif

#ifdef CONFIG_ARM64
PROBE_NAME(HAVE_STREAMING_MODE, thread_get_cur_vl);
PROBE_MEMBER(HAVE_THREAD_FP_TYPE, thread_struct, fp_type);
PROBE_MEMBER(HAVE_THREAD_SVE_VL, thread_struct, sve_vl);
#endif
