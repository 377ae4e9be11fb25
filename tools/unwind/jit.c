// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "sys/identity.h"
#include "unwind/hotspot.h"
#include "unwind/jit.h"
#include "unwind/jit_file.h"
#include "unwind/locate.h"
#include "unwind/runtime.h"

#define JITS_MAX       1024
#define JITS_BYTES_MAX (256U << 20)
#define MESSAGES_MAX   8
#define HOTSPOT_TRIES  3
/* A file's times and a process's start are each known only to a tick of the kernel's clock. */
#define TICKS_NS (20 * NSEC_PER_MSEC)

#define UNNAMED_FRAME "[unnamed JIT code]"
#define NO_MAP	      "has no perf map"

struct jit {
	u32 key; /* the PID */
	UT_hash_handle hh;
	u64 serial; /* of its address space */
	u64 batch;  /* in which it was last looked at */
	const struct runtime *runtime;
	struct identity identity; /* zeroed if it was never seen alive */
	bool is_alive, was_told, has_pointer_flag;
	const char *lack; /* why it has no perf map, or NULL */
	struct jit_file map, dump;
	struct hotspot *hotspot;
	unsigned int hotspot_tries;
};

static void jit_destroy(struct jit *jit)
{
	jit_file_deinit(&jit->map);
	jit_file_deinit(&jit->dump);
	hotspot_destroy(jit->hotspot);
	free(jit);
}

static size_t jit_bytes(const struct jit *jit)
{
	return jit->map.code.bytes + jit->dump.code.bytes + hotspot_bytes(jit->hotspot);
}

static void jits_forget(struct jits *jits, struct jit *jit)
{
	table_remove(jits->table, jit);
	jit_destroy(jit);
}

static void jits_trim(struct jits *jits)
{
	size_t bytes = 0;

	for (const struct jit *at = jits->table; at; at = at->hh.next)
		bytes += jit_bytes(at);
	while (jits->table && (bytes > JITS_BYTES_MAX || HASH_COUNT(jits->table) > JITS_MAX)) {
		bytes -= jit_bytes(jits->table);
		jits_forget(jits, jits->table);
	}
}

void jits_prepare(struct jits *jits)
{
	jits->batch++;
}

void jits_deinit(struct jits *jits)
{
	table_clear(jits->table, jit_destroy);
}

/*
 * Finds the root that has the process's files, and who may have written them. If it has gone, its
 * nearest ancestor stands in. That leaves its own PID unknown, unless both are the host's.
 */
static bool jit_open_root(const struct jit *jit, const struct jit_frame *frame,
			  struct fs_root *root, struct identity *owner)
{
	const u32 *ancestors = frame->space->ancestors;

	*owner = jit->identity;
	if (jit->is_alive)
		return fs_root_init(root, jit->key) || fs_root_init(root, frame->tid);
	for (size_t i = 0; i < ANCESTORS_MAX && ancestors[i]; i++) {
		struct identity ancestor;

		if (!identity_read(ancestors[i], &ancestor) || ancestor.start_ns > frame->time_ns ||
		    !fs_root_init(root, ancestors[i]))
			continue;
		if (!owner->own_pid)
			*owner = (struct identity){ .own_pid = ancestor.is_nested ? 0 : jit->key,
						    .uid = ancestor.uid };
		return true;
	}
	return owner->own_pid && !owner->is_nested && fs_root_init(root, 0);
}

/*
 * Anyone can make a file in /tmp, and an earlier process may have left one. Returns what is wrong
 * with @path, or NULL if it has been read.
 */
static const char *jit_read_file(struct jit *jit, const struct jit_frame *frame,
				 enum jit_format format, const struct fs_root *root,
				 const struct identity *owner, const char *path)
{
	u64 start_ns = max_u64(owner->start_ns, frame->space->born_ns);
	bool is_snapshot = format == JIT_PERF_MAP && jit->runtime && jit->runtime->is_hotspot;
	struct jit_file *file = format == JIT_DUMP ? &jit->dump : &jit->map;
	int fd = fs_root_open_regular(root, path);
	const char *fault = NULL;
	char real[PATH_MAX];
	struct stat status;

	if (fd < 0)
		return file->size && !file->is_refused ? NULL : NO_MAP;
	fs_root_path_of(root, fd, real);
	if (fstat(fd, &status) || strcmp(basename(real), basename(path)) != 0)
		fault = "has a link in place of its perf map";
	else if (status.st_uid && status.st_uid != owner->uid)
		fault = "has only a perf map that belongs to another user";
	else if (!file->size && monotonic_of(&status.st_mtim) + TICKS_NS < start_ns)
		fault = "has only the perf map of an earlier process";
	else
		jit_file_read(file, format, fd, is_snapshot, frame->time_ns);
	close(fd);
	return fault ?: file->is_refused ? "has a perf map that is too large" : NULL;
}

