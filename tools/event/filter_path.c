// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/error.h"
#include "base/table.h"
#include "base/units.h"
#include "event/filter_path.h"
#include "sys/root.h"

/* More than the context keeps. */
#define FILES_MAX (NAMES_BUDGET / NAME_OVERHEAD)
/* The rest are summed up at the end. */
#define TOLD_MAX 8

struct judged_file {
	u64 key;
	UT_hash_handle hh;
	u64 inode;	 /* or 0 */
	bool is_settled; /* it matches, whatever may be renamed or mounted */

	/* The last verdict, and for how long it holds. */
	bool matches, is_by_name;
	u64 generation, aliases_generation;
	u64 first_ns, last_ns;

	/* The last NAME that a container had for it, and how much of the two paths differs. */
	u64 container_file;
	size_t host_len, container_len;

	u64 missed, missed_bytes, missed_ns;
};

/* Stands for any verdict's generation. */
#define NOT_JUDGED UINT64_MAX

void path_filter_deinit(struct path_filter *filter)
{
	aliases_deinit(&filter->aliases);
	name_history_deinit(&filter->history);
	table_clear(filter->files, free);
}

static struct judged_file *path_filter_find(struct path_filter *filter, u64 id)
{
	if (!filter->last || filter->last->key != id)
		filter->last = table_find(filter->files, id);
	return filter->last;
}

/* Finds or makes it, as the newest. NULL for want of memory. */
static struct judged_file *path_filter_renew(struct path_filter *filter, u64 id)
{
	struct judged_file *file = table_find(filter->files, id);

	filter->last = NULL;
	if (!file && HASH_COUNT(filter->files) >= FILES_MAX)
		file = filter->files;
	if (file)
		table_remove(filter->files, file);
	else
		file = calloc(1, sizeof(*file));
	if (!file)
		return NULL;
	if (file->key != id)
		*file = (struct judged_file){ .key = id };
	file->generation = file->aliases_generation = NOT_JUDGED;
	if (table_add(filter->files, file))
		return file;
	free(file);
	return NULL;
}

static const char *file_path(struct context *context, u64 id)
{
	return context_content(context, IOTRACE_CONTENT_FILE, id, NULL);
}

static int path_filter_learn_file(struct path_filter *filter, const struct iotrace_rec_file *named)
{
	struct judged_file *file = named->id ? path_filter_renew(filter, named->id) : NULL;

	if (!file)
		return named->id ? fail_memory() : 0;
	file->inode = named->inode;
	if (filter->aliases.nr_links && !globs_match(filter->globs, named->path))
		file->is_settled |=
			aliases_match_link(&filter->aliases, named->dev, named->inode, named->path);
	return 0;
}

/* The files that are being followed are then matched by their IDs alone. */
static void path_filter_forget_renames(struct path_filter *filter)
{
	for (struct judged_file *file = filter->files; file; file = file->hh.next)
		file->is_settled |= file->matches && file->last_ns == UINT64_MAX;
	name_history_deinit(&filter->history);
}

int path_filter_learn(struct path_filter *filter, struct context *context,
		      const struct iotrace_rec *rec)
{
	const struct iotrace_rec_rename *rename = (const void *)rec;
	const struct judged_file *file;
	const char *from, *to;

	if (rec->type == IOTRACE_REC_FILE)
		return path_filter_learn_file(filter, (const void *)rec);
	from = file_path(context, rename->from);
	to = file_path(context, rename->to);
	if (filter->has_read_ahead || !from || !to)
		return 0;
	if (name_history_is_full(&filter->history))
		path_filter_forget_renames(filter);
	filter->generation++;
	file = path_filter_find(filter, rename->from);
	return name_history_add(&filter->history, rec->time_ns, from, to, file ? file->inode : 0);
}

/* A folder of the host's, and where a container sees it. */
struct translation {
	const struct path_filter *filter;
	const char *host, *container; /* or NULL */
	size_t host_len, container_len;
};

