// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/netlink.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "core/filter.h"
#include "core/source.h"
#include "core/tasks.h"
#include "core/teardown.h"

static unsigned int max_memory_mb = 1024;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb, "Ceiling for all traces in MiB; a quarter of RAM if that is less");

struct workqueue_struct *iotrace_workqueue;

static DEFINE_MUTEX(list_lock); /* guards the three below; never held across slow work */
static struct iotrace_trace *traces[IOTRACE_MAX_TRACES];
static u64 memory_used;
static u32 last_id;

u64 iotrace_memory_ceiling(void)
{
	return min((u64)READ_ONCE(max_memory_mb) * SZ_1M, (u64)totalram_pages() * PAGE_SIZE / 4);
}

u64 iotrace_memory_used(void)
{
	return READ_ONCE(memory_used);
}

static u64 trace_memory(const struct iotrace_config *config)
{
	return sizeof(struct iotrace_trace) + sizeof(*config) +
	       (sizeof(struct iotrace_cpu) + sizeof(struct iotrace_ring)) * num_possible_cpus() +
	       iotrace_buffers_memory(config->buffer_size) + iotrace_tasks_memory(config) +
	       iotrace_sources_memory(config);
}

/*
 * By default a trace's buffers take at most a quarter of the ceiling, however many CPUs there are.
 * Its tables, and then its buffers, give way until two such traces fit.
 */
static void trace_apply_defaults(struct iotrace_config *config)
{
	u64 ceiling = iotrace_memory_ceiling(), share = ceiling / 4 / num_possible_cpus();
	u64 most = config->stack_size ? SZ_16M : SZ_4M;
	u32 least_buffer = config->buffer_size ?: SZ_256K,
	    least_table = config->table_size ?: SZ_8K;

	if (!config->buffer_size)
		config->buffer_size = round_down(clamp_t(u64, share, SZ_64K, most), SZ_64K);
	if (!config->table_size)
		config->table_size = clamp_t(u32, SZ_1K * num_possible_cpus(), SZ_8K, SZ_256K);
	while (config->table_size > least_table && trace_memory(config) > ceiling / 2)
		config->table_size = max(config->table_size / 2, least_table);
	while (config->buffer_size > least_buffer && trace_memory(config) > ceiling / 2)
		config->buffer_size = max(config->buffer_size / 2, least_buffer);
}

int iotrace_trace_charge(struct iotrace_trace *trace, s64 bytes, struct netlink_ext_ack *extack)
{
	int err = 0;

	mutex_lock(&list_lock);
	if (bytes > 0 && memory_used + bytes > iotrace_memory_ceiling()) {
		NL_SET_ERR_MSG(extack, "the trace would pass the module's ceiling on memory");
		err = -EDQUOT;
	} else {
		WRITE_ONCE(memory_used, memory_used + bytes);
		WRITE_ONCE(trace->memory, trace->memory + bytes);
	}
	mutex_unlock(&list_lock);
	return err;
}

/* Gives @trace an ID and a place in the list. */
static int trace_register(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&list_lock);
	for (i = 0; i < IOTRACE_MAX_TRACES && traces[i]; i++)
		;
	if (i == IOTRACE_MAX_TRACES) {
		NL_SET_ERR_MSG(extack, "too many traces are running");
		err = -EBUSY;
	} else if (last_id == S32_MAX) {
		NL_SET_ERR_MSG(extack, "every ID has been used; reload the module");
		err = -EOVERFLOW;
	} else {
		trace->id = ++last_id;
		kref_get(&trace->ref);
		traces[i] = trace;
	}
	mutex_unlock(&list_lock);
	return err;
}

static void trace_free(struct kref *ref)
{
	struct iotrace_trace *trace = container_of(ref, struct iotrace_trace, ref);

	mutex_destroy(&trace->lock);
	kfree(trace);
}

void iotrace_trace_put(struct iotrace_trace *trace)
{
	kref_put(&trace->ref, trace_free);
}

static void trace_unregister(struct iotrace_trace *trace)
{
	unsigned int i;

	mutex_lock(&list_lock);
	for (i = 0; i < IOTRACE_MAX_TRACES; i++) {
		if (traces[i] != trace)
			continue;
		traces[i] = NULL;
		WRITE_ONCE(memory_used, memory_used - trace->memory);
		/* Not the last: the teardown has one. */
		iotrace_trace_put(trace);
	}
	mutex_unlock(&list_lock);
}

static int trace_set_up(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	struct iotrace_buffers *buffers;
	int err;

	err = trace_register(trace, extack);
	err = err ?: iotrace_trace_charge(trace, trace_memory(trace->config), extack);
	if (err)
		return err;
	trace->cpus = alloc_percpu(struct iotrace_cpu);
	if (!trace->cpus)
		return -ENOMEM;
	buffers = iotrace_buffers_create(trace->id, trace->config->buffer_size);
	if (IS_ERR(buffers))
		return PTR_ERR(buffers);
	trace->buffers = buffers;

	return iotrace_sources_init(trace, extack) ?: iotrace_tasks_init(trace, extack);
}

