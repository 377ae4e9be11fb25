// SPDX-License-Identifier: GPL-2.0
/* A line for each stack, with its weight, as flamegraph.pl reads them. */
#include "analysis/flame.h"
#include "base/error.h"
#include "output/export/export.h"

/* Past this, the sums so far are written. Readers add up lines that have the same stack. */
#define FOLDED_BYTES_MAX (16U << 20)

/* Those before WEIGHT_TIME are of I/O. */
enum weight {
	WEIGHT_LATENCY,
	WEIGHT_BYTES,
	WEIGHT_COUNT,
	WEIGHT_TIME,
	WEIGHT_WAIT,
};

static const char *const weight_names[] = { "latency", "bytes", "count", "time", "wait" };

struct folded {
	struct exporter exporter;
	struct flame flame;
	enum weight weight;
	bool has_lines;
	u64 apart; /* calls that are on no thread's stack */
};

static void folded_flush(struct folded *folded)
{
	struct out *out = folded->exporter.view.out;
	u64 weight = 0;

	flame_sort_by_text(&folded->flame);
	for (struct flame_stack *stack = folded->flame.stacks, *next; stack; stack = next) {
		next = stack->hh.next;
		weight += stack->weight;
		if (next && !strcmp(next->text, stack->text))
			continue;
		out_string(out, stack->text);
		out_printf(out, " %llu\n", weight);
		folded->has_lines = true;
		weight = 0;
	}
	flame_deinit(&folded->flame);
}

static void folded_added(struct folded *folded, int err)
{
	if (err)
		folded->exporter.view.error = err;
	if (folded->flame.bytes > FOLDED_BYTES_MAX)
		folded_flush(folded);
}

static void folded_close(void *data, struct thread_node *thread, u64 end_ns,
			 const struct record_hit *call)
{
	struct folded *folded = data;
	u64 total_ns = end_ns - thread->top->start_ns;

	if (total_ns > thread->top->inner_ns)
		folded_added(folded, flame_add_call(&folded->flame, folded->exporter.context,
						    thread, total_ns - thread->top->inner_ns));
}

static void folded_instant(void *data, struct thread_node *thread, const struct record_hit *hit)
{
	((struct folded *)data)->apart += !!(hit->flags & HIT_KEYED);
}

static u64 io_weight(const struct iotrace_rec_io *io, enum weight weight)
{
	if (weight == WEIGHT_LATENCY)
		return io->flags & IOTRACE_IO_NO_START ? 0 : io->rec.time_ns - io_submit_ns(io);
	return weight == WEIGHT_BYTES ? io->bytes : weight == WEIGHT_COUNT;
}

static void folded_io(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	struct folded *folded = (struct folded *)exporter;
	u64 weight = io_weight(io, folded->weight);

	if (weight && !stream_is_covered(&exporter->source->stream, io))
		folded_added(folded,
			     flame_add_io(&folded->flame, exporter->context, io,
					  calltree_origin(&exporter->tree, io).call, weight, true));
}

static void folded_wait(struct exporter *exporter, const struct record_wait *wait)
{
	struct folded *folded = (struct folded *)exporter;

	if (folded->weight == WEIGHT_WAIT)
		folded_added(folded, flame_add_wait(&folded->flame, exporter->context,
						    &exporter->tree, wait));
}

static int folded_begin(struct exporter *exporter)
{
	struct folded *folded = (struct folded *)exporter;
	const struct reading *source = exporter->source;
	u32 flags = exporter->context->begin.flags;

	if (!exporter->spec->by && (flags & BEGIN_NO_DISKS))
		folded->weight = WEIGHT_TIME;
	if (folded->weight == WEIGHT_WAIT && !(flags & BEGIN_WAITS))
		return fail("%s has no waits to weigh; record with --waits", source->reader.name);
	if (folded->weight < WEIGHT_TIME && (flags & BEGIN_NO_DISKS))
		return fail("%s traced no disk, so it has no I/O to weigh; use --by time",
			    source->reader.name);
	if (folded->weight == WEIGHT_TIME && !(flags & BEGIN_TIMED))
		return fail(
			"%s traced no function, so it has no calls to weigh; record with --func or --span",
			source->reader.name);
	if (folded->weight == WEIGHT_TIME)
		exporter->tree.hooks = (struct slice_hooks){ folded, .close = folded_close,
							     .instant = folded_instant };
	return 0;
}

static int folded_end(struct exporter *exporter)
{
	const u64 *of_kind = exporter->source->stream.totals.of_kind;
	struct folded *folded = (struct folded *)exporter;

	folded_flush(folded);
	if (folded->apart)
		say("%llu left out, since matched spans and operations of AIO and io_uring are on no stack; 'report' has their times",
		    folded->apart);
	if (!folded->has_lines && folded->weight < WEIGHT_TIME &&
	    (of_kind[KIND_CALL] || of_kind[KIND_SPAN] || of_kind[KIND_FILE_OP]))
		say("there is no I/O to weigh, so there are no stacks; --by time weighs the calls");
	return exporter->view.error;
}

const char *folded_weight_name(size_t index)
{
	return index < ARRAY_SIZE(weight_names) ? weight_names[index] : NULL;
}

static int folded_init(struct exporter *exporter)
{
	struct folded *folded = (struct folded *)exporter;

	while (exporter->spec->by && strcmp(exporter->spec->by, weight_names[folded->weight]) != 0)
		if (++folded->weight == ARRAY_SIZE(weight_names))
			return fail_usage(
				"stacks cannot be weighed by '%s'; use latency, bytes, count, time or wait",
				exporter->spec->by);
	return export_file_open(&exporter->outfile, exporter->spec->output, exporter->source);
}

static void folded_deinit(struct exporter *exporter)
{
	struct folded *folded = (struct folded *)exporter;

	flame_deinit(&folded->flame);
}

const struct export_format export_folded = {
	.name = "folded",
	.size = sizeof(struct folded),
	.follows_calls = true,
	.weighs = true,
	.init = folded_init,
	.begin = folded_begin,
	.io = folded_io,
	.wait = folded_wait,
	.end = folded_end,
	.deinit = folded_deinit,
};