/* From a path of each, for one file. They end alike, from some folder on. */
static void translation_init(struct translation *by, const char *host, const char *container)
{
	size_t at = strlen(host), other = strlen(container);

	*by = (struct translation){ by->filter, host, container, at, other };
	while (at && other && host[--at] == container[--other]) {
		if (host[at] != '/')
			continue;
		by->host_len = at;
		by->container_len = other;
	}
}

static bool matches_translated(const struct translation *by, const char *path)
{
	char inside[NAME_TEXT_MAX + FILE_PATH_MAX + 1];

	if (!by->container || strncmp(path, by->host, by->host_len) != 0 ||
	    (path[by->host_len] && path[by->host_len] != '/'))
		return false;
	snprintf(inside, sizeof(inside), "%.*s%s", (int)by->container_len, by->container,
		 path + by->host_len);
	return globs_match(by->filter->globs, inside);
}

static bool matches_name(const struct path_filter *filter, const char *path)
{
	return globs_match(filter->globs, path) || aliases_match(&filter->aliases, path);
}

static bool matches_any_way(void *by, const char *path)
{
	return matches_name(((struct translation *)by)->filter, path) ||
	       matches_translated(by, path);
}

static void path_filter_judge(struct path_filter *filter, struct context *context,
			      struct judged_file *file, u64 time_ns)
{
	const char *path = file_path(context, file->key);
	struct translation by = { filter, path, context_name(context, file->container_file),
				  file->host_len, file->container_len };
	struct name_query query = { path, file->inode, time_ns, matches_any_way, &by, 0, 0 };

	file->matches = false;
	file->generation = NOT_JUDGED;
	if (!path)
		return;
	/* A damaged recording can give an ID to another text. */
	if (by.host_len > strlen(path))
		by.container = NULL;
	if (file->aliases_generation != filter->aliases.generation)
		file->is_by_name = matches_name(filter, path);
	file->matches = file->is_by_name || name_history_each(&filter->history, &query);
	file->first_ns = query.first_ns;
	file->last_ns = file->is_by_name ? UINT64_MAX : query.last_ns;
	file->generation = filter->generation;
	file->aliases_generation = filter->aliases.generation;
}

static bool path_filter_ask(struct path_filter *filter, struct context *context,
			    struct judged_file *file, u64 time_ns)
{
	if (!file->is_settled && (file->generation != filter->generation ||
				  file->aliases_generation != filter->aliases.generation ||
				  time_ns < file->first_ns || time_ns > file->last_ns))
		path_filter_judge(filter, context, file, time_ns);
	filter->has_matched |= file->is_settled || file->matches;
	return file->is_settled || file->matches;
}

static struct judged_file *path_filter_get(struct path_filter *filter, u64 id)
{
	return id ? path_filter_find(filter, id) ?: path_filter_renew(filter, id) : NULL;
}

bool path_filter_file(struct path_filter *filter, struct context *context, u64 id, u64 time_ns)
{
	struct judged_file *file = path_filter_get(filter, id);

	return file && path_filter_ask(filter, context, file, time_ns);
}

/* The row has a container's path for its own file only, but its owner sees the others alike. */
static void path_filter_translate(struct path_filter *filter, struct context *context, u64 own_file,
				  u64 container_file, struct judged_file *file)
{
	const char *host, *container, *path;
	struct translation by = { .filter = filter };

	if (!file || file->is_settled || !container_file || file->container_file == container_file)
		return;
	host = file_path(context, own_file);
	container = context_name(context, container_file);
	path = file_path(context, file->key);
	if (!host || !container || !path)
		return;
	translation_init(&by, host, container);
	file->is_settled |= matches_translated(&by, path);
	if (file->key != own_file)
		return;
	file->container_file = container_file;
	file->host_len = by.host_len;
	file->container_len = by.container_len;
	file->generation = NOT_JUDGED;
}

