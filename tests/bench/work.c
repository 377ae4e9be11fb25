// SPDX-License-Identifier: GPL-2.0
/*
 * usage: work read FILE | cached FILE | append FILE | hit | call
 *
 * The work that every tracer is given. It prints "ready". Then, for each number
 * that it reads, it does that many operations and prints "done".
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#define BLOCK_SIZE 4096
#define TRACED	   __attribute__((noipa))
#define UNTRACED   __attribute__((noipa, no_instrument_function))

static int fd;
static long blocks;

static UNTRACED void read_blocks(long count)
{
	static char block[BLOCK_SIZE] __attribute__((aligned(BLOCK_SIZE)));

	/* The stride gives sectors of every length. */
	for (long i = 0; i < count; i++)
		if (pread(fd, block, BLOCK_SIZE, i * 7919 % blocks * BLOCK_SIZE) != BLOCK_SIZE)
			err(1, "cannot read");
}

static UNTRACED void append_blocks(long count)
{
	static const char block[BLOCK_SIZE];

	for (long i = 0; i < count; i++)
		if ((!(i % 1000) && ftruncate(fd, 0)) || write(fd, block, BLOCK_SIZE) != BLOCK_SIZE)
			err(1, "cannot write");
}

static UNTRACED void hit_probe(long count)
{
	for (long i = 0; i < count; i++)
		STAP_PROBE3(bench, hit, i, count, i * 3);
}

static UNTRACED long mix(long value)
{
	return value * 31 + 7;
}

static TRACED long step_inner(long value)
{
	return mix(value) + 1;
}

static TRACED long step_outer(long value)
{
	return step_inner(step_inner(step_inner(value))) + 1;
}

static UNTRACED void make_calls(long count)
{
	for (long i = 0; i < count; i += 4)
		step_outer(i);
}

UNTRACED int main(int argc, char **argv)
{
	void (*work)(long count);
	char line[32];

	if (argc == 3 && (!strcmp(argv[1], "read") || !strcmp(argv[1], "cached"))) {
		fd = open(argv[2], O_RDONLY | (strcmp(argv[1], "read") ? 0 : O_DIRECT));
		blocks = fd < 0 ? 0 : lseek(fd, 0, SEEK_END) / BLOCK_SIZE;
		if (blocks <= 0)
			err(1, "cannot use %s", argv[2]);
		work = read_blocks;
	} else if (argc == 3 && !strcmp(argv[1], "append")) {
		fd = open(argv[2], O_WRONLY | O_APPEND);
		work = append_blocks;
	} else if (argc == 2 && !strcmp(argv[1], "hit")) {
		work = hit_probe;
	} else if (argc == 2 && !strcmp(argv[1], "call")) {
		work = make_calls;
	} else {
		errx(2, "usage: work read FILE | cached FILE | append FILE | hit | call");
	}
	setlinebuf(stdout);
	for (puts("ready"); fgets(line, sizeof(line), stdin); puts("done"))
		work(atol(line));
	return 0;
}
