// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "elf/debug.h"
#include "elf/functions.h"
#include "unwind/binary.h"
#include "unwind/image.h"
#include "unwind/lines.h"

#define LOCATIONS_MAX	   16384
#define NAME_SHOWN_MAX	   1024
#define SIGNAL_RETURN_SIZE 12
#define SPLIT_BYTES_MAX	   (512U << 20)

struct code_range {
	u64 address, size;
	char *name;
};

static int binary_add_function(struct binary *binary, u64 address, u64 size, const char *name)
{
	struct code_range range = { address, max_u64(size, 1), strndup(name, NAME_SHOWN_MAX) };
	int err;

	if (!range.name)
		return fail_memory();
	binary->bytes += sizeof(range) + strlen(range.name);
	err = array_add(&binary->functions, &binary->nr_functions, &range, sizeof(range));
	if (err)
		free(range.name);
	return err;
}

static int binary_read_functions(struct binary *binary, struct elf_file *file)
{
	const struct elf_symbol *signal_return;
	struct elf_functions all;
	int err = 0;

	/* With damaged symbols it can still be unwound. */
	if (elf_functions_init(&all, file))
		return 0;
	signal_return = stack_cpu.signal_return ?
				elf_symbols_named(&all.symbols, stack_cpu.signal_return) :
				NULL;
	binary->signal_return = signal_return ? signal_return->address : 0;
	for (size_t i = 0; i < all.count && !err; i++)
		err = binary_add_function(binary, all.items[i].address, all.items[i].size,
					  all.items[i].name);
	for (size_t i = 0; i < all.cold_count && !err; i++)
		if (all.cold[i].parent)
			err = binary_add_function(binary, all.cold[i].address, all.cold[i].size,
						  all.cold[i].parent->name);
	elf_functions_deinit(&all);
	array_sort(binary->functions, binary->nr_functions, sizeof(*binary->functions),
		   compare_u64);
	return err;
}

/* Closes @file, which may be NULL. */
static int take_image(struct elf_file *file, int (*image_of)(const struct elf_file *, size_t *),
		      size_t *bytes)
{
	int image = file ? image_of(file, bytes) : -1;

	elf_file_close(file);
	return image;
}

static void binary_read_debug(struct binary *binary, struct elf_file *file)
{
	const struct elf_file *holder = elf_file_section(file, ".debug_info") ? file :
					elf_debug_file(file)		      ?:
										file;
	int *images = binary->images.fds;

	images[IMAGE_DEBUG] = image_of_debug(holder, &binary->bytes);
	if (images[IMAGE_DEBUG] >= 0) {
		images[IMAGE_SHARED] = take_image(elf_debug_open_shared(file, holder),
						  image_of_debug, &binary->bytes);
		images[IMAGE_PACKAGE] =
			take_image(split_open_package(file), image_of_split, &binary->bytes);
	}
	binary->awaited = file->awaited;
}

static int binary_read(struct binary *binary, struct elf_file *file)
{
	int err;

	elf_debug_allow_download(file, DOWNLOAD_BEHIND);
	err = binary_read_functions(binary, file);
	for (size_t i = 0; i < file->segment_count && !err; i++)
		if (file->segments[i].p_type == PT_LOAD && (file->segments[i].p_flags & PF_X))
			err = array_add(&binary->segments, &binary->nr_segments, &file->segments[i],
					sizeof(*binary->segments));
	binary->images.fds[IMAGE_FRAMES] = image_of_frames(file, &binary->bytes);
	binary->images.fds[IMAGE_GO] = image_of_go(file, &binary->bytes);
	binary_read_debug(binary, file);
	return err;
}

int binary_create(const struct fs_root *root, int fd, const char *name, struct binary **result)
{
	struct binary *binary = calloc(1, sizeof(*binary));
	struct elf_file *file = NULL;
	int err = 0;

	if (!binary) {
		close(fd);
		return fail_memory();
	}
	for (int kind = 0; kind < IMAGE_KINDS; kind++)
		binary->images.fds[kind] = -1;
	if (!elf_file_adopt(root, fd, name, &file)) {
		err = binary_read(binary, file);
		name = elf_file_string(file, DT_SONAME) ?: name;
	}
	binary->name = strndup(name, NAME_MAX);
	elf_file_close(file);
	if (!binary->name)
		err = fail_memory();
	if (err)
		binary_destroy(binary);
	else
		*result = binary;
	return err;
}

static void location_destroy(struct location *location)
{
	free(location->text);
	free(location);
}

void binary_destroy(struct binary *binary)
{
	table_clear(binary->locations, location_destroy);
	for (size_t i = 0; i < binary->nr_functions; i++)
		free(binary->functions[i].name);
	images_close(binary->images.fds, 0);
	free(binary->functions);
	free(binary->segments);
	free(binary->name);
	free(binary);
}

