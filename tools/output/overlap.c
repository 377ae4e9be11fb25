// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "output/overlap.h"

struct place {
	const char *flag;
	const char *name;
	struct stat st; /* all zero if there is no such file */
	bool in_place;	/* it may be the recording that is read */
};

struct places {
	struct place items[5];
	size_t count;
	char old[PATH_MAX];
};

static struct place place_of(const char *flag, const char *path, int standard)
{
	bool is_standard = standard == STDIN_FILENO ? !strcmp(path, "-") : path_is_stdout(path);
	struct place place = { .flag = flag, .name = path };

	if (is_standard && standard == STDOUT_FILENO) {
		place.flag = "standard output";
		place.name = place.flag;
	}
	if (is_standard ? fstat(standard, &place.st) : stat(path, &place.st))
		place.st = (struct stat){ 0 };
	return place;
}

static struct place *places_add(struct places *places, const char *flag, const char *path)
{
	places->items[places->count] = place_of(flag, path, STDOUT_FILENO);
	return &places->items[places->count++];
}

static void list_places(const struct outputs *outputs, struct places *places)
{
	const struct output_spec *spec = outputs->spec;

	places->count = 0;
	if (outputs->printed.out)
		places_add(places, "-o", spec->printed);
	if (spec->html)
		places_add(places, "--html", spec->html);
	if (spec->prometheus)
		places_add(places, "--prometheus", spec->prometheus);
	if (spec->recording) {
		struct place *recorded = places_add(places, "-w", spec->recording);

		recorded->in_place = S_ISREG(recorded->st.st_mode) &&
				     !path_is_stdout(spec->recording);
		snprintf(places->old, sizeof(places->old), "%s" OLD_SUFFIX, spec->recording);
		if (recorded->in_place)
			places_add(places, "-w", places->old);
	}
}

static bool is_file(const struct place *place, dev_t dev, ino_t inode)
{
	return place->st.st_mode && place->st.st_dev == dev && place->st.st_ino == inode;
}

/* Only a file can lose what was read from it. One socket may well be both input and output. */
static bool is_input(const struct place *output, const char *path)
{
	struct place input = place_of(NULL, path, STDIN_FILENO);

	return S_ISREG(input.st.st_mode) && is_file(output, input.st.st_dev, input.st.st_ino);
}

static int check_inputs(const struct reading_spec *inputs, const struct place *output)
{
	char notebook[PATH_MAX + sizeof(NOTEBOOK_SUFFIX)];

	snprintf(notebook, sizeof(notebook), "%s" NOTEBOOK_SUFFIX, inputs->path);
	for (size_t i = 0; i <= inputs->notes.count; i++)
		if (is_input(output, i < inputs->notes.count ? inputs->notes.items[i] : notebook))
			return fail("%s holds the notes, which would be lost; choose another name",
				    output->name);
	if (!output->in_place && is_input(output, inputs->path))
		return fail("%s is a recording that is being read; choose another name",
			    output->name);
	return 0;
}

/* Any number of outputs may go to /dev/null. A file's two names for -w do no harm. */
static int check_pair(const struct place *one, const struct place *other)
{
	if (S_ISCHR(one->st.st_mode) || !is_file(one, other->st.st_dev, other->st.st_ino) ||
	    one->in_place)
		return 0;
	return fail_usage("%s and %s both name %s; give each its own file", one->flag, other->flag,
			  other->name);
}

int overlap_check(const struct outputs *outputs, const struct reading_spec *inputs)
{
	struct places places;
	int err = 0;

	list_places(outputs, &places);
	for (size_t i = 0; i < places.count && !err; i++) {
		err = inputs ? check_inputs(inputs, &places.items[i]) : 0;
		for (size_t j = 0; j < i && !err; j++)
			err = check_pair(&places.items[j], &places.items[i]);
	}
	return err;
}

int overlap_check_probed(const struct outputs *outputs, const struct elf_file *file)
{
	struct places places;

	list_places(outputs, &places);
	for (size_t i = 0; i < places.count; i++)
		if (is_file(&places.items[i], file->dev, file->inode))
			return fail("%s is being probed, and would be lost; choose another name",
				    places.items[i].name);
	return 0;
}

int overlap_check_output(const struct reading_spec *inputs, const char *path)
{
	struct place output = place_of(NULL, path, STDOUT_FILENO);

	return check_inputs(inputs, &output);
}
