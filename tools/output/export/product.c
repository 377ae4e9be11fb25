// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "output/export/product.h"
#include "output/overlap.h"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGTERM };
static char unfinished[PATH_MAX];

static void abandon(int number)
{
	if (unlink(unfinished))
		rmdir(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void product_guard(const struct product *product)
{
	snprintf(unfinished, sizeof(unfinished), "%s", product->temporary);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (signal(fatal_signals[i], abandon) == SIG_IGN)
			signal(fatal_signals[i], SIG_IGN);
}

static void hold_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaddset(&set, fatal_signals[i]);
	sigprocmask(how, &set, NULL);
}

static int cannot_write(const char *path)
{
	return fail("cannot write %s: %m; choose another place", path);
}

static mode_t product_mode(const struct reading *source)
{
	mode_t mask = umask(0);
	struct stat st;

	umask(mask);
	return !fstat(source->reader.fd, &st) && S_ISREG(st.st_mode) && (st.st_mode & 0004) ?
		       0777 & ~mask :
		       0700;
}

/* A link is written through, as a shell would. */
static int product_begin(struct product *product, const char *path, const struct reading *source)
{
	product->mode = product_mode(source);
	product->path = realpath(path, NULL) ?: strdup(path);
	product->out = malloc(sizeof(*product->out));
	if (product->out)
		out_init(product->out, -1, product->path);
	if (!product->path || !product->out)
		return fail_memory();
	for (size_t len = strlen(product->path);
	     product->kind && len > 1 && product->path[--len] == '/';)
		product->path[len] = '\0';
	if (asprintf(&product->temporary, "%s.XXXXXX", product->path) < 0) {
		product->temporary = NULL;
		return fail_memory();
	}
	hold_signals(SIG_BLOCK);
	if (!product->kind)
		product->out->fd = mkostemp(product->temporary, O_CLOEXEC);
	if (product->kind ? !mkdtemp(product->temporary) : product->out->fd < 0) {
		int err = cannot_write(path);

		free(product->temporary);
		product->temporary = NULL;
		return err;
	}
	product_guard(product);
	hold_signals(SIG_UNBLOCK);
	return 0;
}

static int check_replaceable(const char *path)
{
	if (access(path, R_OK) && errno != ENOENT)
		return fail("%s cannot be read, so it may be a recording; choose another name",
			    path);
	if (recording_state(path) != RECORDING_NONE)
		return fail("%s is a recording, which would be lost; choose another name", path);
	return 0;
}

int product_open_file(struct product *product, const char *path, const struct reading *source)
{
	bool is_stdout = !path || !strcmp(path, "-");
	struct stat st = { 0 };
	int err = 0;

	if (!is_stdout && !*path)
		return fail_usage("the output's name is empty; name a file");
	if (!is_stdout && stat(path, &st))
		return product_begin(product, path, source);
	if (S_ISREG(st.st_mode))
		err = check_replaceable(path);
	err = err ?: overlap_check_output(source->options, path);
	/* This refuses disks, folders and files that are in use, and changes nothing. */
	err = err ?: outfile_open_rows(&product->direct, path);
	if (err)
		return err;
	if (product->direct.truncates)
		return outfile_close(&product->direct) ?: product_begin(product, path, source);
	product->out = product->direct.out;
	return 0;
}

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

static int check_folder(const struct product *product, const char *path)
{
	const struct folder_kind *kind = product->kind;
	bool empty = true, marked = false, foreign = false;
	DIR *folder = opendir(path);
	int err = 0;

	if (!folder && errno == ENOTDIR)
		return fail("%s is a file, and this format is a folder; choose another name", path);
	if (!folder)
		return errno == ENOENT ? 0 : cannot_write(path);
	for (struct dirent *entry; (entry = readdir(folder));) {
		char member[PATH_MAX];
		struct stat st;

		if (is_dots(entry->d_name))
			continue;
		snprintf(member, sizeof(member), "%s/%s", path, entry->d_name);
		empty = false;
		marked |= !strcmp(entry->d_name, kind->mark);
		foreign |= !kind->is_own(entry->d_name) || lstat(member, &st) ||
			   !S_ISREG(st.st_mode) || recording_state(member) != RECORDING_NONE;
		err = err ?: overlap_check_output(product->options, member);
	}
	closedir(folder);
	if (empty || (marked && !foreign))
		return err;
	return fail("%s holds files that no export wrote, which would be lost; name a new folder",
		    path);
}

int product_open_folder(struct product *product, const char *path, const struct reading *source,
			const struct folder_kind *kind)
{
	product->kind = kind;
	product->options = source->options;
	return check_folder(product, path) ?: product_begin(product, path, source);
}

static int product_end_file(struct product *product)
{
	struct out *out = product->out;

	if (out->fd < 0)
		return 0;
	out_flush(out);
	/* Some file systems have no modes, and that is no reason to fail. */
	fchmod(out->fd, product->mode & 0666);
	if (close(out->fd) && !out->error)
		out->error = errno;
	out->fd = -1;
	errno = out->error;
	return errno ? cannot_write(product->path) : 0;
}

int product_add_member(struct product *product, const char *format, ...)
{
	char name[NAME_MAX], path[PATH_MAX];
	int err = product_end_file(product);
	va_list args;

	if (err)
		return err;
	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", product->temporary, name);
	/* A handler cannot list a folder, so from here a signal waits for the end. */
	hold_signals(SIG_BLOCK);
	out_init(product->out, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
		 product->path);
	return product->out->fd < 0 ? cannot_write(product->path) : 0;
}

static void remove_folder(const char *path)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (struct dirent *entry; (entry = readdir(folder));)
		unlinkat(dirfd(folder), entry->d_name, 0);
	closedir(folder);
	rmdir(path);
}

static int product_commit(struct product *product)
{
	/* Reading may have taken long enough for something to be put there. */
	int err = product->kind ? check_folder(product, product->path) :
				  check_replaceable(product->path);

	if (err)
		return err;
	if (product->kind) {
		chmod(product->temporary, product->mode);
		remove_folder(product->path);
	}
	return rename(product->temporary, product->path) ? cannot_write(product->path) : 0;
}

int product_close(struct product *product, int ret)
{
	if (product->direct.out) {
		/* The earlier failure's message stands. */
		if (ret < 0)
			product->direct.out->error = EPIPE;
		product->out = NULL;
	}
	ret = outfile_close(&product->direct) ?: ret;
	if (product->temporary && ret >= 0)
		ret = product_end_file(product) ?: product_commit(product) ?: ret;
	if (product->out && product->out->fd >= 0)
		close(product->out->fd);
	if (product->temporary && ret < 0 && unlink(product->temporary))
		remove_folder(product->temporary);
	unfinished[0] = '\0';
	hold_signals(SIG_UNBLOCK);
	free(product->out);
	free(product->path);
	free(product->temporary);
	*product = (struct product){ 0 };
	return ret;
}
