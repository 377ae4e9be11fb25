// SPDX-License-Identifier: GPL-2.0
#include "capture/whence.h"

#include "event/frames.h"

static noinline int whence_name_both(struct stream *stream, const struct whence *whence, __u64 *id)
{
	char text[NAME_TEXT_MAX + 1];
	const char *user = shared_name_text(whence->stacks.user);

	return stream_put_name(stream, frames_join(text, whence->kernel, whence->is_deferred, user),
			       id);
}

int whence_name(struct stream *stream, const struct whence *whence, __u64 *function, __u64 *stack,
		__u64 *lua_stack)
{
	int err = whence->function ? stream_use_name(stream, whence->function) : 0;

	*function = whence->function ? whence->function->id : 0;
	if (!err)
		err = whence->kernel ? whence_name_both(stream, whence, stack) :
				       shared_name_use(stream, whence->stacks.user, stack);
	return err ?: shared_name_use(stream, whence->stacks.lua, lua_stack);
}

__flatten int whence_locate_io(struct resolver *resolver, struct iotrace_rec_io_origin *io,
			       const struct submitted *origin)
{
	struct iotrace_detail *detail = &io->detail;
	struct whence whence = { .is_deferred = detail->deferred };
	struct place *place;

	if (origin) {
		whence.function = origin->function;
		whence.stacks = origin->stacks;
	}
	if (detail->deferred)
		whence.stacks = deferred_use(&resolver->deferred, detail->deferred);
	if (detail->deferred || !io_has_submitter(&io->io))
		io_script_add(io, &whence.stacks.place);
	if (detail->place) {
		int err = places_get(&resolver->places, resolver->module, resolver->info->id,
				     detail->place, &place);

		if (err)
			return err;
		whence.kernel = place_frames(place);
	}
	return whence_name(resolver->stream, &whence, &detail->function, &detail->stack,
			   &detail->lua_stack);
}

int whence_defer(struct resolver *resolver, const struct iotrace_rec_ticket *rec)
{
	struct submitted *origin = submissions_find(&resolver->submissions, rec->ticket);
	int err = deferred_add(&resolver->deferred, rec->ticket, rec->tid,
			       origin ? &origin->stacks : NULL);

	submissions_forget(&resolver->submissions, rec->ticket);
	return err;
}

int whence_defer_stack(struct resolver *resolver, const struct iotrace_rec *stack)
{
	struct deferred_stacks *stacks = deferred_find(&resolver->deferred, stack_ticket(stack));
	struct shared_name *text = NULL;
	int err;

	if (!stacks)
		return 0;
	err = unwinder_unwind(resolver->unwinder, stack, stacks->tid, &text) ?:
		      deferred_set_user(&resolver->deferred, stacks, shared_name_text(text));
	shared_name_drop(text);
	return err;
}
