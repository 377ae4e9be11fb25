// SPDX-License-Identifier: GPL-2.0
/* Only fields that are known here are copied, so what a newer release adds cannot slip through. */
#include <stdio.h>
#include <sys/random.h>
#include <xxhash.h>

#include "base/error.h"
#include "event/args.h"
#include "event/file_op.h"
#include "event/script_place.h"
#include "event/trigger.h"
#include "recording/redact.h"

#define REDACTED "[redacted]"

int redactor_init(struct redactor *redactor)
{
	if (getrandom(&redactor->seed, sizeof(redactor->seed), 0) != sizeof(redactor->seed))
		return fail("--redact got no random number: %m; allow getrandom(2)");
	return 0;
}

/* The first slash that is not part of C++'s operator/, or NULL. */
static const char *first_slash(const char *line, const char *end)
{
	const size_t len = strlen("operator");

	for (const char *at = line; at < end; at++)
		if (*at == '/' && (at < line + len || memcmp(at - len, "operator", len) != 0 ||
				   (at + 1 < end && !strchr("=(<+ ", at[1]))))
			return at;
	return NULL;
}

/* A folder's name may hold spaces, so all from the first slash's word to the last slash goes. */
static char *put_without_folders(char *to, const char *line, const char *end)
{
	const char *start = first_slash(line, end), *rest;

	if (!start)
		return mempcpy(to, line, end - line);
	rest = (const char *)memrchr(line, '/', end - line) + 1;
	while (start > line && !strchr(" ([@", start[-1]))
		start--;
	return mempcpy(mempcpy(to, line, start - line), rest, end - rest);
}

/* A link of a wait's chain, "COMM[PID] FUNCTION", has no folder even if it is jbd2/sda1-8's. */
static bool is_chain_link(const char *line, const char *end)
{
	const char *bracket = memrchr(line, '[', end - line);
	const char *at;

	if (!bracket || *line == '/' || bracket - line >= IOTRACE_COMM_SIZE)
		return false;
	at = bracket + 1 + strspn(bracket + 1, "0123456789");
	return at > bracket + 1 && !strncmp(at, "] ", 2) && !memchr(at, '/', end - at);
}

/* Names of code, a line each. Lua names a chunk that has no file by quoting its source. */
static char *put_code_names(char *to, const char *text)
{
	while (*text) {
		const char *end = strchrnul(text, '\n');
		const char *quote = memchr(text, '"', end - text);

		if (!quote && is_chain_link(text, end))
			to = mempcpy(to, text, end - text);
		else
			to = put_without_folders(to, text, quote ?: end);
		if (quote) {
			const char *last = memrchr(text, '"', end - text);

			*to++ = '"';
			if (last > quote)
				to = put_without_folders(to, last, end);
		}
		if (*end)
			*to++ = *end++;
		text = end;
	}
	*to = '\0';
	return to + 1;
}

static void *redact_args(struct record_hit *to, const struct record_hit *hit)
{
	struct args args = args_of(hit);
	char text[ARG_TEXT_MAX + 1];
	u8 *at = (u8 *)to + hit_args_offset(hit);
	struct arg arg;

	memset(to->args, 0, sizeof(*to) - offsetof(struct record_hit, args));
	while (args_next(&args, &arg)) {
		bool is_place = arg.role == ROLE_CALLER || arg.role == ROLE_RETURN_AT;

		if (arg.kind == ARG_UNKNOWN) {
			at = arg_put_unknown(at, arg.role);
		} else if (!arg.text) {
			at = arg_put_number(at, arg.role, arg.kind, arg.number);
		} else if ((arg.kind == ARG_STRING || arg.role == ROLE_LOCAL ||
			    strchr(arg.text, '{')) &&
			   !is_place) {
			/* A structure or a table may hold text too. */
			at = arg_put_text(at, arg.role, arg.kind, REDACTED);
		} else {
			put_code_names(text, arg.text);
			at = arg_put_text(at, arg.role, arg.kind, text);
		}
	}
	return at;
}

static void *redact_fact(struct record_fact *to, const struct record_fact *fact)
{
	static const char *const private[] = { "--path ",      "--cgroup ", "--disk ",
					       "--container ", "--where ",  "--frame " };

	if (fact->key == FACT_HOST || fact->key == FACT_ARGUMENT || fact->key >= FACT_COUNT)
		return NULL;
	for (size_t i = 0; fact->key == FACT_FILTER && i < ARRAY_SIZE(private); i++)
		if (!strncmp(fact->text, private[i], strlen(private[i])))
			return stpcpy(stpcpy(to->text, private[i]), REDACTED) + 1;
	return stpcpy(to->text, fact->text) + 1;
}

/* The numbers keep files, and cgroups, apart. */
static char *put_stand_in(char *path, const char *kind, u64 number)
{
	if (!*path || !strcmp(path, "/"))
		return path + strlen(path) + 1;
	return path + sprintf(path, "/%s-%llx", kind, number) + 1;
}

