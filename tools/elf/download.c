// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/units.h"
#include "elf/debuginfod.h"
#include "elf/download.h"
#include "sys/library.h"

#define DOWNLOADS_MAX 4096
/* Enough to find a file in the library's cache, and less than reading it will take. */
#define CACHE_WAIT_NS (20 * NSEC_PER_MSEC)
/* The library reports its progress each second. */
#define END_WAIT_NS (2 * NSEC_PER_SEC)

struct download {
	char *id;
	char *path;	       /* or NULL. Whoever downloads writes it, before has_ended */
	atomic_bool has_ended; /* with the file or without */
	sem_t ended;
	struct download *next_queued;
};

static struct {
	void *library;
	bool was_tried;
	struct download items[DOWNLOADS_MAX];
	size_t count;
	struct download *last_queued, *first_queued;
	sem_t queued; /* counts those that the thread has yet to take */
	pthread_t thread;
	pid_t thread_owner; /* or 0, while there is no thread */
	atomic_bool is_ending;
	u64 speak_at_ns; /* of a download that the user waits for, or 0 */
} all;

bool downloads_are_on(void)
{
	const char *servers = secure_getenv("DEBUGINFOD_URLS");

	if (all.was_tried || !servers || !servers[strspn(servers, " ")])
		return all.library;
	all.was_tried = true;
	if (library_open(&all.library, "libdebuginfod.so.1"))
		say("DEBUGINFOD_URLS is not used, since libdebuginfod.so.1 cannot be opened; install it, and use a build of the tool that is not static");
	return all.library;
}

static void remove_if_empty(const char *folder, const char *cache, const char *id)
{
	char path[PATH_MAX];
	struct stat status;

	if (folder && *folder &&
	    snprintf(path, sizeof(path), "%s/%s/%s/debuginfo", folder, cache, id) < PATH_MAX &&
	    !lstat(path, &status) && !status.st_size)
		unlink(path);
}

/*
 * The library of elfutils 0.188 takes a download that was given up for a file that no server has.
 * It notes that with an empty file in its cache, and would not ask again for ten minutes.
 */
static void forget_miss(const char *id)
{
	remove_if_empty(secure_getenv("DEBUGINFOD_CACHE_PATH"), ".", id);
	remove_if_empty(secure_getenv("HOME") ?: "/", ".debuginfod_client_cache", id);
	remove_if_empty(secure_getenv("XDG_CACHE_HOME"), "debuginfod_client", id);
	remove_if_empty(secure_getenv("HOME") ?: "/", ".cache/debuginfod_client", id);
}

static void fetch(struct download *download,
		  int (*progress)(struct debuginfod_client *client, long done, long total))
{
	struct debuginfod_client *client = library_call(all.library, debuginfod_begin);
	char *path = NULL;
	int fd = -1;

	if (client) {
		library_call(all.library, debuginfod_set_progressfn, client, progress);
		fd = library_call(all.library, debuginfod_find_debuginfo, client,
				  (const u8 *)download->id, 0, &path);
		library_call(all.library, debuginfod_end, client);
	}
	if (fd >= 0) {
		close(fd);
		download->path = path;
	} else if (progress(NULL, 0, 0)) {
		forget_miss(download->id);
	}
	download->has_ended = true;
}

/* These two end the download by returning other than 0. */
static int progress_behind(struct debuginfod_client *client, long done, long total)
{
	return all.is_ending;
}

static int progress_now(struct debuginfod_client *client, long done, long total)
{
	sigset_t pending;

	if (all.speak_at_ns && clock_ns(CLOCK_MONOTONIC) > all.speak_at_ns) {
		say("waiting for debug symbols from a debuginfod server; to do without, unset DEBUGINFOD_URLS");
		all.speak_at_ns = 0;
	}
	/* A trace has these blocked. */
	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static void *download_queued(void *unused)
{
	struct download *download = NULL;

	while (!TEMP_FAILURE_RETRY(sem_wait(&all.queued)) && !all.is_ending) {
		download = download ? download->next_queued : all.first_queued;
		fetch(download, progress_behind);
		sem_post(&download->ended);
	}
	return NULL;
}

/* The libraries' destructors must not run under a download, which also has a file to remove. */
static void end_thread(int status, void *unused)
{
	struct timespec until = timespec_of(clock_ns(CLOCK_REALTIME) + END_WAIT_NS);

	if (all.thread_owner != getpid())
		return;
	all.is_ending = true;
	sem_post(&all.queued);
	if (pthread_timedjoin_np(all.thread, NULL, &until)) {
		fflush(NULL);
		_exit(status);
	}
}

static bool start_thread(void)
{
	if (all.thread_owner)
		return true;
	sem_init(&all.queued, 0, 0);
	if (thread_start(download_queued, NULL, &all.thread))
		return false;
	all.thread_owner = getpid();
	on_exit(end_thread, NULL);
	return true;
}

static void enqueue(struct download *download)
{
	struct timespec until = timespec_of(clock_ns(CLOCK_MONOTONIC) + CACHE_WAIT_NS);
	bool is_idle = !all.last_queued || all.last_queued->has_ended;

	if (!start_thread()) {
		download->has_ended = true;
		return;
	}
	sem_init(&download->ended, 0, 0);
	*(all.last_queued ? &all.last_queued->next_queued : &all.first_queued) = download;
	all.last_queued = download;
	sem_post(&all.queued);
	if (is_idle)
		TEMP_FAILURE_RETRY(sem_clockwait(&download->ended, CLOCK_MONOTONIC, &until));
}

const struct download *download_ask(const char *id, enum download_mode mode)
{
	struct download *download = &all.items[all.count];

	if (mode == DOWNLOAD_NEVER || !*id || !downloads_are_on())
		return NULL;
	for (size_t i = 0; i < all.count; i++)
		if (!strcmp(all.items[i].id, id))
			return &all.items[i];
	if (all.count == DOWNLOADS_MAX)
		return NULL;
	download->id = strdup(id);
	if (!download->id)
		return NULL;
	all.count++;
	if (mode == DOWNLOAD_BEHIND) {
		enqueue(download);
	} else {
		all.speak_at_ns = clock_ns(CLOCK_MONOTONIC) + NSEC_PER_SEC;
		fetch(download, progress_now);
	}
	return download;
}

bool download_has_ended(const struct download *download)
{
	return download->has_ended;
}

const char *download_path(const struct download *download)
{
	return download && download->has_ended ? download->path : NULL;
}
