// SPDX-License-Identifier: GPL-2.0
/* The file is a header, a row for each shape, and a CRC-32 of those, all little-endian. */
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/array.h"
#include "luajit/debugger/object.h"
#include "luajit/debugger/snapshot.h"
#include "sys/outfile.h"

#define MAGIC	"iotrace lua heap"
#define VERSION 1
/* Each shape may have a rest below it, and so may the roots. */
#define ROWS_MAX (2 * SHAPES_MAX + 1)
/* No figure is this large, so their sums and differences fit in 63 bits. */
#define FIGURE_LIMIT (1ULL << 45)

struct header {
	char magic[sizeof(MAGIC) - 1];
	u32 version, rows;
	u64 processes, bytes;
};

struct row {
	u64 count, bytes, retained;
	u32 parent; /* the number of an earlier row, from 1, or 0 */
	u8 type, repeats;
	char step[122];
};

static_assert(sizeof(struct header) == 40 && sizeof(struct row) == 152, "files outlive the tool");

int heap_snapshot_check(const char *path)
{
	struct stat status;

	if (!*path || path_is_stdout(path))
		return fail_usage("a snapshot goes to a file; give a name such as before.heap");
	if (!lstat(path, &status))
		return fail("%s exists, and a snapshot replaces nothing; choose another name",
			    path);
	return 0;
}

static void put(struct out *out, u32 *crc, const void *bytes, size_t size)
{
	*crc = crc32(*crc, bytes, size);
	out_bytes(out, bytes, size);
}

static void put_shapes(struct out *out, const struct shapes *shapes)
{
	struct header header = {
		.version = VERSION,
		.rows = shapes->count,
		.processes = shapes->heaps[MOMENT_NOW].processes,
		.bytes = shapes->heaps[MOMENT_NOW].bytes,
	};
	u32 crc = 0;

	memcpy(header.magic, MAGIC, sizeof(header.magic));
	put(out, &crc, &header, sizeof(header));
	for (size_t i = 0; i < shapes->count; i++) {
		const struct shape *shape = shapes->items[i];
		struct row row = {
			.count = shape->sums[MOMENT_NOW].count,
			.bytes = shape->sums[MOMENT_NOW].bytes,
			.retained = shape->sums[MOMENT_NOW].retained,
			.parent = shape->key.parent ? shape->key.parent->index + 1 : 0,
			.type = shape->key.type,
			.repeats = shape->repeats,
		};

		memcpy(row.step, shape->key.step, sizeof(shape->key.step));
		put(out, &crc, &row, sizeof(row));
	}
	out_bytes(out, &crc, sizeof(crc));
}

int heap_snapshot_write(const struct shapes *shapes, const char *path)
{
	struct outfile file;
	/* Private, since it has some of the keys of the program's tables. */
	int err = outfile_open_interruptible(&file, path, 0600);

	if (!err) {
		put_shapes(file.out, shapes);
		/* In case a file has taken the name since it was checked. */
		file.keeps_older = true;
		err = outfile_commit(&file);
	}
	return outfile_close(&file, err);
}

struct input {
	FILE *file;
	const char *path;
	u32 crc;
};

static int refuse_file(const struct input *input, const char *how)
{
	return fail("snapshot %s is damaged: %s; copy it again, or take another", input->path, how);
}

static int take(struct input *input, void *to, size_t size)
{
	if (fread(to, size, 1, input->file) == 1) {
		input->crc = crc32(input->crc, to, size);
		return 0;
	}
	if (ferror(input->file))
		return fail("cannot read %s: %m; check the file", input->path);
	return refuse_file(input, "it is cut short");
}

static int take_row(struct input *input, struct shapes *shapes)
{
	size_t count = shapes->count;
	struct shape_key key;
	struct shape *shape;
	struct row row;
	int err = take(input, &row, sizeof(row));

	if (err)
		return err;
	if (row.parent > count || (row.type != LUA_NIL && !lua_is_object_type(row.type)) ||
	    (row.count | row.bytes | row.retained) >= FIGURE_LIMIT)
		return refuse_file(input, "a row makes no sense");
	key = shape_key(row.parent ? shapes->items[row.parent - 1] : NULL, row.type, row.step);
	shape = shapes_get(shapes, &key);
	if (!shape)
		return fail_memory();
	if (shapes->count == count)
		return refuse_file(input, "a path comes twice");
	shape->repeats = row.repeats;
	shape->sums[MOMENT_NOW] = (struct shape_sum){ row.count, row.bytes, row.retained };
	return 0;
}

static int take_shapes(struct input *input, struct shapes *shapes)
{
	struct header header = { 0 };
	int err = take(input, &header, sizeof(header));
	u32 expected, found;

	if (!ferror(input->file) && memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return fail(
			"%s is not a snapshot of a Lua heap; 'iotracectl lua snapshot' makes one",
			input->path);
	if (err)
		return err;
	if (header.version != VERSION)
		return fail(
			"snapshot %s has format %u, and this tool reads %d; use the one that made it",
			input->path, header.version, VERSION);
	if (header.rows > ROWS_MAX || (header.processes | header.bytes) >= FIGURE_LIMIT)
		return refuse_file(input, "its header makes no sense");
	shapes->heaps[MOMENT_NOW] = (struct heap_sum){ header.processes, header.bytes };
	for (u32 i = 0; !err && i < header.rows; i++)
		err = take_row(input, shapes);
	expected = input->crc;
	err = err ?: take(input, &found, sizeof(found));
	if (!err && found != expected)
		return refuse_file(input, "its checksum is wrong");
	if (!err && getc(input->file) != EOF)
		return refuse_file(input, "something follows its end");
	return err;
}

int heap_snapshot_read(struct shapes *shapes, enum moment moment, const char *path)
{
	struct input input = { .file = fopen(path, "re"), .path = path };
	struct shapes found = { 0 };
	int err;

	if (!input.file)
		return fail("cannot open snapshot %s: %m; check the path", path);
	err = take_shapes(&input, &found) ?: shapes_merge(shapes, &found, moment);
	fclose(input.file);
	shapes_deinit(&found);
	return err;
}
