// SPDX-License-Identifier: GPL-2.0
/* The files of a uftrace.data folder, in version 4 of its format. */
#include <elf.h>
#include <fnmatch.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"
#include "output/export/uftrace.h"

/* Every process is a session, which gives it its name. They share one map. */
#define SESSION	    "696f747261636500"
#define MAP_FILE    ("sid-" SESSION ".map")
#define MODULE_NAME "iotrace-%03zu"

#define FEATURE_SESSIONS	 (1U << 1)
#define FEATURE_ARGUMENTS	 (1U << 3)
#define FEATURE_RESULTS		 (1U << 4)
#define FEATURE_RELATIVE_SYMBOLS (1U << 5)
#define FEATURE_STACK_LIMIT	 (1U << 6)

/* The parts of the file "info", which come in the order of their bits. */
#define INFO_PROGRAM (1U << 0)
#define INFO_COMMAND (1U << 3)
#define INFO_CPU     (1U << 4)
#define INFO_SYSTEM  (1U << 6)
#define INFO_TASKS   (1U << 7)
#define INFO_VALUES  (1U << 10)
#define INFO_DATE    (1U << 11)
#define INFO_PATTERN (1U << 12)
#define INFO_VERSION (1U << 13)

struct info_header {
	char magic[8];
	u32 version;
	u16 size;
	u8 byte_order;
	u8 word_size;
	u64 features;
	u64 parts;
	u16 stack_limit;
	u8 reserved[6];
};

struct folder {
	struct outfile *outfile;
	const struct uftrace_data *data;
	struct calltree *tree;
	u64 group; /* of the open file */
	u64 depth;
	u64 too_deep;
};

static bool is_own(const char *member)
{
	static const char *const patterns[] = {
		"info",	  "task.txt",	  "default.opts",	  "extern.dat",
		MAP_FILE, "+([0-9]).dat", "iotrace-+([0-9]).sym",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], member, FNM_EXTMATCH))
			return true;
	return false;
}

const struct folder_kind uftrace_folder_kind = { .mark = MAP_FILE, .is_own = is_own };

static void folder_end_group(struct folder *folder)
{
	u64 module = folder->group - UFTRACE_SYMBOLS;

	if (module < folder->data->nr_modules)
		out_printf(folder->outfile->out, "%016llx ? __sym_end\n",
			   folder->data->modules[module].size);
}

static int folder_begin_group(struct folder *folder, const struct sorted *first)
{
	struct thread_node *thread;

	folder_end_group(folder);
	folder->group = first->group;
	folder->depth = 0;
	if (folder->group >= UFTRACE_SYMBOLS)
		return outfile_add_member(folder->outfile, MODULE_NAME ".sym",
					  (size_t)(folder->group - UFTRACE_SYMBOLS));
	if (folder->group == UFTRACE_NOTES)
		return outfile_add_member(folder->outfile, "extern.dat");
	thread = table_find(folder->tree->threads, folder->group);
	if (thread)
		thread->first_ns = first->time_ns;
	return outfile_add_member(folder->outfile, "%d.dat", (int)folder->group);
}

static void folder_write_record(struct folder *folder, const struct sorted *item)
{
	u64 head[] = { item->time_ns, *(const u64 *)item->data };
	bool is_exit = head[1] & UFTRACE_EXIT;
	u64 depth;

	if (is_exit && !folder->depth)
		return;
	depth = is_exit ? --folder->depth : folder->depth++;
	if (depth > UFTRACE_DEPTH_MAX) {
		folder->too_deep += is_exit;
		return;
	}
	head[1] |= depth << UFTRACE_DEPTH_SHIFT;
	out_bytes(folder->outfile->out, head, sizeof(head));
	out_bytes(folder->outfile->out, item->data + sizeof(u64), item->size - sizeof(u64));
}

static int folder_write_item(void *data, const struct sorted *item)
{
	struct folder *folder = data;
	int err = item->group == folder->group ? 0 : folder_begin_group(folder, item);

	if (err)
		return err;
	if (item->group < UFTRACE_NOTES)
		folder_write_record(folder, item);
	else
		out_bytes(folder->outfile->out, item->data, item->size);
	return 0;
}

static void write_map(struct out *out, const struct uftrace_data *data)
{
	for (size_t i = 0; i < data->nr_modules; i++) {
		u64 start = (u64)(i + 1) << UFTRACE_MODULE_SHIFT;

		if (data->modules[i].size)
			out_printf(out, "%llx-%llx r-xp 00000000 00:00 0 /" MODULE_NAME "\n", start,
				   start + data->modules[i].size, i);
	}
	/* uftrace tells from this where the kernel's addresses begin. */
	out_string(out, "7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0 [stack]\n");
}

/* uftrace shows what follows a name's last slash. */
static void write_program(struct out *out, const struct thread_node *thread)
{
	char name[4 * IOTRACE_COMM_SIZE];

	escape_fit(name, sizeof(name), *thread->comm ? thread->comm : "unknown");
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = ':';
	out_string(out, name);
}

/* By process, and its leader first. */
static int compare_threads(const struct thread_node *a, const struct thread_node *b)
{
	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	return (b->key == b->pid) - (a->key == a->pid);
}

