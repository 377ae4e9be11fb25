// SPDX-License-Identifier: GPL-2.0
#include <jansson.h>
#include <pthread.h>
#include <stdarg.h>

#include "sys/document.h"
#include "sys/library.h"

#define FILE_MAX (8U << 20)
/* Parsed, a file can be a hundred times as large. */
#define MEMORY_MAX (32U << 20)

static void *libjansson;
#define JSON(...) library_call(libjansson, __VA_ARGS__)

static _Thread_local size_t memory_left;

static void *document_allocate(size_t size)
{
	if (size > memory_left)
		return NULL;
	memory_left -= size;
	return malloc(size);
}

static void document_open_library(void)
{
	if (library_open(&libjansson, "libjansson.so.4"))
		say("containers have no names: %s", error_text());
	else
		JSON(json_set_alloc_funcs, document_allocate, free);
}

struct document *document_read(const struct fs_root *root, const char *path_format, ...)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char path[PATH_MAX], *text = NULL;
	json_t *json = NULL;
	va_list args;
	size_t size;

	va_start(args, path_format);
	if (vsnprintf(path, sizeof(path), path_format, args) < PATH_MAX)
		text = read_and_close(fs_root_open_regular(root, path), FILE_MAX, &size);
	va_end(args);
	if (!text)
		return NULL;
	pthread_once(&once, document_open_library);
	memory_left = MEMORY_MAX;
	/* A limit of 2^64 - 1 is too large for its integers. */
	if (libjansson)
		json = JSON(json_loadb, text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
	free(text);
	return (struct document *)json;
}

void document_destroy(struct document *document)
{
	if (document)
		JSON(json_delete, (json_t *)document);
}

const struct document *document_member(const struct document *object, const char *key)
{
	return object ? (const void *)JSON(json_object_get, (const json_t *)object, key) : NULL;
}

const struct document *document_item(const struct document *array, size_t index)
{
	return array ? (const void *)JSON(json_array_get, (const json_t *)array, index) : NULL;
}

const char *document_text(const struct document *string)
{
	return string ? JSON(json_string_value, (const json_t *)string) : NULL;
}
