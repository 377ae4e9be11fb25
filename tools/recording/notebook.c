// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/units.h"
#include "recording/notebook.h"
#include "recording/notes_file.h"
#include "sys/outfile.h"

#define LOCK_TRIES    400
#define LOCK_PAUSE_US 5000

int notebook_init(struct notebook *notebook, const char *path, const struct record_begin *begin)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	bool has_state = state && *state == '/';
	char *real = realpath(path, NULL);
	struct strings paths = { 0 };
	int err = 0;

	*notebook = (struct notebook){ .begin = *begin };
	snprintf(notebook->heading, sizeof(notebook->heading),
		 "# iotracectl view: notes on the recording %llu-%llu", begin->wall_ns,
		 begin->rec.time_ns);
	if (real && !stat(real, &notebook->recording))
		err = strings_add(&paths, "%s" NOTEBOOK_SUFFIX, real);
	if (!err && paths.count && (has_state || (home && *home == '/')))
		err = strings_add(&paths, "%s/%siotrace/%.128s.%llu-%llu" NOTEBOOK_SUFFIX,
				  has_state ? state : home, has_state ? "" : ".local/state/",
				  strrchr(real, '/') + 1, begin->wall_ns, begin->rec.time_ns);
	for (size_t i = 0; i < paths.count; i++)
		notebook->paths[i] = paths.items[i];
	free(paths.items);
	free(real);
	return err;
}

void notebook_deinit(struct notebook *notebook)
{
	for (size_t i = 0; i < NOTEBOOK_PLACES; i++)
		free(notebook->paths[i]);
	*notebook = (struct notebook){ 0 };
}

