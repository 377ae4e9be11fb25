// SPDX-License-Identifier: GPL-2.0
#include "capture/file_names.h"

#include "sys/paths.h"

_Static_assert(FILE_PATH_MAX + 1 == PATH_MAX, "a FILE holds what paths_name() gives");

union file_space {
	struct iotrace_rec_file file;
	char bytes[sizeof(struct iotrace_rec_file) + FILE_PATH_MAX + 1];
};

/* The path ends at @end. Only the root folder's keeps a slash there. */
static int put_file(struct stream *stream, struct iotrace_rec_file *file, char *end)
{
	end -= end > file->path + 1 && end[-1] == '/';
	*end = '\0';
	record_close(&file->rec, end + 1);
	return stream_put(stream, &file->rec);
}

int file_names_put_file(struct stream *stream, const struct iotrace_rec_file *given)
{
	union file_space space;
	struct iotrace_rec_file *file = &space.file;

	*file = *given;
	*file->path = '\0';
	/* An overlay's inode is not that of the file in its upper layer. */
	if (*given->path && paths_name(given->dev, given->path, file->path))
		file->inode = 0;
	return put_file(stream, file, strchr(file->path, '\0'));
}

/* Adds the names of @typed at @end. A ".." stays, since what comes before it may be a link. */
static char *add_names(const char *path, char *end, const char *typed)
{
	for (size_t len; *(typed += strspn(typed, "/")); typed += len) {
		len = strcspn(typed, "/");
		if (len == 1 && *typed == '.')
			continue;
		if (end > path && end[-1] != '/')
			*end++ = '/';
		end = mempcpy(end, typed, len);
	}
	return end;
}

int file_names_put_path(struct stream *stream, const struct iotrace_rec_path *given)
{
	const char *folder = *given->path == '/' ?
				     "/" :
				     context_content(&stream->context, IOTRACE_CONTENT_FILE,
						     given->folder, NULL);
	union file_space space;
	struct iotrace_rec_file *file = &space.file;
	char *end;

	if (!folder || strlen(folder) + 1 + strlen(given->path) > FILE_PATH_MAX)
		folder = "";
	*file = (struct iotrace_rec_file){ .rec = given->rec, .id = given->id };
	file->rec.type = IOTRACE_REC_FILE;
	end = add_names(file->path, stpcpy(file->path, folder), given->path);
	return put_file(stream, file, end > file->path ? end : stpcpy(end, "."));
}
