/*
 * baseline.cu
 *		Hash + CUB, made as fast as we know how.
 *
 * One kernel writes each key's partition id in the narrowest type that holds
 * it.  CUB sorts on only the bits that ids have, with the keys as its values,
 * and a binary search in the sorted ids finds the offsets.
 */
#include "baseline.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/thread/thread_search.cuh>

#include "device_array.cuh"
#include "keys.cuh"

namespace
{

template <typename T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Four
{
	T values[4];
};

using Wide = Four<uint4>;

size_t
rounded(size_t size)
{
	return (size + 255) / 256 * 256;
}

template <typename Key, typename Id>
void
hash_keys(const HpPartitionJob &job, Id *ids, uint32_t *row_numbers)
{
	hashpart::Keys all = {job.keys, job.rows, job.hash,
						  hp_modulus(job.partitions)};
	const Four<Key> *in = static_cast<const Four<Key> *>(job.keys);

	for_each(job.rows / 4,
			 [=] __device__(uint32_t i)
			 {
				 Four<Key> keys = in[i];
				 Four<Id> four;

				 /* It gets every way to an id that we have, at either width. */
				 hashpart::with_hash<int32_t>(all,
											  [&](auto hash)
											  {
												  for (int k = 0; k < 4; k++)
													  four.values[k] = hash.id(
														  keys.values[k]);
											  });
				 reinterpret_cast<Four<Id> *>(ids)[i] = four;
				 if (row_numbers)
					 reinterpret_cast<uint4 *>(row_numbers)[i] = {
						 4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3};
			 });
}

template <typename Id>
void
find_offsets(const HpPartitionJob &job, const Id *sorted_ids)
{
	uint64_t *offsets = job.offsets;
	uint32_t rows = job.rows;

	for_each(job.partitions + 1, [=] __device__(uint32_t id)
			 { offsets[id] = cub::LowerBound(sorted_ids, rows, id); });
}

template <typename Piece, uint32_t PER_ROW = 1>
void
gather(const uint32_t *row_numbers, uint64_t rows, const void *in, void *out)
{
	for_each(rows * PER_ROW,
			 [=] __device__(uint64_t i)
			 {
				 uint64_t row = row_numbers[i / PER_ROW];

				 static_cast<Piece *>(out)[i] = static_cast<const Piece *>(
					 in)[row * PER_ROW + i % PER_ROW];
			 });
}

template <typename Key, typename Id>
struct Baseline
{
	using KeyBits = std::make_unsigned_t<Key>;

	const HpPartitionJob &job;
	char *scratch;
	char *end;
	Id *ids = take<Id>();
	Id *sorted_ids = take<Id>();

	template <typename T>
	T *take()
	{
		scratch += rounded(job.rows * sizeof(T));
		return reinterpret_cast<T *>(scratch - rounded(job.rows * sizeof(T)));
	}

	template <typename Value>
	void sort(const void *in, void *out)
	{
		size_t size = end - scratch;
		int bits = 1;

		while ((job.partitions - 1) >> bits)
			bits++;
		check(cub::DeviceRadixSort::SortPairs(
			scratch, size, ids, sorted_ids, static_cast<const Value *>(in),
			static_cast<Value *>(out), int(job.rows), 0, bits));
	}

	void sort_both()
	{
		hash_keys<Key>(job, ids, nullptr);
		sort<KeyBits>(job.keys, job.keys_out);
		if (job.ncolumns > 0 && job.columns->width == 8)
			sort<uint64_t>(job.columns->in, job.columns->out);
		else if constexpr (sizeof(Id) <= 2)
			if (job.ncolumns > 0)
				sort<Wide>(job.columns->in, job.columns->out);
	}

	void sort_and_gather(bool gather_keys)
	{
		const HpColumn &column = *job.columns;
		uint32_t *row_numbers = take<uint32_t>();
		uint32_t *sources = take<uint32_t>();

		hash_keys<Key>(job, ids, row_numbers);
		sort<uint32_t>(row_numbers, sources);
		if (gather_keys)
			gather<Key>(sources, job.rows, job.keys, job.keys_out);
		else
			sort<KeyBits>(job.keys, job.keys_out);
		if (column.width == 8)
			gather<uint64_t>(sources, job.rows, column.in, column.out);
		else
			gather<uint4, 4>(sources, job.rows, column.in, column.out);
	}

	void run(Way way)
	{
		if (way == Way::SORT_BOTH)
			sort_both();
		else
			sort_and_gather(way == Way::GATHER_BOTH);
		find_offsets(job, sorted_ids);
	}
};

template <typename Key>
void
run_with_narrowest_id(const HpPartitionJob &job, Way way, char *scratch,
					  char *end)
{
	if (job.partitions <= 1 << 8)
		Baseline<Key, uint8_t>{job, scratch, end}.run(way);
	else if (job.partitions <= 1 << 16)
		Baseline<Key, uint16_t>{job, scratch, end}.run(way);
	else
		Baseline<Key, uint32_t>{job, scratch, end}.run(way);
}

} // namespace

/* Generous; CUB refuses if it is too little. */
size_t
baseline_scratch(const HpPartitionJob &job)
{
	return job.rows * (24 + (job.ncolumns ? job.columns->width : 0)) +
		   (1 << 20);
}

void
baseline_partition(const HpPartitionJob &job, Way way, char *scratch,
				   size_t scratch_size)
{
	if (job.key_width == 4)
		run_with_narrowest_id<int32_t>(job, way, scratch,
									   scratch + scratch_size);
	else
		run_with_narrowest_id<int64_t>(job, way, scratch,
									   scratch + scratch_size);
}
