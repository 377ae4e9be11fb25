// SPDX-License-Identifier: GPL-2.0
/*
 * The data is hostile. It is read past its end, within DELTA_SLACK, and that is checked after each
 * record's numbers and each patch. A function that takes the data returns NULL for a bad byte.
 */
#include "base/hot.h"
#include "recording/delta_format.h"

#define NUMBER_SIZE_MAX 9

_Static_assert(6 * NUMBER_SIZE_MAX + sizeof(u32) <= DELTA_SLACK, "an I/O has six numbers");

static const u64 byte_masks[] = {
	0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, ~0ULL,
};

static __always_inline u64 take_number(const char **data)
{
	size_t size;
	u64 word;

	memcpy(&word, *data, sizeof(word));
	if (unlikely(!(u8)word)) {
		memcpy(&word, *data + 1, sizeof(word));
		*data += NUMBER_SIZE_MAX;
		return word;
	}
	size = (unsigned int)__builtin_ctzll(word) + 1;
	*data += size;
	return (word & byte_masks[size - 1]) >> size;
}

static __always_inline const char *take_io_numbers(const char *data, u64 *words, size_t count)
{
	u64 number = take_number(&data), step;

	words[WORD_ISSUE] = number ? words[WORD_START] + number - 1 : 0;
	number = take_number(&data);
	step = number >> 1 ^ -(number & 1);
	words[WORD_SECTOR] += step;
	if (count <= WORD_OFFSET)
		return data;
	number = take_number(&data);
	if (number--)
		words[WORD_OFFSET] = number << SECTOR_BITS | number >> (64 - SECTOR_BITS);
	else
		words[WORD_OFFSET] += step << SECTOR_BITS;
	return data;
}

static __always_inline const char *take_numbers(const char *data, enum numbers numbers, u64 *words,
						size_t count)
{
	u64 span;

	if (numbers == NUMBERS_NONE)
		return data;
	span = take_number(&data);
	words[WORD_START] = words[WORD_TIME] - span;
	if (numbers == NUMBERS_IO)
		return take_io_numbers(data, words, count);
	if (numbers == NUMBERS_WAIT) {
		words[WORD_DURATION] = span - take_number(&data);
		words[WORD_FIRST_PART] = words[WORD_DURATION] - take_number(&data);
	}
	return data;
}

/* If @end comes first, it returns a place after that. */
static const char *take_patches(struct delta_values *values, const char *data, const char *end,
				u64 *words, size_t count)
{
	u16 patch;

	do {
		unsigned int at, code;
		u64 bytes, mask;

		if (end - data < (ptrdiff_t)sizeof(patch))
			return end + 1;
		memcpy(&patch, data, sizeof(patch));
		data += sizeof(patch);
		at = (patch >> PATCH_WORD_SHIFT) % DELTA_FRONT_WORDS;
		code = patch >> PATCH_CODE_SHIFT;
		if (at >= count)
			return NULL;
		if (code >= PATCH_VALUES) {
			if (code - PATCH_VALUES >= values->count)
				return NULL;
			words[at] = values->words[code - PATCH_VALUES];
			continue;
		}
		if (code / 8 + code % 8 >= sizeof(u64))
			return NULL;
		memcpy(&bytes, data, sizeof(bytes));
		data += code % 8 + 1;
		mask = byte_masks[code % 8] << code / 8 * 8;
		words[at] = (words[at] & ~mask) | (bytes << code / 8 * 8 & mask);
		values_add(values, words[at]);
	} while (!(patch & PATCH_LAST));
	return data;
}

/* All the patches of a record, which must keep its type and size. */
static noinline const char *take_rest(struct delta_values *values, const char *data,
				      const char *end, u64 *words, size_t count, bool is_patched)
{
	u32 shape = words[0];

	if (is_patched)
		data = take_patches(values, data, end, words, count);
	for (size_t at = DELTA_FRONT_WORDS; at < count && data && data <= end; at += PIECE_WORDS) {
		size_t some = min_u64(count - at, PIECE_WORDS);

		memcpy(words + at, words + at - PIECE_WORDS, some * sizeof(u64));
		data = take_patches(values, data, end, words + at, some);
	}
	return (u32)words[0] == shape || data > end ? data : NULL;
}

