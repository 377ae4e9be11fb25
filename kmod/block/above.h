/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the bio above one that a device has handed down. It is an index of the origins, by
 * sector and by vector, which clones share. What it yields is checked against the origin itself.
 * Any context but NMI, with interrupts off. It takes no lock.
 */
#ifndef IOTRACE_BLOCK_ABOVE_H
#define IOTRACE_BLOCK_ABOVE_H

#include "block/origin.h"

struct iotrace_above {
	u64 *words; /* each is 0, or a hash above one more than the place of an origin */
	u32 mask;
	bool in_use;
	unsigned long orders; /* a bit for each size of bio that it has had; never cleared */
};

/* Process context, for a table of @origins. */
size_t iotrace_above_memory(u32 origins);
int iotrace_above_init(struct iotrace_trace *trace, u32 origins);
void iotrace_above_deinit(struct iotrace_trace *trace);

/* How many bytes of @vector come before @iter's. */
u32 iotrace_above_vector_skip(const struct bio_vec *vector, const struct bvec_iter *iter);

/* @origin is, or was, at the place @at. It need not have been added to be removed. */
void iotrace_above_add(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin,
		       u32 at);
void iotrace_above_remove(struct iotrace_trace *trace, const struct iotrace_bio_origin *origin,
			  u32 at);

/*
 * Both copy the origin of the bio above @bio to @upper, and set *@skip to how far into that @bio
 * begins. They fail if there is none, or if it could be either of two owners'.
 */
bool iotrace_above_find(struct iotrace_trace *trace, struct bio *bio, dev_t dev, sector_t sector,
			struct iotrace_bio_origin *upper, u32 *skip);
/* Where no remap has told the sector. With @is_clone, @bio is in a request that is one. */
bool iotrace_above_find_kin(struct iotrace_trace *trace, struct bio *bio, bool is_clone,
			    struct iotrace_bio_origin *upper, u32 *skip);

#endif
