// SPDX-License-Identifier: GPL-2.0
/* Only fields that are known here are copied, so what a newer release adds cannot slip through. */
#include <stdio.h>
#include <sys/random.h>
#include <xxhash.h>

#include "base/error.h"
#include "event/args.h"
#include "recording/redact.h"

#define REDACTED "[redacted]"

int redactor_init(struct redactor *redactor)
{
	if (getrandom(&redactor->seed, sizeof(redactor->seed), 0) != sizeof(redactor->seed))
		return fail("--redact got no random number: %m; allow getrandom(2)");
	return 0;
}

static u64 redact_id(const struct redactor *redactor, u64 id)
{
	return id ? XXH3_64bits_withSeed(&id, sizeof(id), redactor->seed) ?: 1 : 0;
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

/* Names of code, a line each. Lua names a chunk that has no file by quoting its source. */
static char *put_code_names(char *to, const char *text)
{
	while (*text) {
		const char *end = strchrnul(text, '\n');
		const char *quote = memchr(text, '"', end - text);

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

static void *redact_hit(const struct redactor *redactor, struct record_hit *to,
			const struct record_hit *hit)
{
	struct args args = args_of(hit);
	char text[ARG_TEXT_MAX + 1];
	u8 *at = to->args;
	struct arg arg;

	memcpy(to, hit, offsetof(struct record_hit, args));
	to->name = redact_id(redactor, hit->name);
	to->scope = redact_id(redactor, hit->scope);
	while (args_next(&args, &arg)) {
		bool is_place = arg.role == ROLE_CALLER || arg.role == ROLE_RETURN_AT;

		if (arg.kind == ARG_UNKNOWN) {
			at = arg_put_unknown(at, arg.role);
		} else if (!arg.text) {
			at = arg_put_number(at, arg.role, arg.kind, arg.number);
		} else if (arg.kind == ARG_STRING && !is_place) {
			at = arg_put_text(at, arg.role, arg.kind, REDACTED);
		} else {
			put_code_names(text, arg.text);
			at = arg_put_text(at, arg.role, arg.kind, text);
		}
	}
	return at;
}

static void *redact_io(const struct redactor *redactor, struct iotrace_rec_io_detail *to,
		       const struct iotrace_rec_io *io)
{
	struct iotrace_detail *detail = &to->detail;

	to->io = *io;
	if (!(io->flags & IOTRACE_IO_DETAIL))
		return detail;
	*detail = *io_detail(io);
	detail->file = redact_id(redactor, detail->file);
	detail->function = redact_id(redactor, detail->function);
	detail->stack = redact_id(redactor, detail->stack);
	detail->lua_stack = redact_id(redactor, detail->lua_stack);
	return to + 1;
}

static void *redact_fact(struct record_fact *to, const struct record_fact *fact)
{
	size_t flag = strcspn(fact->text, " ");

	if (fact->key == FACT_HOST || fact->key == FACT_ARGUMENT || fact->key >= FACT_COUNT)
		return NULL;
	*to = *fact;
	if (fact->key == FACT_FILTER &&
	    (!strncmp(fact->text, "--path ", 7) || !strncmp(fact->text, "--cgroup ", 9) ||
	     !strncmp(fact->text, "--disk ", 7)))
		return stpcpy(mempcpy(to->text, fact->text, flag), " " REDACTED) + 1;
	return stpcpy(to->text, fact->text) + 1;
}

/* The numbers keep files, and cgroups, apart. */
static char *put_stand_in(char *to, const char *path, const char *kind, u64 number)
{
	if (!*path || !strcmp(path, "/"))
		return stpcpy(to, path) + 1;
	return to + sprintf(to, "/%s-%llx", kind, number) + 1;
}

static void *redact_file(const struct redactor *redactor, struct iotrace_rec_file *to,
			 const struct iotrace_rec_file *file)
{
	*to = *file;
	to->id = redact_id(redactor, file->id);
	return put_stand_in(to->path, file->path, "file", to->id >> 16);
}

static void *redact_cgroup(struct iotrace_rec_cgroup *to, const struct iotrace_rec_cgroup *cgroup)
{
	*to = *cgroup;
	return put_stand_in(to->path, cgroup->path, "cgroup", cgroup->id);
}

static void *redact_name(const struct redactor *redactor, struct record_name *to,
			 const struct record_name *name)
{
	to->rec = name->rec;
	to->id = redact_id(redactor, name->id);
	return put_code_names(to->text, name->text);
}

/* Installers name a volume group after the host. */
static void *redact_device(struct record_device *to, const struct record_device *device)
{
	*to = *device;
	memset(to->alias, 0, sizeof(to->alias));
	return mempcpy(to->lower, device->lower, device->nr_lower * sizeof(device->lower[0]));
}

/* Of a record that has nothing to hide; 0 for any other. */
static size_t plain_size(unsigned int type)
{
	switch (type) {
	case IOTRACE_REC_DISK:
		return sizeof(struct iotrace_rec_disk);
	case IOTRACE_REC_FORK:
		return sizeof(struct iotrace_rec_fork);
	case IOTRACE_REC_DROP:
		return sizeof(struct iotrace_rec_drop);
	case RECORD_BEGIN:
		return sizeof(struct record_begin);
	case RECORD_LOST:
		return sizeof(struct record_lost);
	case RECORD_END:
		return sizeof(struct record_end);
	case RECORD_OLDER:
		return sizeof(struct record_older);
	case RECORD_SINCE:
		return sizeof(struct record_since);
	default:
		return 0;
	}
}

/* Returns the end of what it wrote, or NULL. */
static void *redact_into(const struct redactor *redactor, void *to, const void *from)
{
	const struct iotrace_rec *rec = from;
	size_t size;

	switch (rec->type) {
	case IOTRACE_REC_IO:
	case IOTRACE_REC_SUBMIT:
	case IOTRACE_REC_WAITING:
		return redact_io(redactor, to, from);
	case RECORD_USDT:
	case RECORD_ENTER:
	case RECORD_CALL:
		return redact_hit(redactor, to, from);
	case RECORD_FACT:
		return redact_fact(to, from);
	case IOTRACE_REC_FILE:
		return redact_file(redactor, to, from);
	case IOTRACE_REC_CGROUP:
		return redact_cgroup(to, from);
	case RECORD_NAME:
		return redact_name(redactor, to, from);
	case RECORD_DEVICE:
		return redact_device(to, from);
	case IOTRACE_REC_NOTE:
		to = mempcpy(to, from, offsetof(struct iotrace_rec_note, text));
		return stpcpy(to, REDACTED) + 1;
	default:
		size = min_u64(plain_size(rec->type), rec->size);
		return size ? mempcpy(to, from, size) : NULL;
	}
}

const struct iotrace_rec *redact(struct redactor *redactor, const struct iotrace_rec *rec)
{
	struct iotrace_rec *to = &redactor->space.rec;
	void *end = redact_into(redactor, &redactor->space, rec);

	if (!end)
		return NULL;
	record_close(to, end);
	if (to->type == RECORD_BEGIN)
		((struct record_begin *)&redactor->space)->flags |= BEGIN_REDACTED;
	return to;
}
