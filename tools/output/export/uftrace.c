// SPDX-License-Identifier: GPL-2.0
/* What has no duration of its own in a thread, such as an I/O, is a call that takes no time. */
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/escape.h"
#include "event/asides.h"
#include "output/export/uftrace.h"

/* uftrace formats a call's values, and reads a note, in 1024 bytes. */
#define TEXT_SIZE 640
#define NOTE_SIZE 1000
#define NAME_SIZE 1000
/* Past this many, all are forgotten, and get new addresses when they come again. */
#define SYMBOLS_MAX (1U << 17)

/* These two always exist, so any values have a module to fall back on. */
enum {
	MODULE_PLAIN,
	MODULE_STRING,
};

struct symbol {
	u64 key;
	u64 address;
	UT_hash_handle hh;
};

struct uftrace {
	struct exporter exporter;
	struct uftrace_data data;
	struct symbol *symbols;
};

/* A record without its time. Each value is padded to four bytes, and the whole to eight. */
struct record {
	u64 word;
	char values[TEXT_SIZE + UFTRACE_VALUES_MAX * 16];
	size_t len;
	size_t module;
};

static int check_threads(const struct exporter *exporter)
{
	if (!exporter->tree.forgot_thread)
		return 0;
	return fail(
		"%s has over %u threads, and uftrace keeps a file open for each; choose some with --pid or --comm",
		exporter->source->reader.name, CALLTREE_THREADS_MAX);
}

static void uftrace_add(struct uftrace *uftrace, u64 group, u64 time_ns, const void *data,
			size_t size)
{
	struct view *view = &uftrace->exporter.view;

	view->error = view->error ?: check_threads(&uftrace->exporter);
	view->error = view->error ?: sorter_add(&uftrace->data.sorter, group, time_ns, data, size);
}

