/*
 * cooperative_groups.h
 *		CUDA's groups of threads, where each thread is alone.
 */
#ifndef HASHPART_TEST_COOPERATIVE_GROUPS_H
#define HASHPART_TEST_COOPERATIVE_GROUPS_H

namespace cooperative_groups
{

struct coalesced_group
{
	unsigned size() const { return 1; }
	unsigned thread_rank() const { return 0; }

	template <typename T>
	T shfl(T value, unsigned) const
	{
		return value;
	}
};

inline coalesced_group
coalesced_threads()
{
	return {};
}

} // namespace cooperative_groups

#endif /* HASHPART_TEST_COOPERATIVE_GROUPS_H */
