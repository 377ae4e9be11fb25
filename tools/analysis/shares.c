// SPDX-License-Identifier: GPL-2.0
#include "analysis/shares.h"

unsigned int io_own_share(const struct iotrace_rec_io *io)
{
	const struct iotrace_share *shares = ((const struct iotrace_rec_io_origin *)io)->shares;
	unsigned int best = 0, most = 0;

	for (unsigned int i = 0; i < io_origin(io)->nr_shares; i++) {
		unsigned int likeness = 4 * (shares[i].pid == io->pid) +
					2 * (shares[i].tid == io->tid) +
					(shares[i].file == io_detail(io)->file);

		if (likeness > most) {
			most = likeness;
			best = i;
		}
	}
	return best;
}

/* Rounds down. A flush has no bytes, and is divided evenly. */
static u64 fraction(const struct iotrace_rec_io *io, unsigned int at, u64 amount)
{
	u32 bytes = ((const struct iotrace_rec_io_origin *)io)->shares[at].bytes;

	if (!io->bytes)
		return amount / io_nr_shares(io);
	return amount / io->bytes * bytes + amount % io->bytes * bytes / io->bytes;
}

u64 io_share_of(const struct iotrace_rec_io *io, unsigned int at, unsigned int own, u64 amount)
{
	u64 left = amount;

	if (at != own)
		return fraction(io, at, amount);
	for (unsigned int i = 0; left && i < io_origin(io)->nr_shares; i++)
		left -= i == own ? 0 : fraction(io, i, amount);
	return left;
}
