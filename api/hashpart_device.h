/*
 * hashpart_device.h
 *		libhashpart's hashes as inline functions, for kernels and for the host.
 *		They need no library, and check nothing.
 *
 * A row's hash starts at 0 and takes each key column that is not NULL in turn.
 */
#ifndef HASHPART_DEVICE_H
#define HASHPART_DEVICE_H

#include "hashpart.h"

#include "lib/datum.h"

typedef HpModulus hashpart_modulus;

/* Prepare a number of partitions once, so that no key needs a division. */
HP_INLINE hashpart_modulus
hashpart_modulus_of(uint32_t partitions)
{
	return hp_modulus(partitions);
}

/* What SQL's 'mix64:N' starts a row's hash at, in place of 0. */
HP_INLINE uint64_t
hashpart_mix64_start(uint64_t n)
{
	return hp_mix64(n);
}

/* HASHPART_IDENTITY and HASHPART_PRECOMPUTED give the key itself. */
HP_INLINE uint64_t
hashpart_add_integer(hashpart_hash_kind hash, uint64_t row_hash, int64_t key)
{
	if (hash == HASHPART_POSTGRES)
		return hp_postgres_combine(row_hash,
								   hp_integer_hash(key, HP_POSTGRES_SEED));
	return hash == HASHPART_MIX64 ? hp_mix64_combine(row_hash, key) :
									(uint64_t) key;
}

/* A text, bytea or uuid, under HASHPART_POSTGRES or HASHPART_MIX64. */
HP_INLINE uint64_t
hashpart_add_bytes(hashpart_hash_kind hash, uint64_t row_hash,
				   const void *bytes, uint32_t size)
{
	uint64_t word =
		hp_bytes_hash(hp_bytes(bytes, size), hp_hash_seed((HpHash) hash));

	return hash == HASHPART_POSTGRES ? hp_postgres_combine(row_hash, word) :
									   hp_mix64_combine(row_hash, word);
}

HP_INLINE uint32_t
hashpart_partition_of(hashpart_hash_kind hash, uint64_t row_hash,
					  hashpart_modulus modulus)
{
	return hash == HASHPART_IDENTITY ? hp_signed_remainder(row_hash, modulus) :
									   hp_remainder(row_hash, modulus);
}

#endif /* HASHPART_DEVICE_H */
