/*
 * encode.c
 *		Encode a batch's column as a vector, in the fewest bytes.
 *
 * lib/vector.h has the layout.  Every encoding gives each value's bytes back as
 * they were, so 1.0 and 1.00 stay apart, and no type's functions are called.
 */
#include "postgres.h"

#include "common/int.h"
#include "port/pg_bitutils.h"

#include "cache/encode.h"
#include "client/link.h"
#include "lib/program/limbs.h"
#include "lib/program/text.h"

#define MAX_DICTIONARY_ENTRIES 65536

typedef struct Encoder
{
	StringInfo payload;
	int start; /* of the vector's data there */
	HpVectorHeader header;
	const HpBatch *batch;
	int column;
	const bool *nulls; /* NULL if there are none */
} Encoder;

/* The values that become entries. */
typedef struct Entries
{
	uint32 count;
	HpBytes *values; /* NULL if each row has its own */
	uint32 shortest;
	uint32 longest;
	Size bytes;
} Entries;

static inline bool
is_null(const Encoder *self, uint32 row)
{
	return self->nulls != NULL && self->nulls[row];
}

static uint32
next_part_at(const Encoder *self)
{
	return self->payload->len - self->start;
}

static pg_attribute_always_inline void
narrow(uint8 *codes, const int64 *values, uint32 rows, int64 base, int width)
{
#pragma GCC unroll 4
	for (uint32 row = 0; row < rows; row++)
		hp_store_integer(codes, row, width,
						 (int64) ((uint64) values[row] - base));
}

/* Give NULL rows a value that some other row has, which widens no range. */
static void
fill_nulls(const Encoder *self, int64 *values)
{
	uint32 rows = self->header.rows;
	const bool *other = memchr(self->nulls, false, rows);
	int64 value = other != NULL ? values[other - self->nulls] : 0;

	for (uint32 row = 0; row < rows; row++)
		if (self->nulls[row])
			values[row] = value;
}

static void
put_codes(Encoder *self, int64 *values)
{
	uint32 rows = self->header.rows;
	int64 least;
	int64 most;
	uint8 *codes;

	if (self->nulls != NULL)
		fill_nulls(self, values);
	least = most = rows > 0 ? values[0] : 0;

	/* In pairs, which halves the chains of dependent comparisons. */
	for (uint32 row = rows % 2; row < rows; row += 2)
	{
		int64 low = Min(values[row], values[row + 1]);
		int64 high = Max(values[row], values[row + 1]);

		least = Min(least, low);
		most = Max(most, high);
	}

	self->header.base = least;
	self->header.highest_code = (uint64) most - least;
	self->header.width = hp_code_width(self->header.highest_code);
	codes = hp_put(self->payload, NULL, (Size) rows * self->header.width);
	if (self->header.width == 4)
		narrow(codes, values, rows, least, 4);
	else if (self->header.width > 0)
		narrow(codes, values, rows, least, self->header.width);
}

static void
put_nulls(Encoder *self)
{
	Size size = (self->header.rows + 7) / 8;
	uint8 *bits;

	self->header.nulls_at = next_part_at(self);
	bits = memset(hp_put(self->payload, NULL, size), 0, size);
	for (uint32 row = 0; row < self->header.rows; row++)
		bits[row / 8] |= self->nulls[row] << row % 8;
}

static int64 *
allocate_values(const Encoder *self)
{
	return palloc(self->header.rows * sizeof(int64));
}

static void
encode_integers(Encoder *self)
{
	char *entries = self->batch->columns[self->column].entries;
	int width = self->batch->type->columns[self->column].width;
	int64 *values =
		width == sizeof(int64) ? (int64 *) entries : allocate_values(self);

	for (uint32 row = 0; width < sizeof(int64) && row < self->header.rows;
		 row++)
		values[row] = width == sizeof(int32) ? ((int32 *) entries)[row] :
					  width == sizeof(int16) ? ((int16 *) entries)[row] :
											   ((int8 *) entries)[row];
	self->header.encoding = HP_INTEGERS;
	put_codes(self, values);
}

/* A value that is not NULL, or any of a column that is not in the area. */
static inline HpBytes
value_at(const Encoder *self, uint32 row)
{
	const HpColumnType *type = &self->batch->type->columns[self->column];
	const char *value =
		DatumGetPointer(hp_batch_value(self->batch, self->column, row));

	return hp_bytes(value, type->in_area ? hp_area_value_size(type, value) :
										   type->width);
}