/* Opens a file that is not empty, and passes its heading. Close @text in either case. */
static int notebook_open(const struct notebook *notebook, const char *path, struct textfile *text)
{
	int ret = textfile_open(text, path) ?: textfile_next(text);

	if (ret < 0)
		return fail("cannot read %s: %s", path, error_text());
	/* Only its numbers count, since an editor may change its blanks. */
	if (!ret || *text->line != '#' || !strstr(text->line, strrchr(notebook->heading, ' ') + 1))
		return fail("%s does not begin with the line '%s'", path, notebook->heading);
	return 0;
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat first, second;

	return path && !stat(path, &first) && !stat(other, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int check_heading(const struct notebook *notebook, const char *path)
{
	struct textfile text;
	int err = notebook_open(notebook, path, &text);

	textfile_close(&text);
	return err;
}

bool notebook_has(const struct notebook *notebook, const char *path)
{
	for (size_t i = 0; i < NOTEBOOK_PLACES; i++)
		if (is_same_file(notebook->paths[i], path))
			return !check_heading(notebook, path);
	return false;
}

static bool notes_have_file(const struct notes *notes, const char *path)
{
	for (size_t i = 0; i < notes->nr_files; i++)
		if (is_same_file(path, notes->files[i].path))
			return true;
	return false;
}

static int read_plain(struct notes *notes, const char *path)
{
	struct log_file log;

	return notes_read(notes, path, &(struct notes_style){ .is_notebook = true }, &log);
}

void notebook_read(const struct notebook *notebook, struct notes *notes)
{
	for (size_t i = 0; i < NOTEBOOK_PLACES; i++) {
		const char *path = notebook->paths[i];
		struct stat st;

		if (!path || stat(path, &st) || !S_ISREG(st.st_mode) || !st.st_size ||
		    notes_have_file(notes, path))
			continue;
		if (check_heading(notebook, path))
			say("%s, so its notes are not shown; --notes shows those of any file",
			    error_text());
		else if (read_plain(notes, path))
			say("%s", error_text());
	}
}

u64 notebook_stamp(const struct notebook *notebook)
{
	u64 facts[NOTEBOOK_PLACES][4] = { { 0 } };
	struct stat st;

	for (size_t i = 0; i < NOTEBOOK_PLACES; i++)
		if (notebook->paths[i] && !stat(notebook->paths[i], &st))
			memcpy(facts[i],
			       (u64[]){ st.st_ino, st.st_size, st.st_mtim.tv_sec,
					st.st_mtim.tv_nsec },
			       sizeof(facts[i]));
	return XXH3_64bits(facts, sizeof(facts));
}

void notebook_put_line(const struct notebook *notebook, struct out *out, const struct jot *jot)
{
	u64 ns = jot->time_ns - min_u64(jot->time_ns, notebook->begin.rec.time_ns);

	/* Even no thread is given, or a text that begins with a unit or a number would be misread. */
	out_printf(out, "+%llu.%09llu [%u] ", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC, jot->tid);
	out_string(out, jot->text);
	out_string(out, "\n");
}

static void make_folders(const char *path)
{
	char *copy = strdupa(path);

	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
}

/* Another viewer may replace the file while this waits, and the lock is then on the wrong one. */
static int lock_file(const char *path, struct stat *st)
{
	for (int tries = 0; tries < LOCK_TRIES; tries++) {
		int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
		struct stat named;

		if (fd < 0)
			return fail("cannot write %s: %m", path);
		if (!flock(fd, LOCK_EX | LOCK_NB) && !fstat(fd, st) && !lstat(path, &named) &&
		    named.st_ino == st->st_ino && S_ISREG(st->st_mode))
			return fd;
		close(fd);
		usleep(LOCK_PAUSE_US);
	}
	return fail("cannot lock %s", path);
}

/* *@line is left alone if the file lacks @jot. */
static int find_line(const struct notebook *notebook, const char *path, const struct jot *jot,
		     u32 *line)
{
	struct notes notes = { 0 };
	int err = read_plain(&notes, path);

	if (!err)
		notes_begin(&notes, &notebook->begin);
	for (const struct note *note = notes.timed; !err && note < notes.timed + notes.nr_timed;
	     note++)
		if (note_time(note) == jot->time_ns && note->tid == jot->tid &&
		    !strcmp(note->text, jot->text))
			*line = note->line;
	notes_deinit(&notes);
	return err;
}

/* Copies the lines after the heading but for @gone's, and counts them. */
static int copy_lines(const struct notebook *notebook, const char *path, const struct jot *gone,
		      struct out *out, size_t *count)
{
	struct textfile text;
	u32 gone_line = 0;
	int ret = notebook_open(notebook, path, &text);

	if (!ret && gone)
		ret = find_line(notebook, path, gone, &gone_line);
	while (ret >= 0 && (ret = textfile_next(&text)) > 0) {
		if (text.in_cut_line) {
			ret = fail("%s:%u is too long a line to keep", path, text.number);
			break;
		}
		if (text.number == gone_line)
			continue;
		for (size_t at = 0; at < text.len; at += OUT_TEXT_MAX)
			out_bytes(out, text.line + at, min_u64(text.len - at, OUT_TEXT_MAX));
		out_string(out, "\n");
		*count += !!text.len;
	}
	textfile_close(&text);
	return ret;
}

static void sync_folder(const char *path)
{
	int fd = open(dirname(strdupa(path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

/* @old is the locked file's. A new file is for those who can read the recording. */
static int notebook_rewrite(const struct notebook *notebook, enum notebook_place place,
			    const struct stat *old, const struct jot *gone, const struct jot *added)
{
	const struct stat *like = old->st_size || place ? old : &notebook->recording;
	const char *path = notebook->paths[place];
	struct outfile file = { 0 };
	size_t count = !!added;
	int err = outfile_open_replacement(&file, path, (like->st_mode & 0666) | 0600);

	if (!err)
		out_printf(file.out, "%s\n", notebook->heading);
	if (!err && old->st_size)
		err = copy_lines(notebook, path, gone, file.out, &count);
	if (err || !count)
		return outfile_close(&file, err ?:
						    unlink(path) ?
						    fail("cannot remove %s: %m", path) :
						    0);
	if (added)
		notebook_put_line(notebook, file.out, added);
	out_flush(file.out);
	/* Another group than that one must not get its rights. */
	if (fchown(file.out->fd, geteuid() ?: like->st_uid, like->st_gid))
		fchmod(file.out->fd, file.mode & 0606);
	if (!file.out->error && fsync(file.out->fd))
		file.out->error = errno;
	return outfile_close(&file, outfile_commit(&file));
}

int notebook_change(const struct notebook *notebook, enum notebook_place place,
		    const struct jot *gone, const struct jot *added)
{
	const char *path = notebook->paths[place];
	struct stat st = { 0 };
	int fd, err;

	if (!path)
		return fail("there is no %s",
			    place ? "home folder" : "folder beside the recording");
	if (place == NOTEBOOK_HOME)
		make_folders(path);
	fd = lock_file(path, &st);
	if (fd < 0)
		return fd;
	err = notebook_rewrite(notebook, place, &st, gone, added);
	if (err && !st.st_size)
		unlink(path);
	sync_folder(path);
	close(fd);
	return err;
}
