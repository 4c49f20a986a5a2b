/*
 * cpu_pass.c
 *		One stable counting-sort pass, planned once and applied to each column.
 *
 * Counting a row also gives it a tag: its digit, above its rank among the
 * chunk's rows with that digit.  The row's place is then its tag plus a base
 * for the chunk and the digit.  So moving a column updates no cursor, and its
 * only stores are the values'.  That matters because stores leave the processor
 * in order: a cursor's would wait behind each value's cache miss.
 */
#include <stdbool.h>
#include <string.h>

#include "lib/cpu_memory.h"
#include "lib/cpu_pass.h"

/* Rows move in groups, each with one request for the input that lies ahead. */
#define GROUP_ROWS 8

/* How far ahead a place is brought into the first-level cache. */
#define PLACE_AHEAD_ROWS 32

/* At least one bit is left to the digit, so that a full count fits. */
static int
count_rank_bits(uint32_t fanout)
{
	return __builtin_clz((fanout - 1) | 1);
}

static uint64_t
count_chunks(uint64_t rows, int rank_bits)
{
	return (rows + ((uint64_t) 1 << rank_bits) - 1) >> rank_bits;
}

size_t
hp_pass_size(uint64_t rows, uint32_t fanout)
{
	uint64_t bases = count_chunks(rows, count_rank_bits(fanout)) * fanout;

	return (bases + (fanout + rows + 1) / 2) * sizeof(uint64_t);
}

/* Tag the chunk's rows, and leave its counts where its bases will be. */
static void
count_chunk(const HpPass *pass, HpIdsJob digits, uint64_t chunk)
{
	uint64_t first = chunk << pass->rank_bits;
	uint64_t *counts = pass->bases + chunk * pass->fanout;

	digits = hp_ids_slice(digits, first, (uint64_t) 1 << pass->rank_bits);
	digits.results = pass->tags + first;
	digits.counters = pass->tags + pass->rows;
	for (uint32_t digit = 0; digit < pass->fanout; digit++)
		digits.counters[digit] = digit << pass->rank_bits;
	hp_cpu_ids(&digits);
	for (uint32_t digit = 0; digit < pass->fanout; digit++)
		counts[digit] = digits.counters[digit] - (digit << pass->rank_bits);
}

static void
counts_to_bases(const HpPass *pass, uint64_t chunks, uint64_t *offsets)
{
	uint64_t offset = 0;

	for (uint32_t digit = 0; digit < pass->fanout; digit++)
	{
		if (offsets)
			offsets[digit] = offset;
		for (uint64_t chunk = 0; chunk < chunks; chunk++)
		{
			uint64_t *base = &pass->bases[chunk * pass->fanout + digit];
			uint64_t count = *base;

			*base = offset - (digit << pass->rank_bits);
			offset += count;
		}
	}
	if (offsets)
		offsets[pass->fanout] = offset;
}

HpPass
hp_pass_plan(HpIdsJob digits, uint32_t fanout, uint64_t *offsets, void *memory)
{
	HpPass pass = {digits.rows, count_rank_bits(fanout), fanout, memory, NULL};
	uint64_t chunks = count_chunks(pass.rows, pass.rank_bits);

	pass.tags = (uint32_t *) (pass.bases + chunks * fanout);
	for (uint64_t chunk = 0; chunk < chunks; chunk++)
		count_chunk(&pass, digits, chunk);
	counts_to_bases(&pass, chunks, offsets);
	return pass;
}

static uint64_t
chunk_end(const HpPass *pass, uint64_t row)
{
	uint64_t end = row + ((uint64_t) 1 << pass->rank_bits);

	return end < pass->rows ? end : pass->rows;
}

static const uint64_t *
chunk_bases(const HpPass *pass, uint64_t row)
{
	return pass->bases + (row >> pass->rank_bits) * pass->fanout;
}

void
hp_pass_resolve(HpPass *pass)
{
	uint32_t *tags = pass->tags;
	int rank_bits = pass->rank_bits;

	if (pass->rows > UINT32_MAX)
		return;
	for (uint64_t row = 0; row < pass->rows;)
	{
		const uint64_t *bases = chunk_bases(pass, row);
		uint64_t end = chunk_end(pass, row);

#pragma GCC unroll 4
		for (; row < end; row++)
		{
			hp_read_ahead(tags + row, sizeof(uint32_t));
			tags[row] += bases[tags[row] >> rank_bits];
		}
	}
	pass->bases = NULL;
}

/*
 * A value is copied as its first and last piece, which may overlap, so that
 * every width takes two moves of a constant size.
 */
HP_INLINE void
move_value(HpColumn column, uint64_t row, uint64_t place, size_t width,
		   size_t piece)
{
	const char *from = (const char *) column.in + row * width;
	char *to = (char *) column.out + place * width;

	memcpy(to, from, piece);
	if (width > piece)
		memcpy(to + width - piece, from + width - piece, piece);

	/* The partition's next line, into the second-level cache. */
	__builtin_prefetch(to + width + HP_CACHE_LINE - 1, 0, 2);
}

HP_INLINE uint64_t
place_of(HpPass pass, const uint64_t *bases, uint64_t row, bool resolved)
{
	uint32_t tag = pass.tags[row];

	return resolved ? tag : bases[tag >> pass.rank_bits] + tag;
}

HP_INLINE void
move_chunk(HpPass pass, HpColumn column, uint64_t row, size_t width,
		   size_t piece, bool resolved)
{
	const uint64_t *bases = resolved ? NULL : chunk_bases(&pass, row);
	uint64_t end = chunk_end(&pass, row);

	for (; row + GROUP_ROWS + PLACE_AHEAD_ROWS <= end; row += GROUP_ROWS)
	{
		hp_read_ahead(pass.tags + row, GROUP_ROWS * sizeof(uint32_t));
		hp_read_ahead((const char *) column.in + row * width,
					  GROUP_ROWS * width);
#pragma GCC unroll 8
		for (int i = 0; i < GROUP_ROWS; i++)
		{
			move_value(column, row + i,
					   place_of(pass, bases, row + i, resolved), width, piece);
			if (resolved)
				__builtin_prefetch((char *) column.out +
								   pass.tags[row + i + PLACE_AHEAD_ROWS] *
									   width);
		}
	}
	for (; row < end; row++)
		move_value(column, row, place_of(pass, bases, row, resolved), width,
				   piece);
}

HP_INLINE void
move_pieces(HpPass pass, HpColumn column, size_t width, size_t piece)
{
	for (uint64_t row = 0; row < pass.rows; row = chunk_end(&pass, row))
	{
		if (pass.bases)
			move_chunk(pass, column, row, width, piece, false);
		else
			move_chunk(pass, column, row, width, piece, true);
	}
}

HP_INLINE void
move_column(const HpPass *pass, HpColumn column, size_t piece)
{
	if (column.width == piece)
		move_pieces(*pass, column, piece, piece);
	else
		move_pieces(*pass, column, column.width, piece);
}

void
hp_pass_move(const HpPass *pass, HpColumn column)
{
	if (column.width >= 32)
		move_column(pass, column, 32);
	else if (column.width >= 16)
		move_column(pass, column, 16);
	else if (column.width >= 8)
		move_column(pass, column, 8);
	else if (column.width >= 4)
		move_column(pass, column, 4);
	else if (column.width >= 2)
		move_column(pass, column, 2);
	else
		move_pieces(*pass, column, 1, 1);
}
