// SPDX-License-Identifier: GPL-2.0
/*
 * A thread gives up the GIL for its I/O, so CPython's current state is another's, or none. But each
 * thread also has its own at hand, for PyGILState_Ensure(): under a pthread key, and from 3.15 in a
 * thread-local variable. Nothing says which key that is, so a state is known by its links.
 */
#include "arch/arch.h"
#include "core/python_thread.h"
#include "core/thread_locals.h"

/* pthread_self() is the thread pointer, or on arm64 less by the size of a descriptor. */
#define PYTHON_SELF_REACH 0x900
/* Of the usual search, besides its reads. */
#define PYTHON_SEARCH_COST 10

static bool python_is_self(const struct python_thread *thread, u64 thread_id)
{
	return thread->pointer - thread_id < PYTHON_SELF_REACH;
}

static bool python_read_header(struct python_thread *thread, u64 runtime)
{
	struct python_header says;

	if (!iotrace_read_words(&thread->reader, (u64 *)&says, runtime,
				sizeof(says) / sizeof(u64)) ||
	    memcmp(says.cookie, PYTHON_COOKIE, sizeof(says.cookie)))
		return false;
	thread->says = says;
	return true;
}

/* The links lead from an interpreter to the runtime, to the main interpreter, and back. */
static bool python_fits(struct python_thread *thread, u64 interp,
			const struct python_layout *layout)
{
	struct iotrace_reader *reader = &thread->reader;
	u64 runtime = iotrace_read_word(reader, interp + layout->interp_runtime), first;

	if (!iotrace_may_be_pointer(runtime))
		return false;
	first = iotrace_read_word(reader, runtime + layout->runtime_main);
	if (first != interp &&
	    (!first || iotrace_read_word(reader, first + layout->interp_runtime) != runtime))
		return false;
	thread->runtime = runtime;
	/* Nothing writes to the header, so its page may be absent. The code is checked later. */
	return !layout->has_header || !python_read_header(thread, runtime) ||
	       (thread->says.version >> 16 == (3 << 8 | layout->minor) &&
		thread->says.free_threaded == layout->free_threaded);
}

static bool python_is_other_version(struct python_thread *thread, u64 interp)
{
	struct iotrace_reader *reader = &thread->reader;
	u64 runtimes[PYTHON_NR_RUNTIMES], first;
	unsigned int i;

	if (iotrace_read_words(reader, runtimes, interp + PYTHON_INTERP_RUNTIMES,
			       ARRAY_SIZE(runtimes)))
		for (i = 0; i < ARRAY_SIZE(runtimes); i++)
			if (python_read_header(thread, runtimes[i]))
				return true;
	first = iotrace_read_word(reader, interp + PYTHON_OLD_INTERP_THREADS);
	return first && iotrace_read_word(reader, first + PYTHON_THREAD_INTERP) == interp;
}

static bool python_is_state(void *data, u64 state)
{
	struct python_thread *thread = data;
	u64 interp = iotrace_read_word(&thread->reader, state + PYTHON_THREAD_INTERP);
	u64 ids[PYTHON_NR_THREAD_IDS];
	unsigned int i, own = 0;

	if (!iotrace_may_be_pointer(interp) ||
	    !iotrace_read_words(&thread->reader, ids, state + PYTHON_THREAD_IDS, ARRAY_SIZE(ids)))
		return false;
	for (i = 0; i < ARRAY_SIZE(ids); i++)
		if (python_is_self(thread, ids[i]))
			own |= BIT(i);
	if (!own)
		return false;
	thread->state = state;
	for (i = 0; i < ARRAY_SIZE(python_layouts); i++) {
		thread->layout = &python_layouts[i];
		if ((own & BIT((thread->layout->thread_id - PYTHON_THREAD_IDS) / sizeof(u64))) &&
		    python_fits(thread, interp, thread->layout))
			return true;
	}
	thread->layout = NULL;
	return python_is_other_version(thread, interp);
}

/*
 * In 3.11 the key keeps a thread's first state, even while it runs another interpreter, as under
 * mod_wsgi. The state that runs is the one whose _PyCFrame is innermost on this thread's stack.
 */
static void python_follow_interpreters(struct python_thread *thread)
{
	struct iotrace_reader *reader = &thread->reader;
	u64 interp = iotrace_read_word(reader, thread->runtime + PYTHON_311_RUNTIME_INTERPS);
	u64 innermost = U64_MAX, state, cframe;

	if (!iotrace_read_word(reader, interp + PYTHON_311_INTERP_NEXT))
		return;
	/* Each step reads, so the budget bounds both. */
	for (; interp; interp = iotrace_read_word(reader, interp + PYTHON_311_INTERP_NEXT)) {
		for (state = iotrace_read_word(reader, interp + PYTHON_311_INTERP_THREADS); state;
		     state = iotrace_read_word(reader, state + PYTHON_THREAD_NEXT)) {
			cframe = iotrace_read_word(reader, state + thread->layout->thread_cframe);
			if (cframe < innermost && python_thread_has_on_stack(thread, cframe)) {
				innermost = cframe;
				thread->state = state;
			}
		}
	}
}

bool iotrace_python_thread_find(struct python_thread *thread, u64 sp)
{
	thread->pointer = iotrace_arch_thread_pointer();
	/* A thread's descriptor lies at the top of its stack. The main thread's lies far below. */
	thread->stack = sp;
	thread->stack_end = thread->pointer > sp ? thread->pointer : U64_MAX;
	thread->says = (struct python_header){};
	iotrace_reader_spend(&thread->reader, PYTHON_SEARCH_COST);
	if (!iotrace_thread_locals_find(&thread->reader, thread->pointer, python_is_state, thread))
		return false;
	if (thread->layout && thread->layout->minor == 11)
		python_follow_interpreters(thread);
	return true;
}
