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
#include <string.h>

#include "engine/cpu_pass.h"

#define RANK_BITS 20
#define CHUNK_ROWS ((uint64_t) 1 << RANK_BITS)
#define CACHE_LINE 64

_Static_assert(HP_PASS_MAX_FANOUT <= 1 << (32 - RANK_BITS),
			   "a tag has 32 bits");
_Static_assert(CHUNK_ROWS % HP_PASS_BLOCK_ROWS == 0, "a block is in one chunk");

static uint64_t
count_chunks(uint64_t rows)
{
	return (rows + CHUNK_ROWS - 1) / CHUNK_ROWS;
}

static uint64_t *
bases_of(const HpPass *pass, uint64_t chunk)
{
	return pass->bases + chunk * pass->fanout;
}

static uint32_t
first_tag(uint32_t digit)
{
	return digit << RANK_BITS;
}

size_t
hp_pass_size(uint64_t rows, uint32_t fanout)
{
	return (count_chunks(rows) * fanout + (fanout + rows + 1) / 2) *
		   sizeof(uint64_t);
}

HpPass
hp_pass_create(uint64_t rows, uint32_t fanout, void *memory)
{
	HpPass pass = {.rows = rows, .fanout = fanout, .bases = memory};

	pass.next_tag = (uint32_t *) bases_of(&pass, count_chunks(rows));
	pass.tags = pass.next_tag + fanout;
	for (uint32_t digit = 0; digit < fanout; digit++)
		pass.next_tag[digit] = first_tag(digit);
	return pass;
}

/* Until the pass is finished, a chunk's bases hold its counts. */
static void
close_chunk(const HpPass *pass, uint64_t chunk)
{
	uint64_t *counts = bases_of(pass, chunk);

	for (uint32_t digit = 0; digit < pass->fanout; digit++)
	{
		counts[digit] = pass->next_tag[digit] - first_tag(digit);
		pass->next_tag[digit] = first_tag(digit);
	}
}

void
hp_pass_add(const HpPass *pass, uint64_t first_row, const uint32_t *digits,
			uint32_t count)
{
	uint32_t *next_tag = pass->next_tag;
	uint32_t *tags = pass->tags + first_row;
	uint64_t end = first_row + count;

#pragma GCC unroll 4
	for (uint32_t i = 0; i < count; i++)
		tags[i] = next_tag[digits[i]]++;
	if (end % CHUNK_ROWS == 0 || end == pass->rows)
		close_chunk(pass, first_row / CHUNK_ROWS);
}

void
hp_pass_finish(const HpPass *pass, uint64_t *offsets)
{
	uint64_t chunks = count_chunks(pass->rows);
	uint64_t offset = 0;

	for (uint32_t digit = 0; digit < pass->fanout; digit++)
	{
		if (offsets)
			offsets[digit] = offset;
		for (uint64_t chunk = 0; chunk < chunks; chunk++)
		{
			uint64_t *base = &bases_of(pass, chunk)[digit];
			uint64_t count = *base;

			*base = offset - first_tag(digit);
			offset += count;
		}
	}
	if (offsets)
		offsets[pass->fanout] = offset;
}

/*
 * A value is copied as its first and last piece, which may overlap, so that
 * every width takes two moves of a constant size.
 */
HP_INLINE void
move_pieces(const HpPass *pass, HpColumn column, size_t width, size_t piece)
{
	const uint32_t *tags = pass->tags;

	for (uint64_t first = 0; first < pass->rows; first += CHUNK_ROWS)
	{
		const uint64_t *bases = bases_of(pass, first / CHUNK_ROWS);
		uint64_t end =
			pass->rows - first < CHUNK_ROWS ? pass->rows : first + CHUNK_ROWS;

#pragma GCC unroll 4
		for (uint64_t row = first; row < end; row++)
		{
			uint64_t place = bases[tags[row] >> RANK_BITS] + tags[row];
			const char *from = (const char *) column.in + row * width;
			char *to = (char *) column.out + place * width;

			memcpy(to, from, piece);
			if (width > piece)
				memcpy(to + width - piece, from + width - piece, piece);

			/* The processor itself follows only a few streams. */
			__builtin_prefetch(to + width + CACHE_LINE - 1, 0, 2);
		}
	}
}

HP_INLINE void
move_column(const HpPass *pass, HpColumn column, size_t piece)
{
	if (column.width == piece)
		move_pieces(pass, column, piece, piece);
	else
		move_pieces(pass, column, column.width, piece);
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
		move_pieces(pass, column, 1, 1);
}
