/*
 * keys.cuh
 *		From keys to partition ids and digits.
 */
#ifndef HASHPART_KEYS_CUH
#define HASHPART_KEYS_CUH

#include "block.cuh"

namespace hashpart
{

template <HpHash hash>
struct PartitionOf
{
	HpModulus modulus;

	__device__ uint32_t operator()(int64_t key) const
	{
		return hp_partition_of(hash, key, modulus);
	}

	/* PostgreSQL's fold undoes a sign extension, so spare it both. */
	__device__ uint32_t operator()(int32_t key) const
	{
		return (*this)(hash == HP_HASH_POSTGRES ? int64_t{uint32_t(key)} :
												  int64_t{key});
	}
};

/*
 * Call body with the function from a key to its id.  Only the body is compiled
 * once for each hash, and its loops need not ask which hash it is.
 */
template <typename Body>
__device__ __forceinline__ void
with_hash(const Keys &keys, Body body)
{
	if (keys.hash == HP_HASH_POSTGRES)
		body(PartitionOf<HP_HASH_POSTGRES>{keys.modulus});
	else if (keys.hash == HP_HASH_MIX64)
		body(PartitionOf<HP_HASH_MIX64>{keys.modulus});
	else if (keys.hash == HP_HASH_IDENTITY)
		body(PartitionOf<HP_HASH_IDENTITY>{keys.modulus});
	else
		body(PartitionOf<HP_HASH_PRECOMPUTED>{keys.modulus});
}

__device__ inline uint32_t
bin_of(uint32_t id, Digit digit)
{
	return id >> digit.shift & digit.mask;
}

/*
 * Have the block call visit(key) for each of the keys, in no order.  Each
 * thread keeps 64 bytes of loads in flight.
 */
template <typename Key, typename Visit>
__device__ __forceinline__ void
for_each_key(const Key *keys, uint32_t rows, Visit visit)
{
	constexpr uint32_t LOADS = 4;
	struct alignas(Vector) Pack
	{
		Key keys[sizeof(Vector) / sizeof(Key)];
	};
	uint32_t step = blockDim.x * (LOADS * sizeof(Pack) / sizeof(Key));
	uint32_t done = 0;

	for (; rows - done >= step; done += step)
	{
		const Pack *in = reinterpret_cast<const Pack *>(keys + done);
		Pack packs[LOADS];

#pragma unroll
		for (uint32_t i = 0; i < LOADS; i++)
			packs[i] = in[i * blockDim.x + threadIdx.x];
#pragma unroll
		for (const Pack &pack : packs)
#pragma unroll
			for (Key key : pack.keys)
				visit(key);
	}
#pragma unroll 4
	for (uint32_t row = done + threadIdx.x; row < rows; row += blockDim.x)
		visit(keys[row]);
}

} // namespace hashpart

#endif /* HASHPART_KEYS_CUH */