struct iotrace_trace *iotrace_trace_create(struct iotrace_config *config, struct sk_buff *request,
					   struct netlink_ext_ack *extack)
{
	struct iotrace_trace *trace = kzalloc(sizeof(*trace), GFP_KERNEL);
	int err = trace ? -ENODEV : -ENOMEM;

	/* A trace pins the module, so rmmod is refused while there is one. */
	if (!trace || !try_module_get(THIS_MODULE)) {
		kfree(trace);
		iotrace_config_destroy(config);
		return ERR_PTR(err);
	}
	trace_apply_defaults(config);
	trace->config = config;
	trace->armed_ns = U64_MAX;
	trace->socket = NETLINK_CB(request).sk;
	trace->port = NETLINK_CB(request).portid;
	sock_hold(trace->socket);
	kref_init(&trace->ref);
	mutex_init(&trace->lock);
	iotrace_teardown_init(trace);

	err = trace_set_up(trace, extack);
	mutex_lock(&trace->lock);
	if (err) {
		iotrace_teardown_delete(trace);
		iotrace_trace_unlock(trace);
		return ERR_PTR(err);
	}
	mutex_lock(&list_lock);
	trace->ready = true;
	mutex_unlock(&list_lock);
	return trace;
}

void iotrace_trace_start(struct iotrace_trace *trace)
{
	trace->state = IOTRACE_STATE_RUNNING;
	WRITE_ONCE(trace->start_ns, ktime_get_ns());
	/* Publishes the trace to handlers, and does so before the clock is read again. */
	xchg(&trace->disk_bits, iotrace_filter_disk_bits(trace->config));
	/* Pairs with iotrace_trace_is_running(). */
	smp_store_release(&trace->running, true);
	WRITE_ONCE(trace->armed_ns, ktime_get_ns());
	iotrace_sources_start(trace);
}

void iotrace_trace_destroy(struct iotrace_trace *trace)
{
	/* The kernel can still call a handler, which needs the trace and the module. */
	if (trace->hooks.stuck) {
		kref_get(&trace->ref);
		trace_unregister(trace);
		return;
	}
	iotrace_sources_deinit(trace);
	iotrace_tasks_deinit(trace);
	if (trace->buffers)
		iotrace_buffers_destroy(trace->buffers);
	free_percpu(trace->cpus);
	iotrace_config_destroy(trace->config);
	trace_unregister(trace);
	sock_put(trace->socket);
	/* Unloading waits for the worker that brought us here. */
	module_put(THIS_MODULE);
}

/* Returns a reference to the trace with the lowest ID in the range, or NULL. */
static struct iotrace_trace *trace_get(u32 id, u32 last)
{
	struct iotrace_trace *found = NULL;
	unsigned int i;

	mutex_lock(&list_lock);
	for (i = 0; i < IOTRACE_MAX_TRACES; i++) {
		struct iotrace_trace *trace = traces[i];

		if (!trace || !trace->ready || trace->id < id || trace->id > last)
			continue;
		found = trace;
		last = trace->id;
	}
	if (found)
		kref_get(&found->ref);
	mutex_unlock(&list_lock);
	return found;
}

struct iotrace_trace *iotrace_trace_lock(u32 id, u32 last)
{
	struct iotrace_trace *trace;

	/* Each turn passes a trace that is being deleted; IDs only grow. */
	while ((trace = trace_get(id, last))) {
		mutex_lock(&trace->lock);
		if (!trace->deleted)
			break;
		id = trace->id + 1;
		iotrace_trace_unlock(trace);
	}
	return trace;
}

void iotrace_trace_unlock(struct iotrace_trace *trace)
{
	mutex_unlock(&trace->lock);
	iotrace_trace_put(trace);
}

void iotrace_trace_reap(const struct net *net, u32 port)
{
	struct iotrace_trace *orphans[IOTRACE_MAX_TRACES];
	unsigned int i, count = 0;

	mutex_lock(&list_lock);
	for (i = 0; i < IOTRACE_MAX_TRACES; i++) {
		struct iotrace_trace *trace = traces[i];

		if (trace && trace->ready && sock_flag(trace->socket, SOCK_DEAD) &&
		    trace->port == port && net_eq(sock_net(trace->socket), net)) {
			kref_get(&trace->ref);
			orphans[count++] = trace;
		}
	}
	mutex_unlock(&list_lock);

	for (i = 0; i < count; i++) {
		mutex_lock(&orphans[i]->lock);
		/* If it is doomed already, the port may have had a new user since. */
		if (!orphans[i]->doomed)
			iotrace_teardown_delete(orphans[i]);
		iotrace_trace_unlock(orphans[i]);
	}
}