struct decoding {
	struct delta_decoder *decoder;
	const char *end;
	char *to;     /* where the next record goes */
	size_t count; /* of bases */
	u64 time_ns;
};

static inline bool has_room(const struct decoding *decoding, size_t size)
{
	return size <= (size_t)(decoding->decoder->records + CHUNK_SIZE_MAX - decoding->to);
}

/* Makes the next record from @base, which has this type and size, or is NULL for all zero. */
static __always_inline const char *take_changes(struct decoding *decoding, const char *data,
						const char *base, u16 type, size_t size, u64 lead)
{
	size_t count = size / sizeof(u64), front = min_u64(count, DELTA_FRONT_WORDS) * sizeof(u64);
	u64 *words = (void *)decoding->to;

	if (unlikely(!has_room(decoding, size)))
		return NULL;
	if (base) {
		memcpy(words, base, front);
	} else {
		memset(words, 0, front);
		words[0] = type | size << 16;
	}
	decoding->time_ns += take_number(&data);
	words[WORD_TIME] = decoding->time_ns;
	data = take_numbers(data, numbers_of(type, count), words, count);
	decoding->decoder->bases[decoding->count++] = decoding->to;
	if (!(lead & LEAD_PATCHED) && count <= DELTA_FRONT_WORDS)
		return data;
	return take_rest(&decoding->decoder->values, data, decoding->end, words, count,
			 lead & LEAD_PATCHED);
}

/* Takes a record that is like no earlier one. */
static __always_inline const char *take_new(struct decoding *decoding, const char *data, u64 lead)
{
	const size_t shape_size = offsetof(struct iotrace_rec, cpu);
	const char *end = decoding->end;
	struct iotrace_rec rec;

	if (end - data < (ptrdiff_t)shape_size)
		return lead || data > end ? end + 1 : NULL;
	memcpy(&rec, data, shape_size);
	if (!lead || !record_size_is_valid(&rec) || !has_room(decoding, rec.size))
		return NULL;
	if (lead != LEAD_PLAIN)
		return take_changes(decoding, data + shape_size, NULL, rec.type, rec.size, lead);
	if (end - data < rec.size)
		return end + 1;
	memcpy(decoding->to, data, rec.size);
	return data + rec.size;
}

/* For the records that come by the million, the compiler knows the type and the size. */
static __always_inline const char *take_record(struct decoding *decoding, const char *data)
{
	const u32 usual_io = IOTRACE_REC_IO | sizeof(struct iotrace_rec_io_origin) << 16;
	const u32 enter = RECORD_ENTER | sizeof(struct record_hit) << 16;
	const u32 call = RECORD_CALL | sizeof(struct record_hit) << 16;
	u64 lead = likely(*data & 1) ? (u8)*data++ >> 1 : take_number(&data);
	u64 distance = lead / 2 - 1;
	const char *base;
	u32 shape;

	if (unlikely(distance - 1 >= decoding->count)) {
		if (lead <= (LEAD_FRESH | LEAD_PATCHED))
			return take_new(decoding, data, lead);
		return data > decoding->end ? data : NULL;
	}
	base = decoding->decoder->bases[decoding->count - distance];
	memcpy(&shape, base, sizeof(shape));
	if (shape == usual_io)
		return take_changes(decoding, data, base, (u16)usual_io, usual_io >> 16, lead);
	if (shape == enter || shape == call)
		return take_changes(decoding, data, base, (u16)call, call >> 16, lead);
	return take_changes(decoding, data, base, (u16)shape, shape >> 16, lead);
}

enum delta_end delta_decode(struct delta_decoder *decoder, const char *data, size_t size,
			    size_t *made)
{
	struct decoding decoding = { .decoder = decoder,
				     .end = data + size,
				     .to = decoder->records };

	decoder->values.count = 0;
	while (data < decoding.end) {
		data = take_record(&decoding, data);
		if (unlikely(!data || data > decoding.end))
			break;
		decoding.to += ((const struct iotrace_rec *)decoding.to)->size;
	}
	*made = decoding.to - decoder->records;
	return !data ? DELTA_BAD : data > decoding.end ? DELTA_CUT : DELTA_WHOLE;
}