/* Equal names get equal stand-ins, so that containers and pods stay apart. */
static void replace_name(const struct redactor *redactor, char *name, size_t size, const char *kind)
{
	u64 number = XXH3_64bits_withSeed(name, strlen(name), redactor->seed) >> 16;
	bool known = *name;

	memset(name, 0, size);
	if (known)
		snprintf(name, size, "%s%012llx", kind, number);
}

static void redact_container(const struct redactor *redactor, struct record_container *container)
{
	size_t len = strlen(container->runtime);

	memset(container->runtime + len, 0, sizeof(container->runtime) - len);
	replace_name(redactor, container->id, sizeof(container->id), "");
	replace_name(redactor, container->name, sizeof(container->name), "container-");
	replace_name(redactor, container->pod, sizeof(container->pod), "pod-");
	replace_name(redactor, container->pod_namespace, sizeof(container->pod_namespace),
		     "namespace-");
}

static void redact_trigger(struct record_trigger *trigger)
{
	trigger_set_text(trigger->event, sizeof(trigger->event), REDACTED);
	memset(trigger->culprit, 0, sizeof(trigger->culprit));
	memset(trigger->verdict, 0, sizeof(trigger->verdict));
}

/* These two kinds of ID are made from what they name. */
static void redact_id_field(const struct redactor *redactor, struct iotrace_rec *rec, size_t size,
			    struct id_field field)
{
	u64 id = record_id(rec, size, field);

	if (id && (field.space == IDS_FILE || field.space == IDS_NAME))
		*(u64 *)((char *)rec + field.offset) =
			XXH3_64bits_withSeed(&id, sizeof(id), redactor->seed) ?: 1;
}

/*
 * @to has a copy of what is understood of @from, up to @end. This mends its text, and returns
 * its new end, or NULL to leave it out.
 */
static void *redact_text(struct redactor *redactor, void *to, void *end, const void *from)
{
	struct iotrace_rec_cgroup *cgroup = to;
	struct iotrace_rec_file *file = to;
	struct record_end *totals = to;

	switch (record_kind(from)) {
	case KIND_USDT:
	case KIND_ENTER:
	case KIND_CALL:
	case KIND_SPAN:
	case KIND_FILE_OP:
		/* An operation loses its container's path. */
		return hit_file_op(from) ? &((struct record_file_op *)to)->container_file :
					   redact_args(to, from);
	case KIND_NOTE:
		return stpcpy(((struct iotrace_rec_note *)to)->text, REDACTED) + 1;
	case KIND_FACT:
		return redact_fact(to, from);
	case KIND_FILE:
		return put_stand_in(file->path, "file", file->id >> 16);
	case KIND_CGROUP:
		return put_stand_in(cgroup->path, "cgroup", cgroup->id);
	case KIND_NAME:
		return put_code_names(((struct record_name *)to)->text,
				      ((const struct record_name *)from)->text);
	case KIND_DEVICE:
		/* Installers name a volume group after the host. */
		memset(((struct record_device *)to)->alias, 0, DEVICE_ALIAS_SIZE);
		return end;
	case KIND_DISK:
		/* The format gives its name a fixed size. */
		memset(end, 0, IOTRACE_DISK_NAME_SIZE);
		return (struct iotrace_rec_disk *)to + 1;
	case KIND_BEGIN:
		((struct record_begin *)to)->flags |= BEGIN_REDACTED;
		return end;
	case KIND_END:
		totals->events -= redactor->left_out;
		totals->filtered += redactor->left_out;
		return end;
	case KIND_CONTAINER:
		redact_container(redactor, to);
		return end;
	case KIND_TRIGGER:
		redact_trigger(to);
		return end;
	case KIND_FIRST_OPAQUE ... KIND_UNKNOWN:
		redactor->left_out += record_is_event(from);
		return NULL;
	case KIND_IO:
	case KIND_SUBMIT:
	case KIND_WAITING:
		if (io_has_origin(from))
			((struct iotrace_rec_io_origin *)to)->origin.container_file = 0;
		if (io_script(from) && *io_script(from)->request)
			return stpcpy((char *)to + (io_script(from)->request - (const char *)from),
				      REDACTED) +
			       1;
		return end;
	case KIND_DROP:
	case KIND_RESUME:
	case KIND_RENAME:
	case KIND_WAIT:
	case KIND_STALL:
	case KIND_DIRTY:
	case KIND_CANCEL:
	case KIND_CLOCK:
	case KIND_OLDER:
	case KIND_LOST:
	case KIND_FORK:
	case KIND_SINCE:
		break;
	}
	return end;
}

const struct iotrace_rec *redact(struct redactor *redactor, const struct iotrace_rec *rec)
{
	const struct kind_info *kind = kind_info(rec);
	struct iotrace_rec *to = &redactor->space.rec;
	size_t size = record_measure(rec);
	void *end = mempcpy(&redactor->space, rec, size);

	redact_id_field(redactor, to, size, kind->names);
	for (size_t i = 0; i < record_nr_uses(rec); i++)
		redact_id_field(redactor, to, size, record_use(kind, i));
	end = redact_text(redactor, &redactor->space, end, rec);
	if (!end)
		return NULL;
	record_close(to, end);
	return to;
}
