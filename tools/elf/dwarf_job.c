// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/debug.h"
#include "elf/dwarf_job.h"
#include "elf/worker.h"
#include "elf/reference.h"
#include "elf/sections.h"

#define DEPTH_MAX 64

/* Only the worker touches it, so a file that shrinks cannot crash the tool. */
struct mapping {
	void *start;
	size_t size;
};

/* For the .dwo file at one of its places, or with SPLIT_PLACES for the package. */
struct split_request {
	struct split_path path;
	unsigned int place;
};

_Static_assert(sizeof(struct split_request) <= WORKER_REQUEST_MAX, "a request is one message");

struct job {
	const struct elf_file *file;
	struct mapping own, shared;
	dwarf_job_fn run;
	const void *input;
};

/* libelf writes to the header of a section that it uncompresses. */
static struct mapping map_file(const struct elf_file *file)
{
	void *start = file ? mmap(NULL, file->size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_NORESERVE, file->fd, 0) :
			     MAP_FAILED;

	return start == MAP_FAILED ? (struct mapping){ 0 } : (struct mapping){ start, file->size };
}

static Dwarf *open_mapping(struct mapping mapping)
{
	Elf *elf = sections_open_memory(mapping.start, mapping.size);

	return elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
}

static void serve(const void *input, void *result)
{
	const struct job *job = input;
	Dwarf *dwarf = open_mapping(job->own), *shared = open_mapping(job->shared);

	if (dwarf && shared)
		dwarf_setalt(dwarf, shared);
	if (dwarf)
		job->run(dwarf, job->input, result);
}

static struct elf_file *open_split(const void *input, void *data)
{
	const struct elf_file *file = ((const struct job *)input)->file;
	struct split_request *request = data;
	struct split_path *path = &request->path;
	char beside[PATH_MAX];

	if (request->place >= SPLIT_PLACES)
		return split_open_package(file);
	path->folder[sizeof(path->folder) - 1] = '\0';
	path->name[sizeof(path->name) - 1] = '\0';
	elf_debug_folder_of(file->root, file->fd, beside);
	return split_open_unit(file->root, beside, path, request->place);
}

static bool has_dwarf(const struct elf_file *file)
{
	return file && elf_file_section(file, ".debug_info");
}

int dwarf_job_run(struct elf_file *file, dwarf_job_fn run, const void *input, size_t size,
		  void **result)
{
	const struct elf_file *holder = has_dwarf(file) ? file : elf_debug_file(file);
	struct job job = { .file = file, .run = run, .input = input };
	struct elf_file *shared;
	int err;

	*result = NULL;
	if (!has_dwarf(holder))
		return 0;
	job.own = map_file(holder);
	if (!job.own.size)
		return fail("cannot map the debug data of '%s': %m", file->name);
	shared = elf_debug_open_shared(file, holder);
	job.shared = map_file(shared);
	elf_file_close(shared);
	err = worker_run_with_files(file->name, serve, open_split, &job, size, result);
	munmap(job.own.start, job.own.size);
	if (job.shared.size)
		munmap(job.shared.start, job.shared.size);
	return err;
}

const struct split *die_join_unit(Dwarf_Die *unit)
{
	struct split_request request = { 0 };
	struct split *split = NULL;

	if (!split_name(unit))
		return NULL;
	split_path_init(&request.path, unit);
	/* The package comes first. */
	for (unsigned int i = 0; !split && i <= SPLIT_PLACES; i++) {
		int fd;

		request.place = i ? i - 1 : SPLIT_PLACES;
		fd = worker_request_file(&request, sizeof(request));
		if (fd < 0)
			continue;
		split = split_create(unit, fd);
		close(fd);
	}
	if (split)
		*unit = split->die;
	return split;
}

void die_each_inside(Dwarf_Die *die, void (*each)(Dwarf_Die *die, void *data), void *data)
{
	Dwarf_Die path[DEPTH_MAX];
	int depth = dwarf_child(die, path) ? -1 : 0;

	while (depth >= 0) {
		each(&path[depth], data);
		if (depth + 1 < DEPTH_MAX && !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
}

static Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *to)
{
	return reference_inherit(die, name, to) ? to : NULL;
}

bool die_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(die_attribute(die, name, &attribute), &flag) && flag;
}

u64 die_number(Dwarf_Die *die, unsigned int name, u64 otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(die_attribute(die, name, &attribute), &number) ? otherwise : number;
}

int die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

const char *die_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(die_attribute(die, name, &attribute)) ?: "";
}

Dwarf_Die *die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *to)
{
	Dwarf_Attribute attribute;

	return reference_follow(die_attribute(die, name, &attribute), to) ? to : NULL;
}
