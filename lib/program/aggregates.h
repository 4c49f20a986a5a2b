/*
 * aggregates.h
 *		What each role does with a group's word.
 */
#ifndef HASHPART_PROGRAM_AGGREGATES_H
#define HASHPART_PROGRAM_AGGREGATES_H

#include "lib/program/program.h"

/* It changes no result that it is combined with. */
HP_INLINE int64_t
hp_first_state(HpRole role)
{
	return role == HP_ROLE_MIN		 ? INT64_MAX :
		   role == HP_ROLE_MAX		 ? INT64_MIN :
		   role == HP_ROLE_FLOAT_SUM ? hp_float_word(-0.0) :
									   0;
}

/*
 * Take in a value, or another state of the group.  "high" is for a wide sum
 * alone.  Returns whether there is a fault.
 */
HP_INLINE bool
hp_accumulate(HpRole role, int64_t *state, int64_t word, int64_t high)
{
	uint64_t low = (uint64_t) *state + (uint64_t) word;
	bool fault = false;

	switch (role)
	{
		case HP_ROLE_SUM:
#ifdef __CUDA_ARCH__
			*state = hp_fit((__int128) *state + word, &fault);
#else
			fault = __builtin_add_overflow(*state, word, state);
#endif
			break;
		case HP_ROLE_WIDE_SUM:
			state[1] += high + (low < (uint64_t) word);
			/* fall through */
		case HP_ROLE_COUNT:
			*state = (int64_t) low;
			break;
		case HP_ROLE_FLOAT_SUM:
			*state = hp_float_word(hp_float(*state) + hp_float(word));
			break;
		case HP_ROLE_MIN:
			*state = word < *state ? word : *state;
			break;
		case HP_ROLE_MAX:
			*state = word > *state ? word : *state;
			break;
		case HP_ROLE_ANY:
			*state = word != 0 ? word : *state;
			break;
		default:
			break;
	}
	return fault;
}

#endif /* HASHPART_PROGRAM_AGGREGATES_H */