/* uftrace unwinds its stack at the first of these, and takes the last for the table's end. */
static bool is_special(const char *name)
{
	static const char *const names[] = {
		"execl",     "execlp",	     "execle",	   "execv",	 "execve",
		"execvp",    "execvpe",	     "longjmp",	   "siglongjmp", "__longjmp_chk",
		"__sym_end", "__dynsym_end", "__func_end",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static u64 uftrace_address(struct uftrace *uftrace, const char *name, size_t module)
{
	u64 key = XXH3_64bits_withSeed(name, strlen(name), module);
	struct symbol *symbol = table_find(uftrace->symbols, key);
	u64 *offset = &uftrace->data.modules[module].size;
	char line[NAME_SIZE + 32], *end;

	if (symbol)
		return symbol->address;
	if (HASH_COUNT(uftrace->symbols) == SYMBOLS_MAX)
		table_clear(uftrace->symbols, free);
	symbol = calloc(1, sizeof(*symbol));
	if (symbol)
		symbol->key = key;
	if (!symbol || !table_add(uftrace->symbols, symbol)) {
		free(symbol);
		uftrace->exporter.view.error = fail_memory();
		return 0;
	}
	symbol->address = (u64)(module + 1) << UFTRACE_MODULE_SHIFT | *offset;
	end = line + snprintf(line, sizeof(line), "%016llx T ", *offset);
	end += escape_fit(end, NAME_SIZE, *name ? name : "?");
	if (is_special(name))
		*end++ = ' ';
	*end++ = '\n';
	uftrace_add(uftrace, UFTRACE_SYMBOLS + module, *offset, line, end - line);
	*offset += UFTRACE_SYMBOL_SIZE;
	return symbol->address;
}

static void record_init(struct record *record)
{
	record->len = 0;
	record->module = MODULE_PLAIN;
}

static void record_pad(struct record *record, size_t unit)
{
	while (record->len % unit)
		record->values[record->len++] = '\0';
}

static void record_add_text(struct record *record, const char *text, size_t size)
{
	char *at = record->values + record->len;
	u16 len = escape_fit(at + sizeof(len), size, text);

	memcpy(at, &len, sizeof(len));
	record->len += sizeof(len) + len;
	record_pad(record, sizeof(u32));
}

static void record_init_text(struct record *record, const char *text)
{
	record_init(record);
	record_add_text(record, text, TEXT_SIZE);
	record->module = MODULE_STRING;
}

/* Returns false if uftrace has no way to show them as they are. */
static bool list_types(const struct record_hit *hit, enum arg_role role, char *types,
		       size_t *strings)
{
	size_t count = 0, most = role == ROLE_RESULT ? 1 : UFTRACE_VALUES_MAX;
	struct args args = args_of(hit);
	struct arg arg;

	while (args_next_in(&args, role, &arg)) {
		if (count == most)
			return false;
		if (arg.kind == ARG_INT || (arg.kind == ARG_UINT && arg.number <= INT64_MAX))
			types[count++] = 'i';
		else if (arg.kind == ARG_UINT || arg.kind == ARG_HEX)
			types[count++] = 'x';
		else if (arg.kind == ARG_STRING)
			types[count++] = 's';
		else
			return false;
		*strings += arg.kind == ARG_STRING;
	}
	return true;
}

static void record_init_hit(struct record *record, struct uftrace_data *data,
			    const struct record_hit *hit, enum arg_role role)
{
	struct uftrace_module wanted = { 0 };
	struct args args = args_of(hit);
	size_t strings = 0;
	bool typed = list_types(hit, role, wanted.types, &strings);
	struct event_text words;
	struct arg arg;

	record_init(record);
	while (record->module < data->nr_modules &&
	       strcmp(data->modules[record->module].types, wanted.types) != 0)
		record->module++;
	if (!typed || record->module == UFTRACE_MODULES_MAX) {
		words.len = 0;
		record_init_text(record, event_text_args(&words, hit, role));
		return;
	}
	if (record->module == data->nr_modules)
		data->modules[data->nr_modules++] = wanted;
	while (args_next_in(&args, role, &arg)) {
		if (arg.kind == ARG_STRING) {
			record_add_text(record, arg.text, TEXT_SIZE / max_u64(strings, 1));
		} else {
			memcpy(record->values + record->len, &arg.number, sizeof(arg.number));
			record->len += sizeof(arg.number);
		}
	}
}

static void uftrace_record(struct uftrace *uftrace, u32 tid, u64 time_ns, const char *name,
			   u32 type, struct record *record)
{
	u64 address = uftrace_address(uftrace, name ?: "?", record->module);

	record_pad(record, sizeof(u64));
	record->word = address << UFTRACE_ADDRESS_SHIFT | UFTRACE_MAGIC | type |
		       (record->len ? UFTRACE_HAS_VALUES : 0);
	uftrace_add(uftrace, tid, time_ns, record, sizeof(record->word) + record->len);
}

static void uftrace_open(void *data, struct thread_node *thread, const struct record_hit *hit)
{
	struct uftrace *uftrace = data;
	struct record record;

	record_init_hit(&record, &uftrace->data, hit, ROLE_ARGUMENT);
	uftrace_record(uftrace, thread->key, thread->top->start_ns,
		       context_name(uftrace->exporter.context, hit->name), 0, &record);
}

static void uftrace_close(void *data, struct thread_node *thread, u64 end_ns,
			  const struct record_hit *call)
{
	struct uftrace *uftrace = data;
	struct record record;

	if (call && (call->end == CALL_RETURN || call->end == CALL_TAIL))
		record_init_hit(&record, &uftrace->data, call, ROLE_RESULT);
	else
		record_init_text(&record, call ? call_end_name(call->end) : "cut");
	uftrace_record(uftrace, thread->key, end_ns,
		       context_name(uftrace->exporter.context, thread->top->name), UFTRACE_EXIT,
		       &record);
}

static void uftrace_hit(void *data, struct thread_node *thread, const struct record_hit *hit)
{
	struct uftrace *uftrace = data;
	struct record record;
	struct event_text name;

	name.len = 0;
	event_text_hit_name(&name, uftrace->exporter.context, hit);
	if (record_ends_call(&hit->rec))
		event_text_add(&name, hit->end == CALL_ENTRY ? " [entry]" : " [end]");
	record_init_hit(&record, &uftrace->data, hit, ROLE_ARGUMENT);
	uftrace_record(uftrace, thread->key, hit->rec.time_ns, name.text, 0, &record);
	record_init_hit(&record, &uftrace->data, hit, ROLE_RESULT);
	uftrace_record(uftrace, thread->key, hit->rec.time_ns, name.text, UFTRACE_EXIT, &record);
}

static void uftrace_mark(struct uftrace *uftrace, u32 tid, u64 time_ns, const char *name,
			 const char *text, const char *result)
{
	struct record record;

	record_init_text(&record, text);
	uftrace_record(uftrace, tid, time_ns, name, 0, &record);
	if (result)
		record_init_text(&record, result);
	else
		record_init(&record);
	uftrace_record(uftrace, tid, time_ns, name, UFTRACE_EXIT, &record);
}

/* Sorting puts it inside the call that its thread was in when it began. */
static void uftrace_io(struct exporter *exporter, const struct iotrace_rec_io *io)
{
	struct uftrace *uftrace = (struct uftrace *)exporter;
	const struct iotrace_detail *detail = io_detail(io);
	struct origin origin = calltree_origin(&exporter->tree, io);
	bool timed = !(io->flags & IOTRACE_IO_NO_START);
	u64 time_ns = timed ? io->start_ns : io->rec.time_ns;
	const struct thread_node *thread;
	char latency[NUMBER_SIZE + 4];
	struct event_text words;

	if (io_is_beneath(io))
		return;
	export_name_process(exporter, io);
	words.len = 0;
	event_text_io(&words, uftrace->exporter.context, io);
	if (origin.call) {
		thread = calltree_thread(&exporter->tree, origin.tid, 0, NULL);
		time_ns = origin.time_ns;
	} else if (io_has_submitter(io)) {
		thread = calltree_thread(&exporter->tree, detail->submitter_tid,
					 detail->submitter_pid, detail->submitter_comm);
	} else {
		thread = calltree_thread(&exporter->tree, io->tid, io->pid,
					 io->flags & IOTRACE_IO_NO_OWNER ? NULL : io->comm);
	}
	if (io_has_submitter(io) && !(io->flags & IOTRACE_IO_NO_OWNER)) {
		event_text_add(&words, ", by ");
		event_text_owner(&words, io);
	}
	event_text_asides(&words, exporter->context, io);
	stpcpy(put_ms(latency, io->rec.time_ns - io->start_ns), " ms");
	if (thread)
		uftrace_mark(uftrace, thread->key, time_ns, "io", words.text,
			     timed ? latency : NULL);
}

/* uftrace's own notes have no thread and no depth, so a note on a thread is a mark. */
static void uftrace_remark(struct exporter *exporter, const struct iotrace_rec *rec,
			   const char *text)
{
	struct uftrace *uftrace = (struct uftrace *)exporter;
	char line[NOTE_SIZE + NUMBER_SIZE];
	u32 tid = note_tid(rec);
	size_t len;

	if (!text[strspn(text, " ")])
		return;
	if (tid) {
		if (calltree_thread(&exporter->tree, tid, 0, NULL))
			uftrace_mark(uftrace, tid, rec->time_ns, "note", text, NULL);
		return;
	}
	len = snprintf(line, sizeof(line), "%llu.%09llu ", rec->time_ns / NSEC_PER_SEC,
		       rec->time_ns % NSEC_PER_SEC);
	len += escape_fit(line + len, NOTE_SIZE, text);
	line[len++] = '\n';
	uftrace_add(uftrace, UFTRACE_NOTES, rec->time_ns, line, len);
}

static int uftrace_end(struct exporter *exporter)
{
	const struct stream *stream = &exporter->source->stream;
	struct uftrace *uftrace = (struct uftrace *)exporter;
	struct calltree *tree = &exporter->tree;
	int err;

	/* uftrace refuses a folder in which no thread has a record. */
	if (!tree->threads && calltree_thread(tree, 0, 0, NULL))
		uftrace_mark(uftrace, 0, stream->totals.end_ns, "note", "no events", NULL);
	err = exporter->view.error ?: tree->error ?: check_threads(exporter);
	return err ?: uftrace_folder_write(&exporter->outfile, &uftrace->data, tree, stream);
}

static int uftrace_init(struct exporter *exporter)
{
	struct uftrace *uftrace = (struct uftrace *)exporter;

	if (!exporter->spec->output || !*exporter->spec->output ||
	    !strcmp(exporter->spec->output, "-"))
		return fail_usage("uftrace's format is a folder; name one, as in -o uftrace.data");
	exporter->tree.hooks =
		(struct slice_hooks){ uftrace, uftrace_open, uftrace_close, uftrace_hit };
	uftrace->data.modules[MODULE_STRING].types[0] = 's';
	uftrace->data.nr_modules = MODULE_STRING + 1;
	return export_folder_open(&exporter->outfile, exporter->spec->output, exporter->source,
				  &uftrace_folder_kind);
}

static void uftrace_deinit(struct exporter *exporter)
{
	struct uftrace *uftrace = (struct uftrace *)exporter;

	sorter_deinit(&uftrace->data.sorter);
	table_clear(uftrace->symbols, free);
}

const struct export_format export_uftrace = {
	.name = "uftrace",
	.size = sizeof(struct uftrace),
	.folder = &uftrace_folder_kind,
	.follows_calls = true,
	.init = uftrace_init,
	.io = uftrace_io,
	.remark = uftrace_remark,
	.end = uftrace_end,
	.deinit = uftrace_deinit,
};
