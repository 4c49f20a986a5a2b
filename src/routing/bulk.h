/*
 * bulk.h
 *		Write rows to a table a page at a time.
 */
#ifndef HASHPART_BULK_H
#define HASHPART_BULK_H

#include "access/attmap.h"
#include "executor/tuptable.h"
#include "utils/relcache.h"

/* COPY's limits. */
#define HP_BULK_ROWS 1000
#define HP_BULK_BYTES 65535

typedef struct HpBulk
{
	Relation table; /* that the waiting rows are for */
	AttrMap *map;
	TupleTableSlot *unmapped;

	int count;
	Size bytes;
	TupleTableSlot *rows[HP_BULK_ROWS]; /* made on first use */

	MemoryContext slot_context; /* holds "layout" and the slots */
	TupleDesc layout;
	const TupleTableSlotOps *slot_type;
	MemoryContext write_context;
} HpBulk;

/* For rows of this type.  It holds no resource but current-context memory. */
extern HpBulk *hp_bulk_create(TupleDesc row_type);

/*
 * Turn to another table, when no rows wait.  "map" converts rows for it, or is
 * NULL if they are laid out alike.
 */
extern void hp_bulk_set_table(HpBulk *bulk, Relation table, AttrMap *map);

/* Returns the row as the table's.  The tuple must last until it is written. */
extern TupleTableSlot *hp_bulk_add(HpBulk *bulk, MinimalTuple tuple);

/* Write the rows, and no index entries.  They stay until hp_bulk_clear(). */
extern void hp_bulk_write(HpBulk *bulk, CommandId command, int options);
extern void hp_bulk_clear(HpBulk *bulk);

static inline bool
hp_bulk_is_full(const HpBulk *bulk)
{
	return bulk->count == HP_BULK_ROWS || bulk->bytes >= HP_BULK_BYTES;
}

#endif /* HASHPART_BULK_H */
