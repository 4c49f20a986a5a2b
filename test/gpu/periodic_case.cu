/*
 * periodic_case.cu
 *		Build a periodic job, run it, and check every output.
 */
#include "periodic_case.cuh"

#include <deque>

#include "device_array.cuh"

extern "C"
{
#include "../engine/reference.h"
}

namespace
{

/* Repeat r of a row of the period belongs at first + r * stride. */
struct Place
{
	uint64_t first;
	uint64_t stride;
};

struct Expected
{
	std::vector<Place> places;
	std::vector<uint64_t> offsets;
};

__host__ __device__ int64_t
key_at(uint32_t row_of_period, uint32_t width)
{
	int64_t key = hp_mix64_combine(0, row_of_period);

	return width == 4 ? int32_t(key) : key;
}

__device__ uint8_t
byte_at(uint64_t row, uint32_t column, uint32_t byte)
{
	return hp_mix64_combine(row << 20, column << 8 | byte);
}

Expected
expect(const PeriodicCase &c)
{
	Expected expected = {std::vector<Place>(c.period),
						 std::vector<uint64_t>(c.partitions + 1)};
	std::vector<uint32_t> ids(c.period);
	std::vector<uint64_t> counts(c.partitions);

	for (uint32_t row = 0; row < c.period; row++)
	{
		ids[row] = reference_partition_of(
			HP_HASH_POSTGRES, key_at(row, c.key_width), c.partitions);
		expected.places[row].first = counts[ids[row]]++;
	}
	for (uint32_t id = 0; id < c.partitions; id++)
		expected.offsets[id + 1] =
			expected.offsets[id] + counts[id] * c.repeats;
	for (uint32_t row = 0; row < c.period; row++)
	{
		expected.places[row].first += expected.offsets[ids[row]];
		expected.places[row].stride = counts[ids[row]];
	}
	return expected;
}

struct PlaceOf
{
	const Place *places;
	uint32_t period;

	__device__ uint64_t operator()(uint64_t row) const
	{
		Place place = places[row % period];

		return place.first + row / period * place.stride;
	}
};

template <typename Key>
void
fill_keys(const PeriodicCase &c, Key *keys)
{
	uint32_t period = c.period;

	for_each(c.rows(), [=] __device__(uint64_t row)
			 { keys[row] = key_at(row % period, sizeof(Key)); });
}

void
fill_column(uint64_t rows, uint32_t column, uint32_t width, uint8_t *bytes)
{
	for_each(rows,
			 [=] __device__(uint64_t row)
			 {
				 for (uint32_t byte = 0; byte < width; byte++)
					 bytes[row * width + byte] = byte_at(row, column, byte);
			 });
}

bool
has_moved(const HpColumn &column, uint64_t rows, PlaceOf place_of)
{
	const char *in = static_cast<const char *>(column.in);
	const char *out = static_cast<const char *>(column.out);
	uint32_t width = column.width;

	return !out || for_all(rows,
						   [=] __device__(uint64_t row)
						   {
							   const char *moved = out + place_of(row) * width;

							   for (uint32_t byte = 0; byte < width; byte++)
								   if (moved[byte] != in[row * width + byte])
									   return false;
							   return true;
						   });
}

/* Returns the name of a wrong output, or NULL. */
const char *
find_fault(const PeriodicCase &c, const HpPartitionJob &job)
{
	Expected expected = expect(c);
	std::vector<uint64_t> offsets(c.partitions + 1);
	DeviceArray places(c.period * sizeof(Place));
	PlaceOf place_of = {places.as<Place>(), c.period};

	check(cudaMemcpy(places.as(), expected.places.data(), places.size,
					 cudaMemcpyDefault));
	check(cudaMemcpy(offsets.data(), job.offsets,
					 offsets.size() * sizeof(uint64_t), cudaMemcpyDefault));
	if (offsets != expected.offsets)
		return "offsets";
	if (!has_moved({job.keys, job.keys_out, job.key_width}, job.rows, place_of))
		return "keys";
	for (uint32_t i = 0; i < job.ncolumns; i++)
		if (!has_moved(job.columns[i], job.rows, place_of))
			return "values";
	return nullptr;
}

} // namespace

bool
is_partitioned_right(const HpGpu &gpu, const PeriodicCase &c)
{
	std::deque<DeviceArray> arrays;
	auto allocate = [&](size_t size)
	{ return arrays.emplace_back(size).as<uint8_t>(); };
	std::vector<HpColumn> columns;
	uint8_t *keys = allocate(c.rows() * c.key_width);
	HpPartitionJob job = {};

	if (c.key_width == 4)
		fill_keys(c, reinterpret_cast<int32_t *>(keys));
	else
		fill_keys(c, reinterpret_cast<int64_t *>(keys));
	for (uint32_t width : c.widths)
	{
		uint8_t *in = allocate(c.rows() * width);

		fill_column(c.rows(), columns.size(), width, in);
		columns.push_back({in, allocate(c.rows() * width), width});
	}

	job.rows = c.rows();
	job.partitions = c.partitions;
	job.hash = HP_HASH_POSTGRES;
	job.key_width = c.key_width;
	job.ncolumns = columns.size();
	job.keys = keys;
	job.columns = columns.data();
	job.keys_out = allocate(c.wants_keys ? c.rows() * c.key_width : 0);
	job.offsets = reinterpret_cast<uint64_t *>(
		allocate((c.partitions + 1) * sizeof(uint64_t)));
	check(hp_gpu_partition(
		&gpu, &job, allocate(hp_gpu_partition_scratch(&gpu, &job)), nullptr));

	const char *fault = find_fault(c, job);

	if (fault)
		printf(
			"# wrong %s: %llu rows, %u partitions, %u-byte keys, %u columns, %zu bytes of shared memory\n",
			fault, (unsigned long long) job.rows, c.partitions, c.key_width,
			job.ncolumns, gpu.shared_memory);
	return !fault;
}
