/*
 * tile.cuh
 *		The rows that a warp has under way, and their values.
 *
 * Both are in shared memory.  A row keeps its number, and so its place in every
 * register.  A list has the rows that are left, and the lanes share that out,
 * so a row that was dropped costs nothing more.
 */
#ifndef HASHPART_PROGRAM_TILE_CUH
#define HASHPART_PROGRAM_TILE_CUH

#include "cuda/program/device.cuh"

namespace hashpart::program
{

constexpr uint32_t MAX_TILE_ROWS = UINT8_MAX + 1;

/* So many of a lane's reads from device memory are under way at once. */
constexpr uint32_t READS_AHEAD = 4;

struct Register
{
	int64_t *words;
	uint8_t *marks;

	__device__ HpCell operator[](uint32_t row) const
	{
		return hp_cell(words[row], marks[row]);
	}

	__device__ void set(uint32_t row, HpCell cell) const
	{
		words[row] = cell.word;
		marks[row] = cell.marks;
	}
};

/* For a pair of 32-bit numbers in a register. */
template <typename Pair>
__device__ int64_t
to_word(Pair pair)
{
	auto [low, high] = pair;

	return uint64_t{high} << 32 | low;
}

template <typename Pair>
__device__ Pair
from_word(uint64_t word)
{
	return {static_cast<uint32_t>(word), static_cast<uint32_t>(word >> 32)};
}

/* Only all lanes together may call its functions. */
class Tile
{
  public:
	static constexpr size_t bytes_per_row(uint32_t nregisters)
	{
		return nregisters * (sizeof(int64_t) + 1) + 1;
	}

	__device__ Tile(int64_t *memory, uint32_t nregisters, uint32_t capacity)
		: words(memory),
		  marks(reinterpret_cast<uint8_t *>(memory + nregisters * capacity)),
		  list(marks + nregisters * capacity), capacity(capacity)
	{
	}

	__device__ uint32_t size() const { return count; }

	__device__ Register at(uint32_t number) const
	{
		return {words + number * capacity, marks + number * capacity};
	}

	__device__ void begin(uint32_t rows)
	{
		__syncwarp();
		count = rows;
		for (uint32_t row = lane(); row < rows; row += WARP_LANES)
			list[row] = row;
	}

	template <typename Task>
	__device__ void each(const Task &task) const
	{
#pragma unroll 1
		for (uint32_t i = lane(); i < count; i += WARP_LANES)
			task(list[i]);
	}

	/* For a task that needs every lane, and is told whether it has a row. */
	template <typename Task>
	__device__ void each_in_step(const Task &task) const
	{
#pragma unroll 1
		for (uint32_t first = 0; first < count; first += WARP_LANES)
		{
			bool is_there = first + lane() < count;

			task(is_there ? list[first + lane()] : 0, is_there);
		}
	}

	template <typename Value>
	__device__ void fill(Register result, const Value &value) const
	{
		each([&](uint32_t row) { result.set(row, value(row)); });
	}

	/* The same for a value that is read, and has neither loop nor branch. */
	template <typename Value>
	__device__ void gather(Register result, const Value &value) const
	{
		if (count <= WARP_LANES)
			return fill(result, value);
#pragma unroll 1
		for (uint32_t i = lane(); i < count; i += READS_AHEAD * WARP_LANES)
		{
			uint32_t rows[READS_AHEAD];
			HpCell cells[READS_AHEAD];

			/* Past the end, a lane takes its first row again. */
			for (uint32_t k = 0; k < READS_AHEAD; k++)
			{
				uint32_t place = i + k * WARP_LANES;

				rows[k] = list[place < count ? place : i];
				cells[k] = value(rows[k]);
			}
			for (uint32_t k = 0; k < READS_AHEAD; k++)
				result.set(rows[k], cells[k]);
		}
	}

	template <typename Test>
	__device__ void keep(const Test &test)
	{
		uint32_t kept = 0;

		each_in_step(
			[&](uint32_t row, bool is_there)
			{
				bool stays = is_there && test(row);
				uint32_t staying = __ballot_sync(ALL_LANES, stays);

				__syncwarp();
				if (stays)
					list[kept + rank_among(staying)] = row;
				kept += __popc(staying);
			});
		__syncwarp();
		count = kept;
	}

  private:
	int64_t *words;
	uint8_t *marks;
	uint8_t *list;
	uint32_t capacity;
	uint32_t count = 0;
};

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_TILE_CUH */