static inline bool
is_toasted(const Encoder *self, HpBytes value)
{
	const struct varlena *varlena = (const struct varlena *) value.data;

	return self->batch->type->columns[self->column].typlen == -1 &&
		   (VARATT_IS_EXTERNAL(varlena) || VARATT_IS_COMPRESSED(varlena));
}

/* Zeroes at either end are not stored. */
static inline uint32
group_at(HpBytes groups, int number)
{
	uint16 group = 0;

	if ((uint32) number < groups.size / sizeof(group))
		memcpy(&group, groups.data + number * sizeof(group), sizeof(group));
	return group;
}

/* Is the numeric some integer / 10^scale, which would be written the same? */
static inline bool
unscale(HpBytes number, int scale, int64 *result)
{
	static const uint32 powers[] = {1, 10, 100, 1000, HP_GROUP_BASE};
	uint32 header = group_at(number, 0);
	uint32 expected = HP_NUMERIC_SHORT | scale << HP_NUMERIC_SCALE_SHIFT;
	HpBytes groups = hp_bytes(number.data + 2, number.size - 2);
	int stored = (int) groups.size / 2;
	int whole = hp_short_numeric_weight(header) + 1 + scale / HP_GROUP_DIGITS;
	uint32 last = group_at(groups, whole);
	uint32 unit = powers[HP_GROUP_DIGITS - scale % HP_GROUP_DIGITS];
	bool overflows = false;
	int64 value = 0;

	*result = 0;
	if (stored == 0)
		return header == expected;
	if ((header & ~(HP_NUMERIC_NEGATIVE | HP_NUMERIC_WEIGHT_MASK)) !=
			expected ||
		stored > whole + 1 || last % unit != 0 || group_at(groups, 0) == 0 ||
		group_at(groups, stored - 1) == 0)
		return false;

	for (int i = 0; i < whole; i++)
		overflows |= pg_mul_s64_overflow(value, HP_GROUP_BASE, &value) ||
					 pg_add_s64_overflow(value, group_at(groups, i), &value);
	overflows |=
		pg_mul_s64_overflow(value, powers[scale % HP_GROUP_DIGITS], &value) ||
		pg_add_s64_overflow(value, last / unit, &value);
	*result = header & HP_NUMERIC_NEGATIVE ? -value : value;
	return !overflows;
}

/* False unless all have one display scale, and fit 64 bits at that. */
static bool
encode_numerics(Encoder *self)
{
	int64 *values = allocate_values(self);
	int scale = -1;

	for (uint32 row = 0; row < self->header.rows; row++)
	{
		HpBytes value;

		if (is_null(self, row))
			continue;
		value = value_at(self, row);
		if (scale < 0)
			scale = hp_numeric_scale(hp_varlena_data(value));
		if (scale > HP_MAX_NUMERIC_SCALE || is_toasted(self, value) ||
			!unscale(hp_varlena_data(value), scale, &values[row]))
			return false;
	}

	self->header.encoding = HP_NUMERICS;
	self->header.scale = Max(scale, 0);
	self->header.longest = HP_MAX_NUMERIC_BYTES;
	put_codes(self, values);
	return true;
}

static uint8
highest_scale(const Encoder *self)
{
	int highest = 0;

	for (uint32 row = 0; row < self->header.rows; row++)
		if (!is_null(self, row))
		{
			int scale = hp_numeric_scale(hp_varlena_data(value_at(self, row)));

			highest = Max(highest, scale);
		}
	return Min(highest, PG_UINT8_MAX);
}

static inline void
measure(Entries *entries, HpBytes value)
{
	entries->shortest = Min(entries->shortest, value.size);
	entries->longest = Max(entries->longest, value.size);
	entries->bytes += value.size;
}

static bool
have_one_size(const Entries *entries)
{
	return entries->shortest >= entries->longest;
}

static Size
size_of_entries(const Entries *entries)
{
	return have_one_size(entries) ?
			   (Size) entries->count * entries->longest :
			   entries->count * sizeof(uint32) + entries->bytes;
}

