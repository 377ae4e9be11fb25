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
/* Of a Rust name with its generic arguments. */
#define RUST_FULL_SIZE (16 * DEMANGLED_SIZE)

struct writer {
	char *text;
	size_t len, size;
	/* A short symbol can stand for an endless name, and libiberty has no way to stop. */
	jmp_buf full;
};

static void put_bytes(const char *bytes, size_t len, void *data)
{
	struct writer *writer = data;

	if (len >= writer->size - writer->len)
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
static bool write_name(char *to, size_t size, const char *symbol, struct demangle_component *tree)
{
	struct writer writer = { .text = to, .size = size };

	if (setjmp(writer.full))
		return false;
	if (tree)
		return put_tree(&writer, tree) && writer.len;
	return rust_demangle_callback(symbol, 0, put_bytes, &writer) && writer.len;
}

static bool write_rust(const char *symbol, char *to, size_t size)
{
	if (!strncmp(symbol, "_R", 2) ? binds_many_lifetimes(symbol) :
					strncmp(symbol, "_Z", 2) != 0)
		return false;
	return write_name(to, size, symbol, NULL);
}

bool demangle_rust_in_full(const char *symbol, char *to)
{
	return write_rust(symbol, to, DEMANGLED_SIZE);
}

/* Returns the '>' that closes the '<' at @text, or else the text's last character. */
static char *find_closing(char *text)
{
	size_t depth = 0;

	for (; text[1]; text++) {
		depth += *text == '<';
		if (*text == '>' && text[-1] != '-' && !--depth)
			break;
	}
	return text;
}

/*
 * A '<' opens arguments after a name, and in the newer mangling after "::" too. Elsewhere it opens
 * <Type as Trait>, or the older one's <impl Type>.
 */
static void drop_generics(char *name)
{
	char *to = name;

	for (char *at = name; *at; at++) {
		bool opens = *at == '<' && to != name;

		if (opens && (isalnum((u8)to[-1]) || to[-1] == '_' || (to[-1] & 0x80))) {
			at = find_closing(at);
		} else if (opens && to - name > 2 && to[-1] == ':' &&
			   strncmp(at, "<impl ", 6) != 0) {
			at = find_closing(at);
			to -= 2;
		} else {
			*to++ = *at;
		}
	}
	*to = '\0';
}

/* The newer mangling writes <app::Store>::put where the older one has app::Store::put. */
static const char *unwrap_type(char *name)
{
	size_t len = *name == '<' ? strcspn(name + 1, "<> &*[(") : 0;

	if (!len || name[1 + len] != '>')
		return name;
	return memmove(name + 2, name + 1, len);
}

static bool demangle_rust(const char *symbol, char *to)
{
	char full[RUST_FULL_SIZE];

	if (!write_rust(symbol, full, sizeof(full)))
		return false;
	drop_generics(full);
	return snprintf(to, DEMANGLED_SIZE, "%s", unwrap_type(full)) < DEMANGLED_SIZE;
}

bool demangle(const char *symbol, char *to)
{
	struct demangle_component *tree;
	void *memory = NULL;
	bool done;

	/* Rust's older symbols are valid C++ too. */
	if (demangle_rust(symbol, to))
		return true;
	if (strncmp(symbol, "_Z", 2) != 0)
		return false;
	tree = cplus_demangle_v3_components(symbol, 0, &memory);
	done = tree && write_name(to, DEMANGLED_SIZE, symbol, tree);
	free(memory);
	return done;
}
