/*
 * chains.c
 *		Compare two answers to a match job, in linear time.
 */
#include <stdbool.h>
#include <stdlib.h>

#include "chains.h"

static bool
has_key(const HpMatchJob *job, uint32_t row, uint64_t key)
{
	return row < job->build_rows && job->build_keys[row] == key;
}

/*
 * A chain that ends repeats no row, so the right length means the right rows.
 */
static bool
same_length(const HpMatchJob *found, const HpMatchJob *solved, uint32_t probe)
{
	uint32_t ours = found->first_match[probe];
	uint32_t theirs = solved->first_match[probe];

	while (ours != HP_NO_MATCH && theirs != HP_NO_MATCH)
	{
		ours = found->next_match[ours];
		theirs = solved->next_match[theirs];
	}
	return ours == theirs;
}

static const char *
check_probe(const HpMatchJob *found, const HpMatchJob *solved, uint32_t probe,
			bool *walked)
{
	uint32_t first = found->first_match[probe];

	if (first == HP_NO_MATCH)
		return first == solved->first_match[probe] ? NULL : "a match is missed";
	if (!has_key(solved, first, solved->probe_keys[probe]))
		return "first_match is a row with another key";
	if (!walked[first] && !same_length(found, solved, probe))
		return "a chain has the wrong length";
	walked[first] = true;
	return NULL;
}

const char *
compare_chains(const HpMatchJob *found, const HpMatchJob *solved, uint32_t *row)
{
	const char *fault = NULL;
	bool *walked;

	for (*row = 0; *row < solved->build_rows; ++*row)
		if (found->next_match[*row] != HP_NO_MATCH &&
			!has_key(solved, found->next_match[*row], solved->build_keys[*row]))
			return "next_match is a row with another key";

	walked = calloc(solved->build_rows + 1, sizeof(bool));
	if (!walked)
		return "out of memory";
	for (*row = 0; *row < solved->probe_rows; ++*row)
		if ((fault = check_probe(found, solved, *row, walked)) != NULL)
			break;
	free(walked);
	return fault;
}