static Entries
survey_rows(Encoder *self)
{
	const HpColumnType *type = &self->batch->type->columns[self->column];
	Entries entries = {.count = self->header.rows, .shortest = PG_UINT32_MAX};

	if (!type->in_area)
		entries.shortest = entries.longest = type->width;
	for (uint32 row = 0; type->in_area && row < entries.count; row++)
		if (!is_null(self, row))
		{
			HpBytes value = value_at(self, row);

			measure(&entries, value);
			self->header.is_toasted |= is_toasted(self, value);
		}
	return entries;
}

/* Sets each row's code.  False if there are too many different values. */
static bool
find_dictionary(const Encoder *self, Entries *entries, int64 *codes)
{
	uint32 limit = Min(self->header.rows, MAX_DICTIONARY_ENTRIES);
	uint32 mask = pg_nextpower2_32(2 * limit + 2) - 1;
	uint32 *slots = palloc0((mask + 1) * sizeof(uint32)); /* code + 1 */

	*entries = (Entries){.values = palloc(limit * sizeof(HpBytes)),
						 .shortest = PG_UINT32_MAX};
	for (uint32 row = 0; row < self->header.rows; row++)
	{
		HpBytes value;
		uint32 slot;

		if (is_null(self, row))
			continue;
		value = value_at(self, row);
		slot = hp_text_hash(value) >> 32 & mask;
		while (slots[slot] != 0 &&
			   !hp_text_equal(value, entries->values[slots[slot] - 1]))
			slot = (slot + 1) & mask;

		if (slots[slot] == 0)
		{
			if (entries->count == limit)
				return false;
			measure(entries, value);
			entries->values[entries->count++] = value;
			slots[slot] = entries->count;
		}
		codes[row] = slots[slot] - 1;
	}
	return entries->count > 0;
}

static void
put_entries(Encoder *self, const Entries *entries)
{
	bool has_ends = !have_one_size(entries);
	Size ends_size = has_ends ? hp_padded(entries->count * sizeof(uint32)) : 0;
	Size size = has_ends ? entries->bytes : size_of_entries(entries);
	uint8 *parts;
	uint32 end = 0;

	self->header.entries = entries->count;
	self->header.longest = entries->longest;
	self->header.ends_at = has_ends ? next_part_at(self) : HP_NO_PART;
	self->header.bytes_at = next_part_at(self) + ends_size;
	parts = memset(hp_put(self->payload, NULL, ends_size + size), 0,
				   ends_size + size);

	for (uint32 i = 0; i < entries->count; i++)
	{
		HpBytes value = entries->values	 ? entries->values[i] :
						is_null(self, i) ? hp_bytes("", 0) :
										   value_at(self, i);

		memcpy(parts + ends_size + end, value.data, value.size);
		end += has_ends ? value.size : entries->longest;
		if (has_ends)
			((uint32 *) parts)[i] = end;
	}
}

static void
encode_entries(Encoder *self)
{
	Entries entries = survey_rows(self);
	int64 *codes = allocate_values(self);
	Entries dictionary;

	self->header.encoding = HP_ENTRIES;
	if (find_dictionary(self, &dictionary, codes) &&
		size_of_entries(&dictionary) +
				(Size) self->header.rows * hp_code_width(dictionary.count - 1) <
			size_of_entries(&entries))
	{
		self->header.encoding = HP_DICTIONARY;
		entries = dictionary;
		put_codes(self, codes);
		Assert(self->header.base == 0);
	}
	put_entries(self, &entries);
}

void
hp_encode_vector(StringInfo payload, const HpBatch *batch, int column,
				 HpNumerics numerics)
{
	const HpBatchColumn *data = &batch->columns[column];
	int header_at = payload->len;
	Encoder self = {.payload = payload,
					.header = {.rows = batch->count,
							   .entries = batch->count,
							   .nulls_at = HP_NO_PART,
							   .ends_at = HP_NO_PART},
					.batch = batch,
					.column = column,
					.nulls = data->has_nulls ? data->nulls : NULL};

	hp_put(payload, NULL, sizeof(HpVectorHeader));
	self.start = payload->len;
	if (batch->type->columns[column].byval)
		encode_integers(&self);
	else if (numerics != HP_SCALE_NUMERICS || !encode_numerics(&self))
		encode_entries(&self);
	if (numerics != HP_NOT_NUMERICS && self.header.encoding != HP_NUMERICS)
		self.header.scale = highest_scale(&self);
	if (self.nulls != NULL)
		put_nulls(&self);

	self.header.size = next_part_at(&self);
	memcpy(payload->data + header_at, &self.header, sizeof(HpVectorHeader));
}