/* A process maps its jitdump file, so that a tracer can find it. */
static bool is_dump(const char *path)
{
	const char *name = basename(path);

	return !strncmp(name, "jit-", strlen("jit-")) &&
	       !strcmp(name + strlen("jit-") + strspn(name + strlen("jit-"), "0123456789"),
		       ".dump");
}

static void jit_read_files(struct jit *jit, const struct jit_frame *frame,
			   const struct origin *dump)
{
	struct identity owner;
	struct fs_root root;
	char path[32];

	jit->lack = jit->map.size ? jit->lack : "ended before its perf map was found";
	if (!jit_open_root(jit, frame, &root, &owner))
		return;
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", owner.own_pid);
	if (owner.own_pid)
		jit->lack = jit_read_file(jit, frame, JIT_PERF_MAP, &root, &owner, path);
	if (dump)
		jit_read_file(jit, frame, JIT_DUMP, &root, &owner,
			      dump->from_proc ? fs_root_strip(&root, dump->path) : dump->path);
	fs_root_deinit(&root);
}

static void jit_attach_hotspot(struct jit *jit, const struct jit_frame *frame,
			       const struct origin *library)
{
	struct elf_file *file;
	struct fs_root root;
	int fd;

	jit->hotspot_tries++;
	jit->has_pointer_flag = identity_has_word(jit->key, "-XX:+PreserveFramePointer") &&
				!identity_has_word(jit->key, "-XX:-PreserveFramePointer");
	fd = locate_file(frame->self, frame->space, frame->tid, library, &root);
	if (fd < 0)
		return;
	if (!elf_file_adopt(&root, fd, library->path, &file)) {
		jit->hotspot = hotspot_create(jit->key, file, &library->map);
		elf_file_close(file);
	}
	fs_root_deinit(&root);
}

/* All the stacks of a batch have been taken by now, so one look serves them all. */
static void jit_refresh(struct jit *jit, const struct jit_frame *frame)
{
	const struct origin *library = NULL, *dump = NULL;
	const struct address_space *space = frame->space;
	struct identity now;

	for (size_t i = 0; i < space->count; i++) {
		const struct origin *origin = space->mappings[i].origin;
		const struct runtime *runtime = runtime_of_file(origin->path);

		jit->runtime = runtime ?: jit->runtime;
		library = runtime && runtime->is_hotspot ? origin : library;
		dump = is_dump(origin->path) ? origin : dump;
	}
	jit->is_alive = identity_read(jit->key, &now) && now.start_ns <= frame->time_ns;
	if (jit->is_alive)
		jit->identity = now;
	if (library && jit->is_alive && !jit->hotspot && jit->hotspot_tries < HOTSPOT_TRIES)
		jit_attach_hotspot(jit, frame, library);
	if (jit->hotspot)
		hotspot_refresh(jit->hotspot, jit->is_alive);
	jit_read_files(jit, frame, dump);
}

static struct jit *jits_get(struct jits *jits, const struct jit_frame *frame)
{
	struct jit *jit = table_find(jits->table, frame->space->key);

	if (jit && jit->serial != frame->space->serial) {
		jits_forget(jits, jit);
		jit = NULL;
	}
	if (jit && jit->batch == jits->batch)
		return jit;
	if (jit)
		table_remove(jits->table, jit);
	else
		jit = calloc(1, sizeof(*jit));
	if (!jit)
		return NULL;
	jit->key = frame->space->key;
	jit->serial = frame->space->serial;
	jit->batch = jits->batch;
	jits_trim(jits);
	if (!table_add(jits->table, jit)) {
		jit_destroy(jit);
		return NULL;
	}
	jit_refresh(jit, frame);
	return jit;
}

