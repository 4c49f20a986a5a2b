/*
 * join.cu
 *		A radix join: the library partitions both sides, and a kernel of our own
 *		joins each pair of partitions in shared memory.
 *
 *		SELECT sum(l.value * r.value) FROM l JOIN r USING (key)
 *
 *		nvcc -arch=native join.cu $(pkg-config --cflags --libs hashpart) -o join
 */
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <hashpart_device.h>

constexpr uint32_t LEFT_ROWS = 1 << 20, RIGHT_ROWS = 1 << 22, PARTITIONS = 1024;
constexpr uint32_t TABLE_ROWS = 2048, END = UINT32_MAX;

using Sum = unsigned long long;

struct Side
{
	int64_t *keys;
	uint32_t *values;
	uint64_t *offsets;
};

/* A partition's keys agree in the hash that made it, so slots take another. */
__device__ uint32_t
slot_of(int64_t key)
{
	return hashpart_add_integer(HASHPART_MIX64, hashpart_mix64_start(1), key) %
		   TABLE_ROWS;
}

/* A block for each partition.  One that is too large takes several turns. */
__global__ void
join_partition(Side left, Side right, Sum *total)
{
	__shared__ uint32_t heads[TABLE_ROWS], next[TABLE_ROWS];
	uint64_t end = left.offsets[blockIdx.x + 1];
	Sum sum = 0;

	for (uint64_t first = left.offsets[blockIdx.x]; first < end;
		 first += TABLE_ROWS)
	{
		for (uint32_t i = threadIdx.x; i < TABLE_ROWS; i += blockDim.x)
			heads[i] = END;
		__syncthreads();
		for (uint32_t i = threadIdx.x; i < TABLE_ROWS && first + i < end;
			 i += blockDim.x)
			next[i] = atomicExch(&heads[slot_of(left.keys[first + i])], i);
		__syncthreads();
		for (uint64_t row = right.offsets[blockIdx.x] + threadIdx.x;
			 row < right.offsets[blockIdx.x + 1]; row += blockDim.x)
			for (uint32_t i = heads[slot_of(right.keys[row])]; i != END;
				 i = next[i])
				if (left.keys[first + i] == right.keys[row])
					sum += Sum{left.values[first + i]} * right.values[row];
		__syncthreads();
	}
	atomicAdd(total, sum);
}

void
fail(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	exit(EXIT_FAILURE);
}

void
check(cudaError_t status)
{
	if (status != cudaSuccess)
		fail(cudaGetErrorString(status));
}

template <typename T>
T *
allocate(size_t count)
{
	T *memory;

	check(cudaMalloc(&memory, count * sizeof(T)));
	return memory;
}

/* A column on the device, in which row i holds i % period. */
template <typename T>
T *
periodic_column(uint32_t rows, uint32_t period)
{
	std::vector<T> host(rows);
	T *column = allocate<T>(rows);

	for (uint32_t i = 0; i < rows; i++)
		host[i] = i % period;
	check(cudaMemcpy(column, host.data(), rows * sizeof(T), cudaMemcpyDefault));
	return column;
}

Side
partitioned_side(uint32_t rows, uint32_t distinct)
{
	Side in = {periodic_column<int64_t>(rows, distinct),
			   periodic_column<uint32_t>(rows, 100), nullptr};
	Side out = {allocate<int64_t>(rows), allocate<uint32_t>(rows),
				allocate<uint64_t>(PARTITIONS + 1)};
	hashpart_column values = {in.values, out.values, sizeof(uint32_t)};
	hashpart_context gpu = {HASHPART_GPU, 1, nullptr, nullptr, 0};
	auto partition = [&]
	{
		if (hashpart_partition(&gpu, HASHPART_MIX64, in.keys, sizeof(int64_t),
							   rows, PARTITIONS, out.offsets, out.keys, &values,
							   1) != HASHPART_OK)
			fail(hashpart_message());
	};

	partition(); /* only measures */
	gpu.scratch = allocate<char>(gpu.scratch_size);
	gpu.measure = 0;
	partition();
	check(cudaDeviceSynchronize());
	return out;
}

int
main()
{
	Side left = partitioned_side(LEFT_ROWS, LEFT_ROWS);
	Side right = partitioned_side(RIGHT_ROWS, 1500000);
	Sum *total = allocate<Sum>(1);
	Sum answer;

	check(cudaMemset(total, 0, sizeof(Sum)));
	join_partition<<<PARTITIONS, 256>>>(left, right, total);
	check(cudaGetLastError());
	check(cudaMemcpy(&answer, total, sizeof(Sum), cudaMemcpyDefault));
	printf("%llu\n", answer);
	return EXIT_SUCCESS;
}
