/*
 * move.cuh
 *		Move the columns that do not ride with the keys.
 *
 * Each pass has noted where it sent each row.  Following those notes gives a
 * row's final place, so a column moves once however many passes there were.
 * It is read in input order, and each partition is written front to back.
 */
#ifndef HASHPART_MOVE_CUH
#define HASHPART_MOVE_CUH

#include "stager.cuh"

namespace hashpart
{

constexpr uint32_t MOVE_THREADS = 256;

struct Move
{
	uint64_t rows;
	uint32_t npasses;
	Destinations destinations[MAX_PASSES];
	HpColumn columns[MAX_MOVED_COLUMNS];
};

__device__ inline uint64_t
final_destination(const Move &move, uint64_t row)
{
	for (uint32_t pass = 0; pass < move.npasses; pass++)
	{
		const Destinations &to = move.destinations[pass];

		row = to.width == 4 ? static_cast<const uint32_t *>(to.values)[row] :
							  static_cast<const uint64_t *>(to.values)[row];
	}
	return row;
}

/* Neighbouring lanes take neighbouring pieces of a value. */
template <typename Piece>
__device__ inline void
move_pieces(const HpColumn &column, uint64_t first, uint32_t rows,
			const uint64_t *destinations)
{
	constexpr uint32_t LOADS = 4;
	uint32_t per_row = column.width / sizeof(Piece);
	uint32_t pieces = rows * per_row;
	const Piece *in = static_cast<const Piece *>(column.in) + first * per_row;
	Piece *out = static_cast<Piece *>(column.out);

	for (uint32_t low = threadIdx.x; low < pieces; low += LOADS * MOVE_THREADS)
	{
		Piece held[LOADS];

#pragma unroll
		for (uint32_t i = 0; i < LOADS; i++)
			held[i] = in[min(low + i * MOVE_THREADS, pieces - 1)];
#pragma unroll
		for (uint32_t i = 0; i < LOADS; i++)
		{
			uint32_t at = low + i * MOVE_THREADS;

			if (at < pieces)
				out[destinations[at / per_row] * per_row + at % per_row] =
					held[i];
		}
	}
}

/* A block moves MOVE_THREADS rows of the column blockIdx.y. */
static __global__ void
__launch_bounds__(MOVE_THREADS) move_kernel(const __grid_constant__ Move move)
{
	__shared__ uint64_t destinations[MOVE_THREADS];
	const HpColumn &column = move.columns[blockIdx.y];
	uint64_t first = uint64_t{blockIdx.x} * MOVE_THREADS;
	uint32_t rows = rows_from(first, move.rows, MOVE_THREADS);

	prefetch(static_cast<const char *>(column.in) + first * column.width,
			 rows * column.width);
	if (threadIdx.x < rows)
		destinations[threadIdx.x] =
			final_destination(move, first + threadIdx.x);
	__syncthreads();

	if (column.width % 16 == 0)
		move_pieces<Vector>(column, first, rows, destinations);
	else if (column.width % 8 == 0)
		move_pieces<uint64_t>(column, first, rows, destinations);
	else if (column.width % 4 == 0)
		move_pieces<uint32_t>(column, first, rows, destinations);
	else
		move_pieces<uint8_t>(column, first, rows, destinations);
}

} // namespace hashpart

#endif /* HASHPART_MOVE_CUH */