/* A map that is added to has the latest code at once, while a jitdump file may be buffered. */
static const char *jit_name(struct jit *jit, const struct jit_frame *frame, u64 address)
{
	const char *mapped = jit_code_find(&jit->map.code, address, frame->time_ns);
	const char *dumped = jit_code_find(&jit->dump.code, address, frame->time_ns);

	return jit->runtime && jit->runtime->is_hotspot ? dumped ?: mapped : mapped ?: dumped;
}

static bool jits_may_tell(struct jits *jits, struct jit *jit)
{
	if (jit->was_told || jits->told == MESSAGES_MAX)
		return false;
	jit->was_told = true;
	jits->told++;
	return true;
}

/* A child that has only forked has made no code, and so needs no map. */
static void jits_tell(struct jits *jits, struct jit *jit, const struct jit_frame *frame,
		      const char *name)
{
	const char *interpreter = jit->runtime->interpreter, *lack = jit->lack;
	const char *shown = frame->location && frame->location->is_named ? frame->location->text :
									   name;

	if (interpreter && shown && strstr(shown, interpreter))
		lack = lack ?: "has a perf map without its interpreted functions";
	else if (shown)
		return;
	if (jit->runtime->is_hotspot)
		lack = jit->is_alive && !jit->hotspot ?
			       "is a JVM whose memory cannot be read" :
			       "dropped code, or ended, before it was read";
	if (!lack || frame->space->is_forked || !jits_may_tell(jits, jit))
		return;
	say("process %u %s, so frames of its %s code have no names; %s", jit->key, lack,
	    jit->runtime->language, jit->runtime->remedy);
}

/* To follow what is no frame pointer would leave callers out, with no sign of it. */
static bool jit_keeps_pointer(const struct jit *jit, const struct jit_frame *frame,
			      const char *name)
{
	if (!jit->runtime)
		return false;
	if (jit->runtime->is_hotspot)
		return !frame->origin &&
		       (jit->has_pointer_flag || (name && !strcmp(name, "Interpreter")));
	/* V8 has code that was made ahead of time in its own file, and .NET in files that are not ELF. */
	return name || !frame->origin || !frame->binary->nr_segments ||
	       runtime_of_file(frame->origin->path);
}

static bool add_frame(const struct jit *jit, const struct jit_frame *frame, const char *name,
		      struct lines *lines)
{
	struct lines own;

	if (frame->location && (frame->location->is_named || !name))
		return lines_append(lines, frame->location->text, frame->location->len);
	own.len = 0;
	if (name)
		runtime_add_frame(jit->runtime, &own, name);
	else
		lines_add(&own, UNNAMED_FRAME);
	return lines_append(lines, own.text, own.len);
}

int jits_step(struct jits *jits, const struct jit_frame *frame, struct lines *lines,
	      enum step *step)
{
	struct jit *jit = jits_get(jits, frame);
	const char *name;
	bool has_pointer;

	if (!jit)
		return fail_memory();
	*step = jit->hotspot && !frame->origin ?
			hotspot_step(jit->hotspot, frame->state, frame->at_call, lines) :
			STEP_NO_CODE;
	if (*step != STEP_NO_CODE) {
		/* No perf map names these. */
		if (hotspot_has_lacked_name(jit->hotspot) && jits_may_tell(jits, jit))
			say("process %u ended, or dropped a class, before it was read, so some of its interpreted Java methods have no names; keep it running for a few seconds longer",
			    jit->key);
		return 0;
	}
	name = jit_name(jit, frame,
			frame->state->registers[stack_cpu.program_counter] - frame->at_call);
	if (name && !jit->runtime)
		jit->runtime = runtime_of_name(name);
	if (!name && !frame->origin && !jit->runtime)
		return 0;
	has_pointer = jit_keeps_pointer(jit, frame, name);
	if (jit->runtime && (has_pointer || !frame->origin))
		jits_tell(jits, jit, frame, name);
	if (!add_frame(jit, frame, name, lines))
		*step = STEP_TOO_DEEP;
	else if (has_pointer)
		*step = unwinding_follow_pointer(frame->state);
	else
		*step = frame->origin ? STEP_NO_RULES : STEP_NO_POINTER;
	return 0;
}
