/*
 * tables.h
 *		The heaps behind a plan of nothing but bare scans.
 */
#ifndef HASHPART_TABLES_H
#define HASHPART_TABLES_H

#include "nodes/execnodes.h"

typedef struct HpTable
{
	Oid relid;
	Oid relfilenode;
	BlockNumber blocks; /* any later ones hold no row that the snapshot sees */
} HpTable;

typedef struct HpTables
{
	int count;
	HpTable *tables; /* in the plan's order */
	int nfields;
	AttrNumber *attnums; /* "nfields" for each table in turn */

	uint64 blocks;
	Cost cost;
	bool any_temporary;
	int parallel_workers; /* the highest storage parameter, or -1 */
} HpTables;

/*
 * NULL unless the plan is of that kind.  It has been started, which checked
 * privileges and locked the tables.
 */
extern HpTables *hp_tables_of_plan(PlanState *plan, int nfields);

/* Locked heaps, with "nfields" attributes for each in turn. */
extern HpTables *hp_tables_of_relations(List *relations, int nfields,
										const AttrNumber *attnums);

#define hp_tables_of_relation(relation, nfields, attnums)                      \
	hp_tables_of_relations(list_make1(relation), nfields, attnums)

/* The workers that the server's settings give to reading so many blocks. */
extern int hp_tables_workers(const HpTables *tables, uint64 blocks);

/* Raise an error if this transaction has since dropped or rewritten a table. */
extern void hp_tables_check_unchanged(const HpTables *tables);

static inline const AttrNumber *
hp_table_attnums(const HpTables *tables, int table)
{
	return tables->attnums + (Size) table * tables->nfields;
}

#endif /* HASHPART_TABLES_H */
