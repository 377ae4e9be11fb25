// SPDX-License-Identifier: GPL-2.0
#include "base/hot.h"
#include "recording/delta_format.h"

#define USUAL_IO_SIZE sizeof(struct iotrace_rec_io_origin)

/* Two words, which the compiler keeps in a vector register. */
typedef u32 pair __attribute__((vector_size(16), aligned(8)));

static inline unsigned int hash_bits(u64 key, unsigned int bits)
{
	return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

static __always_inline char *put_number(char *to, u64 number)
{
	static const u8 more_for_bits[57] = {
		[8 ... 14] = 1,	 [15 ... 21] = 2, [22 ... 28] = 3, [29 ... 35] = 4,
		[36 ... 42] = 5, [43 ... 49] = 6, [50 ... 56] = 7,
	};
	u64 word = 2 * number + 1;
	size_t more;

	if (unlikely(number >= 1ULL << 56)) {
		*to = 0;
		return mempcpy(to + 1, &number, sizeof(number));
	}
	more = more_for_bits[(unsigned int)__builtin_clzll(word) ^ 63];
	word <<= more;
	memcpy(to, &word, sizeof(word));
	return to + more + 1;
}

/* Like put_numbers(). An offset often moves as its sector does, and is a whole number of them. */
static __always_inline char *put_io_numbers(char *to, const u64 *words, size_t count, u64 *base)
{
	u64 issued = words[WORD_ISSUE] ? words[WORD_ISSUE] - words[WORD_START] + 1 : 0;
	u64 step = words[WORD_SECTOR] - base[WORD_SECTOR], offset, turned;

	to = put_number(to, issued);
	base[WORD_ISSUE] = issued ? words[WORD_ISSUE] : 0;
	to = put_number(to, step << 1 ^ -(step >> 63));
	base[WORD_SECTOR] = words[WORD_SECTOR];
	if (count <= WORD_OFFSET)
		return to;
	offset = words[WORD_OFFSET];
	turned = offset >> SECTOR_BITS | offset << (64 - SECTOR_BITS);
	base[WORD_OFFSET] += step << SECTOR_BITS;
	if (base[WORD_OFFSET] == offset || unlikely(turned == UINT64_MAX))
		return put_number(to, 0);
	base[WORD_OFFSET] = offset;
	return put_number(to, turned + 1);
}

/* Changes @base as a reader of the numbers will, so patches mend whatever those cannot say. */
static __always_inline char *put_numbers(char *to, enum numbers numbers, const u64 *words,
					 size_t count, u64 *base)
{
	u64 span;

	if (numbers == NUMBERS_NONE)
		return to;
	span = words[WORD_TIME] - words[WORD_START];
	to = put_number(to, span);
	base[WORD_START] = words[WORD_START];
	if (numbers == NUMBERS_IO)
		return put_io_numbers(to, words, count, base);
	if (numbers == NUMBERS_CALL)
		return to;
	to = put_number(to, span - words[WORD_DURATION]);
	base[WORD_DURATION] = words[WORD_DURATION];
	base[WORD_FIRST_PART] = words[WORD_FIRST_PART];
	return put_number(to, words[WORD_DURATION] - words[WORD_FIRST_PART]);
}

/* A bit for each of @count words, at most 32, that differs. */
static __always_inline u32 find_changes(const u64 *words, const u64 *base, size_t count)
{
/* clang-format off */
#define BITS(n) { 1U << (n), 1U << (n), 2U << (n), 2U << (n) }
	/* clang-format on */
	static const pair bits[DELTA_FRONT_WORDS / 2] __attribute__((aligned(16))) = {
		BITS(0),  BITS(2),  BITS(4),  BITS(6),	BITS(8),  BITS(10), BITS(12), BITS(14),
		BITS(16), BITS(18), BITS(20), BITS(22), BITS(24), BITS(26), BITS(28), BITS(30),
	};
#undef BITS
	pair found = { 0 };
	u64 halves[2], changes;

#pragma GCC unroll 16
	for (size_t i = 0; i < count / 2; i++)
		found |= ~(pair)(((const pair *)words)[i] == ((const pair *)base)[i]) & bits[i];
	memcpy(halves, &found, sizeof(halves));
	changes = halves[0] | halves[1];
	changes |= changes >> 32;
	if (count % 2 && words[count - 1] != base[count - 1])
		changes |= 1U << (count - 1);
	return changes;
}

/* Whether any of @count words differs, which takes fewer steps to tell than which do. */
static __always_inline bool has_changes(const u64 *words, const u64 *base, size_t count)
{
	pair found = { 0 };
	u64 halves[2];

#pragma GCC unroll 16
	for (size_t i = 0; i < count / 2; i++)
		found |= ((const pair *)words)[i] ^ ((const pair *)base)[i];
	memcpy(halves, &found, sizeof(halves));
	return halves[0] | halves[1] || (count % 2 && words[count - 1] != base[count - 1]);
}

/* Makes @base the same as @words. @changes is not 0. */
static noinline char *put_patches(struct delta_encoder *encoder, const u64 *words, u64 *base,
				  u32 changes, char *to)
{
	struct delta_values *values = &encoder->values;

	while (changes) {
		unsigned int at = __builtin_ctz(changes), first, last;
		u64 word = words[at], differs = word ^ base[at];
		u16 *place = &encoder->places[hash_bits(word, DELTA_PLACE_BITS)], patch;

		base[at] = word;
		changes &= changes - 1;
		patch = at << PATCH_WORD_SHIFT | (changes ? 0 : PATCH_LAST);
		if (*place < values->count && values->words[*place] == word) {
			patch |= (PATCH_VALUES + *place) << PATCH_CODE_SHIFT;
			to = mempcpy(to, &patch, sizeof(patch));
			continue;
		}
		*place = values_add(values, word);
		first = differs ? __builtin_ctzll(differs) / 8 : 0;
		last = (__builtin_clzll(differs | 1) ^ 63) / 8;
		patch |= (first * 8 + last - first) << PATCH_CODE_SHIFT;
		word >>= first * 8;
		memcpy(mempcpy(to, &patch, sizeof(patch)), &word, sizeof(word));
		to += sizeof(patch) + last - first + 1;
	}
	return to;
}

static noinline char *put_pieces(struct delta_encoder *encoder, const u64 *words, size_t count,
				 char *to)
{
	u64 base[PIECE_WORDS];

	memcpy(base, words + DELTA_FRONT_WORDS - PIECE_WORDS, sizeof(base));
	for (size_t at = DELTA_FRONT_WORDS; at < count; at += PIECE_WORDS) {
		u32 changes = find_changes(words + at, base, min_u64(count - at, PIECE_WORDS));

		to = put_patches(encoder, words + at, base, changes ?: 1, to);
	}
	return to;
}

/* @shape is a record's type and size. */
static inline bool slot_fits(const struct delta_encoder *encoder, size_t slot, u32 shape)
{
	return (u32)encoder->slots[slot][0] == shape &&
	       encoder->counts[slot] > encoder->count_before;
}

static __always_inline char *put_lead(struct delta_encoder *encoder, size_t slot, char *to)
{
	u32 distance = ++encoder->count - encoder->counts[slot];

	encoder->counts[slot] = encoder->count;
	return put_number(to, LEAD_FRESH + 2 * distance);
}

/* Gives @slot another record of that shape from this chunk, or else zeroes. */
static noinline char *refill_and_put_lead(struct delta_encoder *encoder, size_t slot, u32 shape,
					  char *to)
{
	u16 *latest = &encoder->shapes[hash_bits(shape, DELTA_SHAPE_BITS)], other = *latest;

	*latest = slot;
	if (slot_fits(encoder, other, shape)) {
		memcpy(encoder->slots[slot], encoder->slots[other], sizeof(encoder->slots[0]));
		encoder->counts[slot] = encoder->counts[other];
		return put_lead(encoder, slot, to);
	}
	memset(encoder->slots[slot], 0, sizeof(encoder->slots[0]));
	encoder->slots[slot][0] = shape;
	encoder->counts[slot] = ++encoder->count;
	return mempcpy(put_number(to, LEAD_FRESH), &shape, sizeof(shape));
}

/* Puts the words that still differ from @base, and says in the @lead if there are any. */
static __always_inline char *put_rest(struct delta_encoder *encoder, const u64 *restrict words,
				      size_t count, u64 *base, char *lead, char *to)
{
	u32 changes = find_changes(words, __builtin_assume_aligned(base, 16),
				   min_u64(count, DELTA_FRONT_WORDS));

	if (changes) {
		/* A number's lowest bit is just above the lowest that is set in its first byte. */
		*lead = (char)(*lead | (*lead & -*lead) << 1);
		to = put_patches(encoder, words, base, changes, to);
	}
	return unlikely(count > DELTA_FRONT_WORDS) ? put_pieces(encoder, words, count, to) : to;
}

static noinline char *put_rest_of_io(struct delta_encoder *encoder, const u64 *restrict words,
				     u64 *base, char *lead, char *to)
{
	return put_rest(encoder, words, USUAL_IO_SIZE / sizeof(u64), base, lead, to);
}

/* Records that have the same @key are likely to differ least. */
static __always_inline char *put_changes(struct delta_encoder *encoder, const u64 *restrict words,
					 u16 type, size_t size, u64 key, char *to)
{
	u32 shape = type | size << 16;
	size_t count = size / sizeof(u64), slot = hash_bits(key + shape, DELTA_SLOT_BITS);
	u64 *base = __builtin_assume_aligned(encoder->slots[slot], 16);
	char *lead = to;

	if (likely(slot_fits(encoder, slot, shape)))
		to = put_lead(encoder, slot, to);
	else
		to = refill_and_put_lead(encoder, slot, shape, to);
	to = put_number(to, words[WORD_TIME] - encoder->time_ns);
	encoder->time_ns = words[WORD_TIME];
	base[WORD_TIME] = words[WORD_TIME];
	to = put_numbers(to, numbers_of(type, count), words, count, base);
	if (!__builtin_constant_p(size) || type != IOTRACE_REC_IO)
		return put_rest(encoder, words, count, base, lead, to);
	/* Most of these have no rest. The second word, which is the time, is the base's by now. */
	if (likely(words[0] == base[0] && !has_changes(words + 2, base + 2, count - 2)))
		return to;
	return put_rest_of_io(encoder, words, base, lead, to);
}

static inline u64 io_key(const struct iotrace_rec_io *io)
{
	return (u64)(io->tid ^ (u32)io->op << 24) << 32 | io->dev;
}

static inline u64 hit_key(const struct record_hit *hit)
{
	return (u64)hit->tid << 32 ^ hit->name;
}

static noinline char *encode_other(struct delta_encoder *encoder, const struct iotrace_rec *rec,
				   char *to)
{
	const struct kind_info *kind = kind_info(rec);
	enum numbers numbers = numbers_of(rec->type, rec->size / sizeof(u64));
	u64 key = 0;

	/* Patches would not shorten a text, and zstd would make less of it. */
	if (kind->class > CLASS_MOMENTARY || kind->text_max || rec->size < kind->size ||
	    rec->size == sizeof(*rec))
		return mempcpy(put_number(to, LEAD_PLAIN), rec, rec->size);
	if (numbers == NUMBERS_IO)
		key = io_key((const void *)rec);
	else if (numbers == NUMBERS_CALL || rec->type == RECORD_USDT)
		key = hit_key((const void *)rec);
	else if (numbers == NUMBERS_WAIT)
		key = (u64)((const struct record_wait *)rec)->tid << 32;
	return put_changes(encoder, (const void *)rec, rec->type, rec->size, key, to);
}

/* For the records that come by the million, the compiler knows the type and the size. */
char *delta_encode(struct delta_encoder *encoder, const struct iotrace_rec *restrict rec, char *to)
{
	const void *any = rec;

	if (likely(rec->type == IOTRACE_REC_IO && rec->size == USUAL_IO_SIZE))
		return put_changes(encoder, any, IOTRACE_REC_IO, USUAL_IO_SIZE, io_key(any), to);
	if (rec->type == RECORD_ENTER && rec->size == sizeof(struct record_hit))
		return put_changes(encoder, any, RECORD_ENTER, rec->size, hit_key(any), to);
	if (rec->type == RECORD_CALL && rec->size == sizeof(struct record_hit))
		return put_changes(encoder, any, RECORD_CALL, rec->size, hit_key(any), to);
	if (rec->type == RECORD_USDT && rec->size >= sizeof(struct record_hit))
		return put_changes(encoder, any, RECORD_USDT, rec->size, hit_key(any), to);
	return encode_other(encoder, rec, to);
}

void delta_begin_chunk(struct delta_encoder *encoder)
{
	encoder->count_before = encoder->count;
	encoder->time_ns = 0;
	encoder->values.count = 0;
}
