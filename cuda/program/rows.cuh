/*
 * rows.cuh
 *		Rows of words, in one array that grows.
 */
#ifndef HASHPART_PROGRAM_ROWS_CUH
#define HASHPART_PROGRAM_ROWS_CUH

#include "cuda/program/device.cuh"

namespace hashpart::program
{

/* As a row's position. */
constexpr int64_t NO_ROW = -1;

constexpr uint64_t MAX_ROWS = INT32_MAX;

struct Rows
{
	HpStageTable *owner;
	uint32_t width;
	uint32_t count = 0;
	uint64_t capacity = 0;
	Array<int64_t> words = {};

	void make_room(uint64_t more)
	{
		if (count + more > MAX_ROWS)
		{
			hp_run_out_of_memory(owner);
			throw Stopped{};
		}
		if (count + more > capacity)
			resize(count + count / 2 + more);
	}

	/* A kernel gets much room, though few rows may get through. */
	void trim()
	{
		if (count < capacity / 4)
			resize(count);
	}

  private:
	void resize(uint64_t rows)
	{
		Array<int64_t> moved(owner, rows * width);

		queue_copy(moved.data(), words.data(), size_t{count} * width);
		words = std::move(moved);
		capacity = rows;
	}
};

} // namespace hashpart::program

#endif /* HASHPART_PROGRAM_ROWS_CUH */
