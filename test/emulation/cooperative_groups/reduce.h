/*
 * reduce.h
 *		A reduction over one thread.
 */
#include <cooperative_groups.h>

namespace cooperative_groups
{

template <typename T>
struct less
{
};

template <typename T>
struct greater
{
};

template <typename T, typename Operation>
T
reduce(coalesced_group, T value, Operation)
{
	return value;
}

} // namespace cooperative_groups
