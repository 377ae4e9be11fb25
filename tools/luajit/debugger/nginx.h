/* SPDX-License-Identifier: GPL-2.0 */
/* What nginx shows through the symbols that it exports to its modules, even when stripped. */
#ifndef LUAJIT_DEBUGGER_NGINX_H
#define LUAJIT_DEBUGGER_NGINX_H

#include "luajit/debugger/exports.h"
#include "luajit/debugger/vm.h"

/* Returns 1 and lists the PIDs of its workers if the target is nginx's master, else 0. */
int nginx_workers(struct target *target, struct exports *exports, struct strings *workers);

bool nginx_is_worker(struct target *target, struct exports *exports);

/* The table ngx.shared, or 0. */
u64 nginx_dicts(const struct vm *vm);

/* In bytes, as the dictionary's capacity() and free_space() give them. */
struct nginx_dict {
	u64 capacity, free;
	bool has_free; /* a core may lack shared memory */
};

/* False if @value, from ngx.shared, is no dictionary. */
bool nginx_dict_read(const struct vm *vm, struct exports *exports, u64 value,
		     struct nginx_dict *dict);

enum nginx_timer_kind {
	NGINX_TIMER_C,	   /* of nginx itself, or a socket's timeout */
	NGINX_TIMER_LUA,   /* from ngx.timer */
	NGINX_TIMER_SLEEP, /* from ngx.sleep */
};

struct nginx_timer {
	enum nginx_timer_kind kind;
	u64 due_ms;
	u64 event, handler;
	const struct vm *vm; /* of the thread; neither is set for NGINX_TIMER_C */
	u64 thread;
};

struct nginx_timers {
	u64 now_ms;		   /* as of the last turn of the event loop */
	struct nginx_timer *items; /* earliest first */
	size_t count;
};

/* Call nginx_timers_deinit() in either case. */
int nginx_timers_init(struct nginx_timers *timers, const struct vms *vms, struct exports *exports);
void nginx_timers_deinit(struct nginx_timers *timers);

#endif
