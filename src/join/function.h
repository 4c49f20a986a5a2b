/*
 * function.h
 *		hashpart_join(): the positions at which two arrays of keys match.
 */
#ifndef HASHPART_JOIN_FUNCTION_H
#define HASHPART_JOIN_FUNCTION_H

/* The most pairs in one row of the result, given the longer array's length. */
extern int hp_pairs_in_a_batch(int keys);

#endif /* HASHPART_JOIN_FUNCTION_H */
