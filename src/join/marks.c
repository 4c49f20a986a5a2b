/*
 * marks.c
 *		Which build rows have matched, among all who probe them.
 */
#include "postgres.h"

#include "join/marks.h"

typedef struct PackedMarks
{
	dsa_pointer next;
	uint64 rows;
	uint8 bits[FLEXIBLE_ARRAY_MEMBER];
} PackedMarks;

bool *
hp_marks_cover(HpMarks *marks, uint64 rows)
{
	bool *flags = hp_buffer_reserve(&marks->flags, rows);

	if (rows > marks->rows)
	{
		memset(flags + marks->rows, false, rows - marks->rows);
		marks->rows = rows;
	}
	return flags;
}

void
hp_shared_marks_init(HpSharedMarks *shared)
{
	*shared = (HpSharedMarks){.left_behind = InvalidDsaPointer};
	SpinLockInit(&shared->mutex);
}

bool
hp_shared_marks_enter(HpSharedMarks *shared)
{
	bool is_open;

	SpinLockAcquire(&shared->mutex);
	is_open = !shared->is_gathered;
	shared->probers += is_open;
	SpinLockRelease(&shared->mutex);
	return is_open;
}

static bool
leave_if_last(HpSharedMarks *shared)
{
	bool is_last;

	SpinLockAcquire(&shared->mutex);
	is_last = shared->is_gathered = shared->probers == 1;
	shared->probers -= is_last;
	SpinLockRelease(&shared->mutex);
	return is_last;
}

/* True if the others have all left meanwhile. */
static bool
leave_behind(HpSharedMarks *shared, const HpMarks *marks, dsa_area *area)
{
	const bool *flags = (const bool *) marks->flags.data;
	dsa_pointer pointer = dsa_allocate_extended(
		area, offsetof(PackedMarks, bits) + marks->rows / BITS_PER_BYTE + 1,
		DSA_ALLOC_HUGE | DSA_ALLOC_ZERO);
	PackedMarks *packed = dsa_get_address(area, pointer);
	bool is_last;

	packed->rows = marks->rows;
	for (uint64 row = 0; row < marks->rows; row++)
		packed->bits[row / BITS_PER_BYTE] |= flags[row] << row % BITS_PER_BYTE;

	SpinLockAcquire(&shared->mutex);
	packed->next = shared->left_behind;
	shared->left_behind = pointer;
	is_last = shared->is_gathered = --shared->probers == 0;
	SpinLockRelease(&shared->mutex);
	return is_last;
}

static void
free_first(HpSharedMarks *shared, dsa_area *area)
{
	dsa_pointer first = shared->left_behind;

	shared->left_behind = ((PackedMarks *) dsa_get_address(area, first))->next;
	dsa_free(area, first);
}

bool
hp_shared_marks_leave(HpSharedMarks *shared, HpMarks *marks, dsa_area *area)
{
	if (!leave_if_last(shared) && !leave_behind(shared, marks, area))
		return false;

	for (; DsaPointerIsValid(shared->left_behind); free_first(shared, area))
	{
		const PackedMarks *packed = dsa_get_address(area, shared->left_behind);
		bool *flags = hp_marks_cover(marks, packed->rows);

		for (uint64 row = 0; row < packed->rows; row++)
			flags[row] |=
				packed->bits[row / BITS_PER_BYTE] >> row % BITS_PER_BYTE & 1;
	}
	return true;
}

void
hp_shared_marks_discard(HpSharedMarks *shared, dsa_area *area)
{
	while (DsaPointerIsValid(shared->left_behind))
		free_first(shared, area);
}
