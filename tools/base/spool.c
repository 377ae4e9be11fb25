// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/spool.h"
#include "base/thread.h"
#include "base/units.h"

#define MOMENT_NS   (100 * NSEC_PER_MSEC)
#define PATIENCE_NS (2 * NSEC_PER_SEC)
/* Ends the thread's write() early. */
#define SIG_INTERRUPT SIGRTMIN

struct block {
	struct block *next;
	size_t size;
	bool is_gap;
	char bytes[];
};

struct spool {
	struct spool_options options;
	bool is_file;
	pthread_t thread;
	struct block *open; /* a line that has not ended yet, or NULL */
	u64 gap;	    /* lines left out since the last that was queued */

	_Atomic u64 written; /* bytes */
	_Atomic bool given_up;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct block *first, **last; /* whole lines. The first is being written */
	size_t queued;
	bool closing;
	struct spool_result result;
};

ssize_t write_some(int fd, const void *bytes, size_t size)
{
	ssize_t wrote = write(fd, bytes, size);

	if (wrote >= 0 || (errno != EAGAIN && errno != EINTR))
		return wrote;
	if (errno == EAGAIN)
		poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
	return 0;
}

static u64 count_lines(const char *bytes, size_t size)
{
	const char *end = bytes + size;
	u64 count = 0;

	for (; (bytes = memchr(bytes, '\n', end - bytes)); bytes++)
		count++;
	return count;
}

/* A pipe takes PIPE_BUF bytes whole or not at all, and an empty one takes its fill at once. */
static size_t whole_write_size(int fd)
{
	int capacity = fcntl(fd, F_GETPIPE_SZ), unread;

	return capacity > 0 && !ioctl(fd, FIONREAD, &unread) && !unread ? capacity : PIPE_BUF;
}

/* How much to write at once, so that a pipe which is given up holds no half line. */
static size_t spool_piece(const struct spool *spool, const char *bytes, size_t size)
{
	const char *newline;
	size_t most;

	if (spool->is_file || size <= PIPE_BUF)
		return size;
	most = min_u64(size, whole_write_size(spool->options.fd));
	newline = memrchr(bytes, '\n', most) ?: memchr(bytes, '\n', size);
	return newline ? (size_t)(newline + 1 - bytes) : size;
}

/* A terminal and a socket each have their own word for a reader that has gone. */
static int spool_explain(const struct spool *spool, int error)
{
	struct pollfd end = { .fd = spool->options.fd };

	return poll(&end, 1, 0) > 0 && (end.revents & POLLHUP) ? EPIPE : error;
}

/* Returns how much of @block was written. */
static size_t spool_write(struct spool *spool, const struct block *block, int *error)
{
	size_t done = 0;

	while (done < block->size && !*error && !spool->given_up) {
		const char *bytes = block->bytes + done;
		ssize_t wrote = spool->options.write(spool->options.fd, bytes,
						     spool_piece(spool, bytes, block->size - done));

		if (wrote < 0) {
			*error = spool_explain(spool, errno);
		} else {
			done += wrote;
			spool->written += wrote;
		}
	}
	return done;
}

static void spool_retire(struct spool *spool, size_t done, int error)
{
	struct spool_result *result = &spool->result;
	struct block *block = spool->first;

	if (done) {
		const char *newline = memrchr(block->bytes, '\n', done);

		result->half_line = block->bytes + done - (newline ? newline + 1 : block->bytes);
	}
	if (!block->is_gap)
		result->unwritten += count_lines(block->bytes + done, block->size - done);
	result->error = result->error ?: error;
	spool->first = block->next;
	if (!spool->first)
		spool->last = &spool->first;
	spool->queued -= sizeof(*block) + block->size;
	free(block);
	pthread_cond_broadcast(&spool->changed);
}

static void *spool_run(void *data)
{
	struct spool *spool = data;
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIG_INTERRUPT);
	pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);

	pthread_mutex_lock(&spool->lock);
	while (spool->first || !spool->closing) {
		const struct block *block = spool->first;
		int error = spool->result.error;
		size_t done;

		if (!block) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		pthread_mutex_unlock(&spool->lock);
		done = spool_write(spool, block, &error);
		pthread_mutex_lock(&spool->lock);
		spool_retire(spool, done, error);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

/* With the lock. Returns false if a moment has passed and there is still more than @most. */
static bool spool_wait_a_moment(struct spool *spool, size_t most)
{
	struct timespec until = timespec_of(clock_ns(CLOCK_MONOTONIC) + MOMENT_NS);

	while (spool->queued > most)
		if (pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &until))
			break;
	return spool->queued <= most;
}

