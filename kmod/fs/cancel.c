// SPDX-License-Identifier: GPL-2.0
#include "core/names.h"
#include "core/owners.h"
#include "fs/cancel.h"

void iotrace_cancel_write(struct iotrace_trace *trace, struct iotrace_cancel_run *run)
{
	struct iotrace_rec_cancel rec = { .file = run->file, .bytes = run->bytes };
	struct iotrace_owner owner;

	iotrace_owner_get(trace, run->owner, &owner);
	rec.owner.cgroup = owner.cgroup;
	rec.owner.pid = owner.pid;
	rec.owner.tid = owner.tid;
	memcpy(rec.owner.process, owner.process, sizeof(rec.owner.process));
	memcpy(rec.comm, owner.comm, sizeof(rec.comm));
	iotrace_names_write(trace, IOTRACE_REC_CANCEL, &rec.rec, sizeof(rec));
	run->bytes = 0;
}

void iotrace_cancel_add(struct iotrace_trace *trace, u64 file, u32 owner, u64 bytes)
{
	struct iotrace_cancel_run *run = &this_cpu_ptr(iotrace_fs(trace)->cpus)->cancelled;

	if (run->bytes && (run->file != file || run->owner != owner))
		iotrace_cancel_write(trace, run);
	run->file = file;
	run->owner = owner;
	run->bytes += bytes;
}

void iotrace_cancel_settle(struct iotrace_trace *trace)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct iotrace_cancel_run *run =
			&per_cpu_ptr(iotrace_fs(trace)->cpus, cpu)->cancelled;

		local_irq_disable();
		if (run->bytes)
			iotrace_cancel_write(trace, run);
		local_irq_enable();
	}
}
