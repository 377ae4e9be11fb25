/* SPDX-License-Identifier: GPL-2.0 */
/* What observer.c uses of version 1 of QEMU's interface for plugins. Debian ships no header. */
#ifndef BENCH_PLUGIN_H
#define BENCH_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void on_run(unsigned int cpu, void *data);
typedef void on_access(unsigned int cpu, uint32_t access, uint64_t address, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t id, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, on_run *call, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, on_run *call, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(void *insn, on_access *call, int flags, int which,
				      void *data);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
const void *qemu_plugin_insn_data(const void *insn);
size_t qemu_plugin_insn_size(const void *insn);
bool qemu_plugin_mem_is_store(uint32_t access);
#define READS_AND_WRITES 3

#endif
