/*
 * slab.c
 *		Ask for a large piece of memory that one can do without.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/statvfs.h>

#include "miscadmin.h"
#include "utils/resowner.h"

#include "spill/slab.h"

#define HUGE_PAGE_SIZE ((Size) 2 * 1024 * 1024)

/*
 * A container may have only 64 MB.  Others' parallel queries fail when that is
 * full, whereas we can use files, so leave them a quarter.
 */
static bool
would_crowd_others(Size size)
{
	struct statvfs space;

	if (dynamic_shared_memory_type != DSM_IMPL_POSIX ||
		statvfs("/dev/shm", &space) != 0 || space.f_blocks == 0)
		return false;
	return space.f_bavail < size / space.f_frsize + space.f_blocks / 4;
}

/*
 * dsm_create() raises an error when it is refused memory, and no subtransaction
 * can start in parallel mode.  None is needed: at that point it holds no lock,
 * only a descriptor that belongs to the current resource owner.
 */
static dsm_segment *
create_or_null(Size size)
{
	MemoryContext caller = CurrentMemoryContext;
	uint32 holdoff = InterruptHoldoffCount;
	dsm_segment *volatile segment = NULL;

	PG_TRY();
	{
		/* After a short write, the mmap kind reports whatever is in errno. */
		errno = 0;
		segment = dsm_create(size, DSM_CREATE_NULL_IF_MAXSEGMENTS);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_INSUFFICIENT_RESOURCES)
			PG_RE_THROW();
		FlushErrorState();
		InterruptHoldoffCount = holdoff;
	}
	PG_END_TRY();
	return segment;
}

dsm_segment *
hp_slab_try_create(Size size)
{
	ResourceOwner caller = CurrentResourceOwner;
	ResourceOwner attempt;
	dsm_segment *segment;

	if (would_crowd_others(size))
		return NULL;

	attempt = ResourceOwnerCreate(caller, "hashpart segment");
	CurrentResourceOwner = attempt;
	segment = create_or_null(size);
	CurrentResourceOwner = caller;

	/* Other processes may have counted on the same room. */
	if (segment != NULL && would_crowd_others(0))
	{
		dsm_detach(segment);
		segment = NULL;
	}

	/* Pinning and unpinning the mapping hands it to the current owner. */
	if (segment != NULL)
	{
		dsm_pin_mapping(segment);
		dsm_unpin_mapping(segment);
	}
	ResourceOwnerRelease(attempt, RESOURCE_RELEASE_BEFORE_LOCKS, false, false);
	ResourceOwnerDelete(attempt);
	return segment;
}

void
hp_prefer_huge_pages(void *memory, Size size)
{
	Size skip = TYPEALIGN(HUGE_PAGE_SIZE, memory) - (uintptr_t) memory;

	if (size >= 2 * HUGE_PAGE_SIZE)
		(void) madvise((char *) memory + skip,
					   TYPEALIGN_DOWN(HUGE_PAGE_SIZE, size - skip),
					   MADV_HUGEPAGE);
}

void *
hp_slab_try_allocate(MemoryContext context, Size size)
{
	char *memory = MemoryContextAllocExtended(
		context, size, MCXT_ALLOC_HUGE | MCXT_ALLOC_NO_OOM);

	if (memory != NULL)
		hp_prefer_huge_pages(memory, size);
	return memory;
}
