// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "event/trigger.h"
#include "sys/signals.h"
#include "watch/keeper.h"
#include "watch/saver.h"

/* An incident and a descriptor. */
struct message {
	struct msghdr header;
	struct iovec data;
	char control[CMSG_SPACE(sizeof(int))]; /* aligned, as it follows a pointer and a size */
};

static struct cmsghdr *message_init(struct message *message, const struct incident *incident)
{
	*message = (struct message){
		.header = { .msg_iov = &message->data,
			    .msg_iovlen = 1,
			    .msg_control = message->control,
			    .msg_controllen = sizeof(message->control) },
		.data = { (void *)incident, sizeof(*incident) },
	};
	return (struct cmsghdr *)message->control;
}

/* Returns the descriptor that came with it, or -1 once the watch has ended. */
static int keeper_receive(int socket, struct incident *incident)
{
	struct message message;
	struct cmsghdr *control = message_init(&message, incident);
	int fd = -1;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) ==
		    sizeof(*incident) &&
	    message.header.msg_controllen)
		memcpy(&fd, CMSG_DATA(control), sizeof(fd));
	return fd;
}

static void keeper_log(const struct folder *folder, const struct record_trigger *trigger)
{
	char took[NUMBER_SIZE + 16] = "";

	if (trigger_has_duration(trigger))
		snprintf(took, sizeof(took), " of %s%s",
			 trigger->flags & TRIGGER_STUCK ? "at least " : "",
			 span_text(trigger_duration_ns(trigger)).text);
	say_and_log("%s %s%s: %s%s, %s; verdict: %s",
		    trigger->flags & TRIGGER_SEQUEL ? "what was stuck has ended; see" : "incident",
		    folder->path, folder_name(trigger).text, trigger_title(trigger), took,
		    trigger->event, *trigger->verdict ? trigger->verdict : "unknown");
}

/* A reader of its messages that takes none must not keep it from ending. */
static bool is_always_hurried(void)
{
	return true;
}

static int keeper_run(int socket, const struct watch_spec *spec, struct folder *folder)
{
	static struct counters counters;
	static struct saver saver;
	struct incident incident;
	bool is_whole = true;
	int history;

	/* Ctrl-C reaches both processes, and this one has yet to be given the last incident. */
	signals_handle_stops(SIG_IGN);
	signals_ignore_output();
	if (say_in_background(is_always_hurried) || log_in_background(is_always_hurried) ||
	    counters_start(&counters, spec->prometheus) ||
	    saver_start(&saver, spec, folder, &counters)) {
		say("%s", error_text());
		return 1;
	}
	mlockall(MCL_CURRENT);
	while ((history = keeper_receive(socket, &incident)) >= 0) {
		int fd = incident_cut(&incident, history);

		close(history);
		counters_add(&counters, &incident.trigger);
		keeper_log(folder, &incident.trigger);
		if (fd >= 0) {
			saver_add(&saver, &incident.trigger, fd);
			continue;
		}
		say_and_log("%s is lost: %s", folder_name(&incident.trigger).text, error_text());
		counters_settle(&counters, 1);
		is_whole = false;
	}
	is_whole &= saver_finish(&saver);
	counters_finish(&counters);
	return !is_whole;
}

int keeper_start(struct keeper *keeper, const struct watch_spec *spec, struct folder *folder)
{
	int ends[2], status;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail("cannot make a socket: %m");
	pid = fork();
	if (!pid) {
		close(ends[0]);
		status = keeper_run(ends[1], spec, folder);
		say_finish();
		_exit(status);
	}
	status = pid < 0 ? fail("cannot fork: %m") : 0;
	close(ends[1]);
	if (status)
		close(ends[0]);
	else
		*keeper = (struct keeper){ pid, ends[0] };
	return status;
}

static int keeper_has_gone(void)
{
	return fail("the process that saves the incidents has ended; start the watch again");
}

/* Only one waits in the socket, since each may hold as much memory as the history. */
int keeper_is_ready(const struct keeper *keeper)
{
	struct pollfd hangup = { .fd = keeper->socket };
	int unread = 0;

	if (poll(&hangup, 1, 0) > 0)
		return keeper_has_gone();
	ioctl(keeper->socket, SIOCOUTQ, &unread);
	return !unread;
}

int keeper_give(const struct keeper *keeper, const struct incident *incident, int history)
{
	struct message message;
	struct cmsghdr *control = message_init(&message, incident);

	*control = (struct cmsghdr){ CMSG_LEN(sizeof(history)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(control), &history, sizeof(history));
	if (TEMP_FAILURE_RETRY(sendmsg(keeper->socket, &message.header, MSG_NOSIGNAL)) >= 0)
		return 0;
	return errno == EPIPE ? keeper_has_gone() : fail("cannot pass an incident on: %m");
}

bool keeper_finish(struct keeper *keeper)
{
	int status = 0;

	if (!keeper->pid)
		return true;
	/* A COMMAND that never came to run has the socket too. */
	shutdown(keeper->socket, SHUT_WR);
	close(keeper->socket);
	TEMP_FAILURE_RETRY(waitpid(keeper->pid, &status, 0));
	keeper->pid = 0;
	return !status;
}