static void write_tasks(struct out *out, const struct calltree *tree)
{
	const struct thread_node *thread, *previous = NULL;

	for (thread = tree->threads; thread; previous = thread, thread = thread->hh.next) {
		if (!previous || previous->pid != thread->pid) {
			out_printf(out, "SESS timestamp=0.0 pid=%d sid=" SESSION " exename=\"",
				   (int)thread->pid);
			write_program(out, thread);
			out_string(out, "\"\n");
		}
		out_printf(out, "TASK timestamp=%llu.%09llu tid=%d pid=%d\n",
			   thread->first_ns / NSEC_PER_SEC, thread->first_ns % NSEC_PER_SEC,
			   (int)thread->key, (int)thread->pid);
	}
}

static void write_types(struct out *out, const struct uftrace_data *data, bool results)
{
	const char *separator = "";

	out_string(out, results ? "retspec:" : "argspec:");
	for (size_t i = 0; i < data->nr_modules; i++) {
		const char *types = data->modules[i].types;

		if (!data->modules[i].size || !*types || (results && types[1]))
			continue;
		out_printf(out, "%s*@" MODULE_NAME, separator, i);
		for (int at = 0; types[at]; at++) {
			out_printf(out, results ? ",retval" : ",arg%d", at + 1);
			out_printf(out, "/%c%s", types[at], types[at] == 's' ? "" : "64");
		}
		separator = ";";
	}
	out_string(out, "\n");
}

static void write_fact(struct out *out, const char *before, const char *text)
{
	char fitted[128];

	escape_fit(fitted, sizeof(fitted), text ?: "unknown");
	out_printf(out, "%s%s", before, fitted);
}

static void write_info(struct out *out, const struct folder *folder, const struct stream *stream)
{
	const struct context *context = &stream->context;
	const struct strings *command = &context->facts[FACT_ARGUMENT];
	u64 elapsed_ns = stream->totals.end_ns - context->begin.rec.time_ns;
	struct info_header header = {
		.magic = "Ftrace!",
		.version = 4,
		.size = sizeof(header),
		.byte_order = ELFDATA2LSB,
		.word_size = ELFCLASS64,
		.features = FEATURE_SESSIONS | FEATURE_ARGUMENTS | FEATURE_RESULTS |
			    FEATURE_RELATIVE_SYMBOLS | FEATURE_STACK_LIMIT,
		.parts = INFO_PROGRAM | INFO_COMMAND | INFO_CPU | INFO_SYSTEM | INFO_TASKS |
			 INFO_VALUES | INFO_DATE | INFO_PATTERN | INFO_VERSION,
		.stack_limit = UFTRACE_DEPTH_MAX + 1,
	};
	const struct thread_node *thread = folder->tree->threads;
	char date[NUMBER_SIZE + 1] = "unknown";

	out_bytes(out, &header, sizeof(header));
	write_fact(out, "exename:", command->count ? command->items[0] : "iotrace");
	out_string(out, "\ncmdline:iotracectl start");
	for (size_t i = 0; i < min_u64(command->count, 24); i++)
		write_fact(out, i ? " " : " -- ", command->items[i]);
	out_string(out, "\ncpuinfo:lines=1\ncpuinfo:desc=unknown\nosinfo:lines=3");
	write_fact(out, "\nosinfo:kernel=Linux ", context_fact(context, FACT_KERNEL));
	write_fact(out, "\nosinfo:hostname=", context_fact(context, FACT_HOST));
	out_printf(out, "\nosinfo:distro=unknown\ntaskinfo:lines=2\ntaskinfo:nr_tid=%u\n",
		   HASH_COUNT(folder->tree->threads));
	for (const char *before = "taskinfo:tids="; thread; thread = thread->hh.next, before = ",")
		out_printf(out, "%s%d", before, (int)thread->key);
	out_string(out, "\nargspec:lines=2\n");
	write_types(out, folder->data, false);
	write_types(out, folder->data, true);
	if (context->begin.wall_ns)
		*put_wall(date, context->begin.wall_ns, context->begin.utc_offset) = '\0';
	out_printf(out, "record_date:%s\nelapsed_time:%llu.%09llu sec\n", date,
		   elapsed_ns / NSEC_PER_SEC, elapsed_ns % NSEC_PER_SEC);
	out_string(out, "pattern_type:glob\nuftrace_version:iotracectl " IOTRACE_VERSION "\n");
}

int uftrace_folder_write(struct outfile *outfile, struct uftrace_data *data, struct calltree *tree,
			 const struct stream *stream)
{
	struct folder folder = { outfile, data, tree, .group = UINT64_MAX };
	int err = sorter_drain(&data->sorter, folder_write_item, &folder);

	if (err)
		return err;
	folder_end_group(&folder);
	if (folder.too_deep)
		say("%llu calls and marks were left out, since uftrace holds only %d levels",
		    folder.too_deep, UFTRACE_DEPTH_MAX + 1);
	HASH_SORT(tree->threads, compare_threads);

	err = outfile_add_member(outfile, MAP_FILE);
	if (!err)
		write_map(outfile->out, data);
	err = err ?: outfile_add_member(outfile, "task.txt");
	if (!err)
		write_tasks(outfile->out, tree);
	err = err ?: outfile_add_member(outfile, "info");
	if (!err)
		write_info(outfile->out, &folder, stream);
	/* Otherwise uftrace hides the notes that are outside every call. */
	err = err ?: outfile_add_member(outfile, "default.opts");
	if (!err)
		out_string(outfile->out, "--event-full\n");
	return err;
}
