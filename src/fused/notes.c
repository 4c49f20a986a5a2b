/*
 * notes.c
 *		Notes on the planner's objects, which have no field for them.
 *
 * The planner frees its objects only with their memory context, as the genetic
 * optimizer does again and again.  A note goes with the context too, so it is
 * never taken for that of a later object at the same address.
 */
#include "postgres.h"

#include "utils/hsearch.h"

#include "fused/path.h"

typedef struct Entry
{
	const void *subject;
	HpNote note;
} Entry;

static HTAB *notes;

static void
forget(void *subject)
{
	hash_search(notes, &subject, HASH_REMOVE, NULL);
}

HpNote *
hp_note(const void *subject)
{
	MemoryContextCallback *on_reset;
	Entry *entry;

	if (notes == NULL)
		notes = hash_create(
			"hashpart planner notes", 64,
			&(HASHCTL){.keysize = sizeof(void *), .entrysize = sizeof(Entry)},
			HASH_ELEM | HASH_BLOBS);
	entry = hash_search(notes, &subject, HASH_FIND, NULL);
	if (entry != NULL)
		return &entry->note;

	on_reset = palloc(sizeof(MemoryContextCallback));
	*on_reset = (MemoryContextCallback){forget, unconstify(void *, subject)};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_reset);
	entry = hash_search(notes, &subject, HASH_ENTER, NULL);
	entry->note = (HpNote){0};
	return &entry->note;
}

const HpNote *
hp_read_note(const void *subject)
{
	static const HpNote empty;
	const Entry *entry =
		notes ? hash_search(notes, &subject, HASH_FIND, NULL) : NULL;

	return entry ? &entry->note : &empty;
}

bool
hp_decline_rel(RelOptInfo *rel, const char *reason)
{
	hp_note(rel)->refusal = reason;
	return false;
}
