/* SPDX-License-Identifier: GPL-2.0 */
/* What the names of probes say of spans: query__start and query__done are the pair "query". */
#ifndef PROBE_PAIRS_H
#define PROBE_PAIRS_H

#include "elf/usdt.h"

/* Room for the name of any span. */
#define SPAN_NAME_SIZE (4 * ELF_MAX_NAME + 8)

struct pair_end {
	size_t stem_len;     /* of its name without the last word, but with what parts them */
	const char *partner; /* the other end's last word */
	bool ends;
	bool recurs; /* the words are entry and return */
};

/* False if @name does not end in one of the words. */
bool pair_end_of(const char *name, struct pair_end *end);
/* A site of the other end of @site, or NULL. Unless @chosen is NULL, only those count. */
const struct usdt_site *pair_partner(const struct usdt_sites *sites, const bool *chosen,
				     const struct usdt_site *site);

/*
 * Names a span by the words that @begin and @end start with, or failing that or with @in_full, by
 * both. @provider is BEGIN's, or NULL.
 */
void span_name(char name[SPAN_NAME_SIZE], const char *provider, const char *begin, const char *end,
	       bool in_full);
/* The same for a site that is one end of a pair. */
void pair_name(char name[SPAN_NAME_SIZE], const struct usdt_site *site);

#endif