/* When its file had the name that the row gives. */
static u64 io_named_ns(const struct iotrace_rec_io *io)
{
	return io->flags & IOTRACE_IO_NO_START ? io->rec.time_ns : io_submit_ns(io);
}

bool path_filter_share(struct path_filter *filter, struct context *context,
		       const struct iotrace_rec_io *io, const struct iotrace_share *share)
{
	const char *content = context_content(context, share->content, 0, NULL);
	struct judged_file *file;

	if (content) {
		filter->has_matched |= globs_match(filter->globs, content);
		return globs_match(filter->globs, content);
	}
	file = path_filter_get(filter, share->file);
	if (share->cgroup == io->cgroup)
		path_filter_translate(filter, context, io_detail(io)->file,
				      io_origin(io)->container_file, file);
	return file && path_filter_ask(filter, context, file, io_named_ns(io));
}

bool path_filter_io(struct path_filter *filter, struct context *context,
		    const struct iotrace_rec_io *io)
{
	for (unsigned int i = 0; i < io_nr_shares(io); i++) {
		struct iotrace_share share = io_share(io, i);

		if (path_filter_share(filter, context, io, &share))
			return true;
	}
	return false;
}

bool path_filter_file_op(struct path_filter *filter, struct context *context,
			 const struct record_file_op *op)
{
	const u64 ids[] = { op->file, op->target },
		  times[] = { op->hit.start_ns, op->hit.rec.time_ns };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct judged_file *file = path_filter_get(filter, ids[i]);

		path_filter_translate(filter, context, op->file, file_op_container_file(op), file);
		if (file && path_filter_ask(filter, context, file, times[i]))
			return true;
	}
	return false;
}

bool path_filter_is_touched(struct path_filter *filter, struct context *context,
			    const struct iotrace_rec_rename *rename)
{
	const char *to = file_path(context, rename->to);

	for (size_t i = 0; to && i < filter->globs->count; i++)
		if (path_under(filter->globs->items[i], to))
			return true;
	return to && matches_name(filter, to);
}

void path_filter_count_missed(struct path_filter *filter, const struct iotrace_rec_io *io,
			      int count)
{
	for (unsigned int i = 0; i < io_nr_shares(io); i++) {
		struct iotrace_share share = io_share(io, i);
		struct judged_file *file = path_filter_find(filter, share.file);

		if (!file || (count < 0 && !file->missed))
			continue;
		file->missed += count;
		file->missed_bytes += (s64)count * share.bytes;
		if (count > 0)
			file->missed_ns = io_named_ns(io);
	}
}

u64 path_filter_missed(struct path_filter *filter, u64 id)
{
	const struct judged_file *file = path_filter_find(filter, id);

	return file ? file->missed : 0;
}

void path_filter_tell(struct path_filter *filter, struct context *context,
		      const struct iotrace_rec_rename *rename)
{
	struct judged_file *file = rename ? path_filter_find(filter, rename->from) : filter->files;
	u64 count = 0, bytes = 0;

	if (rename && filter->told >= TOLD_MAX)
		return;
	for (; file; file = rename ? NULL : file->hh.next) {
		if (!file->missed || !path_filter_ask(filter, context, file, file->missed_ns))
			continue;
		count += file->missed;
		bytes += file->missed_bytes;
		file->missed = file->missed_bytes = 0;
	}
	if (!count)
		return;
	filter->told++;
	if (rename)
		say("%s was renamed to %s; --path has left out %llu I/O%s, %s, under the old name. A replay of a recording in a file finds such I/O",
		    file_path(context, rename->from) ?: "?", file_path(context, rename->to) ?: "?",
		    count, count == 1 ? "" : "s", size_text(bytes).text);
	else
		say("--path has left out %llu I/O%s, %s, of files that got a matching name only later",
		    count, count == 1 ? "" : "s", size_text(bytes).text);
}
