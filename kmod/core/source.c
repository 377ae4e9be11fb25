// SPDX-License-Identifier: GPL-2.0
#include "core/source.h"

const struct iotrace_source *const *iotrace_sources __ro_after_init;

u64 iotrace_sources_features(void)
{
	u64 features = 0;
	unsigned int i;

	for (i = 0; iotrace_sources[i]; i++)
		features |= iotrace_sources[i]->features;
	return features;
}

u64 iotrace_sources_memory(const struct iotrace_config *config)
{
	unsigned int i;
	u64 bytes = 0;

	for (i = 0; iotrace_sources[i]; i++)
		if (iotrace_sources[i]->memory)
			bytes += iotrace_sources[i]->memory(config);
	return bytes;
}

int iotrace_sources_init(struct iotrace_trace *trace, struct netlink_ext_ack *extack)
{
	int err = 0;

	while (!err && iotrace_sources[trace->nr_sources])
		err = iotrace_sources[trace->nr_sources++]->init(trace, extack);
	return err;
}

void iotrace_sources_start(struct iotrace_trace *trace)
{
	unsigned int i;

	for (i = 0; i < trace->nr_sources; i++)
		if (iotrace_sources[i]->start)
			iotrace_sources[i]->start(trace);
}

int iotrace_sources_describe(struct sk_buff *skb, struct iotrace_trace *trace)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < trace->nr_sources && !err; i++)
		if (iotrace_sources[i]->describe)
			err = iotrace_sources[i]->describe(skb, trace);
	return err;
}

void iotrace_sources_stop(struct iotrace_trace *trace)
{
	unsigned int i;

	for (i = 0; i < trace->nr_sources; i++)
		if (iotrace_sources[i]->stop)
			iotrace_sources[i]->stop(trace);
}

void iotrace_sources_settle(struct iotrace_trace *trace)
{
	unsigned int i;

	for (i = 0; i < trace->nr_sources; i++)
		if (iotrace_sources[i]->settle)
			iotrace_sources[i]->settle(trace);
}

void iotrace_sources_deinit(struct iotrace_trace *trace)
{
	unsigned int i;

	for (i = 0; i < trace->nr_sources; i++)
		if (iotrace_sources[i]->deinit)
			iotrace_sources[i]->deinit(trace);
}

void iotrace_sources_exit(void)
{
	unsigned int i;

	for (i = 0; iotrace_sources[i]; i++)
		if (iotrace_sources[i]->exit)
			iotrace_sources[i]->exit();
}
