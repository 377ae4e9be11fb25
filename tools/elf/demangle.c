// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "elf/demangle.h"

/* libiberty brings its own. */
#undef ARRAY_SIZE
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define MAX_PENDING 128
#define MAX_STEPS   1024

struct writer {
	char *text;
	size_t len;
	/* A short symbol can stand for an endless name, and libiberty has no way to stop. */
	jmp_buf full;
};

static void put_bytes(const char *bytes, size_t len, void *data)
{
	struct writer *writer = data;

	if (len >= DEMANGLED_SIZE - writer->len)
		longjmp(writer->full, 1);
	*(char *)mempcpy(writer->text + writer->len, bytes, len) = '\0';
	writer->len += len;
}

static void put(struct writer *writer, const char *text)
{
	put_bytes(text, strlen(text), writer);
}

static bool put_leaf(struct writer *writer, struct demangle_component *node)
{
	char number[32];

	switch (node->type) {
	case DEMANGLE_COMPONENT_SUB_STD:
		put_bytes(node->u.s_string.string,
			  min_u64(node->u.s_string.len, strcspn(node->u.s_string.string, "<")),
			  writer);
		return true;
	case DEMANGLE_COMPONENT_CONVERSION:
		put(writer, "operator(cast)");
		return true;
	case DEMANGLE_COMPONENT_LAMBDA:
		snprintf(number, sizeof(number), "$_%d", node->u.s_unary_num.num);
		put(writer, number);
		return true;
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_UNARY:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		return cplus_demangle_print_callback(0, node, put_bytes, writer);
	default:
		return false;
	}
}

/* Visits only the names in the tree: its types are what can take for ever to print. */
static bool put_tree(struct writer *writer, struct demangle_component *node)
{
	struct demangle_component *pending[MAX_PENDING];
	size_t count = 0;

	for (int step = 0; node && step < MAX_STEPS && count < MAX_PENDING; step++) {
		switch (node->type) {
		case DEMANGLE_COMPONENT_QUAL_NAME:
		case DEMANGLE_COMPONENT_LOCAL_NAME:
			pending[count++] = node->u.s_binary.right;
			break;
		case DEMANGLE_COMPONENT_THUNK:
		case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
		case DEMANGLE_COMPONENT_COVARIANT_THUNK:
			put(writer, "thunk to ");
			break;
		case DEMANGLE_COMPONENT_TLS_INIT:
			put(writer, "TLS_init::");
			break;
		case DEMANGLE_COMPONENT_TLS_WRAPPER:
			put(writer, "TLS_wrap::");
			break;
		case DEMANGLE_COMPONENT_TYPED_NAME:
		case DEMANGLE_COMPONENT_TEMPLATE:
		case DEMANGLE_COMPONENT_TAGGED_NAME:
		case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
		case DEMANGLE_COMPONENT_CONST_THIS:
		case DEMANGLE_COMPONENT_VOLATILE_THIS:
		case DEMANGLE_COMPONENT_RESTRICT_THIS:
		case DEMANGLE_COMPONENT_REFERENCE_THIS:
		case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
			break;
		default:
			if (!put_leaf(writer, node))
				return false;
			if (!count)
				return true;
			put(writer, "::");
			node = pending[--count];
			continue;
		}
		node = node->u.s_binary.left;
	}
	return false;
}

/* libiberty counts through the lifetimes of a for<...>, even where it prints none. */
static bool binds_many_lifetimes(const char *symbol)
{
	for (const char *at = symbol; (at = strchr(at + 1, 'G'));) {
		size_t digits = 0;

		while (isalnum((u8)at[1 + digits]))
			digits++;
		if ((at[-1] == 'F' || at[-1] == 'D') && digits > 2 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

/* Of @tree, or if that is NULL, of a Rust @symbol. */
static bool write_name(char *to, const char *symbol, struct demangle_component *tree)
{
	struct writer writer = { .text = to };

	if (setjmp(writer.full))
		return false;
	if (tree)
		return put_tree(&writer, tree) && writer.len;
	return rust_demangle_callback(symbol, 0, put_bytes, &writer) && writer.len;
}

bool demangle(const char *symbol, char *to)
{
	struct demangle_component *tree;
	void *memory = NULL;
	bool done;

	if (!strncmp(symbol, "_R", 2))
		return !binds_many_lifetimes(symbol) && write_name(to, symbol, NULL);
	if (strncmp(symbol, "_Z", 2) != 0)
		return false;
	/* Rust's older symbols are valid C++ too. */
	if (write_name(to, symbol, NULL))
		return true;
	tree = cplus_demangle_v3_components(symbol, 0, &memory);
	done = tree && write_name(to, symbol, tree);
	free(memory);
	return done;
}
