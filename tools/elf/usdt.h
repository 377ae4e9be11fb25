/* SPDX-License-Identifier: GPL-2.0 */
/* The static probes that <sys/sdt.h> leaves in a file's notes. */
#ifndef ELF_USDT_H
#define ELF_USDT_H

#include <linux/iotrace_probe.h>

#include "base/text.h"
#include "elf/file.h"

#define USDT_MAX_ARGS 12
/* A file with more is refused. */
#define USDT_MAX_SITES 65536
/* What to do about a semaphore whose page is mapped twice. */
#define USDT_RELINK "link it with -Wl,-z,separate-loadable-segments"
/* What to do about an operand that cannot be read. */
#define USDT_REBUILD "build it with -DSTAP_SDT_ARG_CONSTRAINT=nr"

struct usdt_arg {
	bool known; /* if not, fetch nothing for it, and show it as unknown */
	bool is_signed;
	bool is_float;	    /* the value is the bits of a float of this size */
	bool is_extended;   /* its register holds it in 16 bytes, which size then says too */
	u8 size;	    /* in bytes; 0 if even that is unknown */
	u8 shift;	    /* bits to drop from the low end of what is fetched, as for %ah */
	const char *reason; /* why it is not known, and what to do; to follow "it" */
	struct iotrace_fetch fetch;
	struct iotrace_fetch high; /* the second half of 16 bytes; else its size is 0 */
};

struct usdt_site {
	const char *provider;
	const char *name;
	const char *operands; /* as the note spells them */
	u64 address;
	u64 offset;	       /* in the file */
	u64 semaphore;	       /* its address, or 0 */
	u64 semaphore_offset;  /* in the file, or 0 */
	const char *unusable;  /* why it must not be armed, to follow "it"; or NULL */
	bool only_once_loaded; /* to arm it before that would raise the wrong semaphore */
	unsigned int arg_count;
	struct usdt_arg args[USDT_MAX_ARGS];
};

/* In the order of the notes. A probe is all the sites with one provider and name. */
struct usdt_sites {
	struct usdt_site *items;
	size_t count;
};

/* No sites is no failure, and a failure leaves nothing to free. The strings are @file's. */
int usdt_sites_init(struct usdt_sites *sites, struct elf_file *file);
void usdt_sites_deinit(struct usdt_sites *sites);

/* @glob is PROVIDER:NAME or sdt_PROVIDER:NAME. Without a colon it may match either part. */
bool usdt_site_matches(const struct usdt_site *site, const char *glob);
/* Adds to @near a few PROVIDER:NAME that @glob may be a slip for. */
int usdt_sites_suggest(const struct usdt_sites *sites, const char *glob, struct strings *near);

/* The argument's value, or its first half, from what was fetched: shifted, cut to size and sign-extended. */
static inline u64 usdt_arg_value(const struct usdt_arg *arg, u64 fetched)
{
	unsigned int spare = arg->size && arg->size < sizeof(u64) ? 64 - 8 * arg->size : 0;
	u64 value = fetched >> arg->shift << spare;

	return arg->is_signed ? (u64)((s64)value >> spare) : value >> spare;
}

#endif
