/*
 * scan.h
 *		A running sum over one thread.
 */
#include <cooperative_groups.h>

namespace cooperative_groups
{

template <typename T>
T
inclusive_scan(coalesced_group, T value)
{
	return value;
}

} // namespace cooperative_groups
