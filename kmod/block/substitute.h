/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pages that a file system moves in place of those of the page cache, because it has encrypted or
 * compressed them. Their private words lead back, and must prove themselves.
 * Any context but NMI, with interrupts off, while a bio holds the page. No lock.
 */
#ifndef IOTRACE_BLOCK_SUBSTITUTE_H
#define IOTRACE_BLOCK_SUBSTITUTE_H

#include "compat/mm.h"

/* For a page with a private word and no mapping: the folio that fscrypt made it from, or NULL. */
struct folio *iotrace_substitute_plaintext(struct page *copy);

/*
 * If F2FS has compressed a cluster of a file's pages into @folio, among others: how many pages
 * that has, which is a power of two. Otherwise 0. @folio's index is one in the cluster, from the
 * second on.
 */
unsigned int iotrace_substitute_cluster(struct folio *folio);

#endif
