/*
 * chains.h
 *		Compare two answers to a match job, whose chains may be in any order.
 */
#ifndef HASHPART_CHAINS_H
#define HASHPART_CHAINS_H

#include "lib/job.h"

/* What is wrong with found, and at which row; NULL if nothing is. */
extern const char *compare_chains(const HpMatchJob *found,
								  const HpMatchJob *solved, uint32_t *row);

#endif /* HASHPART_CHAINS_H */