static bool binary_address(const struct binary *binary, u64 offset, u64 *address)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const Elf64_Phdr *segment = &binary->segments[i];

		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static const char *binary_function(const struct binary *binary, u64 address)
{
	size_t rank = array_rank(binary->functions, binary->nr_functions,
				 sizeof(*binary->functions), address);
	const struct code_range *range = rank ? &binary->functions[rank - 1] : NULL;

	return range && address - range->address < range->size ? range->name : NULL;
}

static void add_frame(struct lines *lines, const struct binary *binary, const char *function,
		      const struct place *place)
{
	if (place->line)
		lines_add(lines, "%s (%s:%u)", function, place->file, place->line);
	else
		lines_add(lines, "%s (%s)", function, binary->name);
}

static void add_frames(struct lines *lines, const struct binary *binary, u64 address,
		       const struct answer *answer)
{
	const char *function = binary_function(binary, address);

	if (answer->rules.is_signal) {
		lines_add(lines, "[signal]");
		return;
	}
	for (size_t i = 0; i < answer->nr_inlined; i++)
		add_frame(lines, binary, answer->places[i].function, &answer->places[i]);
	if (function)
		add_frame(lines, binary, function, &answer->places[answer->nr_inlined]);
	else
		lines_add(lines, "%s+0x%llx", binary->name, address);
}

static size_t location_bytes(const struct location *location)
{
	return sizeof(*location) + location->rules.nr_ops * sizeof(*location->ops) + location->len;
}

/* Asks again, if there is a @file, which it closes. */
static int binary_offer_split(struct binary *binary, struct worker *worker, struct elf_file *file,
			      u64 address, struct answer *answer)
{
	int *image = &binary->images.fds[IMAGE_SPLIT], err;
	size_t bytes = 0;

	*image = take_image(file, image_of_split, &bytes);
	if (*image < 0)
		return 0;
	binary->split_bytes += bytes;
	binary->bytes += bytes;
	err = worker_ask(worker, &binary->images, address, answer);
	/* It defeated the worker, and each further one could take as long. */
	if (*image < 0)
		binary->split_bytes = SPLIT_BYTES_MAX;
	images_close(binary->images.fds, IMAGE_SPLIT);
	return err;
}

/* A large program has thousands of .dwo files, so each is sought only when a stack needs it. */
static int binary_ask(struct binary *binary, struct worker *worker,
		      const struct binary_locator *locator, u64 address, struct answer *answer)
{
	int err = worker_ask(worker, &binary->images, address, answer), fd;
	const struct split_path wanted = answer->wanted;
	char beside[PATH_MAX];
	struct fs_root root;

	if (err || !*wanted.name)
		return err;
	fd = locator->open(locator->data, &root);
	if (fd < 0)
		return 0;
	elf_debug_folder_of(&root, fd, beside);
	close(fd);
	for (unsigned int i = 0; i < SPLIT_PLACES && !err && *answer->wanted.name &&
				 binary->split_bytes < SPLIT_BYTES_MAX;
	     i++)
		err = binary_offer_split(binary, worker, split_open_unit(&root, beside, &wanted, i),
					 address, answer);
	fs_root_deinit(&root);
	return err;
}

static int binary_add_location(struct binary *binary, struct worker *worker,
			       const struct binary_locator *locator, u64 offset,
			       const struct location **result)
{
	struct answer answer = { 0 };
	struct lines lines = { 0 };
	struct location *location;
	bool is_named = false;
	u64 address;

	if (binary_address(binary, offset, &address)) {
		int err = binary_ask(binary, worker, locator, address, &answer);

		if (err)
			return err;
		/* It is asked for by the byte before, as any return address is. */
		if (binary->signal_return &&
		    address + 1 - binary->signal_return < SIGNAL_RETURN_SIZE)
			rules_of_signal(&answer.rules, answer.ops);
		add_frames(&lines, binary, address, &answer);
		is_named = binary_function(binary, address);
	} else {
		lines_add(&lines, "%s+0x%llx", binary->name, offset);
	}
	location = malloc(sizeof(*location) + answer.rules.nr_ops * sizeof(*location->ops));
	if (!location)
		return fail_memory();
	*location = (struct location){
		.key = offset,
		.text = strdup(lines.text),
		.len = lines.len,
		.is_named = is_named,
		.rules = answer.rules,
	};
	memcpy(location->ops, answer.ops, answer.rules.nr_ops * sizeof(*location->ops));
	if (!location->text || !table_add(binary->locations, location)) {
		location_destroy(location);
		return fail_memory();
	}
	binary->bytes += location_bytes(location);
	*result = location;
	return 0;
}

int binary_location(struct binary *binary, struct worker *worker,
		    const struct binary_locator *locator, u64 offset,
		    const struct location **location)
{
	struct location *oldest = binary->locations;

	*location = table_find(binary->locations, offset);
	if (*location)
		return 0;
	if (HASH_COUNT(binary->locations) == LOCATIONS_MAX) {
		binary->bytes -= location_bytes(oldest);
		table_remove(binary->locations, oldest);
		location_destroy(oldest);
	}
	return binary_add_location(binary, worker, locator, offset, location);
}
