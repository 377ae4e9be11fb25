// SPDX-License-Identifier: GPL-2.0
/*
 * A plugin for QEMU 7.2, with one thread, that watches an x86-64 guest between the two marks of
 * mark.c. It takes "folder=DIR". At the first mark DIR/range has the addresses of the module's code.
 * At the second, it writes DIR/observed, as JSON:
 *
 * all		the instructions of the whole machine
 * module	those of the module's own code
 * masked	the most that one handler ran with interrupts off, with what it called
 * masked_at	where in the module that stretch began
 * writes	those of the module's that write to memory
 * shared	those that write to a cache line which it also uses on another CPU
 * shared_at	an instruction that wrote the busiest such line
 *
 * The last three leave out CPU 0, which is for the reader.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mark.h"
#include "plugin.h"

#define CPUS	     65
#define LINES	     (1 << 20)
#define MODULES_BASE 0xffffffffc0000000 /* with a kernel that may be placed at random */

int qemu_plugin_version = 1;

struct block {
	uint64_t address;
	size_t length;
};

static struct cpu {
	bool is_masked;
	bool in_handler;
	long depth; /* of calls, since the stretch began */
	uint64_t stretch, began_at;
} cpus[CPUS];

static struct line {
	uint64_t key, users, writes, written_at;
} lines[LINES];

static struct {
	uint64_t all, module, masked, masked_at;
} seen;

static const char *folder;
static uint64_t module_start, module_end;

static bool in_module(uint64_t address)
{
	return address >= module_start && address < module_end;
}

static void run_block(unsigned int number, void *data)
{
	const struct block *block = data;
	bool is_ours = in_module(block->address);
	struct cpu *cpu = &cpus[number];

	seen.all += block->length;
	seen.module += is_ours ? block->length : 0;
	if (!cpu->is_masked)
		return;
	if (is_ours && !cpu->in_handler)
		*cpu = (struct cpu){ true, true, .began_at = block->address };
	/* A function that has masked them has returned, to the rest of its handler or out of it. */
	if (cpu->depth < 0) {
		cpu->in_handler = is_ours;
		cpu->depth = 0;
	}
	cpu->stretch += cpu->in_handler ? block->length : 0;
	if (cpu->stretch > seen.masked) {
		seen.masked = cpu->stretch;
		seen.masked_at = cpu->began_at;
	}
}

static void run_mask(unsigned int number, void *masks)
{
	if (masks)
		cpus[number].is_masked = true;
	else
		cpus[number] = (struct cpu){ 0 };
}

static void run_step(unsigned int number, void *step)
{
	cpus[number].depth += cpus[number].in_handler ? (long)step : 0;
}

static void run_access(unsigned int number, uint32_t access, uint64_t address, void *insn)
{
	uint64_t key = address / 64, at = key * 0x9e3779b97f4a7c15 >> 44, tries = 0;

	if (!number || !in_module((uint64_t)insn))
		return;
	for (; lines[at].key && lines[at].key != key; at = (at + 1) % LINES)
		if (++tries == LINES)
			errx(1, "the module uses over %d cache lines", LINES);
	lines[at].key = key;
	lines[at].users |= 1ULL << (number - 1);
	if (qemu_plugin_mem_is_store(access)) {
		lines[at].writes++;
		lines[at].written_at = (uint64_t)insn;
	}
}

static FILE *open_file(const char *name, const char *mode)
{
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, mode);
	if (!file)
		err(1, "cannot open %s", path);
	return file;
}

static void run_begin(unsigned int number, void *data)
{
	FILE *file = open_file("range", "r");

	if (fscanf(file, "%" SCNx64 " %" SCNx64, &module_start, &module_end) != 2)
		errx(1, "the range is not two addresses");
	fclose(file);
	memset(&seen, 0, sizeof(seen));
	memset(lines, 0, sizeof(lines));
}

static void run_end(unsigned int number, void *data)
{
	FILE *file = open_file("observed", "w");
	struct line busiest = { 0 };
	uint64_t writes = 0, shared = 0;

	for (const struct line *line = lines; line < lines + LINES; line++) {
		writes += line->writes;
		if (__builtin_popcountll(line->users) < 2)
			continue;
		shared += line->writes;
		busiest = line->writes > busiest.writes ? *line : busiest;
	}
	fprintf(file,
		"{\"all\": %lu, \"module\": %lu, \"masked\": %lu, \"masked_at\": %lu, \"writes\": %lu, \"shared\": %lu, \"shared_at\": %lu}\n",
		seen.all, seen.module, seen.masked, seen.masked_at, writes, shared,
		busiest.written_at);
	fclose(file);
	module_start = module_end = 0;
}

/*
 * The kernel unmasks only with sti, or as it returns from an interrupt or to a program. The first
 * thing that an interrupt's entry does is cld, which compiled code does not have.
 */
static void watch_kernel(void *insn, const uint8_t *code, size_t size)
{
	const uint8_t *op = code + (size > 1 && ((*code & 0xf0) == 0x40 || *code == 0x2e));

	if (*op == 0xfa || *op == 0xfc)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, run_mask, 0, (void *)1);
	else if (*op == 0xfb || *op == 0xcf || (*op == 0x0f && op[1] == 0x07))
		qemu_plugin_register_vcpu_insn_exec_cb(insn, run_mask, 0, NULL);
	else if (*op == 0xe8 || (*op == 0xff && (op[1] >> 3 & 7) == 2))
		qemu_plugin_register_vcpu_insn_exec_cb(insn, run_step, 0, (void *)1);
	else if (*op == 0xc3)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, run_step, 0, (void *)-1);
}

static bool is_mark(const uint8_t *code, size_t size, uint64_t mark)
{
	return size == sizeof(mark) && !memcmp(code, &mark, size);
}

static void translate(uint64_t id, void *tb)
{
	struct block *block = malloc(sizeof(*block));

	if (!block)
		err(1, "cannot note a block");
	*block = (struct block){ qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, 0)),
				 qemu_plugin_tb_n_insns(tb) };
	qemu_plugin_register_vcpu_tb_exec_cb(tb, run_block, 0, block);
	for (size_t i = 0; i < block->length; i++) {
		void *insn = qemu_plugin_tb_get_insn(tb, i);
		const uint8_t *code = qemu_plugin_insn_data(insn);
		uint64_t address = qemu_plugin_insn_vaddr(insn);
		size_t size = qemu_plugin_insn_size(insn);

		if (address >= MODULES_BASE)
			qemu_plugin_register_vcpu_mem_cb(insn, run_access, 0, READS_AND_WRITES,
							 (void *)address);
		if ((int64_t)address < 0)
			watch_kernel(insn, code, size);
		else if (is_mark(code, size, MARK_BEGIN))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, run_begin, 0, NULL);
		else if (is_mark(code, size, MARK_END))
			qemu_plugin_register_vcpu_insn_exec_cb(insn, run_end, 0, NULL);
	}
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "folder=", 7))
		return -1;
	folder = strdup(argv[0] + 7);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}