/* With the lock. Returns once the queue holds @most bytes or fewer. */
static void spool_wait(struct spool *spool, size_t most)
{
	u64 written = spool->written, idle_ns = 0;

	while (!spool_wait_a_moment(spool, most)) {
		if (written == spool->written && !spool->is_file && spool->options.hurried())
			idle_ns += MOMENT_NS;
		else
			idle_ns = 0;
		written = spool->written;
		/* Again and again, since the signal may come just before the write() does. */
		if (idle_ns >= PATIENCE_NS) {
			spool->given_up = true;
			pthread_kill(spool->thread, SIG_INTERRUPT);
		}
	}
}

/* With the lock. Adds to *@block, which may be NULL. */
static void spool_extend(struct spool *spool, struct block **block, const char *bytes, size_t size)
{
	size_t had = *block ? (*block)->size : 0;
	struct block *longer;

	if (!size)
		return;
	longer = realloc(*block, sizeof(*longer) + had + size);
	if (!longer) {
		spool->result.error = spool->result.error ?: ENOMEM;
		spool->result.unwritten += count_lines(bytes, size);
		return;
	}
	longer->size = had + size;
	memcpy(longer->bytes + had, bytes, size);
	*block = longer;
}

static void spool_queue(struct spool *spool, struct block *block, bool is_gap)
{
	if (!block)
		return;
	block->next = NULL;
	block->is_gap = is_gap;
	*spool->last = block;
	spool->last = &block->next;
	spool->queued += sizeof(*block) + block->size;
	pthread_cond_broadcast(&spool->changed);
}

/* With the lock. Queues the open block, after a word on what was left out before it. */
static void spool_queue_open(struct spool *spool)
{
	const struct spool_options *options = &spool->options;
	struct block *gap = NULL;
	char line[256];

	if (spool->gap && options->before_gap) {
		snprintf(line, sizeof(line), "%s%llu%s\n", options->before_gap, spool->gap,
			 options->after_gap);
		spool_extend(spool, &gap, line, strlen(line));
	}
	spool_queue(spool, gap, true);
	spool_queue(spool, spool->open, false);
	spool->gap = 0;
	spool->open = NULL;
}

/* With the lock. @bytes end in a newline. */
static void spool_put_lines(struct spool *spool, const char *bytes, size_t size)
{
	u64 lines;

	if (!spool->options.skips)
		spool_wait(spool, spool->options.limit);
	if (spool->queued <= spool->options.limit) {
		spool_extend(spool, &spool->open, bytes, size);
		spool_queue_open(spool);
		return;
	}
	lines = count_lines(bytes, size);
	spool->gap += lines;
	spool->result.unwritten += lines;
	free(spool->open);
	spool->open = NULL;
}

int spool_put(struct spool *spool, const char *bytes, size_t size)
{
	const char *newline = memrchr(bytes, '\n', size);
	size_t whole = newline ? newline + 1 - bytes : 0;
	int error;

	pthread_mutex_lock(&spool->lock);
	if (whole)
		spool_put_lines(spool, bytes, whole);
	spool_extend(spool, &spool->open, bytes + whole, size - whole);
	error = spool->result.error;
	pthread_mutex_unlock(&spool->lock);
	return error;
}

void spool_lift_limit(struct spool *spool)
{
	spool->options.limit = SIZE_MAX;
}

bool spool_settle(struct spool *spool)
{
	bool empty;

	pthread_mutex_lock(&spool->lock);
	empty = spool_wait_a_moment(spool, 0);
	pthread_mutex_unlock(&spool->lock);
	return empty;
}

static void on_interrupt(int number)
{
}

int spool_create(const struct spool_options *options, struct spool **created)
{
	struct spool *spool = malloc(sizeof(*spool));
	struct stat st;
	int err;

	if (!spool)
		return fail_memory();
	*spool = (struct spool){
		.options = *options,
		.is_file = !fstat(options->fd, &st) && S_ISREG(st.st_mode),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.last = &spool->first,
	};
	sigaction(SIG_INTERRUPT, &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
	err = thread_start(spool_run, spool, &spool->thread);
	if (err)
		free(spool);
	else
		*created = spool;
	return err;
}

struct spool_result spool_destroy(struct spool *spool)
{
	struct spool_result result;

	pthread_mutex_lock(&spool->lock);
	spool_queue_open(spool);
	spool_wait(spool, 0);
	spool->closing = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
	result = spool->result;
	free(spool);
	return result;
}
