// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "watch/saver.h"
#include "watch/storm.h"

#define RETRY_NS     (2 * NSEC_PER_SEC)
#define PROGRAMS_MAX 8

static void saver_reap(struct saver *saver)
{
	int status;

	for (; saver->nr_programs && waitpid(-1, &status, WNOHANG) > 0; saver->nr_programs--)
		if (status)
			say_and_log("--exec %s has failed, with %s %d", saver->spec->program,
				    WIFEXITED(status) ? "status" : "signal",
				    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

/* Once it has been loaded, nothing waits for it. */
static void saver_run_program(struct saver *saver, const char *name)
{
	char path[PATH_MAX + NUMBER_SIZE], *argv[] = { (char *)saver->spec->program, path, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	sigset_t signals;
	pid_t pid;

	snprintf(path, sizeof(path), "%s%s", saver->folder->path, name);
	saver_reap(saver);
	if (saver->nr_programs == PROGRAMS_MAX) {
		say_and_log("--exec %s is not run for %s, since %d earlier runs have not ended",
			    *argv, path, PROGRAMS_MAX);
		return;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attr, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attr, &signals);
	errno = posix_spawnp(&pid, *argv, &actions, &attr, argv, environ);
	if (errno)
		say_and_log("cannot run --exec %s for %s: %m", *argv, path);
	else
		saver->nr_programs++;
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
}

/* Returns false if it is to be tried again. */
static bool saver_save(struct saver *saver, struct unsaved *unsaved, bool is_last_try)
{
	struct short_text announced = unsaved->name;
	u64 dropped = 0;
	int ret = folder_save(saver->folder, &unsaved->name, unsaved->fd, unsaved->severity,
			      &dropped);

	if (ret < 0 && is_last_try)
		say_and_log("%s; %s is lost, since the watch is ending", error_text(),
			    announced.text);
	else if (ret < 0 && !saver->is_failing)
		say_and_log("%s; incidents stay in memory until they can be saved", error_text());
	else if (ret > 0 && strcmp(announced.text, unsaved->name.text) != 0)
		say_and_log("saved %s as %s, since its name was taken", announced.text,
			    unsaved->name.text);
	else if (ret > 0 && saver->is_failing)
		say_and_log("%s can be written again", saver->folder->path);
	saver->is_failing = ret < 0;
	if (ret < 0 && !is_last_try)
		return false;
	saver->has_lost |= ret < 0;
	close(unsaved->fd);
	counters_settle(saver->counters, dropped + (ret < 0));
	if (ret > 0 && saver->spec->program)
		saver_run_program(saver, unsaved->name.text);
	return true;
}

static struct unsaved saver_take(struct saver *saver, size_t at)
{
	struct unsaved taken = saver->unsaved[at];

	memmove(&saver->unsaved[at], &saver->unsaved[at + 1],
		(--saver->nr_unsaved - at) * sizeof(taken));
	return taken;
}

/* With the lock. They may take as much memory as the history does. */
static void saver_keep(struct saver *saver, const struct unsaved *unsaved)
{
	saver->unsaved[saver->nr_unsaved++] = *unsaved;
	while (saver->nr_unsaved > 1) {
		struct unsaved dropped;
		size_t least = 0;
		u64 size = 0;

		for (size_t i = 0; i < saver->nr_unsaved; i++) {
			size += saver->unsaved[i].size;
			if (saver->unsaved[i].severity < saver->unsaved[least].severity)
				least = i;
		}
		if (size <= saver->spec->history_size && saver->nr_unsaved <= UNSAVED_MAX)
			break;
		dropped = saver_take(saver, least);
		close(dropped.fd);
		say_and_log("dropped %s, the least severe of too many incidents that wait for %s",
			    dropped.name.text, saver->folder->path);
		counters_settle(saver->counters, 1);
	}
}

/* One that cannot be saved goes to the back, since a smaller one may fit. */
static void *saver_run(void *data)
{
	struct saver *saver = data;
	struct background *background = &saver->background;

	background_lock(background);
	while (saver->nr_unsaved || !background->is_ending) {
		bool is_ending = background->is_ending, is_done = false;

		if (saver->nr_unsaved) {
			struct unsaved unsaved = saver_take(saver, 0);

			background_unlock(background);
			is_done = saver_save(saver, &unsaved, is_ending);
			background_lock(background);
			if (!is_done)
				saver_keep(saver, &unsaved);
		}
		saver_reap(saver);
		if (!is_done)
			background_wait(background,
					saver->nr_unsaved || saver->nr_programs ? RETRY_NS : 0);
	}
	background_unlock(background);
	return NULL;
}

int saver_start(struct saver *saver, const struct watch_spec *spec, struct folder *folder,
		struct counters *counters)
{
	*saver = (struct saver){ .spec = spec, .folder = folder, .counters = counters };
	background_init(&saver->background);
	return background_start(&saver->background, saver_run, saver);
}

void saver_add(struct saver *saver, const struct record_trigger *trigger, int fd)
{
	struct unsaved unsaved = { trigger_severity(trigger), lseek(fd, 0, SEEK_END), fd,
				   folder_name(trigger) };

	background_lock(&saver->background);
	saver_keep(saver, &unsaved);
	background_wake(&saver->background);
	background_unlock(&saver->background);
}

bool saver_finish(struct saver *saver)
{
	background_finish(&saver->background);
	return !saver->has_lost;
}
